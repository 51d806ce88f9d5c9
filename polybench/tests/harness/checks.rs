//! The checks pass what is right and fail what is wrong.

use crate::sandbox::{Sandbox, assert_contains, column, kernel_names, kernel_source, replacing_tool};

fn without_its_loops(source: &str) -> String {
    source.replace("#pragma scop", "return;")
}

/// Each variant has one loop that stops an iteration early.
fn with_one_loop_short(source: &str) -> Vec<String> {
    let shorten = |(start, _)| {
        let first = start + source[start..].find(';').unwrap() + 1;
        let end = first + source[first..].find(';').unwrap();
        let change = if source[first..end].contains('>') { " + 1" } else { " - 1" };
        format!("{}{change}{}", &source[..end], &source[end..])
    };
    source.match_indices("for (").map(shorten).collect()
}

/// The broken kernels get the lenient treatment of a peer, and so does an intact one, to show that it is the breakage
/// that fails.
#[test]
fn every_kernel_fails_when_deleted_or_when_any_loop_is_one_short() {
    let sandbox = Sandbox::new();
    let (mut tools, mut broken) = (std::collections::BTreeSet::new(), 0);
    for name in kernel_names() {
        let source = kernel_source(&name);
        let short = with_one_loop_short(&source).into_iter().enumerate().map(|(at, text)| (format!("short{at}"), text));
        let variants: Vec<_> = short.chain([("deleted".to_owned(), without_its_loops(&source))]).collect();
        broken += variants.len();
        for (tool, text) in variants.into_iter().chain([("intact".to_owned(), source)]) {
            sandbox.write(&format!("{tool}/{name}.c"), text);
            tools.insert(tool);
        }
    }
    sandbox.write("tools.toml", tools.iter().map(|tool| replacing_tool(tool)).collect::<String>());

    let rows =
        sandbox.bench(&format!("--runs 1 --tools-file tools.toml --tools {}", Vec::from_iter(tools).join(",")), 4);
    let passed: Vec<_> = rows.iter().filter(|row| row["status"] == "ok").collect();
    let wrongly_passed: Vec<_> =
        passed.iter().filter(|row| row["tool"] != "intact").map(|row| (&row["kernel"], &row["tool"])).collect();
    assert_eq!(wrongly_passed, []);
    assert_eq!(passed.len(), 30);
    assert_eq!(rows.iter().filter(|row| row["status"] == "mismatch").count(), broken);

    let heat = rows.iter().find(|row| row["kernel"] == "heat-3d" && row["tool"] == "deleted").unwrap();
    assert_eq!(heat["dump_check"]["result"], "identical");
    assert_contains(heat["message"].as_str().unwrap(), "irregular inputs failed\nA[1][1][1]: expected ");
    assert_contains(heat["message"].as_str().unwrap(), "; 512 of 1000 values differ");
}

#[test]
fn a_write_past_an_array_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("long/atax.c", kernel_source("atax").replacen("j < n", "j <= n", 1));
    sandbox.write("tools.toml", replacing_tool("long"));
    let rows = sandbox.bench("atax --tools-file tools.toml --tools long", 4);
    assert_eq!(column(&rows, "message"), ["the kernel wrote outside the array y"]);
}

#[test]
fn rounding_passes_for_a_peer_but_not_for_a_tool_that_promises_the_same_bits() {
    let sandbox = Sandbox::new();
    let reassociated = kernel_source("gemm").replace("alpha * A[i][k] * B[k][j]", "alpha * (A[i][k] * B[k][j])");
    sandbox.write("lax/gemm.c", &reassociated);
    sandbox.write("strict/gemm.c", &reassociated);
    sandbox.write("tools.toml", replacing_tool("lax") + &replacing_tool("strict") + "identical = true");
    let rows = sandbox.bench("gemm --runs 3 --no-fma --tools-file tools.toml --tools clang,gcc,lax,strict", 4);
    assert_eq!(column(&rows, "status"), ["ok", "ok", "ok", "mismatch"]);
    let verdicts: Vec<_> = rows[..3].iter().map(|row| &row["bits_check"]["result"]).collect();
    assert_eq!(verdicts, ["reference", "identical", "within-tolerance"]);
    let samples: Vec<_> = rows.iter().map(|row| row["seconds"].as_array().unwrap().len()).collect();
    assert_eq!(samples, [3, 3, 3, 0]);
}

#[test]
fn a_result_that_changes_after_the_checks_fails() {
    let sandbox = Sandbox::new();
    let third_run = "FILE *log = fopen(\"../runs\", \"a\"); fputc(0, log); x[0] += ftell(log) > 2; fclose(log);";
    let source = kernel_source("trisolv").replace("#pragma endscop", third_run);
    sandbox.write("flaky/trisolv.c", format!("#include <stdio.h>\n{source}"));
    sandbox.write("tools.toml", replacing_tool("flaky") + "identical = true");
    let rows = sandbox.bench("trisolv --no-fma --tools-file tools.toml --tools flaky", 4);
    assert_eq!(column(&rows, "message"), ["two runs on the same inputs gave different results"]);
}

#[test]
fn type_and_size_reach_the_kernel_and_its_dump() {
    let sandbox = Sandbox::new();
    let rows = sandbox.bench("JACOBI_1D --tools Clang --runs 1 --type FLOAT --size n=4,tsteps=1 --dumps kept", 0);
    assert_eq!(rows[0]["sizes"], serde_json::json!({"N": 4, "TSTEPS": 1}));
    assert_eq!(rows[0]["type"], "float");
    // From A = (2 3 4 5)/4 and B = (3 4 5 6)/4: B becomes (3 3 4 6)/4, and then A (2 10/3 13/3 5)/4.
    let dump = "==BEGIN DUMP_ARRAYS==\nbegin dump: A\n0.50 0.83 1.08 1.25 \nend   dump: A\n==END   DUMP_ARRAYS==\n";
    assert_eq!(sandbox.read("kept/clang/jacobi-1d.dump"), dump);
}

#[test]
fn openblas_agrees_on_the_kernels_that_it_has() {
    let rows = Sandbox::new().bench("--tools openblas --runs 1", 0);
    if column(&rows, "message")[0].contains("libopenblas-dev") {
        return eprintln!("skipped: no OpenBLAS");
    }
    assert_eq!(rows.iter().filter(|row| row["status"] == "ok").count(), 19);
}
