//! Schedules that users write: JSCoP, isl schedule trees and `--assume`.

use crate::loops::{Built, CALLS, LU, PRODUCT, STENCIL, program};
use crate::support::{Folder, has_opencl};
use serde_json::Value;

const LU_IN_TILES: [&str; 3] = [
    "[floor(k/8), floor(i/8), floor(j/8), k, 1, i, j]",
    "[floor(j/8), floor(i/8), floor(j/8), j, 0, i, 0]",
    "[floor(k/8), floor(i/8), floor(j/8), k, 1, i, j]",
];

fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

/// Replaces the time of each statement in a JSCoP file.
fn reschedule(folder: &Folder, name: &str, times: &[&str]) {
    let mut jscop = json(folder, name);
    let statements = jscop["statements"].as_array_mut().unwrap();
    assert_eq!(statements.len(), times.len());
    for (statement, time) in statements.iter_mut().zip(times) {
        let old = statement["schedule"].as_str().unwrap();
        statement["schedule"] = format!("{} -> {time} }}", old.rsplit_once(" -> ").unwrap().0).into();
    }
    folder.write(name, jscop.to_string());
}

fn rescheduled(body: &str, times: &[&str]) -> Folder {
    let folder = program(body);
    folder.ok("polyopt kernel.c --fp-contract=off --emit jscop");
    reschedule(&folder, "kernel.jscop", times);
    folder
}

#[track_caller]
fn follows(folder: Folder, options: &str, version: &str, changes: &[&str]) -> Built {
    let built = Built::from(folder, &format!("kernel.c {options}"), "kernel.c");
    ["the given schedule"].iter().chain(changes).for_each(|change| built.assert_change(change));
    assert_eq!(built.same_bits("{}").versions("kernel"), [version; CALLS]);
    built
}

#[track_caller]
fn refuses(folder: &Folder, options: &str, parts: &[&str]) {
    let finished = folder.run(&format!("polyopt kernel.c {options} -o refused.ll"));
    assert_eq!(finished.code, Some(1), "{}", finished.stderr);
    parts.iter().for_each(|part| assert!(finished.stderr.contains(part), "no {part:?} in {}", finished.stderr));
    assert!(!folder.path("refused.ll").exists());
}

#[test]
fn tiles_of_lu_get_vectors_and_a_wavefront_of_threads() {
    let built =
        follows(rescheduled(LU, &LU_IN_TILES), "--import kernel.jscop", "cpu", &["wavefront", "vectors", "threads"]);
    let text = built.0.ok("polyopt explain kernel.c --import kernel.jscop").stdout;
    assert!(text.contains("loop k_tile: S0 at k, S1 at j, S2 at k; tiles of 8"), "{text}");
}

#[test]
fn a_wavefront_as_pluto_writes_it() {
    let time = |shift, place| {
        let (t, i, j) =
            ("floor(t/4)", format!("floor((2t + i + {shift})/16)"), format!("floor((2t + j + {shift})/16)"));
        format!("[{t} + {i}, {i}, {j}, t, {place}, i, j]")
    };
    follows(rescheduled(STENCIL, &[&time(0, 0), &time(1, 1)]), "--import kernel.jscop", "cpu", &["vectors", "threads"]);
}

#[test]
fn a_given_schedule_reaches_the_gpu() {
    if has_opencl() {
        let folder = rescheduled(PRODUCT, &["[i - i mod 16, j - j mod 16, floor(k/8), i mod 16, j mod 16, k]"]);
        follows(folder, "--import kernel.jscop --gpu=opencl", "opencl", &["1 GPU kernel"]);
    }
}

#[test]
fn what_a_tree_leaves_open_gets_register_tiles() {
    let folder = program(PRODUCT);
    let tree = "\u{feff}\r\n# two loops over tiles\r\ndomain: \"[n] -> { S0[a, b, c] : 0 <= a, b, c < n }\"\r\nchild:\r\n  \
        schedule: \"[{ S0[a, b, c] -> [floor(a/48)] }, { S0[a, b, c] -> [floor(b/64)] }]\"\r\n\r\n";
    folder.write("tiles.schedule", tree);
    follows(folder, "--schedule tiles.schedule", "cpu", &["register tiles", "threads"]);
}

#[test]
fn several_nests_go_into_a_folder_and_come_back() {
    for kind in ["jscop", "schedule"] {
        let folder = program(&format!("{LU} __asm__ volatile(\"\" ::: \"memory\"); {PRODUCT}"));
        assert!(folder.run(&format!("polyopt kernel.c --emit {kind} -o -")).stderr.contains("2 nests need a folder"));
        folder.ok(&format!(
            "polyopt kernel.c --emit {kind} -o all && test -f all/kernel.{kind} -a -f all/kernel_2.{kind}"
        ));
        let built = Built::from(folder, "kernel.c --import all", "kernel.c");
        assert!(built.0.nests().iter().all(|nest| nest["changes"][0] == "the given schedule"));
        assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; 2 * CALLS]);
    }
}

