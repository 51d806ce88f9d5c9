//! One command that clang's driver would run.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

#[derive(Clone)]
pub struct Job {
    pub program: OsString,
    pub arguments: Vec<OsString>,
}

impl Job {
    /// `-###` prints each word as ` "word"`, with a backslash before `"`, `\` and `$`. A word may span lines.
    pub fn parse_all(mut text: &[u8]) -> Vec<Job> {
        let mut jobs = Vec::new();
        while !text.is_empty() {
            let mut words = std::iter::from_fn(|| take_word(&mut text)).fuse();
            jobs.extend(words.next().map(|program| Job { program, arguments: words.collect() }));
            text = text.splitn(2, |&byte| byte == b'\n').nth(1).unwrap_or_default();
        }
        jobs
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        command
    }

    pub fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.arguments.iter().any(|argument| argument == word.as_ref())
    }

    /// What follows `prefix` in each argument that begins with it.
    pub fn joined<'a>(&'a self, prefix: &'a str) -> impl DoubleEndedIterator<Item = &'a str> {
        self.arguments.iter().filter_map(move |argument| argument.to_str()?.strip_prefix(prefix))
    }

    /// The argument after the last `flag`.
    pub fn value(&self, flag: &str) -> Option<&OsStr> {
        self.arguments.windows(2).rfind(|pair| pair[0] == flag).map(|pair| pair[1].as_os_str())
    }

    pub fn output(&self) -> Option<&OsStr> {
        self.value("-o")
    }

    /// Whether it is the compiler proper, not an assembler or a linker.
    pub fn is_compiler(&self) -> bool {
        self.arguments.first().is_some_and(|first| first == "-cc1")
    }

    /// The language and the file of a compiler's job.
    pub fn source(&self) -> Option<(&OsStr, &OsStr)> {
        match &self.arguments[..] {
            [.., flag, language, file] if self.is_compiler() && flag == "-x" => Some((language, file)),
            _ => None,
        }
    }
}

fn take_word(text: &mut &[u8]) -> Option<OsString> {
    let (mut bytes, mut word) = (text.strip_prefix(b" \"")?.iter(), Vec::new());
    loop {
        match *bytes.next()? {
            b'"' => break,
            b'\\' => word.push(*bytes.next()?),
            byte => word.push(byte),
        }
    }
    *text = bytes.as_slice();
    Some(OsString::from_vec(word))
}
