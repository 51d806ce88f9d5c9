//! Code for AMD's GPUs. It is linked and inspected, but never run.

use crate::loops::{self, Built, CALLS, program};
use crate::support::{Folder, has};

fn has_lld() -> bool {
    has("ld.lld-22", "ld.lld-22 --version")
}

/// Unpacks `kernel.hsaco` with clang's own tool into `ARCHITECTURE.so`, and returns the architectures.
fn unbundle(folder: &Folder) -> Vec<String> {
    let bundler = "clang-offload-bundler-22 --type=o --input=kernel.hsaco";
    let unpack = |target: &str| {
        let architecture = target.strip_prefix("hipv4-amdgcn-amd-amdhsa--").unwrap();
        folder.ok(&format!("{bundler} --unbundle --targets={target} --output={architecture}.so"));
        architecture.to_owned()
    };
    let mut architectures: Vec<_> = folder.ok(&format!("{bundler} --list")).stdout.lines().map(unpack).collect();
    architectures.sort();
    architectures
}

fn has_bundler() -> bool {
    has_lld() && has("clang-offload-bundler-22", "clang-offload-bundler-22 --version")
}

#[test]
fn kernels_of_every_kind_link() {
    if !has_lld() {
        return;
    }
    for body in [
        loops::PRODUCT,
        loops::TRIANGULAR_PRODUCT,
        loops::LU,
        loops::CHOLESKY,
        loops::SUBSTITUTION,
        loops::MATRIX_VECTOR_PRODUCT,
        loops::STENCIL,
        loops::GAUSS_SEIDEL,
        loops::INTERVALS,
        loops::ROW_RECURRENCE,
        loops::INTEGER_SUM,
    ] {
        let folder = program(body);
        folder.ok("polyopt kernel.c --no-parallel --gpu-arch gfx942 -o kernel.hsaco");
        // A bundle's first entry follows a header of 4096 bytes.
        let symbols = folder.ok("tail -c +4097 kernel.hsaco > linked.so && llvm-nm-22 --dynamic linked.so").stdout;
        assert!(symbols.contains(" polyopt_region0_kernel0.kd"), "{body}: {symbols}");
    }
}

#[test]
fn the_default_code_objects_round_as_the_cpu_does() {
    if !has_bundler() {
        return;
    }
    let folder = program(loops::PRODUCT);
    folder.ok("polyopt kernel.c --fp-contract=off -o kernel.hsaco");
    folder.ok("polyopt kernel.c --fp-contract=off --emit hsaco && cmp kernel.hsaco kernel.opt.hsaco");
    assert_eq!(unbundle(&folder), ["gfx90a", "gfx942"]);
    let plan = folder.ok("polyopt kernel.c --gpu=hip --emit loops").stdout;
    let threads = plan.split_once(">>>").and_then(|(shape, _)| shape.rsplit(' ').next()).unwrap();
    let block = format!(".max_flat_workgroup_size: {threads} ");
    for architecture in ["gfx90a", "gfx942"] {
        let described = folder.ok(&format!("llvm-readelf-22 --file-header --notes {architecture}.so")).stdout;
        let described = described.split_whitespace().collect::<Vec<_>>().join(" ");
        // ELF's ABI version 3 is code object version 5.
        for fact in ["ABI Version: 3", &block, &format!("amdhsa--{architecture}")] {
            assert!(described.contains(fact), "{fact}: {described}");
        }
        let code = folder.ok(&format!("llvm-objdump-22 -D -j .text -j .rodata {architecture}.so")).stdout;
        for part in ["v_mul_f64", "s_barrier", "float_denorm_mode_32 3", "float_denorm_mode_16_64 3"] {
            assert!(code.contains(part), "{part}");
        }
        assert!(!code.contains("v_fma"));
    }
}

#[test]
fn division_and_square_root_are_not_approximated() {
    if !has_bundler() {
        return;
    }
    let folder = program("FOR(i, 0, n) FOR(j, 0, n) c[i][j] = sqrtf(a[i][j]) / (float)b[i][j];");
    folder.ok("polyopt kernel.c --fp-contract=off -o kernel.hsaco");
    unbundle(&folder);
    let code = folder.ok("llvm-objdump-22 -d gfx90a.so").stdout;
    // The exact division ends with a fix-up, and the exact root tests its operand's class.
    assert!(code.contains("v_div_fixup_f32") && code.contains("v_cmp_class_f32"), "{code}");
}

#[test]
fn every_known_architecture_fits_in_one_bundle() {
    if !has_bundler() {
        return;
    }
    let folder = program(loops::INTEGER_SUM);
    let mut known = polyopt_codegen::AMD_ARCHITECTURES.to_vec();
    folder.ok(&format!("polyopt kernel.c -o kernel.hsaco --gpu-arch gfx942 --gpu-arch {}", known.join(",")));
    known.sort();
    assert_eq!(unbundle(&folder), known);
}

#[test]
fn without_a_device_the_cpu_version_runs() {
    if has_lld() {
        let finished = Built::of(loops::MATRIX_VECTOR_PRODUCT, "--gpu=hip").same_bits("POLYOPT_DEVICE=99 {}");
        assert_eq!(finished.versions("kernel"), ["cpu"; CALLS]);
        assert!(finished.stderr.contains("polyopt: note: hip: "), "{}", finished.stderr);
    }
}

#[test]
fn a_wrong_architecture_or_a_missing_linker_gets_a_clear_error() {
    let folder = program(loops::MATRIX_VECTOR_PRODUCT);
    for (command, code, message) in [
        ("polyopt kernel.c --gpu=hip --gpu-arch gfx9000", 2, "gfx90a"),
        ("polyopt kernel.c --gpu=cuda --gpu-arch gfx90a", 2, "needs --gpu or --gpu=hip"),
        ("POLYOPT_LLD=absent-lld polyopt kernel.c --gpu=hip", 1, "cannot run absent-lld"),
    ] {
        let finished = folder.run(command);
        assert!(finished.code == Some(code) && finished.stderr.contains(message), "{command}: {}", finished.stderr);
        assert_eq!(folder.names(), ["driver.c", "kernel.c"]);
    }
}
