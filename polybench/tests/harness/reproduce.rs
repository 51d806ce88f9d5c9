//! `reproduce`, with real compilers.

use crate::made_up::Run;
use crate::sandbox::{Sandbox, assert_contains};
use crate::suite::{HEADER, PROGRAM, TIMER};
use serde_json::{Value, json};
use std::fs;

const PAPER: &str = r#"
schema = 1
title = "<b>Fast</b> & loose"
citation = "A. Nobody. 2020."
dataset = "Large"
runs = 3
statistic = "Minimum"
columns = ["clang", "Mine", "mine@4096", "absent"]
left-out = ["lu"]

[tools.mine]
compile = "gcc -O1 {flags} -c {source} -o {object}"
parallel = ""

[tools.absent]
compile = "no-such-compiler {flags} {source} {object}"

[[claim]]
text = '100% \faster | {really}'
column = "mine"
speedup = 4.0

[[claim]]
text = "absent wins"
column = "absent"

[seconds]
atax = [8.0, 4.0, 2.0, 1.0]
GEMM = [8.0, 1.0, nan, 1.0]
lu = [1.0, 100.0, 100.0, nan]
"#;
const REPRODUCE: &str = "reproduce paper.toml --dataset mini --threads 1";

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_users_paper_is_measured_resumed_and_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("paper.toml", format!("\u{feff}{}", PAPER.replace('\n', "\r\n")));
    let outcome = sandbox.run(REPRODUCE);
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert!(outcome.stderr.find("estimate: about").unwrap() < outcome.stderr.find("building").unwrap());
    let folder = fs::read_dir(sandbox.path("results/reproductions")).unwrap().next().unwrap().unwrap().file_name();
    let file = |name: &str| format!("results/reproductions/{}/{name}", folder.display());
    let measured = || serde_json::from_str::<Value>(&sandbox.read(&file("measured.json"))).unwrap();

    // With times of our own and without lu, the figures are known and a kernel is left to measure.
    let times = |seconds: [f64; 3]| move |row: &mut Value| row["seconds"] = json!(seconds);
    let run =
        Run(measured()).edit("*", "clang", times([9.0, 7.0, 30.0])).edit("*", "paper-mine", times([3.0, 2.0, 5.0]));
    run.without("lu", "*").with("unfinished", json!(true)).save(&sandbox, &file("measured.json"));
    let restart = sandbox.run(&format!("{REPRODUCE} -o {}", file("")));
    assert_contains(&restart.stderr, "holds an unfinished run");
    assert_contains(&sandbox.run(&format!("{REPRODUCE} --resume --runs 2")).stderr, "was run with other options");
    let outcome = sandbox.run(&format!("{REPRODUCE} --resume"));
    assert_contains(&outcome.stderr, "for 1 of 3 kernels");
    assert_eq!((outcome.code, measured()["results"].as_array().unwrap().len()), (Some(0), 9));

    let terminal = on_one_line(&outcome.stdout);
    assert_contains(&terminal, "atax 2.00× 3.50× 4.00× 3.50× 8.00× not run");
    assert_contains(&terminal, "geometric mean 4.00× 3.50× 4.00× 3.50× 8.00× - kernels in it 2 2 1 1 2 0");
    assert_contains(&terminal, "4.00× 4.00× 3.50× 2 of 2 not tested (other data set)");
    assert_contains(&terminal, "absent wins - 8.00× - 0 of 2 not tested (not run)");
    assert_contains(&terminal, "data set large mini threads of mine@4096 4096 1 CPU not recorded");
    assert_contains(&terminal, "absent was not run: `no-such-compiler` was not found");

    let [markdown, latex, chart] = ["report.md", "table.tex", "chart.svg"].map(|name| sandbox.read(&file(name)));
    for text in [&terminal, &markdown, &latex, &on_one_line(&chart)] {
        assert_contains(text, "Scaled down: measured at MINI, published at LARGE.");
    }
    assert_contains(&markdown, r"# \<b\>Fast\</b\>");
    assert_contains(&latex, r"100\% \textbackslash{}faster \textbar{} \{really\} & 4.00$\times$");
    assert_contains(&chart, "&lt;b&gt;Fast&lt;/b&gt; &amp; loose");
    assert_contains(&sandbox.read(&file("table.csv")), "\natax,mine@4096,ok,large,mini,4096,1,2.0,2.0,4.0,3.5\n");
}

