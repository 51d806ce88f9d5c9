//! `--verify` passes what is right, and can fail.

use crate::loops::{LU, program};
use crate::support::Folder;

/// A sum whose order `reassoc` frees. It prints nothing, so only the hashes can tell.
const REORDERED_SUM: &str = "
    double a[64][1001], sums[64];
    __attribute__((noinline)) void kernel(void) {
        #pragma clang fp reassociate(on)
        for (int i = 0; i < 1000; i++) sums[0] += a[1][i];
    }
    int main(void) { for (volatile int i = 0; i < 1000; i++) a[1][i] = 1.0 / (i + 1); kernel(); }";

#[test]
fn right_results_are_verified_with_their_times() {
    let said = program(LU).ok("polyopt kernel.c driver.c --tile 32 --verify").stderr;
    assert!(
        said.contains("original 0.") && said.contains("(ran: cpu)") && said.contains("verified: the same bits"),
        "{said}"
    );
}

#[test]
fn it_says_when_it_proved_nothing() {
    assert!(
        Folder::with("none.c", "int main(void) {}").ok("polyopt none.c --verify").stderr.contains("proved nothing")
    );
}

#[test]
fn bits_that_are_never_printed_count() {
    let folder = Folder::with("sum.c", REORDERED_SUM);
    // The original keeps its order, since LLVM may not vectorise a loop that is marked as done.
    folder.ok("clang-22 -O1 -S -emit-llvm sum.c && sed -i 's/!\"llvm.loop.unroll.disable\"/!\"llvm.loop.isvectorized\", i32 1/' sum.ll");
    let finished = folder.run("polyopt sum.ll --force --verify");
    assert!(finished.code == Some(4) && finished.stderr.contains("the bits written to scalar"), "{}", finished.stderr);
    folder.ok("polyopt sum.ll --force --verify --fast-math");
}

#[test]
fn the_first_different_line_is_shown_and_can_be_ignored() {
    let source = r#"
        #include <stdio.h>
        #include <unistd.h>
        int main(void) { int typed; if (scanf("%d", &typed) != 1) return 1; printf("%d\ntime: %d ms\n", typed, getpid()); }"#;
    let folder = Folder::with("timer.c", source);
    let finished = folder.run("echo 5 | polyopt timer.c --verify");
    assert!(
        finished.code == Some(4)
            && finished.stderr.contains("line 2 of stdout")
            && finished.stderr.contains("--ignore"),
        "{}",
        finished.stderr
    );
    assert!(!folder.ok("echo 5 | polyopt timer.c --verify --ignore '^time'").stderr.contains("ended with"));
}
