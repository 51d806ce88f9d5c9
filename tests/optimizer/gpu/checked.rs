//! Kernels under the checker, which runs a host build of their IR behind a stand-in for libcuda.
//!
//! This tests the kernels' IR and the launcher, not the PTX.

use crate::loops::{self, program};
use crate::support::{BUILD_CHECKER, Finished, Folder};

const CHECKER_FOUND_A_FAULT: i32 = 86;
/// On either side of the edges of tiles.
const SIZES: &[u32] = &[1, 33, 70, 131];

pub struct Checked {
    folder: Folder,
    calls: usize,
    expected: String,
}

impl Checked {
    pub fn of(body: &str, sizes: &[u32]) -> Checked {
        let (folder, calls) = (program(body), sizes.len());
        let sizes = sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let polyopt = format!("polyopt kernel.c --gpu=cuda --no-parallel --fp-contract=off --trace -DSIZES={sizes}");
        folder.ok(&format!("{polyopt} driver.c --emit exe -o optimized"));
        folder.ok(&format!("{polyopt} --emit kernels -o kernels.ll && {BUILD_CHECKER} kernels.ll checker"));
        folder.ok(&format!("clang-22 -O1 -ffp-contract=off -DSIZES={sizes} driver.c kernel.c -o original -lm"));
        let expected = folder.ok("./original").stdout;
        assert_eq!(expected.lines().count(), calls);
        Checked { folder, calls, expected }
    }

    fn run(&self, settings: &str) -> Finished {
        self.folder.run(&format!("LD_LIBRARY_PATH=checker {settings} ./optimized"))
    }

    #[track_caller]
    pub fn same_bits(&self, settings: &str) -> Finished {
        let finished = self.run(settings).succeeded();
        assert_eq!(finished.stdout, self.expected, "{}", finished.stderr);
        finished
    }

    #[track_caller]
    fn assert_fault(&self, settings: &str, fault: &str) {
        let finished = self.run(settings);
        assert!(finished.code == Some(CHECKER_FOUND_A_FAULT) && finished.stderr.contains(fault), "{}", finished.stderr);
    }

    /// Edits the kernels with a script for `sed`, and expects the fault whatever the order of threads.
    #[track_caller]
    fn assert_fault_after(&self, edit: &str, fault: &str) {
        self.folder.ok(&format!("sed -E '{edit}' kernels.ll > edited.ll && {BUILD_CHECKER} edited.ll checker"));
        (0..3).for_each(|seed| self.assert_fault(&format!("CHECKER_SEED={seed}"), fault));
    }
}

#[track_caller]
fn check(body: &str) {
    let checked = Checked::of(body, SIZES);
    assert_eq!(checked.same_bits("").versions("kernel"), vec!["cuda"; checked.calls]);
}

#[test]
fn matrix_product() {
    check(loops::PRODUCT);
}

#[test]
fn triangular_product() {
    check(loops::TRIANGULAR_PRODUCT);
}

#[test]
fn lu() {
    check(loops::LU);
}

#[test]
fn cholesky() {
    check(loops::CHOLESKY);
}

#[test]
fn substitution() {
    check(loops::SUBSTITUTION);
}

#[test]
fn matrix_vector_product() {
    check(loops::MATRIX_VECTOR_PRODUCT);
}

#[test]
fn stencil() {
    check(loops::STENCIL);
}

#[test]
fn gauss_seidel() {
    check(loops::GAUSS_SEIDEL);
}

#[test]
fn a_steep_wavefront_loses_no_tile() {
    check(
        "FOR(t, 0, n / 4) FOR(i, 2, n - 2) FOR(j, 2, n - 2)
        a[i][j] = (a[i - 1][j + 2] + a[i][j - 1] + a[i + 2][j - 2] + a[i][j + 2] + a[i + 1][j + 1]) / 5;",
    );
}

#[test]
fn a_product_with_more_operands_than_shared_memory_holds() {
    let terms: Vec<String> = (0..25).map(|n| format!("a[i][k + {n}] * b[k + {n}][j]")).collect();
    let checked =
        Checked::of(&format!("FOR(i, 0, n) FOR(j, 0, n) FOR(k, 0, n) c[i][j] += {};", terms.join(" + ")), &[33]);
    assert_eq!(checked.same_bits("").versions("kernel"), ["cuda"]);
}

#[test]
fn interval_dynamic_program() {
    check(loops::INTERVALS);
}

#[test]
fn recurrence_along_rows() {
    check(loops::ROW_RECURRENCE);
}

#[test]
fn integer_sum() {
    check(loops::INTEGER_SUM);
    check("long sum = 0; FOR(i, 0, n) FOR(j, i, n) sum += (long)(1e6 * a[j][i]); **c = sum;");
}

