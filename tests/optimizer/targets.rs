//! Other triples and CPUs.

use crate::loops::{CALLS, LU, STENCIL, program};
use crate::support::{Folder, has};

const MACOS_MODULE: &str = r#"
target triple = "x86_64-apple-macosx10.14.0"
@__stderrp = external global i8*
@function = constant [2 x i8] c"f\00"
@file = constant [4 x i8] c"f.c\00"
@text = constant [3 x i8] c"no\00"
declare i32 @fputs(i8*, i8*)
declare void @__assert_rtn(i8*, i8*, i32, i8*)
define i32 @main() {
  %stream = load i8*, i8** @__stderrp
  call i32 @fputs(i8* getelementptr ([3 x i8], [3 x i8]* @text, i64 0, i64 0), i8* %stream)
  call void @__assert_rtn(i8* getelementptr ([2 x i8], [2 x i8]* @function, i64 0, i64 0), i8* getelementptr ([4 x i8], [4 x i8]* @file, i64 0, i64 0), i32 7, i8* getelementptr ([3 x i8], [3 x i8]* @text, i64 0, i64 0))
  unreachable
}"#;

#[test]
fn a_macos_module_keeps_its_triple_and_runs_here() {
    let folder = Folder::with("mac.ll", MACOS_MODULE);
    folder.ok("polyopt mac.ll");
    assert!(folder.read("mac.opt.ll").contains("x86_64-apple-macosx10.14.0"));
    let finished = folder.run("polyopt mac.ll --run");
    assert_eq!(finished.code, Some(128 + 6));
    assert!(finished.stderr.contains("f.c:7: f: Assertion `no' failed"), "{}", finished.stderr);
}

#[test]
fn mach_o_objects_hold_the_launcher() {
    let folder = program("");
    folder.write("kernel.c", crate::loops::source(LU).replace("#include", "//"));
    for triple in ["x86_64-apple-macosx11", "arm64-apple-macosx11"] {
        folder.ok(&format!("polyopt kernel.c --target {triple} --tile 32 --gpu -o kernel.o"));
        let symbols = folder.ok("llvm-nm-22 kernel.o").stdout;
        assert!(
            symbols.contains("U ___error") && symbols.contains("U _dlopen") && !symbols.contains("errno_location"),
            "{symbols}"
        );
    }
}

#[test]
fn aarch64_keeps_the_bits() {
    if !has("qemu-aarch64", "qemu-aarch64 --version && test -d /usr/aarch64-linux-gnu/include") {
        return;
    }
    for body in [LU, STENCIL] {
        let folder = program(body);
        let link = "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld -O1 driver.c";
        folder.ok(&format!("polyopt kernel.c --target aarch64-linux-gnu --tile 32 --threads 3 --trace -o kernel.o && {link} kernel.o -o optimized"));
        folder.ok(&format!("{link} kernel.c -o original"));
        let finished = crate::loops::Built(folder).same_bits("qemu-aarch64 -L /usr/aarch64-linux-gnu {}");
        assert_eq!(finished.versions("kernel"), ["cpu"; CALLS]);
    }
}

#[test]
fn neon_register_tiles_do_not_spill() {
    let folder = program("");
    folder.write("kernel.c", crate::loops::source(crate::loops::PRODUCT).replace("#include", "//"));
    let assembly = folder.ok("polyopt cc --target=aarch64-linux-gnu -mcpu=neoverse-n1 -O2 -S kernel.c -o -").stdout;
    let blocks = assembly.split("\n.L").flat_map(|block| block.split("// %bb."));
    let hottest = blocks.max_by_key(|block| block.matches("fmla").count()).unwrap();
    assert!(hottest.matches("fmla").count() >= 24 && !hottest.contains("[sp"), "{hottest}");
}

#[test]
fn the_cpu_decides_the_vectors() {
    let folder = program(crate::loops::PRODUCT);
    for (cpu, vector, fuses) in
        [("x86-64", "<2 x double>", false), ("haswell", "<4 x double>", true), ("skylake-avx512", "<8 x double>", true)]
    {
        let ir = folder.ok(&format!("polyopt kernel.c --target x86_64-linux-gnu --cpu {cpu} -o -")).stdout;
        assert!(ir.contains(&format!("store {vector}")), "{cpu}");
        assert_eq!(ir.contains("@llvm.fma.v"), fuses, "{cpu}");
    }
}

#[test]
fn what_cannot_move_is_refused_with_the_reason() {
    let folder = Folder::with("wide.ll", "target triple = \"x86_64-pc-linux-gnu\"\ndeclare x86_fp80 @f()");
    for (options, reason) in [
        ("--target aarch64-linux-gnu", "long double"),
        ("--target wasm32", "writes no code"),
        ("--cpu pentium9", "not a CPU"),
    ] {
        let finished = folder.run(&format!("polyopt wide.ll {options}"));
        assert!(finished.code == Some(1) && finished.stderr.contains(reason), "{}", finished.stderr);
    }
}

#[test]
fn a_gpu_module_passes_through() {
    let folder = Folder::with("device.c", "void f(int n, float *a) { for (int i = 0; i < n; i++) a[i] *= 2; }");
    folder.ok(
        "clang-22 --target=nvptx64 -O1 -S -emit-llvm device.c && polyopt device.ll --gpu --force --report report.json",
    );
    assert_eq!(folder.nests()[0]["reason"], "it is in a GPU module");
    assert!(!folder.read("device.opt.ll").contains("polyopt"));
}

#[test]
fn a_choice_of_the_old_value_is_not_stored_under_a_mask_without_avx512() {
    let body =
        "FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n) a[i][j] = a[i][j] < a[i][k] + a[k][j] ? a[i][j] : a[i][k] + a[k][j];";
    let folder = crate::loops::program(body);
    let assembly = folder.ok("polyopt cc -O2 --target=x86_64-linux-gnu -march=znver3 -S kernel.c -o -").stdout;
    let new = String::from_iter(assembly.split("-- Begin function ").filter(|own| own.starts_with("polyopt.kernel")));
    assert!(new.contains("vminpd") && !new.contains("vmaskmov"), "{assembly}");
}
