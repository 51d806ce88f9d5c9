//! The times of tools that offload, and the cuBLAS tool.

use crate::sandbox::{Sandbox, assert_contains, column, kernel_source, replacing_tool};
use serde_json::json;
use std::fs;
use std::process::Command;

/// A tool whose mvt runs `statements` first, if it is asked for its times.
fn timed_tool(sandbox: &Sandbox, name: &str, statements: &str) -> String {
    let source =
        kernel_source("mvt").replace("#pragma scop", &format!("if (getenv(\"POLYOPT_TIMES\")) {{ {statements} }}"));
    sandbox.write(
        &format!("{name}/mvt.c"),
        format!("#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n{source}"),
    );
    replacing_tool(name)
}

fn times_line(startup: &str, kernels: &str) -> String {
    format!(r#"fputs("polyopt: times: cuda startup={startup} transfers=0.0 kernels={kernels} launches=1\n", stderr);"#)
}

#[test]
fn start_up_is_taken_off_and_lines_add_up() {
    let sandbox = Sandbox::new();
    let statements = format!("usleep(530000); {}{}", times_line("0.375", "0.015625"), times_line("0.125", "0.0078125"));
    let tools =
        timed_tool(&sandbox, "gpu", &statements) + "device = 'cuda'\n" + &timed_tool(&sandbox, "cpu", &statements);
    sandbox.write("tools.toml", tools);
    let outcome =
        sandbox.run("bench mvt --dataset mini --runs 2 --out run.json --tools-file tools.toml --tools gpu,cpu");
    let rows = sandbox.rows();
    assert_eq!(rows[0]["startup_seconds"], json!([0.5, 0.5]));
    assert_eq!(rows[0]["kernel_seconds"], json!([0.0234375, 0.0234375]));
    assert!((0.03..0.5).contains(&rows[0]["median"]["low"].as_f64().unwrap()), "{}", rows[0]);
    assert_eq!((&rows[1]["status"], rows[1].get("kernel_seconds")), (&json!("ok"), None));
    let table = outcome.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&table, "kernel tool with transfers without start-up GFLOP/s without mvt gpu ");
    assert_contains(&table, " 23.4 ms 500 ms ");
}

#[test]
fn times_that_cannot_be_true_do_not_count() {
    let sandbox = Sandbox::new();
    let first_run_only = format!(r#"if (fopen("../ran", "wx")) {}"#, times_line("0", "0"));
    let tools = [("long", times_line("1000", "0")), ("garbled", times_line("0", "nan")), ("once", first_run_only)];
    let tools = tools.map(|(name, statements)| timed_tool(&sandbox, name, &statements) + "device = 'cuda'\n");
    sandbox.write("tools.toml", tools.concat());
    let rows = sandbox.bench("mvt --runs 2 --tools-file tools.toml --tools long,garbled,once", 4);
    assert_eq!(column(&rows, "status"), ["crashed", "crashed", "ok"]);
    assert_contains(column(&rows, "message")[0], "reported 1000 s of start-up");
    assert_contains(column(&rows, "message")[1], "no kernels time in `cuda startup=0 ");
    assert_eq!(rows[2]["warnings"], json!(["only 1 of 2 samples ran on the device"]));
    assert_eq!(rows[2].get("kernel_seconds"), None);
}

#[test]
fn cublas_agrees_on_stand_in_libraries_and_heeds_their_errors() {
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/harness/cuda_stand_in.c");
    let runtime = sandbox.path("libcudart.so.13");
    assert!(
        Command::new("gcc").args(["-shared", "-fPIC", source, "-lm", "-o"]).arg(&runtime).status().unwrap().success()
    );
    for name in ["libcublas.so.13", "libcusolver.so.12"] {
        fs::hard_link(&runtime, sandbox.path(name)).unwrap();
    }
    assert_eq!(sandbox.run("bench gemm syrk lu cholesky mvt --dataset mini --tools cublas --export x").code, Some(0));
    let run = |kernels: &str, failing: &str| {
        let mut command = sandbox.command(&format!("bench --from x --runs 1 --out run.json {kernels}"));
        command.env("LD_LIBRARY_PATH", sandbox.path("")).env("FAILING_CALL", failing).output().unwrap();
        sandbox.rows()
    };

    let rows = run("", "");
    assert_eq!(column(&rows, "kernel"), ["mvt", "gemm", "syrk", "cholesky", "lu"]);
    assert_eq!(column(&rows, "status"), ["unavailable", "ok", "ok", "ok", "ok"]);
    assert!(rows[1..].iter().all(|row| row["kernel_seconds"][0].as_f64() > Some(0.0)));

    for call in ["cudaMalloc", "cudaMemcpy", "cudaFree", "cudaDeviceSynchronize", "cublasDgeam", "cusolverDnDgetrf"] {
        assert_contains(column(&run("lu", call), "message")[0], &format!("error: {call} gave 7"));
    }
    assert_contains(column(&run("cholesky", "devInfo"), "message")[0], "info gave 7");
    assert_eq!(column(&run("gemm", "cudaGetDeviceCount"), "status"), ["unavailable"]);

    fs::remove_file(sandbox.path("libcusolver.so.12")).unwrap();
    sandbox.write("libcusolver.so.12", "");
    assert_eq!(column(&run("gemm lu", ""), "status"), ["ok", "unavailable"]);
}
