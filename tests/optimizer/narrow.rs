//! Products of 8- and 16-bit integers, and 16-bit floats as storage.

use crate::loops::{Built, CALLS, check, program};
use crate::support::has;

/// Over the bytes of the driver's matrices.
fn product([x, y]: [&str; 2], term: &str) -> String {
    format!(
        "{x} (*x)[N] = (void *)a; {y} (*y)[N] = (void *)b; unsigned (*z)[N] = (void *)c;
        FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) z[i][j] += {term};"
    )
}

const SIGNED: [&str; 2] = ["signed char"; 2];
const UNSIGNED: [&str; 2] = ["unsigned char"; 2];
const MIXED: [&str; 2] = ["unsigned char", "signed char"];
const DOT: &str = "x[i][k] * y[j][k]";
const DISTANCE: &str = "__builtin_abs(x[i][k] - y[j][k])";

#[test]
fn each_cpu_gets_its_instructions() {
    for (types, term, triple, cpu, instruction) in [
        (SIGNED, DOT, "x86_64", "haswell", "vpmaddwd"),
        (MIXED, DOT, "x86_64", "znver4", "vpdpbusd"),
        (UNSIGNED, DISTANCE, "x86_64", "haswell", "vpsadbw"),
        (SIGNED, DOT, "aarch64", "neoverse-n1", "sdot"),
    ] {
        let folder = program("");
        folder.write("kernel.c", crate::loops::source(&product(types, term)).replace("#include", "//"));
        let assembly = folder.ok(&format!("polyopt kernel.c --target {triple}-linux-gnu --cpu {cpu} -o kernel.o && llvm-objdump-22 -d --mcpu={cpu} kernel.o")).stdout;
        let is_in_new_code = |function: &str| {
            function.lines().next().is_some_and(|name| name.contains("polyopt."))
                && function.matches(instruction).count() >= 6
        };
        assert!(assembly.split("\n\n").any(is_in_new_code), "{cpu}: {instruction}");
    }
}

#[test]
fn sums_of_products_and_distances_keep_their_bits() {
    let squares = "(x[i][k] - y[k][j]) * (x[i][k] - y[k][j])";
    for (types, term) in [(SIGNED, DOT), (MIXED, DOT), (["short"; 2], DOT), (UNSIGNED, DISTANCE), (UNSIGNED, squares)] {
        check(&product(types, term), "", "register tiles");
    }
}

#[test]
fn neon_dot_products_keep_their_bits() {
    if !has("qemu-aarch64", "qemu-aarch64 --version && test -d /usr/aarch64-linux-gnu/include") {
        return;
    }
    let folder = program(&(product(SIGNED, DOT) + "{" + &product(UNSIGNED, DOT) + "}"));
    let link = "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld -O1 -DSIZES=0,1,7,31,33,70 driver.c";
    folder.ok("polyopt kernel.c --target aarch64-linux-gnu --cpu neoverse-n1 --force --trace -o kernel.o");
    folder.ok(&format!("{link} kernel.o -o optimized && {link} kernel.c -o original"));
    let finished = Built(folder).same_bits("qemu-aarch64 -L /usr/aarch64-linux-gnu {}");
    assert_eq!(finished.versions("kernel"), ["cpu"; CALLS]);
}

#[test]
fn halves_are_widened_while_they_are_packed() {
    for half in ["_Float16", "__bf16"] {
        let body = format!(
            "{half} (*x)[4 * N] = (void *)a, (*y)[4 * N] = (void *)b;
            FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) c[i][j] += (float)x[i][4 * k + 3] * (float)y[k][4 * j + 3];"
        );
        check(&body, "", "register tiles");
    }
}
