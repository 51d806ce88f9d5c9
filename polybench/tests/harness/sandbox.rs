//! A scratch folder to run the harness in.

use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

pub struct Sandbox(TempDir);

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

pub fn kernel_names() -> Vec<String> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
    files.filter_map(|file| Some(file.unwrap().file_name().to_str()?.strip_suffix(".c")?.to_owned())).collect()
}

pub fn kernel_source(name: &str) -> String {
    fs::read_to_string(format!("{}/kernels/{name}.c", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A tool that compiles the kernels in the folder of its own name.
pub fn replacing_tool(name: &str) -> String {
    format!("[{name}]\nsources = '{name}'\ncompile = 'gcc {{flags}} -c {{source}} -o {{object}}'\n")
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("a folder's name ").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        fs::create_dir_all(self.path("tmp")).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_polyopt-polybench"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("TMPDIR", self.path("tmp")).env_remove("POLYOPT_BIN");
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    /// Benchmarks the smallest data set, checks the exit status, and returns the rows.
    pub fn bench(&self, arguments: &str, code: i32) -> Vec<Value> {
        let outcome = self.run(&format!("bench --dataset mini --out run.json {arguments}"));
        assert_eq!(outcome.code, Some(code), "{}", outcome.stderr);
        self.rows()
    }

    pub fn results(&self) -> Value {
        serde_json::from_str(&self.read("run.json")).unwrap()
    }

    pub fn rows(&self) -> Vec<Value> {
        self.results()["results"].as_array().unwrap().clone()
    }
}

pub fn column<'a>(rows: &'a [Value], field: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[field].as_str().unwrap_or_default()).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "`{expected}` is not in:\n{text}");
}
