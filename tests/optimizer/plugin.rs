//! The pass plugin by itself, and what a build can tell it.

use crate::cc::{KERNEL, project};
use crate::support::has;

const CLANG: &str = "POLYOPT_FLAGS=--trace clang-22 -O2 -fpass-plugin=$(polyopt plugin)";

#[test]
fn clang_opt_and_lld_load_it() {
    let folder = project();
    let through_opt = "clang-22 -O1 -S -emit-llvm kernel.c && \
        POLYOPT_FLAGS=--trace opt-22 -load-pass-plugin=$(polyopt plugin) -passes=polyopt kernel.ll -o kernel.bc && \
        clang-22 main.c kernel.bc";
    for build in [&format!("{CLANG} main.c kernel.c"), through_opt] {
        folder.ok(build);
        folder.assert_optimized("./a.out", "-O2");
    }

    // Only the linker sees the loop inside the helper.
    folder.write("row.c", "void column(int n, double *a, const double *b) { for (int i = 0; i < n; i++) a[i * n] = a[i * n] * 0.3 + b[i * n]; }");
    folder.write(
        "outer.c",
        "void column(int, double *, const double *);
         __attribute__((noinline)) void kernel(int n, double *a, const double *b) { for (int j = 0; j < n; j++) column(n, a + j, b + j); }",
    );
    for kind in ["thin", "full"] {
        let link = "-fuse-ld=lld-22 -Wl,--load-pass-plugin=$(polyopt plugin) -fno-vectorize -fno-unroll-loops";
        folder.ok(&format!("POLYOPT_FLAGS=--trace clang-22 -O2 -flto={kind} {link} main.c outer.c row.c"));
        folder.assert_optimized("./a.out", "-O2");
    }
}

#[test]
fn a_link_optimises_beside_code_that_is_optimised_already() {
    let folder = project();
    let first = KERNEL.replace("void kernel(", "void first(");
    let column = "void column(int n, double *a) { for (int i = 0; i < n; i++) a[i * n] *= 3; }";
    folder.write("other.c", format!("{first}{column}"));
    folder.write(
        "kernel.c",
        "void first(int, double *, const double *), column(int, double *);
         __attribute__((noinline)) void second(int n, double *a) { for (int j = 0; j < n; j++) column(n, a + j); }
         void kernel(int n, double *a, const double *b) { first(n, a, b), second(n, a); }",
    );
    let expected = folder.ok("clang-22 -O2 main.c kernel.c other.c && ./a.out").stdout;
    for kind in ["thin", "full"] {
        let link = "-fuse-ld=lld-22 -Wl,--load-pass-plugin=$(polyopt plugin) -fno-vectorize -fno-unroll-loops";
        let run = folder.ok(&format!("{CLANG} -g -flto={kind} {link} main.c kernel.c other.c && ./a.out"));
        assert_eq!((&run.stdout, &*run.stderr), (&expected, "polyopt: first: cpu\npolyopt: second: cpu\n"), "{kind}");
    }
}

#[test]
fn a_variable_with_a_name_of_the_c_library_costs_only_the_optimisation() {
    let folder = project();
    folder.write("own.c", format!("int sysconf[4];\n{KERNEL}"));
    let said = folder.ok(&format!("{CLANG} main.c own.c && ./a.out")).stderr;
    assert!(said.contains("variable `sysconf` hides"), "{said}");
}

/// With options or remarks, the plugin passes over no function.
#[test]
fn its_quick_look_finds_the_nests_that_calls_and_divisions_hide() {
    let folder = project();
    for file in ["inner-products.cpp", "nested-vectors.cpp", "asserting-accessor.c", "flat-counter.c", "complex-gram.c"]
    {
        let source = format!("{}/polybench/everyday/{file}", env!("CARGO_MANIFEST_DIR"));
        assert!(
            folder.ok(&format!("polyopt cc -O1 -S -emit-llvm '{source}' -o -")).stdout.contains("@polyopt."),
            "{file}"
        );
    }
}

#[test]
fn it_needs_no_home() {
    let folder = project();
    folder.ok("HOME=/dev/null XDG_CACHE_HOME= TMPDIR=$PWD polyopt cc --polyopt-trace -O2 main.c kernel.c");
    folder.assert_optimized("./a.out", "-O2");
}

#[test]
fn another_llvm_is_told_so() {
    if has("clang-14", "clang-14 --version") {
        let said = project().ok("clang-14 -O2 -fpass-plugin=$(polyopt plugin) main.c kernel.c && ./a.out").stderr;
        assert!(said.starts_with("polyopt: warning: the plugin needs LLVM 22"), "{said}");
    }
}

#[test]
fn a_wrong_option_fails_the_build() {
    let finished = project().run("POLYOPT_FLAGS=--tiles=3 clang-22 -O2 -fpass-plugin=$(polyopt plugin) -c main.c");
    assert!(finished.code == Some(1) && finished.stderr.contains("unknown option `--tiles=3`"), "{}", finished.stderr);
}