#[test]
fn files_agree_with_pollys_and_pollys_can_be_imported() {
    let keys = |value: &Value| Vec::from_iter(value.as_object().unwrap().keys().cloned());
    let shape = |jscop: &Value| {
        let statement = &jscop["statements"][0];
        [jscop, &jscop["arrays"][0], statement, &statement["accesses"][0]].map(keys)
    };
    for names in ["-fno-discard-value-names", "-fdiscard-value-names"] {
        let folder = program(LU);
        folder
            .ok(&format!("clang-22 -O1 -Xclang -disable-llvm-passes -ffp-contract=off {names} -S -emit-llvm kernel.c"));
        folder.ok("opt-22 -passes='sroa,instcombine<no-verify-fixpoint>,simplifycfg,loop-simplify,polly-custom<export-jscop>' \
            -polly-process-unprofitable -disable-output kernel.ll && mv kernel___*.jscop polly.jscop");
        folder.ok("polyopt kernel.ll -o ours.jscop");
        let (theirs, ours) = (json(&folder, "polly.jscop"), json(&folder, "ours.jscop"));
        assert_eq!(shape(&ours), shape(&theirs));
        let element = |jscop: &Value| [jscop["arrays"][0]["sizes"][0].clone(), jscop["arrays"][0]["type"].clone()];
        assert_eq!(element(&ours), element(&theirs));
        // Polly counts the second `j` loop from 0.
        reschedule(&folder, "polly.jscop", &["[i2, 1, i0, i1]", "[i1, 0, i0, 0]", "[i2, 1, i0, i0 + i1]"]);
        let built = Built::from(folder, "kernel.ll --import polly.jscop", "kernel.c");
        built.assert_change("the given schedule");
        assert_eq!(built.same_bits("{}").versions("kernel"), ["cpu"; CALLS]);
    }
}

/// Files of schema 1 have each statement that uses a call's result make the call itself.
#[test]
fn a_statement_may_be_said_to_read_what_reaches_it_through_a_scalar() {
    let folder = Folder::with(
        "kernel.c",
        "double exp(double);
        void kernel(int n, double x[n], double c[n][n]) {
            for (int i = 0; i < n; i++) { double e = exp(x[i]); for (int j = 0; j < n; j++) c[j][i] *= e; }
        }",
    );
    folder.ok("polyopt kernel.c --emit jscop");
    let mut jscop = json(&folder, "kernel.jscop");
    let accesses = jscop["statements"][1]["accesses"].as_array_mut().unwrap();
    accesses.push(serde_json::json!({"kind": "read", "relation": "[n] -> { S1[i, j] -> MemRef_x[i] }"}));
    folder.write("kernel.jscop", jscop.to_string());
    folder.ok("polyopt kernel.c --import kernel.jscop -o kernel.ll");
}

#[test]
fn an_illegal_schedule_is_refused_with_a_pair_that_it_swaps() {
    let folder = rescheduled(PRODUCT, &["[i, j, -k]"]);
    let pair = "it would run S0[i=0, j=0, k=1] before S0[i=0, j=0, k=0] where n = 2";
    refuses(&folder, "--import kernel.jscop", &["kernel.jscop", pair, "first writes c[i][j]"]);
    let folder = rescheduled(LU, &["[0, i, j, k]", "[1, i, j]", "[2, i, j, k]"]);
    refuses(&folder, "--import kernel.jscop", &["it would run S0[i=2, j=1, k=0] before S1[i=2, j=0] where n = 3"]);
}

#[test]
fn malformed_and_stale_files_get_their_reasons() {
    for (time, reason) in [
        ("[i, j, k] : k < 5", "no time to S0[i=0, j=0, k=5] where n = 6"),
        ("[i, j, x] : x >= k", "more than one time"),
        ("[i * j, k]", "the schedule of \"S0\": this is not a map"),
    ] {
        refuses(&rescheduled(PRODUCT, &[time]), "--import kernel.jscop", &[reason]);
    }
    let folder = rescheduled(PRODUCT, &["[i, k, j]"]);
    let good = folder.read("kernel.jscop");
    for (text, reason) in [
        (good.replace("MemRef_b[k, j]", "MemRef_b[j, k]"), "S0 does not read MemRef_b as the file says"),
        (good.replace("0 <= k < n", "0 <= k < i"), "does not fit kernel: the nest has S0[i, j, k]"),
        (good.replace("\"kernel\"", "\"other\""), "`other` has no modelled nest"),
        (good[..good.len() / 2].into(), "not valid JSON"),
        ("{\"context\": 1}".into(), "not JSCoP"),
        (" \n".into(), "is empty"),
        ("domain: \"{ S0[".into(), "not an isl schedule tree"),
        ("(".repeat(100_000), "nested more than"),
    ] {
        folder.write("bad.jscop", text);
        refuses(&folder, "--import bad.jscop", &["bad.jscop", reason]);
    }
    refuses(&folder, "--import absent.jscop", &["cannot read absent.jscop"]);
}

#[test]
fn an_assumed_fact_is_tested_at_run_time() {
    let built = Built::of(PRODUCT, "--force --assume 'n >= 32 && n % 2 == 1'");
    let finished = built.same_bits("{}");
    assert_eq!(finished.versions("kernel"), ["original", "original", "original", "original", "cpu", "cpu"]);
    assert!(finished.stderr.contains("it is not so that n >= 32 && n % 2 == 1"), "{}", finished.stderr);
    refuses(&built.0, "--assume 'size > 4'", &["no nest has", "the integer parameters are: n"]);
    refuses(&built.0, "--assume 'n * n > 4'", &["not a condition"]);
    refuses(&built.0, "--assume 'n > 4 and n < 2'", &["never true"]);
}
