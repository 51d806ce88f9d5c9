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
