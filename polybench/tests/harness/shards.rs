//! `bench --shard` and `merge`.

use crate::made_up::{KERNELS, Run};
use crate::sandbox::{Sandbox, assert_contains, column};
use serde_json::{Value, json};
use std::fs;

const BENCH: &str = "bench gemm atax lu --dataset mini --runs 1 --tools clang,gcc";

#[test]
fn shards_share_out_the_kernels_and_merge_into_the_whole_run() {
    let sandbox = Sandbox::new();
    let mut rows = Vec::new();
    for (number, kernels) in (1..).zip([1, 1, 1, 0]) {
        let outcome = sandbox.run(&format!("{BENCH} --shard {number}/4 --out {number}.json"));
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
        let shard: Value = serde_json::from_str(&sandbox.read(&format!("{number}.json"))).unwrap();
        let own = shard["results"].as_array().unwrap();
        assert_eq!(column(own, "tool"), ["clang", "gcc"].repeat(kernels));
        rows.extend(own.clone());
    }
    assert_eq!(sandbox.run("merge 4.json 2.json 3.json 1.json --out run.json").code, Some(0));
    assert_eq!(column(&sandbox.rows(), "kernel"), ["atax", "atax", "gemm", "gemm", "lu", "lu"]);
    assert!(rows.iter().all(|row| sandbox.rows().contains(row)));
    assert_eq!(sandbox.results()["shard"], Value::Null);

    let first: Value = serde_json::from_str(&sandbox.read("1.json")).unwrap();
    let kernel = first["results"][0]["kernel"].as_str().unwrap().to_owned();
    Run(first).without("*", "*").with("unfinished", json!(true)).save(&sandbox, "run.json");
    assert_eq!(sandbox.run("bench --resume --out run.json --shard 2/4").code, Some(2));
    assert_eq!(sandbox.run("bench --resume --out run.json").code, Some(0));
    assert_eq!(column(&sandbox.rows(), "kernel"), [&kernel, &kernel]);
}

/// The shard that has the kernel of this number.
fn shard(number: usize) -> Run {
    let others = KERNELS.iter().filter(|kernel| **kernel != KERNELS[number - 1]);
    let run = others.fold(Run::of_day(number as u32), |run, kernel| run.without(kernel, "*"));
    run.with("shard", json!(format!("{number}/3"))).with("all_kernels", json!(KERNELS)).with("commit", json!("c"))
}

fn with_third(third: Run) -> Sandbox {
    let sandbox = Sandbox::new();
    [shard(1), shard(2), third].iter().zip(1..).for_each(|(run, number)| run.save(&sandbox, &format!("{number}.json")));
    sandbox
}

fn check_refused(third: Run, arguments: &str, expected: &str) {
    let sandbox = with_third(third);
    let outcome = sandbox.run(&format!("merge 1.json 2.json {arguments}"));
    assert_contains(&outcome.stderr, expected);
    assert_eq!(outcome.code, Some(1));
    assert!(!sandbox.path("results").exists());
}

#[test]
fn only_all_the_shards_of_one_run_are_merged() {
    let changed = |field, value, expected| check_refused(shard(3).with(field, value), "3.json", expected);
    changed("shard", Value::Null, "3.json is not a shard");
    changed("shard", json!("0/3"), "3.json is not a results file");
    changed("shard", json!("3/4"), "they are the shards 2/3 and 3/4");
    changed("unfinished", json!(true), "3.json is unfinished");
    changed("commit", json!("d"), "2.json and 3.json are not of one run: they are of the commits c and d");
    changed("machine", json!({"name": "other"}), "they ran on `box` and `other`");
    changed("settings", json!({"no_fma": true}), "another choice of no-fma");
    changed("tools", json!({}), "the version or flags of clang differ");
    changed("all_kernels", json!(["atax"]), "cut from different kernels");
    changed("results", json!([]), "no shard has rows for atax");
    changed("results", Run::of_day(1).0["results"].take(), "has two rows");
    check_refused(shard(3), "", "of 3 shards, these are missing: 3");
    check_refused(shard(3), "3.json 2.json", "are both the shard 2/3");
    check_refused(shard(3), "3.json --out ./1.json", "is one of the shards");
}

#[test]
fn a_run_goes_into_the_history_once_and_only_whole() {
    let sandbox = with_third(shard(3).with_status("atax", "gcc", "crashed"));
    for _ in 0..2 {
        assert_eq!(sandbox.run("merge 3.json 2.json 1.json").code, Some(4));
    }
    let names = fs::read_dir(sandbox.path("results")).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.collect::<Vec<_>>(), ["2020-01-01T020000Z-large.json"]);
    shard(2).save(&sandbox, "results/stray.json");
    assert_contains(&sandbox.run("dashboard").stderr, "warning: stray.json is only the shard 2/3 of a run");
}

#[test]
fn the_whole_run_has_the_highest_load_of_its_shards() {
    let sandbox = with_third(shard(3).with("load", json!(0.1)));
    shard(2).with("load", json!(1.5)).save(&sandbox, "2.json");
    assert_contains(&sandbox.run("merge 1.json 2.json 3.json --out run.json").stderr, "the machine was loaded");
    assert_eq!(sandbox.results()["load"], 1.5);
}
