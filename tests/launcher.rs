//! The GPU launcher on its own: against stand-ins for libcuda and libamdhip64, and against PoCL.
//!
//! The C programs check results, leaks and the program's own state; these tests check what they print.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use tempfile::TempDir;

const RUNTIME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/codegen/runtime");

struct Output {
    stdout: String,
    stderr: String,
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    Output { stdout, stderr }
}

/// A folder in which the test programs are built and run.
struct Build(TempDir);

impl Build {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn clang(&self, source: &str, options: &str) {
        let mut clang = Command::new("clang-22");
        clang.current_dir(&self.0).args(["-O1", "-Wall", "-Wextra", "-Werror"]).arg(Path::new(RUNTIME).join(source));
        succeed(clang.args(options.split_whitespace()));
    }

    fn stand_in(backend: &str, sanitizer: &str) -> Self {
        let build = Self::new();
        let checks = format!("-g -fsanitize={sanitizer} -fno-sanitize-recover=all");
        build.clang("gpu.c", &format!("{checks} -ffreestanding -c"));
        build.clang("tests/fake_driver.c", &format!("{checks} -DFAKE_{} -fPIC -c", backend.to_uppercase()));
        build.clang("tests/scale_add.c", &format!("{checks} -fPIC -c"));
        let library = format!("{checks} fake_driver.o scale_add.o -shared -fPIC -o libfake{backend}.so");
        build.clang(&format!("tests/fake_{backend}.c"), &library);
        build.clang("tests/driver_test.c", &format!("{checks} gpu.o -L. -lfake{backend} -lm -o test"));
        build
    }

    fn opencl() -> Option<Self> {
        if std::env::var_os("OCL_ICD_VENDORS").is_none() {
            eprintln!("skipped: no OpenCL device; scripts/test fetches one");
            return None;
        }
        let build = Self::new();
        build.clang("gpu.c", "-ffreestanding -c");
        build.clang("tests/scale_add.cl", "--target=spirv64 -c -o kernel.spv");
        build.clang("tests/limited_opencl.c", "-shared -fPIC -l:libOpenCL.so.1 -o liblimitedopencl.so");
        build.clang("tests/opencl_test.c", "gpu.o -lm -o test");
        Some(build)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.0.path().join("test"));
        command.args(arguments).current_dir(&self.0).env("LD_LIBRARY_PATH", self.0.path());
        command.env_remove("POLYOPT_DEVICE").env_remove("POLYOPT_TIMES");
        command
    }

    fn run(&self, arguments: &[&str]) -> Output {
        succeed(&mut self.command(arguments))
    }
}

// UBSan's check of function types cannot see that the launcher's `void *` is the stand-in's handle.
const MEMORY_CHECKS: &str = "address,undefined -fno-sanitize=function";

fn cuda() -> Build {
    Build::stand_in("cuda", MEMORY_CHECKS)
}

fn hip() -> Build {
    Build::stand_in("hip", MEMORY_CHECKS)
}

/// Only leaving the device, and cleaning up after the download, can fail without harm.
fn check_each_failure(backend: &str, error: &str, harmless_calls: &str, some_fatal_calls: &[&str]) {
    let output = Build::stand_in(backend, MEMORY_CHECKS).run(&["fail-each-call"]);
    let calls = |outcome| BTreeSet::from_iter(output.stdout.lines().filter_map(|line| line.strip_suffix(outcome)));
    assert_eq!(calls(": result"), harmless_calls.split(' ').collect());
    let fatal = calls(": null");
    assert!(some_fatal_calls.iter().all(|function| fatal.contains(function)), "{fatal:?}");
    for function in fatal {
        assert!(output.stderr.contains(&format!("{function} failed with {error}\n")), "{function}");
    }
    let note = format!("polyopt: note: {backend}: ");
    assert!(output.stderr.lines().all(|line| line.starts_with(&note)), "{}", output.stderr);
}

#[test]
fn a_failure_of_any_cuda_call_is_survived() {
    check_each_failure(
        "cuda",
        "CUDA_ERROR_UNKNOWN",
        "cuCtxPopCurrent_v2 cuDevicePrimaryCtxRelease_v2 cuThreadExchangeStreamCaptureMode cuStreamSynchronize cuStreamDestroy_v2",
        &["cuInit", "cuMemcpyDtoHAsync_v2"],
    );
}

#[test]
fn a_failure_of_any_hip_call_is_survived() {
    check_each_failure(
        "hip",
        "hipErrorUnknown",
        "hipSetDevice hipThreadExchangeStreamCaptureMode hipStreamSynchronize hipStreamDestroy hipFree",
        &["hipInit", "hipSetDevice", "hipMemcpyDtoHAsync"],
    );
}

