//! `polyopt tune` and its files. A stand-in for the clock makes the outcome independent of this machine's speed.

use crate::loops::{Built, CALLS, PRODUCT, program, source};
use crate::support::Folder;

/// Time passes only where the clock is read and, far more, where a team asks about OpenMP.
const MAIN: &str = r#"
    #include <stdio.h>
    #include <stdlib.h>
    #include <time.h>
    #include <unistd.h>
    enum { N = 307 };
    void kernel(int, double (*)[N], double (*)[N], double (*)[N]);
    static double a[N][N], b[N][N], c[N][N];
    static long now;
    int omp_in_parallel(void) { now += 100; return 1; }
    int timespec_get(struct timespec *time, int base) {
        *time = (struct timespec){0, now += 10};
        return base;
    }
    int main(int count, char **arguments) {
        for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) a[i][j] = b[j][i] = 1.0 / (i + 2 * j + 1);
        kernel(140, a, b, c);
        printf("%a %d\n", c[7][9], count > 1 ? getpid() : 0);
    }"#;
const TUNE: &str = "polyopt tune kernel.c main.c --cpu x86-64 --threads 2";

fn folder() -> Folder {
    let folder = Folder::with("kernel.c", source(PRODUCT));
    folder.write("main.c", MAIN);
    folder
}

fn settings(folder: &Folder) -> serde_json::Value {
    serde_json::from_str::<serde_json::Value>(&folder.read("kernel.tuned.json")).unwrap()["nests"][0]["settings"]
        .clone()
}

#[test]
fn the_winner_is_measured_again_saved_and_followed() {
    let folder = folder();
    // This nest has few knobs, so the search ends by itself.
    folder.write("kernel.c", source("FOR(i, 0, 8 * n) FOR(j, 0, 8 * n) c[0][i] += j;"));
    let said = folder.ok(&format!("{TUNE} --force --budget 600")).stderr;
    assert!(said.contains("kernel: 11.00× the default's speed (measured again)"), "{said}");
    assert_eq!(settings(&folder), serde_json::json!({"new-loops": 0}));
    let said = folder.ok("polyopt kernel.c --force --schedule kernel.tuned.json").stderr;
    assert!(said.contains("left alone: its saved schedule keeps the original loops"), "{said}");
}

#[test]
fn an_interruption_keeps_the_best_so_far() {
    let folder = folder();
    let wait = "until grep -q 'best so far' log; do kill -0 $! || exit 9; sleep 0.05; done";
    let finished =
        folder.run(&format!("env --default-signal {TUNE} --budget 600 2>log & {wait}; kill -INT $!; wait $!"));
    assert_eq!(finished.code, Some(130), "{}", folder.read("log"));
    assert!(folder.read("log").contains("(not measured again)"));
    assert_eq!(settings(&folder), serde_json::json!({"new-loops": 0}));
}

#[test]
fn a_program_that_differs_from_the_original_saves_nothing() {
    let folder = folder();
    let finished = folder.run(&format!("{TUNE} -- with-process-id"));
    assert_eq!(finished.code, Some(4));
    assert!(finished.stderr.contains("mismatch with the default schedule: line 1 of stdout"), "{}", finished.stderr);
    assert!(!folder.path("kernel.tuned.json").exists());
}

const SAVED: &str = r#"{"schema": 1, "nests": [{"nest": "kernel", "statements": 1, "depth": 3, "speedup": 1.1,
    "settings": {"new-loops": 1, "threads": 0, "packed-steps": 7, "tile-vectors": 1, "block-steps": 9, "row-steps": 9,
        "jammed-rows": 9,
        "tile1": 9, "tile2": 9, "tile3": 9, "tile4": 9, "gpu-tile1": 9, "gpu-tile2": 9, "gpu-tile3": 9, "task-columns": 3,
        "task-rows": 2, "panel-steps": 9, "panel-rows": 9, "transposed-rows": 9, "diagonal-rows": 9, "fusion": 0,
        "transposing": 0, "cache-tiles": 0, "step-blocks": 0, "register-tiles": 1}}]}"#;

#[test]
fn every_setting_of_schema_1_opens() {
    let folder = program(PRODUCT);
    folder.write("saved.json", format!("\u{feff}{}", SAVED.replace('\n', "\r\n")));
    let built = Built::from(folder, "kernel.c --cpu x86-64 --force --schedule saved.json", "kernel.c");
    assert_eq!(built.0.nests()[0]["changes"], serde_json::json!(["8×2 register tiles", "vectors"]));
    assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; CALLS]);
    for (from, to, reason) in [
        ("\"schema\": 1", "\"schema\": 2", "use a newer polyopt"),
        ("\"depth\": 3", "\"depth\": 2", "it does not fit kernel"),
        ("\"tile1\": 9", "\"tile1\": 0", "tile1 is 0, and must be from 1 to 4096"),
        ("tile1", "tile9", "unknown variant `tile9`"),
    ] {
        built.0.write("bad.json", SAVED.replace(from, to));
        let finished = built.0.run("polyopt kernel.c --schedule bad.json");
        assert!(finished.code == Some(1) && finished.stderr.contains(reason), "{}", finished.stderr);
    }
}
