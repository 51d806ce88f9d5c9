//! Tries each part as a user would, by running polyopt on a small program.

use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const PROBE: &str = include_str!("probe.c");
const GPUS: [(&str, &str, &str); 3] = [
    ("CUDA", "cuda", "install NVIDIA's driver, which brings libcuda.so.1; the toolkit is not needed"),
    (
        "OpenCL",
        "opencl",
        "apt install llvm-22 ocl-icd-libopencl1, and a driver that takes SPIR-V, such as intel-opencl-icd",
    ),
    ("HIP", "hip", "apt install lld-22, and ROCm 6 or later; for GPUs other than gfx90a and gfx942, pass --gpu-arch"),
];
const PEERS: &str = "gcc,polly,graphite,pluto,openblas";

/// Whether one part works.
pub struct Finding {
    pub name: String,
    pub works: bool,
    pub detail: String,
    pub remedy: Option<String>,
}

impl Finding {
    fn works(name: &str, detail: impl Into<String>) -> Finding {
        Finding { name: name.into(), works: true, detail: detail.into(), remedy: None }
    }

    fn missing(name: &str, detail: impl Into<String>, remedy: &str) -> Finding {
        Finding { name: name.into(), works: false, detail: detail.into(), remedy: Some(remedy.into()) }
    }
}

pub fn llvm() -> Finding {
    let (major, minor, patch) = inkwell::support::get_llvm_version();
    Finding::works("LLVM", format!("{major}.{minor}.{patch}"))
}

pub fn isl() -> Finding {
    Finding::works("isl", polyopt_isl::version())
}

/// It has to read the IR that polyopt writes, and polyopt its IR.
pub fn clang() -> Finding {
    let (program, (wanted, ..)) = (crate::tools::Tool::Clang.program(), inkwell::support::get_llvm_version());
    let (name, remedy) = (program.display(), format!("apt install clang-{wanted}, or name one in POLYOPT_CLANG"));
    match Command::new(&program).arg("-dumpversion").stdin(Stdio::null()).output() {
        Err(error) => Finding::missing("clang", format!("cannot run {name}: {error}"), &remedy),
        Ok(output) => match String::from_utf8_lossy(&output.stdout).trim() {
            version if version.starts_with(&format!("{wanted}.")) => {
                Finding::works("clang", format!("{version} ({name})"))
            }
            version => Finding::missing("clang", format!("{name} has version `{version}`, not {wanted}"), &remedy),
        },
    }
}

pub struct Examiner {
    polyopt: PathBuf,
    folder: tempfile::TempDir,
}

impl Examiner {
    pub fn new() -> std::io::Result<Examiner> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("probe.c"), PROBE)?;
        Ok(Examiner { polyopt: std::env::current_exe()?, folder })
    }

    /// In its own folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Whether it succeeded, and its standard error.
    pub fn polyopt(&self, before: &[&str], file: &str) -> (bool, String) {
        let mut command = Command::new(&self.polyopt);
        match command.args(before).arg(self.path(file)).stdin(Stdio::null()).output() {
            Ok(output) => (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned()),
            Err(error) => (false, error.to_string()),
        }
    }

    /// The error says why the version did not run.
    fn run_probe(&self, options: &[&str], version: &str) -> Result<(), String> {
        let (succeeded, said) = self.polyopt(&[options, &["--force", "--trace", "--run"]].concat(), "probe.c");
        let ran = said.lines().any(|line| line.strip_prefix("polyopt: probe: ") == Some(version));
        match (succeeded, ran) {
            (true, true) => Ok(()),
            (false, true) => Err("a test program crashed or computed a wrong result".into()),
            _ => Err(first_complaint(&said)),
        }
    }

    pub fn threads(&self) -> Finding {
        match self.run_probe(&["--threads=2"], "cpu") {
            Ok(()) => Finding::works("threads", "a program with two threads links and runs"),
            Err(reason) => Finding::missing("threads", reason, "apt install libc6-dev"),
        }
    }

    pub fn plugin(&self) -> Finding {
        let (succeeded, said) =
            self.polyopt(&["cc", "-O2", "-S", "-o/dev/null", "-Rpass=polyopt", "--polyopt-force"], "probe.c");
        match succeeded && said.contains("remark: optimised") {
            true => Finding::works("plugin", "clang loads it"),
            false => Finding::missing(
                "plugin",
                first_complaint(&said),
                "use the clang of the LLVM that polyopt was built with",
            ),
        }
    }

    /// The error says why no kernel ran.
    pub fn run_on(&self, backend: &str) -> Result<(), String> {
        self.run_probe(&[&format!("--gpu={backend}"), "--no-parallel"], backend)
    }

    pub fn gpus(&self) -> [Finding; 3] {
        GPUS.map(|(name, backend, remedy)| match self.run_on(backend) {
            Ok(()) => Finding::works(name, "a kernel runs"),
            Err(reason) => Finding::missing(name, reason, remedy),
        })
    }

    /// The harness knows how to probe its tools and where to get them.
    pub fn peers(&self) -> Vec<Finding> {
        let (_, said) =
            self.polyopt(&["bench", "trisolv", "--dataset=mini", "--runs=1", "--tools", PEERS, "--out"], "peers.json");
        let run = std::fs::read(self.path("peers.json")).ok();
        let run: Value = run.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let describe = |name: &str| {
            let row = run["results"].as_array().and_then(|rows| rows.iter().find(|row| row["tool"] == name));
            if row.is_some_and(|row| row["status"] == "ok") {
                return Finding::works(name, run["tools"][name]["version"].as_str().unwrap_or_default());
            }
            let message =
                row.and_then(|row| row["message"].as_str()).map_or_else(|| first_complaint(&said), String::from);
            let otherwise = format!("`polyopt bench trisolv --tools {name}` says more");
            let (reason, remedy) = message.split_once("; to get it: ").unwrap_or((&message, &otherwise));
            Finding::missing(name, reason.lines().next().unwrap_or_default(), remedy)
        };
        PEERS.split(',').map(describe).collect()
    }
}

fn first_complaint(said: &str) -> String {
    let is_complaint = |line: &&str| ["polyopt: note: ", "error", "cannot"].iter().any(|sign| line.contains(sign));
    let line = said.lines().find(is_complaint).or(said.lines().last()).unwrap_or("it failed without a message");
    line.trim_start_matches("polyopt: note: ").trim_start_matches("probe: ").trim_start_matches("error: ").into()
}
