//! `bench FILE`, on programs of a user's own.

use crate::sandbox::{Outcome, Sandbox, assert_contains, column};
use crate::suite::{HEADER, PROGRAM, TIMER};
use serde_json::json;

/// Saved on Windows. The tools `rounded` and `wrong` change its `SKEW`.
fn sandbox_with(body: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let macros = "#ifndef N\n#define N 4 // rows\n#endif\n#ifndef SKEW\n#define SKEW 0\n#endif\n#define FIXED 1\n";
    let text = format!(
        "\u{feff}#include <stdio.h>\n#include <unistd.h>\n{macros}int main(int argc, char **argv) {{ {body} }}\n"
    );
    sandbox.write("src/mine.c", text.replace('\n', "\r\n"));
    let tool = |name, skew| format!("[{name}]\ncompile = 'gcc -DSKEW={skew} {{flags}} -c {{source}} -o {{object}}'\n");
    sandbox.write(
        "tools.toml",
        tool("rounded", "1e-12") + &tool("wrong", "1") + &tool("strict", "1e-12") + "identical = true",
    );
    sandbox
}

fn bench(sandbox: &Sandbox, arguments: &str) -> Outcome {
    sandbox.run(&format!("bench src/mine.c --runs 2 --out run.json --tools-file tools.toml {arguments}"))
}

