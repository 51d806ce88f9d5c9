//! Runs the built command, and the programs that it builds, in a folder of their own.
#![allow(dead_code, reason = "each test program uses a part")]

use std::path::{Path, PathBuf};
use std::process::Command;

/// As a word of the shell.
pub const BUILD_CHECKER: &str = concat!("'", env!("CARGO_MANIFEST_DIR"), "/scripts/build-checker'");

pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Finished {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// The versions of a function's regions that `--trace` says ran, in order.
    pub fn versions(&self, function: &str) -> Vec<&str> {
        self.stderr
            .lines()
            .filter_map(|line| line.strip_prefix("polyopt: ")?.strip_prefix(function)?.strip_prefix(": "))
            .collect()
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Folder {
        let folder = Folder::new();
        folder.write(name, contents);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = std::fs::read_dir(self.0.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Runs a shell command, in which `polyopt` is the built one.
    pub fn run(&self, command: &str) -> Finished {
        let bin = Path::new(env!("CARGO_BIN_EXE_polyopt")).parent().unwrap();
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        let output =
            Command::new("sh").args(["-c", command]).env("PATH", path).current_dir(self.0.path()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Finished { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn ok(&self, command: &str) -> Finished {
        self.run(command).succeeded()
    }

    /// The nests of `report.json`.
    pub fn nests(&self) -> Vec<serde_json::Value> {
        let report: serde_json::Value = serde_json::from_str(&self.read("report.json")).unwrap();
        assert_eq!(report["schema"], 1);
        report["scops"].as_array().unwrap().clone()
    }
}

/// Says so aloud if a tool that `scripts/test` provides is missing. In CI that is a failure.
pub fn has(tool: &str, probe: &str) -> bool {
    let found = Folder::new().run(probe).code == Some(0);
    if !found {
        assert!(std::env::var_os("CI").is_none(), "CI lacks {tool}");
        // Not through `eprintln!`, which the test runner swallows.
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: no {tool}; run scripts/test\n").as_bytes())
            .unwrap();
    }
    found
}

pub fn has_opencl() -> bool {
    has("OpenCL device", r#"test -d "$OCL_ICD_VENDORS""#)
}

pub fn polybench_kernels() -> Vec<PathBuf> {
    let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("polybench/kernels")).unwrap();
    let sources =
        Vec::from_iter(files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("c".as_ref())));
    assert_eq!(sources.len(), 30);
    sources
}
