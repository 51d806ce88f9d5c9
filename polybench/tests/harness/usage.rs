//! Mistakes get a message that names the cause, before anything is built or written.

use crate::sandbox::{Sandbox, assert_contains, column};

fn check(tools_file: &str, arguments: &str, code: i32, expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", tools_file);
    let outcome = sandbox.run(&format!("bench {arguments}"));
    assert_contains(&outcome.stderr, expected);
    assert_eq!(outcome.code, Some(code));
    assert!(!sandbox.path("results").exists());
}

#[test]
fn mistakes_on_the_command_line() {
    check("", "cholesy", 2, "there is no kernel `cholesy`\n  hint: did you mean `cholesky`?");
    check("", "--tools poly", 2, "did you mean `polly`?");
    check("", "--tools gcc@2", 2, "gcc does not use threads");
    check("", "gemm --size N=3000", 2, "The sizes are NI, NJ, NK");
    check("", "lu --size N=0", 2, "a whole number from 1");
    check("", "lu --size N=2000000000", 2, "this machine has");
    check("", "--suite .", 1, "has no kernels");
    check("", "--suite t.toml", 1, "is not a folder");
    check("", "absent.c", 1, "cannot read absent.c");
    check("", "gemm mine.c", 2, "cannot be measured together");
    check("", "gemm --timer x", 2, "not for the built-in kernels");
    check("", "mine.c --timer (", 2, "unclosed group");
    check("", "--resume", 1, "no unfinished run");
    check("", "--out t.toml/run.json --tools clang", 1, "cannot write t.toml/run.json");
}

#[test]
fn mistakes_in_a_tools_file() {
    let compile = "compile = 'cc {flags} {source} {object}'";
    let arguments = "--tools-file t.toml";
    check("", arguments, 1, "there are no tools");
    check("[a]\ncompiler = 'cc'", arguments, 1, "line 2");
    check("[a]\ncompile = 'cc {src}'", arguments, 1, "unknown placeholder {src}");
    check("[a]\ncompile = 'cc {source} {object}'", arguments, 1, "lacks {flags}");
    check(&format!("['../a']\n{compile}"), arguments, 1, "cannot name a tool");
    check(&format!("[GCC]\n{compile}"), arguments, 2, "`gcc` is built in");
}

#[test]
fn a_tools_file_from_windows_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write("t.toml", "\u{feff}\r\n[MyCC]\r\ncompile = [\"gcc {flags} -c {source} -o {object}\"]\r\n\r\n");
    let rows = sandbox.bench("atax --runs 1 --tools-file t.toml --tools MYCC", 0);
    assert_eq!((column(&rows, "tool"), column(&rows, "status")), (vec!["mycc"], vec!["ok"]));
}