#[test]
fn a_claim_gets_a_verdict_only_under_the_papers_conditions_also_on_a_suite() {
    let sandbox = Sandbox::new();
    // Every program of this suite reports the same time, so each speed-up is 1.
    sandbox.write("own/utilities/polybench.c", TIMER);
    for kernel in ["atax", "GEMM", "lu"] {
        sandbox.write(&format!("own/{kernel}/{kernel}.c"), PROGRAM);
        sandbox.write(&format!("own/{kernel}/thirds.h"), HEADER);
    }
    let claims = "[[claim]]\ntext = 'a tie'\ncolumn = 'mine'\nspeedup = 1.0\n\
                  [[claim]]\ntext = 'threads'\ncolumn = 'mine@4096'\n[seconds]";
    sandbox.write("paper.toml", PAPER.replace("Large", "mini").replace("[seconds]", claims));
    let report = |arguments: &str| {
        let outcome = sandbox.run(&format!("reproduce paper.toml --suite own --runs 1 -o out {arguments}"));
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
        on_one_line(&outcome.stdout)
    };

    let whole = report("--threads 1");
    assert_contains(&whole, "4.00× 4.00× 1.00× 2 of 2 not reproduced");
    assert_contains(&whole, "a tie 1.00× 4.00× 1.00× 2 of 2 reproduced");
    assert_contains(&whole, "threads - 4.00× 1.00× 1 of 2 not tested (fewer threads)");
    assert_contains(&whole, "the unchanged files of an outside suite");
    let part = report("--threads 4096 --kernels atax");
    assert_contains(&part, "a tie 1.00× 2.00× 1.00× 1 of 2 not tested (fewer kernels)");
    assert_contains(&part, "1 of 2 not tested (fewer cores)");
    sandbox
        .write("own/atax/atax.c", "void polybench_timer_print(void);\nint main(void) { polybench_timer_print(); }\n");
    assert_contains(&report("--threads 1 --kernels atax"), "The results of atax are unchecked.");
}

#[test]
fn a_tool_may_fail_only_where_the_paper_has_no_time() {
    let sandbox = Sandbox::new();
    sandbox.write("paper.toml", PAPER.replace("no-such-compiler", "false"));
    assert_eq!(sandbox.run(&format!("{REPRODUCE} --runs 1 --kernels lu -o out")).code, Some(0));
    let outcome = sandbox.run(&format!("{REPRODUCE} --runs 1 --kernels atax --also gcc -o out"));
    assert_contains(&on_one_line(&outcome.stdout), "kernel gcc here atax");
    assert_contains(&outcome.stdout, "failed to run");
    assert_eq!(outcome.code, Some(4));
}

#[test]
fn the_built_in_papers_are_listed_and_their_tools_build() {
    let sandbox = Sandbox::new();
    let listing = sandbox.run("reproduce").stdout;
    let names: Vec<&str> = listing.lines().step_by(2).collect();
    assert_eq!(names, ["dcir-cgo23", "polybench-python-cc21", "polygeist-pact21"]);
    for name in names {
        let outcome = sandbox.run(&format!("reproduce {name} --dataset mini --kernels atax --runs 1 -o {name}"));
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
        assert_contains(&sandbox.read(&format!("{name}/table.csv")), ",ok,");
    }
    assert_contains(&sandbox.run("reproduce polygeist --estimate").stdout, "hours for 30 of 30 kernels");
    assert!(!sandbox.path("results").exists());
}

#[test]
fn mistakes_in_a_paper_show_before_anything_is_measured() {
    let check = |old: &str, new: &str, expected| {
        let sandbox = Sandbox::new();
        sandbox.write("paper.toml", PAPER.replace(old, new));
        let outcome = sandbox.run(REPRODUCE);
        assert_contains(&outcome.stderr, "in paper.toml");
        assert_contains(&outcome.stderr, expected);
        assert_eq!(outcome.code, Some(1));
        assert!(!sandbox.path("results").exists());
    };
    check(PAPER, "", "there is no `schema = 1`");
    check("schema = 1", "schema = 2", "the schema is 2");
    check("left-out", "leftout", "line 9");
    check("GEMM", "gem", "did you mean `gemm`?");
    check("GEMM", "ATAX", "has atax twice");
    check("nan, 1.0]", "1.0]", "gemm has 3 times for 4 columns");
    check("100.0, nan", "0.0, nan", "lu has the impossible time 0.0");
    check("mine@4096", "clang@2", "its tool has no `parallel` key");
    check(r#"column = "absent""#, r#"column = "gcc""#, "names gcc, which is no column");
}
