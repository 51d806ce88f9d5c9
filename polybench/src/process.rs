//! Child processes and scratch files that never outlive the harness, even when it is killed outright.

use rustix::thread::{CpuSet, sched_setaffinity};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{panic, thread};

/// A shell in a process group of its own that runs a script once its input closes: when this is dropped, or when the
/// harness dies. No signal handler could do that for SIGKILL.
struct Watchdog(Child);

impl Watchdog {
    fn start(script: &str, argument: &Path) -> io::Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("read -r _; {script}"), "watchdog"]).arg(argument).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // Waiting closes the input first.
        let _ = self.0.wait();
    }
}

pub struct Scratch {
    pub path: PathBuf,
    folders_made: AtomicUsize,
    _remover: Watchdog,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let path = tempfile::Builder::new().prefix("polyopt-bench-").tempdir()?.keep();
        // The second try is for files that a dying child was still creating.
        let remover = Watchdog::start(r#"rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#, &path)?;
        Ok(Self { path, folders_made: AtomicUsize::new(0), _remover: remover })
    }

    pub fn new_folder(&self) -> io::Result<PathBuf> {
        let folder = self.path.join(self.folders_made.fetch_add(1, Ordering::Relaxed).to_string());
        std::fs::create_dir(&folder).map(|()| folder)
    }
}

pub struct Finished {
    /// `None` if the time ran out.
    pub status: Option<ExitStatus>,
    pub elapsed: Duration,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// The start of a child's output, which may be of any length and need not be text.
pub fn start_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(1 << 20).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Runs `command` in the folder of `log`, on `cpus` if any are given, with its output in `log.out` and `log.err`.
pub fn run(command: &mut Command, log: &Path, limit: Duration, cpus: &[usize]) -> io::Result<Finished> {
    let (stdout, stderr) = (log.with_extension("out"), log.with_extension("err"));
    let folder = log.parent().unwrap_or(log);
    let group = Watchdog::start("kill -s KILL 0", folder)?;
    command.current_dir(folder).env("TMPDIR", folder).process_group(group.0.id().cast_signed());
    command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);

    let started = Instant::now();
    let (running, stopped) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let waiter = scope.spawn(move || {
            let _running = running;
            // The child inherits this thread's affinity, before its OpenMP runtime looks at it.
            pin_this_thread(cpus)?;
            command.status()
        });
        let timed_out = stopped.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
        let elapsed = started.elapsed();
        drop(group);
        let status = waiter.join().unwrap_or_else(|payload| panic::resume_unwind(payload));
        Ok(Finished { status: if timed_out { None } else { Some(status?) }, elapsed, stdout, stderr })
    })
}

fn pin_this_thread(cpus: &[usize]) -> io::Result<()> {
    if cpus.is_empty() {
        return Ok(());
    }
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu));
    Ok(sched_setaffinity(None, &set)?)
}
