//! What polyopt says about a kernel is kept with its row.

use crate::sandbox::Sandbox;
use serde_json::json;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

/// Answers the harness's probes, talks as polyopt does, and leaves the compiling to clang.
const STAND_IN: &str = r#"#!/bin/sh
case $1 in --*) echo --emit; exit ;; esac
source=$1 object=$5
shift 7
printf 'kernel_atax (%s:9) tiled\n\n  hint: <none>\nwrote %s\n' "$source" "$object" >&2
for word; do shift; case $word in --*) ;; *) set -- "$@" "$word" ;; esac; done
exec "$(command -v clang-22 || command -v clang)" -O3 -march=native "$@" -c "$source" -o "$object"
"#;

#[test]
fn the_summary_is_recorded_without_this_machines_folders_also_through_an_export() {
    let sandbox = Sandbox::new();
    sandbox.write("stand-in", STAND_IN);
    fs::set_permissions(sandbox.path("stand-in"), Permissions::from_mode(0o755)).unwrap();
    let options = "atax --tools clang,polyopt --cpu native --polyopt ./stand-in";
    assert_eq!(sandbox.run(&format!("bench --dataset mini {options} --export x")).code, Some(0));
    for source in [options, "--from x"] {
        let rows = sandbox.bench(&format!("--runs 1 {source}"), 0);
        assert_eq!(rows[0].get("summary"), None);
        assert_eq!(rows[1]["summary"], json!(["kernel_atax (atax.c:9) tiled", "  hint: <none>"]));
    }
}