#[test]
fn the_programs_own_use_of_the_device_is_not_disturbed() {
    let builds = [cuda(), hip()];
    for build in &builds {
        assert_eq!(build.run(&["capturing"]).stderr, "");
        assert_eq!(build.run(&["talkative"]).stderr, "the program's own\n");
        let passed_over = build.run(&["display"]);
        assert!(passed_over.stdout == "device 1\n" && passed_over.stderr.contains("its watchdog would end"));
        assert_eq!(succeed(build.command(&["display"]).env("POLYOPT_DEVICE", "0")).stdout, "device 0\n");
    }
    for scenario in ["reset", "allocate-once"] {
        assert_eq!(builds[0].run(&[scenario]).stderr, "");
    }
}

#[test]
fn modules_load_once_and_grids_launch_whole_or_not_at_all() {
    // HIP's grid leaves room for blocks of 1024 threads within 32 bits.
    for (backend, build, max_x) in [("cuda", cuda(), 2147483647), ("hip", hip(), 4194303)] {
        assert_eq!(build.run(&["load-once"]).stderr, "");
        let output = build.run(&["shapes"]);
        assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("65535x2x65535\n", ""));
        let limit = format!("the device takes at most {max_x}x65535x65535");
        let refusal = |grid| format!("polyopt: note: {backend}: a grid of {grid} blocks does not fit: {limit}\n");
        let refusals = ["4294967296x1x1", "1x65536x1", "1x1x65536"].map(refusal).concat();
        assert_eq!(build.run(&["large-grids"]).stderr, refusals);
    }
}

#[test]
fn sessions_on_several_threads_do_not_race() {
    for backend in ["cuda", "hip"] {
        assert_eq!(Build::stand_in(backend, "thread").run(&["threads"]).stderr, "");
    }
}

/// Returns `text` with `S` for each number of seconds, and those numbers.
fn without_seconds(text: &str) -> (String, Vec<f64>) {
    let mut shape = text.to_owned();
    let mut seconds = Vec::new();
    for (_, number) in text.split_whitespace().filter_map(|word| word.split_once('=')) {
        if number.split_once('.').is_some_and(|(_, decimals)| decimals.len() == 9) {
            shape = shape.replacen(number, "S", 1);
            seconds.push(number.parse().unwrap());
        }
    }
    (shape, seconds)
}

#[test]
fn times_are_charged_to_the_phase_that_queued_the_work() {
    let build = cuda();
    let check = |wish, expected: &str, least_seconds: &[f64]| {
        let start = Instant::now();
        let (shape, seconds) = without_seconds(&succeed(build.command(&["slow"]).env("POLYOPT_TIMES", wish)).stderr);
        assert_eq!(shape, expected);
        assert!(seconds.iter().zip(least_seconds).all(|(seconds, least)| seconds >= least), "{seconds:?}");
        assert!(seconds.iter().rev().take(3).sum::<f64>() <= start.elapsed().as_secs_f64(), "{seconds:?}");
    };
    let total = "polyopt: times: cuda startup=S transfers=S kernels=S launches=2 uploaded=16000 downloaded=8000\n";
    check("1", total, &[0.4, 0.06, 0.2]);
    check(
        "kernels",
        &format!("polyopt: device: Fake 0\npolyopt: kernel times: scale_add launches=2 seconds=S\n{total}"),
        &[0.2, 0.4, 0.06, 0.2],
    );
    check("0", "", &[]);
}

#[test]
fn only_sessions_that_succeed_print_times() {
    let build = cuda();
    let stderr = |scenario| succeed(build.command(&[scenario]).env("POLYOPT_TIMES", "kernels")).stderr;
    assert!(!stderr("large-blocks").contains("times"));
    assert!(!stderr("no-device").contains("times"));
    assert!(stderr("fail-each-call").contains("times"));
}

#[test]
fn each_cuda_fallback_has_its_reason() {
    let build = cuda();
    let check = |scenario, reasons: &[&str]| {
        let notes: String = reasons.iter().map(|reason| format!("polyopt: note: cuda: {reason}\n")).collect();
        assert_eq!(build.run(&[scenario]).stderr, notes);
    };
    check("no-device", &["cuInit failed with CUDA_ERROR_NO_DEVICE"]);
    for scenario in ["forked", "forked-before-first-use"] {
        check(scenario, &["the driver belongs to the process that this one was forked from"]);
    }
    check("slow-doubles", &["the device's doubles are too slow to pay at this size"]);
    let too_small = "passed over device 0 (Fake 0): a block may have 256 threads, and scale_add needs 1024";
    check("large-blocks", &[too_small, "no device can run these kernels"]);
}