#[test]
fn remarks_and_records_name_the_loops() {
    let folder = project();
    let said = folder.ok("polyopt cc -O2 -Rpass=polyopt -Rpass-missed=polyopt -c kernel.c main.c").stderr;
    let has_line = |start: &str, words: &str| said.lines().any(|line| line.starts_with(start) && line.contains(words));
    assert!(has_line("kernel.c:3:", "remark: optimised: ") && has_line("main.c:8:", "remark: left alone: "), "{said}");
    folder.ok("polyopt cc -O2 -fsave-optimization-record -c kernel.c");
    assert!(folder.read("kernel.opt.yaml").contains("--- !Passed\nPass:            polyopt\n"));
}

#[test]
fn new_code_has_the_line_of_its_loop() {
    let folder = project();
    folder.ok(&format!("{CLANG} -g -c kernel.c && llvm-dwarfdump-22 --verify kernel.o"));
    let places = folder.ok("nm kernel.o | awk '/polyopt.kernel/ { print $1 }' | llvm-addr2line-22 -se kernel.o").stdout;
    assert!(places.lines().count() > 1 && places.lines().all(|place| place == "kernel.c:3"), "{places}");
}

#[test]
fn a_profile_from_plain_clang_fits() {
    let folder = project();
    for (counting, using) in
        [("-fprofile-generate", "-fprofile-use"), ("-fprofile-instr-generate", "-fprofile-instr-use")]
    {
        folder.ok(&format!("clang-22 -O2 {counting} main.c kernel.c && LLVM_PROFILE_FILE=raw ./a.out"));
        let built = folder
            .ok(&format!("llvm-profdata-22 merge raw -o profile && {CLANG} -Werror {using}=profile main.c kernel.c"));
        assert_eq!(built.stderr, "");
        folder.assert_optimized("./a.out", "-O2");
    }
}

#[test]
fn the_source_controls_one_function() {
    let folder = project();
    let remarks = |word: &str, source: &str| {
        folder.write(
            "marked.c",
            source.replace("void kernel(", &format!("__attribute__((annotate(\"{word}\"))) void kernel(")),
        );
        folder.ok("polyopt cc -O2 -Rpass=polyopt -c marked.c").stderr
    };
    assert!(remarks("other", KERNEL).contains("threads") && remarks("no_polyopt", KERNEL).is_empty());
    let alone = remarks("polyopt_no_threads", KERNEL);
    assert!(alone.contains("optimised") && !alone.contains("threads"), "{alone}");
    let small = KERNEL.replace("< n;", "< 9;");
    assert!(remarks("other", &small).is_empty() && remarks("polyopt_force", &small).contains("optimised"));
}

#[test]
fn a_tuned_file_serves_a_whole_build() {
    let folder = project();
    let tuned = |statements: usize| {
        let nest =
            format!(r#"{{"nest": "kernel", "statements": {statements}, "depth": 2, "settings": {{"threads": 0}}}}"#);
        folder.write("a b.json", format!(r#"{{"schema": 1, "nests": [{nest}]}}"#));
        folder
            .ok("polyopt cc -O2 -Rpass=polyopt --polyopt-function=kernel '--polyopt-schedule=a b.json' main.c kernel.c")
            .stderr
    };
    let (fitting, stale) = (tuned(1), tuned(2));
    assert!(fitting.contains("optimised") && !fitting.contains("threads") && !fitting.contains("warning"), "{fitting}");
    assert!(stale.contains("warning: kernel.c: ") && stale.contains("threads"), "{stale}");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn avx2_stands_behind_a_test_of_the_cpu() {
    let folder = project();
    let product = "void product(int n, double *a, double *b, double *c) { for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++) for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j]; }";
    folder.write("both.c", format!("{KERNEL}{product}"));
    let assembly = |flags: &str| folder.ok(&format!("polyopt cc -O2 {flags} -S both.c -o -")).stdout;
    assert!(["ymm", "zmm"].iter().all(|register| assembly("").contains(register)));
    assert!(!assembly("-ffp-contract=fast").contains("vfmadd"));
    for (flags, register) in [
        ("-mno-avx", "ymm"),
        ("-mno-avx512f", "zmm"),
        ("-mprefer-vector-width=256", "zmm"),
        ("-mprefer-vector-width=128", "ymm"),
        ("-march=x86-64-v4 -mprefer-vector-width=256", "zmm"),
    ] {
        let text = assembly(flags);
        assert!(text.contains("polyopt.kernel") && !text.contains(register), "{flags}");
    }
    if has("qemu", "qemu-x86_64 --version") {
        folder.ok(&format!("{CLANG} main.c kernel.c"));
        let [old, new] = ["Nehalem", "Haswell"].map(|cpu| folder.ok(&format!("qemu-x86_64 -cpu {cpu} ./a.out")));
        assert_eq!(
            (old.versions("kernel"), new.versions("kernel"), &old.stdout),
            (vec!["original"], vec!["cpu"], &new.stdout)
        );
    }
}
