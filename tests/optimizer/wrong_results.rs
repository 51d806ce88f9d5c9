//! The programs of `traps/`, each of which a plausible shortcut gets wrong.

use crate::support::Folder;

#[test]
fn traps_print_what_clang_makes_them_print() {
    let traps: Vec<_> =
        std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/optimizer/traps")).unwrap().collect();
    assert!(!traps.is_empty());
    for path in traps.into_iter().map(|entry| entry.unwrap().path()) {
        let folder = Folder::with("trap.c", std::fs::read(&path).unwrap());
        folder.ok("clang-22 -w trap.c -o original");
        let expected = folder.run("./original");
        for level in ["-O0", "-O2"] {
            folder.ok(&format!("clang-22 -w {level} -S -emit-llvm trap.c && polyopt trap.ll --function kernel --force --emit exe -o optimized"));
            let actual = folder.run("./optimized");
            assert_eq!((actual.code, &actual.stdout), (expected.code, &expected.stdout), "{} {level}", path.display());
        }
    }
}

/// A second run of LLVM folds the vectoriser's test for overlap into the source's, whose other branch must stay.
#[test]
fn a_test_for_overlap_in_the_source_is_kept() {
    let source = "#include <stdio.h>
        __attribute__((noinline)) void kernel(float *a, float *b) {
            if (a < b + 256 && b < a + 256) for (int i = 0; i < 256; i++) a[i] += b[i] * 2;
            else a[0] = 1, a[1] = 2, a[2] = 3, a[3] = 4;
        }
        float x[600];
        int main(int count, char **_) { x[309] = 1; kernel(x + count - 1, x + 300 * count); printf(\"%g %g\", x[1], x[9]); }";
    let folder = Folder::with("twice.c", source);
    folder.ok("clang-22 -O2 -S -emit-llvm twice.c -o once.ll && clang-22 -O2 -S -emit-llvm once.ll -o twice.ll");
    assert_eq!(folder.ok("polyopt twice.ll --force --run").stdout, "2 0");
}