#[test]
fn hip_runs_on_the_named_device_or_says_why_not() {
    let build = hip();
    assert_eq!(succeed(build.command(&["three-devices"]).env("POLYOPT_DEVICE", "2")).stdout, "device 2\n");
    assert_eq!(build.run(&["no-device"]).stderr, "polyopt: note: hip: hipInit failed with hipErrorNoDevice\n");
    assert_eq!(build.run(&["old"]).stderr, "polyopt: note: hip: the driver is older than ROCm 6\n");
}

#[test]
fn the_first_fit_device_runs_unless_the_variable_names_one() {
    let build = cuda();
    let check = |device: &str, stdout: &str, note: &str| {
        let output = succeed(build.command(&["old"]).env("POLYOPT_DEVICE", device));
        assert_eq!(output.stdout, stdout);
        assert_eq!(output.stderr.lines().next().unwrap_or("").trim_start_matches("polyopt: note: cuda: "), note);
    };
    let too_old = "passed over device 0 (Fake 0): it is older than sm_70";
    check("", "device 1\n", too_old);
    check("0", "", too_old);
    check("2", "device 2\n", "");
    for device in ["3", "-1", "1x", "99999999999999999999999"] {
        check(device, "", &format!("POLYOPT_DEVICE is '{device}', but the devices are 0 to 2"));
    }
}

#[test]
fn opencl_runs_kernels_of_several_grids_and_from_several_threads() {
    let Some(build) = Build::opencl() else { return };
    assert_eq!(build.run(&["kernel.spv", "shapes"]).stderr, "");
    assert_eq!(build.run(&["kernel.spv", "many-launches"]).stderr, "");
    assert_eq!(build.run(&["kernel.spv", "threads"]).stderr, "");

    let times = succeed(build.command(&["kernel.spv", "shapes"]).env("POLYOPT_TIMES", "1")).stderr;
    let line = |(launches, bytes): (u32, u32)| {
        let moved = format!("uploaded={} downloaded={}", 2 * bytes, bytes.max(1));
        format!("polyopt: times: opencl startup=S transfers=S kernels=S launches={launches} {moved}\n")
    };
    assert_eq!(without_seconds(&times).0, [(2, 8000), (0, 8000), (2, 8000), (2, 0)].map(line).concat());
}

#[test]
fn a_kernel_that_fails_after_it_was_queued_gives_no_result() {
    let Some(build) = Build::opencl() else { return };
    let cache = build.0.path().join("cache");
    let notes = succeed(build.command(&["kernel.spv", "broken-cache"]).env("POCL_CACHE_DIR", cache)).stderr;
    assert_eq!(notes, "polyopt: note: opencl: a command on the device failed with error -1\n");
}

#[test]
fn each_opencl_fallback_has_its_reason() {
    let Some(build) = Build::opencl() else { return };
    let notes = build.run(&["kernel.spv", "huge-array"]).stderr;
    assert_eq!(notes, "polyopt: note: opencl: clCreateBuffer failed with error -61\n");

    let notes = build.run(&["kernel.spv", "large-grid"]).stderr;
    assert!(notes.contains("opencl: a grid of 4x65536x1 blocks does not fit"), "{notes}");

    let notes = build.run(&["kernel.spv", "real-gpu"]).stderr;
    assert!(notes.contains("): it is not a GPU\n"), "{notes}");

    let notes = build.run(&["kernel.spv", "much-shared-memory"]).stderr;
    assert!(notes.contains(" bytes of shared memory, and scale_add needs 1099511627776\n"), "{notes}");

    let notes = succeed(build.command(&["kernel.spv", "fall-back"]).env("POCL_MAX_WORK_GROUP_SIZE", "16")).stderr;
    assert!(notes.contains("): a block may have 16 threads, and scale_add needs 32\n"), "{notes}");

    for (query, reason) in [
        ("0x105B", "it does not take SPIR-V"),
        ("0x1032", "it has no doubles"),
        ("0x101B", "its floats lack denormals, or correctly rounded division and square root"),
        ("0x100D", "it is not a 64-bit little-endian device"),
    ] {
        let notes = succeed(build.command(&["kernel.spv", "fall-back"]).env("HIDDEN_DEVICE_INFO", query)).stderr;
        assert!(notes.contains(&format!("): {reason}\n")), "{notes}");
    }

    let notes = succeed(build.command(&["kernel.spv", "fall-back"]).env_remove("LD_LIBRARY_PATH")).stderr;
    assert!(notes.starts_with("polyopt: note: opencl: no driver: liblimitedopencl.so: "), "{notes}");

    let no_vendors = TempDir::new().unwrap();
    let notes = succeed(build.command(&["kernel.spv", "fall-back"]).env("OCL_ICD_VENDORS", no_vendors.path())).stderr;
    assert_eq!(notes, "polyopt: note: opencl: no device\n");
}