#[test]
fn a_program_is_checked_by_its_whole_output_and_takes_sizes_and_arguments() {
    let sandbox = sandbox_with(r#"printf("%s %d\nsum=%.14f\n", argv[1], N, N / 8.0 + SKEW);"#);
    let outcome = bench(&sandbox, "--tools clang,gcc,rounded,strict,wrong --size n=100 --dumps kept -- $HOME;");
    assert_eq!(outcome.code, Some(4), "{}", outcome.stderr);
    let rows = sandbox.rows();
    assert_eq!(column(&rows, "status"), ["ok", "ok", "ok", "mismatch", "mismatch"]);
    let verdicts: Vec<_> = rows[..3].iter().map(|row| &row["bits_check"]["result"]).collect();
    assert_eq!(verdicts, ["reference", "identical", "within-tolerance"]);
    assert_contains(
        column(&rows, "message")[4],
        "word 3 in line 2 of stdout: expected `12.50000000000000`, found `13.5",
    );
    assert_eq!((&rows[1]["kernel"], &rows[1]["sizes"]), (&json!("mine"), &json!({"N": 100})));
    assert_eq!(rows[1]["seconds"].as_array().unwrap().len(), 2);
    assert_eq!(sandbox.read("kept/gcc/mine.dump"), "$HOME; 100\nsum=12.50000000000000\n");

    for (arguments, expected) in
        [("--size FIXED=2", "there is no size `FIXED`"), ("--export x", "built-in kernels only")]
    {
        let outcome = sandbox.run(&format!("bench src/mine.c {arguments}"));
        assert_contains(&outcome.stderr, expected);
        assert_eq!(outcome.code, Some(2));
    }
}

#[test]
fn output_that_is_cut_short_or_is_not_text_still_differs() {
    for (body, expected) in
        [(r#"puts("a"); if (!SKEW) puts("b");"#, "expected 2 words, found 1"), ("putchar(200 + SKEW);", "xc9")]
    {
        let sandbox = sandbox_with(body);
        bench(&sandbox, "--tools gcc,wrong");
        assert_eq!(column(&sandbox.rows(), "status"), ["ok", "mismatch"]);
        assert_contains(column(&sandbox.rows(), "message")[1], expected);
    }
}

#[test]
fn a_programs_own_timer_is_the_time_and_is_not_checked() {
    let sandbox =
        sandbox_with(r#"printf("took:%.2fs N=%d\nlog %d\n", 0.25 + SKEW, N, SKEW); fputs("took:2s", stderr);"#);
    assert_eq!(bench(&sandbox, r"--tools gcc,wrong --timer took:(\S+)s --ignore ^log").code, Some(0));
    let seconds: Vec<_> = sandbox.rows().iter().map(|row| row["seconds"].clone()).collect();
    assert_eq!(seconds, [json!([2.25, 2.25]), json!([3.25, 3.25])]);
    assert_contains(&bench(&sandbox, "--tools gcc --timer elapsed").stderr, "nothing that matches `elapsed`");
    assert_contains(&bench(&sandbox, "--tools gcc --timer took").stderr, "`took`, which is not a number of seconds");
}

#[test]
fn what_differs_between_runs_of_the_reference_is_named_and_the_rest_is_checked() {
    let sandbox = sandbox_with(r#"printf("%d %d\n", getpid(), N + SKEW);"#);
    let outcome = bench(&sandbox, "--tools gcc,wrong");
    assert_eq!(column(&sandbox.rows(), "status"), ["ok", "mismatch"]);
    assert_contains(&outcome.stderr, "gcc on mine: word 1 in line 1 of stdout is not checked");

    for body in [r#"printf("result: %d\n", getpid());"#, ""] {
        let sandbox = sandbox_with(body);
        let outcome = bench(&sandbox, "--tools wrong");
        assert_contains(&outcome.stderr, "wrong on mine: unchecked: ");
        assert_eq!((outcome.code, &sandbox.rows()[0]["unchecked"]), (Some(0), &json!(true)));
    }
}

#[test]
fn each_main_is_a_program_and_the_other_files_are_part_of_each() {
    let sandbox = sandbox_with(r#"int part(void); printf("%d\n", part());"#);
    sandbox.write("other.cpp", "#include <iostream>\nextern \"C\" int part();\nint main() { std::cout << part(); }");
    sandbox.write("part.c", "#ifndef SKEW\n#define SKEW 0\n#endif\nint part(void) { return 1 + SKEW; }");
    sandbox.write("tools.toml", sandbox.read("tools.toml").replace("gcc", "{cc}"));
    bench(&sandbox, "part.c other.cpp --tools rounded,wrong");
    assert_eq!(column(&sandbox.rows(), "kernel"), ["mine", "mine", "other", "other"]);
    assert_eq!(column(&sandbox.rows(), "status"), ["ok", "mismatch", "ok", "mismatch"]);
    assert_contains(&sandbox.run("bench part.c").stderr, "there is no `main` in part.c");
}

#[test]
fn a_file_in_polybenchs_style_has_its_timer_and_sizes() {
    let sandbox = Sandbox::new();
    sandbox.write("a/b/thirds.c", format!("#include <polybench.h>\n{PROGRAM}"));
    sandbox.write("a/b/thirds.h", HEADER);
    assert_contains(&sandbox.run("bench a/b/thirds.c").stderr, "has no polybench.c near it");
    for (folder, named) in [("elsewhere", "elsewhere/polybench.c"), ("a/utilities", "")] {
        sandbox.write(&format!("{folder}/polybench.c"), TIMER);
        sandbox.write(&format!("{folder}/polybench.h"), "");
        let rows = sandbox.bench(&format!("a/b/thirds.c {named} --tools gcc --runs 1 --size M=5"), 0);
        assert_eq!((&rows[0]["seconds"], &rows[0]["sizes"]), (&json!([0.25]), &json!({"N": 3, "M": 5})));
    }
}

#[test]
fn a_main_in_a_string_or_in_a_self_test_makes_no_program() {
    let sandbox = sandbox_with(r#"int part(void); printf("%d\n", part());"#);
    let part = "const char *usage = \"call main() first\";\nint part(void) { return 1; }\n\
                #ifdef SELF_TEST\n#ifndef X\n#endif\nint main(void) {}\n#endif\n";
    sandbox.write("part.c", part);
    sandbox.write("other.c", "#ifdef OLD\n#else\nint main(void) {}\n#endif\n");
    let rows = sandbox.bench("src/mine.c part.c other.c --runs 1 --tools gcc", 0);
    assert_eq!(column(&rows, "kernel"), ["mine", "other"]);
    sandbox.write("tools.toml", "[own]\ncompile = 'gcc -DSELF_TEST {flags} -c {source} -o {object}'");
    assert!(!sandbox.run("bench part.c --runs 1 --tools-file tools.toml --tools own").stderr.contains("no `main` in"));
}

#[test]
fn sizes_are_found_through_headers_in_other_folders() {
    let sandbox = Sandbox::new();
    sandbox.write("include/all.h", "#pragma once\n#include \"sizes.h\"");
    sandbox.write("include/sizes.h", "#if ! defined (M)\n#define M 3\n#endif\n#include \"../include/all.h\"");
    sandbox.write("a.c", "#include <stdio.h>\n#include \"include/all.h\"\nint main(void) { printf(\"%d\", M); }");
    sandbox.bench("a.c --size M=5 --runs 1 --tools gcc --dumps kept", 0);
    assert_eq!(sandbox.read("kept/gcc/a.dump"), "5\n");
}

#[test]
fn headers_and_paths_with_commas_can_be_named_and_other_files_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.write("include/sizes.h", "#ifndef M\n#define M 3\n#endif\n");
    sandbox.write("Doe,J/a,v2.c++", "#include <cstdio>\n#include <sizes.h>\nint main() { std::printf(\"%d\", M); }");
    sandbox.bench("Doe,J/a,v2.c++ include/sizes.h --size M=5 --runs 1 --tools clang --dumps kept", 0);
    assert_eq!(sandbox.read("kept/clang/a,v2.dump"), "5\n");

    for name in ["include", "include/sizes.h"] {
        assert_contains(&sandbox.run(&format!("bench {name}")).stderr, "is neither a kernel nor a C or C++ file");
    }
    sandbox.write("atax/notes", "");
    sandbox.bench("atax --runs 1 --tools clang", 0);
}

#[test]
fn an_input_file_that_the_program_will_not_find_is_pointed_out() {
    let sandbox = sandbox_with(r#"return !fopen(argv[1], "r");"#);
    assert_contains(&bench(&sandbox, "--tools gcc -- tools.toml").stderr, "name tools.toml by its absolute path");
}

#[test]
fn a_programs_own_path_and_the_line_ends_of_windows_do_no_harm() {
    let sandbox = sandbox_with(r#"printf("%s: %d\r\nlog %d\r\ntook:0.5\r\n", argv[0], N, SKEW);"#);
    let outcome = bench(&sandbox, r"--tools gcc,wrong --timer took:(\S+)$ --ignore ^log.\d$");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert_eq!(sandbox.rows()[1]["seconds"], json!([0.5, 0.5]));
}

#[test]
fn a_program_can_time_itself_by_openmps_clock() {
    let timed = r#"double start = omp_get_wtime(); usleep(50000); printf("%d took:%f", N, omp_get_wtime() - start);"#;
    let sandbox = sandbox_with(&format!("double omp_get_wtime(void); {timed}"));
    let outcome = bench(&sandbox, r"--tools gcc --timer took:(\S+)");
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert!(sandbox.rows()[0]["seconds"][0].as_f64().unwrap() >= 0.05);
}

#[test]
fn a_time_too_short_for_its_timer_gets_a_warning() {
    let sandbox = sandbox_with(r#"puts("1 took:0.000001"); usleep(argc > 1 ? 30000 : 0);"#);
    let is_warned = |arguments| bench(&sandbox, arguments).stderr.contains("too short to compare");
    // A busy machine can take longer than the limit to start a process.
    assert_eq!(is_warned("--tools gcc"), sandbox.rows()[0]["median"]["seconds"].as_f64().unwrap() < 0.02);
    assert!(!is_warned("--tools gcc -- wait") && !is_warned(r"--tools gcc --timer took:(\S+)"));

    sandbox.write("own/polybench.c", TIMER.replace("0.250000", "0.000002"));
    sandbox.write("own/thirds.c", PROGRAM);
    sandbox.write("own/thirds.h", HEADER);
    let rows = sandbox.bench("--suite own --runs 1 --tools gcc", 0);
    assert_contains(rows[0]["warnings"][0].as_str().unwrap(), "PolyBench's timer counts whole microseconds");
}
