//! `export` makes a paper's tables and figure of a results file alone.

use crate::made_up::Run;
use crate::sandbox::{Outcome, Sandbox, assert_contains};
use serde_json::json;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::process::Command;
use std::{fs, thread};

const ODD_NAME: &str = "=a_1 & <b>|%\u{1}$\\x{";

/// polyopt is 4 times as fast as clang, and gcc computes a wrong lu.
fn sandbox() -> Sandbox {
    let run = Run::of_day(1).edit("*", "*", |row| {
        let seconds = if row["tool"] == "polyopt" { 0.5 } else { 2.0 };
        (row["seconds"], row["operations"]) = (json!([seconds]), json!(1e9));
    });
    let run = run.with_status("lu", "gcc", "mismatch").with("machine", json!({"name": "box_1\n# x"}));
    let run = run.edit("gemm", "gcc", |row| row["bits_check"] = json!({"result": "within-tolerance", "arrays": []}));
    let sandbox = Sandbox::new();
    run.edit("atax", "*", |row| row["kernel"] = json!(ODD_NAME)).save(&sandbox, "run.json");
    sandbox
}

#[track_caller]
fn export(sandbox: &Sandbox, arguments: &str) -> String {
    let outcome = sandbox.run(&format!("export run.json --to {arguments}"));
    assert_eq!((outcome.code, outcome.stderr.as_str()), (Some(0), ""));
    outcome.stdout
}

fn text_of_pdf(sandbox: &Sandbox, name: &str) -> String {
    let program = which::which("pdftotext").expect("install poppler-utils");
    let outcome = Outcome::of(Command::new(program).arg("-layout").arg(sandbox.path(name)).arg("-"));
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    outcome.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn tables_have_the_speedups_and_their_origin_and_keep_names_as_text() {
    let sandbox = sandbox();
    let csv = export(&sandbox, "csv");
    assert_contains(&csv, "\nlu,large,,N=100,polyopt,1,ok,0.5,0.5,0.5,0.0,4.0,4.0,2.0,");
    assert_contains(&csv, "\n'=a_1 & ");
    let markdown = export(&sandbox, "markdown");
    assert_contains(&markdown, "Data set large; machine box\\_1 # x; commit c1.\n");
    assert_contains(&markdown, "\n| lu | 2.00 s | 1.00× | mismatch | 4.00× | 4.00× |\n");
    assert_contains(&markdown, "\n| =a\\_1 \\& \\<b\\>\\|% \\$\\\\x{ | 2.00 s |");
    let latex = export(&sandbox, "LaTeX");
    assert_contains(&latex, "{}lu & 2.00 s & 1.00$\\times$ & mismatch & 4.00$\\times$ & 4.00$\\times$ \\\\\n");
    assert_contains(&latex, "{}=a\\_1 \\& \\textless{}b\\textgreater{}\\textbar{}\\% \\$\\textbackslash{}x\\{ & ");
    // pdfLaTeX stops at a character that it has no definition for.
    assert!(latex.is_ascii(), "{latex}");
}

#[test]
fn the_figure_stands_alone_as_svg_and_as_pdf() {
    let sandbox = sandbox();
    let svg = export(&sandbox, "svg");
    assert!(svg.starts_with("<svg") && !svg.contains("var("), "{svg}");
    assert_contains(&svg, "=a_1 &amp; &lt;b&gt;");
    // gcc's colour: in the legend and on two kernels, but not among the means.
    assert_eq!(svg.matches("#d18f00").count(), 3);

    assert_eq!(export(&sandbox, "pdf -o new/figure.pdf"), "");
    let piped = sandbox.command("export run.json --to pdf").output().unwrap().stdout;
    sandbox.write("piped.pdf", piped);
    for name in ["new/figure.pdf", "piped.pdf"] {
        let text = text_of_pdf(&sandbox, name);
        for expected in ["Speed-up over clang", "gcc (2 of 3)", "polyopt@2", "gemm", "=a_1 & <b>", "geometric mean"] {
            assert_contains(&text, expected);
        }
    }
}

#[test]
fn a_run_that_makes_no_figure_is_refused_and_leaves_no_file() {
    let check = |run: Run, format: &str, expected| {
        let sandbox = Sandbox::new();
        run.save(&sandbox, "run.json");
        let outcome = sandbox.run(&format!("export run.json --to {format} -o out"));
        assert_contains(&outcome.stderr, expected);
        assert_eq!((outcome.code, sandbox.path("out").exists()), (Some(1), false));
    };
    check(Run::of_day(1).with_status("*", "clang", "crashed"), "pdf", "no tool has a speed-up over clang");
    check(Run::of_day(1).edit("lu", "*", |row| row["dataset"] = json!("mini")), "latex", "several data sets");
    check(Run::of_day(1).with("unfinished", json!(true)), "csv", "run.json is unfinished");
}

#[test]
fn a_pdf_is_not_written_without_its_labels() {
    let sandbox = sandbox();
    sandbox.write("fonts.conf", "<fontconfig><dir>no-fonts</dir></fontconfig>");
    let mut export = sandbox.command("export run.json --to pdf -o out.pdf");
    let outcome = Outcome::of(export.env("FONTCONFIG_FILE", sandbox.path("fonts.conf")));
    assert_contains(&outcome.stderr, "no font is installed");
    assert_eq!((outcome.code, sandbox.path("out.pdf").exists()), (Some(1), false));
}

#[test]
fn a_link_or_a_pipe_is_written_through_and_not_replaced() {
    let sandbox = sandbox();
    let csv = export(&sandbox, "csv");
    symlink("table.csv", sandbox.path("link")).unwrap();
    for _before_and_after_the_target_exists in 0..2 {
        export(&sandbox, "csv -o link");
        assert!(sandbox.path("link").is_symlink());
        assert_eq!(sandbox.read("table.csv"), csv);
    }

    let pipe = sandbox.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = thread::spawn(move || fs::read_to_string(pipe).unwrap());
    export(&sandbox, "csv -o pipe");
    assert!(sandbox.path("pipe").metadata().unwrap().file_type().is_fifo());
    assert_eq!(reader.join().unwrap(), csv);
}

#[test]
fn latex_makes_no_dashes_of_hyphens() {
    let sandbox = Sandbox::new();
    Run::of_day(1).with("settings", json!({"arguments": ["--fast", "a---b"]})).save(&sandbox, "run.json");
    assert_contains(&export(&sandbox, "latex"), "arguments -{}-fast a-{}-{}-b;");
}