#[test]
fn a_batch_of_products_that_a_stride_keeps_from_register_tiles() {
    check(
        "FOR(r, 0, n / 33) FOR(i, 0, n / 2) FOR(j, 0, n) for (int k = n % 2; k < n; k += 2) c[70 * r + i][j] += a[i][k] * b[k][j];",
    );
}

#[test]
fn many_threads_may_set_the_error_flag() {
    let checked = Checked::of("FOR(i, 0, n) FOR(j, 0, n) b[i][j] = sqrt(b[i][j]);", &[1, 70]);
    assert_eq!(checked.same_bits("").versions("kernel"), ["cuda", "cpu"]);
}

#[test]
fn the_checker_finds_faults_planted_in_the_kernels() {
    let checked = Checked::of(loops::PRODUCT, &[70]);
    let kernels = checked.folder.read("kernels.ll");
    let is_barrier = |line: &str| line.contains("call void @llvm.nvvm.barrier");
    let barriers: Vec<usize> =
        (1..).zip(kernels.lines()).filter(|line| is_barrier(line.1)).map(|line| line.0).collect();
    checked.assert_fault_after(&format!("{}d", barriers[0]), "race: a");

    let first_thread_leaves = [
        "%thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()",
        "%is_first = icmp eq i32 %thread, 0",
        "br i1 %is_first, label %leave, label %stay",
        "leave: ret void",
        "stay:",
    ];
    checked.assert_fault_after(&format!("{}i {}", barriers[0], first_thread_leaves.join("\\n")), "divergent barrier");

    checked
        .assert_fault_after("s/call i32 @llvm.nvvm.read.ptx.sreg.ctaid.*/add i32 0, 0/", "in a device array, and the");
    checked.assert_fault_after("s/within [0-9]+ bytes/within 8 bytes/", "in a shared array of 8 bytes");
    checked.assert_fault_after(r"s/alloca \[[0-9]+/alloca [4/", "in a stack buffer of 4 bytes");
    checked.assert_fault_after("s/, align 8/, align 16/", "misaligned");
}

#[test]
fn the_checker_finds_a_device_array_that_is_one_element_short() {
    let checked = Checked::of(loops::MATRIX_VECTOR_PRODUCT, &[33]);
    let folder = &checked.folder;
    folder.write(
        "short.c",
        "void polyopt_v2_gpu_add_array(void *, void *, long);
         void add_short(void *session, void *host, long n) { polyopt_v2_gpu_add_array(session, host, n > 8 ? n - 8 : n); }",
    );
    let module = folder.ok("polyopt kernel.c --gpu=cuda --no-parallel --fp-contract=off -o -").stdout;
    let edited = module.replace("call void @polyopt_v2_gpu_add_array", "call void @add_short");
    let edited = edited.replace("linkonce_odr hidden void @polyopt_v2_gpu_add_array", "void @polyopt_v2_gpu_add_array");
    folder.write("edited.ll", edited + "declare void @add_short(ptr, ptr, i64)\n");
    folder.ok("clang-22 -DSIZES=33 edited.ll short.c driver.c -lm -o optimized");
    checked.assert_fault("", "out of bounds: a");
}

#[test]
fn a_failure_of_any_driver_call_leaves_the_result_right_and_nothing_behind() {
    let checked = Checked::of(loops::LU, &[5, 35]);
    let mut harmful = Vec::new();
    for call in 1.. {
        // The stand-in aborts at exit if memory, a stream or a context is left.
        let finished = checked.same_bits(&format!("CHECKER_FAILING_CALL={call}"));
        let versions = finished.versions("kernel");
        let Some((_, failure)) = finished.stderr.split_once("checker: failed ") else {
            assert_eq!(versions, ["cuda", "cuda"]);
            break;
        };
        let (function, modules) = failure.trim_end().split_once("; modules loaded: ").unwrap();
        // The launcher takes that failure for a reset, which unloads all modules.
        let modules = if function == "cuPointerGetAttribute" && modules == "2" { "1" } else { modules };
        assert_eq!(modules, if versions.contains(&"cuda") { "1" } else { "0" }, "{}", finished.stderr);
        if versions.contains(&"cpu") {
            assert!(finished.stderr.contains(&format!("{function} failed with")), "{}", finished.stderr);
            harmful.push(function.to_owned());
        }
    }
    for function in ["cuInit", "cuModuleGetFunction", "cuMemAlloc_v2", "cuLaunchKernel", "cuStreamSynchronize"] {
        assert!(harmful.iter().any(|harmful| harmful == function), "{harmful:?}");
    }
}
