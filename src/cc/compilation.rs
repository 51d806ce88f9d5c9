//! Cuts a compiler's job in two: from source to IR, and from IR to its output.

use super::job::Job;
use std::ffi::{OsStr, OsString};
use std::path::Path;

const CODE_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"];
const LANGUAGES: [&str; 4] = ["c", "c++", "cpp-output", "c++-cpp-output"];
/// How arguments of `clang -cc1` begin under which new code would be wrong or unwelcome.
const OBSTACLES: [(&str, &str); 10] = [
    ("-fsanitize", "a sanitizer should see the loops as they were written"),
    ("-coverage-notes-file", "coverage counts the loops as they were written"),
    ("-coverage-data-file", "coverage counts the loops as they were written"),
    ("-fcoverage-mapping", "coverage counts the loops as they were written"),
    ("-ffreestanding", "new code needs the C library"),
    ("-fsemantic-interposition", "the functions that it calls may be replaced"),
    ("-fopenmp-is-target-device", "it is device code"),
    ("-save-temps", "-save-temps compiles it in several steps"),
    ("-disable-llvm-passes", "LLVM's passes are turned off"),
    ("-disable-llvm-optzns", "LLVM's passes are turned off"),
];
/// How arguments begin whose effect is not quite the same when the two halves run apart.
const NEED_ONE_PROCESS: [&str; 7] = [
    "-ffp-contract=fast",
    "-mthread-model",
    "-stack-usage-file",
    "-opt-record-file",
    "-ftime-",
    "-stats-file",
    "-mllvm",
];

/// A job that turns a source file into code.
pub struct Compilation<'a> {
    job: &'a Job,
    language: &'a OsStr,
    pub source: &'a Path,
}

fn is_action(argument: &OsString) -> bool {
    CODE_ACTIONS.iter().any(|action| argument == action)
}

impl Compilation<'_> {
    pub fn of(job: &Job) -> Option<Compilation<'_>> {
        let (language, source) = job.source().filter(|_| job.arguments.iter().any(is_action))?;
        Some(Compilation { job, language, source: Path::new(source) })
    }

    pub fn reads_standard_input(&self) -> bool {
        self.source == Path::new("-")
    }

    /// Why the file is left to clang.
    pub fn obstacle(&self) -> Option<&'static str> {
        let listed = OBSTACLES.iter().find(|(start, _)| self.job.joined(start).next().is_some());
        if !LANGUAGES.iter().any(|language| self.language == *language) {
            Some("it is not C or C++")
        } else if matches!(self.job.joined("-O").next_back(), None | Some("0" | "g" | "s" | "z")) {
            Some("it is not compiled at -O1 or above")
        } else if let Some((_, reason)) = listed {
            Some(reason)
        } else if !self.reads_standard_input() && (!self.source.is_file() || self.source.starts_with("/dev")) {
            Some("it is not a file that can be read twice")
        } else {
            None
        }
    }

    /// Whether to go on from the IR even if nothing was optimised. That gives the same code, and spares C++ a second
    /// reading of its headers. C is sooner compiled afresh.
    pub fn is_worth_resuming(&self) -> bool {
        self.language == "c++"
            && self.job.has("-emit-obj")
            && !self.job.has("-v")
            && NEED_ONE_PROCESS.iter().all(|start| self.job.joined(start).next().is_none())
    }

    pub fn optimizer(&self) -> polyopt_codegen::Optimizer {
        let level = match self.job.joined("-O").next_back() {
            Some("" | "1") => 1,
            Some("2") => 2,
            _ => 3,
        };
        polyopt_codegen::Optimizer { level, sees_other_files: self.job.joined("-flto=").next().is_some() }
    }

    pub fn has_debug_info(&self) -> bool {
        self.job.joined("-debug-info-kind=").next().is_some()
    }

    /// Writes the IR that no pass has touched, and the dependency file.
    pub fn front_end(&self, bitcode: &Path, add_lines: bool) -> Job {
        let mut job = self.job.clone();
        job.arguments.retain(|argument| !is_action(argument));
        job.arguments.extend(add_lines.then(|| "-debug-info-kind=line-tables-only".into()));
        // Passes visit a value's uses in order, so the order has to survive.
        job.arguments
            .extend(["-emit-llvm-bc", "-emit-llvm-uselists", "-disable-llvm-passes", "-o"].map(OsString::from));
        job.arguments.push(bitcode.into());
        job
    }

    /// Reads IR from standard input, so that no temporary name gets into the output.
    pub fn back_end(&self) -> Job {
        let mut job = self.job.clone();
        job.arguments.truncate(job.arguments.len() - 2);
        job.arguments.extend(["ir".into(), "-".into()]);
        // It would replace the front end's diagnostics.
        if let Some(at) = job.arguments.iter().position(|argument| argument == "-serialize-diagnostic-file") {
            job.arguments.drain(at..at + 2);
        }
        job
    }
}
