//! Inputs, outputs and exit codes.

use crate::loops::{LU, PRODUCT, program};
use crate::support::Folder;

const EXAMPLE: &str = include_str!("../../examples/lu.ll");

#[test]
fn the_example_gets_ptx_and_the_same_bytes_each_time() {
    let folder = Folder::with("lu.ll", EXAMPLE);
    folder.ok("polyopt lu.ll --tile 32 --gpu && opt-22 -passes=verify lu.opt.ll -o /dev/null");
    assert!(folder.read("lu.opt.ll").contains(".entry polyopt_region"));
    assert_eq!(folder.ok("polyopt lu.ll --tile 32 --gpu -o -").stdout, folder.read("lu.opt.ll"));
}

#[test]
fn text_as_editors_save_it_gives_the_same_result() {
    let folder = Folder::with("lu.ll", EXAMPLE);
    let clean = folder.ok("polyopt - --tile 32 --emit loops < lu.ll").stdout;
    assert!(clean.contains("lanes of"));
    folder.write("LU.LL", format!("\u{feff}\r\n{}", EXAMPLE.replace('\n', "\r\n")));
    assert_eq!(folder.ok("polyopt LU.LL --tile 32 --emit loops").stdout, clean);
    assert_eq!(folder.ok("llvm-as-22 lu.ll && polyopt lu.bc --tile 32 --emit loops").stdout, clean);
}

#[test]
fn the_extension_picks_the_format() {
    let folder = program(PRODUCT);
    for (name, start) in [
        ("k.bc", &b"BC\xC0\xDE"[..]),
        ("k.O", b"\x7FELF"),
        ("k.spv", b"\x03\x02\x23\x07"),
        ("k.ptx", b"//"),
        ("k.txt", b"; ModuleID"),
    ] {
        folder.ok(&format!("polyopt kernel.c -o {name}"));
        assert!(std::fs::read(folder.path(name)).unwrap().starts_with(start), "{name}");
    }
    assert!(!folder.ok("polyopt kernel.c --no-parallel -o -").stdout.contains("pthread_create"));
}

#[test]
fn bad_input_gets_a_clear_error_and_harms_no_file() {
    let invalid = "define i32 @f() {\n  %a = add i32 %a, 1\n  ret i32 %a\n}\n!llvm.module.flags = !{!0}\n!0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    let cases: [(&[u8], &str); 7] = [
        (b" \n", "in.ll is empty"),
        (&EXAMPLE.as_bytes()[..EXAMPLE.len() / 2], "may be cut off"),
        (b"hello, world\n", "in.ll:1: this is not LLVM IR"),
        (b"make: entering\n[1/2] cc\n; ModuleID = 'x'\ndeclare void @f()\n", "seems to start at line 3"),
        (b"\xFF\xFEd\0e\0", "UTF-16"),
        (b"BC\xC0\xDE\x35\x14\0\0", "bitcode cannot be read"),
        (invalid.as_bytes(), "this IR is not valid"),
    ];
    for (contents, message) in cases {
        let folder = Folder::with("in.ll", contents);
        folder.write("out.ll", "precious");
        let finished = folder.run("polyopt in.ll -o out.ll --report report.json");
        assert!(
            finished.code == Some(1) && finished.stderr.contains(message) && finished.stderr.contains("hint:"),
            "{}",
            finished.stderr
        );
        assert_eq!(
            (folder.read("out.ll").as_str(), folder.names()),
            ("precious", vec!["in.ll".into(), "out.ll".into()])
        );
    }
}

#[test]
fn bad_options_have_their_exit_codes() {
    let folder = Folder::with("lu.ll", EXAMPLE);
    for (arguments, code, message) in [
        ("missing.ll", 1, "cannot read missing.ll"),
        ("lu.ll -o nowhere/out.ll", 1, "cannot write nowhere/out.ll"),
        ("lu.ll -o ./lu.ll", 1, "also an input"),
        ("lu.ll -o .", 1, "folder"),
        ("lu.ll --report nowhere/r.json", 1, "cannot write"),
        ("lu.ll --function nope", 1, "defines no function `nope`"),
        ("lu.ll --tile 0", 2, "--tile"),
        ("lu.ll --threads 2 --no-parallel", 2, "cannot be used with"),
        ("lu.ll other.ll", 2, "only one file"),
    ] {
        let finished = folder.run(&format!("polyopt {arguments}"));
        assert!(finished.code == Some(code) && finished.stderr.contains(message), "{arguments}: {}", finished.stderr);
        assert_eq!((folder.names(), folder.read("lu.ll").as_str()), (vec!["lu.ll".into()], EXAMPLE));
    }
}

#[test]
fn run_passes_on_flags_arguments_and_status() {
    let folder = Folder::with(
        "main.c",
        "#include <answer.h>\nint more(void);\nint main(int n, char **v) { return ANSWER + EXTRA + more() + (v[1][1] == 'x'); }",
    );
    folder.write("more.c", "int library(void); int more(void) { return library() + EXTRA; }");
    folder.ok("mkdir lib && echo '#define ANSWER 30' > lib/answer.h && echo 'int library(void) { return 7; }' | clang-22 -c -x c - -o l.o && ar rcs lib/libl.a l.o");
    assert_eq!(folder.run("polyopt main.c more.c -Ilib -D EXTRA=2 -L lib -ll --run -- -x").code, Some(42));
}

#[test]
fn other_functions_stay_as_they_came() {
    let folder = program(LU);
    folder.write("two.c", folder.read("kernel.c") + "void other(int n, int *a) { FOR(i, 0, n) a[i] = i; }");
    folder.ok("clang-22 -O0 -S -emit-llvm two.c && polyopt two.ll --function kernel --force --report report.json");
    assert_eq!(folder.nests().len(), 1);
    let slots = |name: &str| {
        folder.read(name).split("@other").nth(1).unwrap().split("\n}").next().unwrap().matches("alloca").count()
    };
    assert_eq!((slots("two.ll"), slots("two.opt.ll")), (3, 3));
}

#[test]
fn closed_pipes_change_neither_the_work_nor_the_status() {
    let folder = Folder::with("lu.ll", EXAMPLE);
    folder.write("main.c", "int main(void) {}");
    let dump = |value| format!("==BEGIN DUMP_ARRAYS==\nbegin dump: A\n{value}\nend   dump: A\n==END   DUMP_ARRAYS==\n");
    folder.write("one.dump", dump("1.00"));
    folder.write("two.dump", dump("2.00"));
    for (arguments, code) in [
        ("lu.ll", 0),
        ("lu.ll --emit loops", 0),
        ("main.c --verify", 0),
        ("missing.ll", 1),
        ("diff one.dump two.dump", 4),
        ("bench no-such-kernel", 2),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut polyopt = std::process::Command::new(env!("CARGO_BIN_EXE_polyopt"));
        polyopt.args(arguments.split(' ')).current_dir(folder.path("."));
        let status = polyopt.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(code), "{arguments}");
    }
    assert!(folder.read("lu.opt.ll").contains("define"));
}
