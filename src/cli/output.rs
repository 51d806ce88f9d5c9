//! Writes outputs by rename, so that a failure harms no file.

use anyhow::{Context, Result, bail};
use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

#[derive(Clone)]
pub struct Output {
    path: PathBuf,
    is_executable: bool,
}

pub enum Contents {
    File(Vec<u8>),
    /// Each with its name. One alone becomes the output itself, unless that names a folder.
    Files(Vec<(String, Vec<u8>)>),
}

/// No file changes until all are ready.
pub fn write_all<'a>(outputs: impl IntoIterator<Item = (&'a Output, Contents)>) -> Result<()> {
    let mut staged = Vec::new();
    for (output, contents) in outputs {
        match contents {
            Contents::File(bytes) => staged.push(output.stage(bytes)?),
            Contents::Files(mut files) if files.len() == 1 && !names_a_folder(&output.path) => {
                staged.push(output.stage(files.remove(0).1)?)
            }
            Contents::Files(files) => {
                if output.is_stdout() || output.path.metadata().is_ok_and(|file| !file.is_dir()) {
                    bail!(
                        "{}: {} nests need a folder\n  hint: name a folder with -o, or one function with --function",
                        output.complaint(),
                        files.len()
                    );
                }
                std::fs::create_dir_all(&output.path).with_context(|| output.complaint())?;
                for (name, bytes) in files {
                    staged.push(Output::claim(&output.path.join(name), false, &[])?.stage(bytes)?);
                }
            }
        }
    }
    staged.into_iter().try_for_each(Staged::commit)
}

fn names_a_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// Contents that only wait for their name.
pub struct Staged {
    output: Output,
    contents: Vec<u8>,
    file: Option<NamedTempFile>,
}

impl Output {
    /// Fails now, before any work, if the path cannot be written or names one of `others`.
    pub fn claim(path: &Path, is_executable: bool, others: &[&Path]) -> Result<Output> {
        let identity =
            |path: &Path| path.metadata().ok().filter(|file| file.is_file()).map(|file| (file.dev(), file.ino()));
        let is_same = |other: &&Path| {
            identity(other).is_some_and(|other| identity(path) == Some(other))
                || std::path::absolute(other).ok() == std::path::absolute(path).ok()
        };
        let is_stream = path == Path::new("-") || path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir());
        if !is_stream && others.iter().any(is_same) {
            bail!(
                "cannot write {}: it is also an input or another output\n  hint: choose another name",
                path.display()
            );
        }
        if names_a_folder(path) {
            bail!("cannot write {}: it names a folder", path.display());
        }
        // A link keeps pointing at the new contents.
        let output = Output {
            path: if is_stream { path.into() } else { path.canonicalize().unwrap_or(path.into()) },
            is_executable,
        };
        output.stage(Vec::new())?;
        Ok(output)
    }

    pub fn claim_file_or_folder(path: &Path, others: &[&Path]) -> Result<Output> {
        if !names_a_folder(path) {
            return Output::claim(path, false, others);
        }
        if others.iter().any(|other| other.canonicalize().is_ok_and(|other| path.canonicalize().ok() == Some(other))) {
            bail!("cannot write {}: it is also an input\n  hint: choose another name", path.display());
        }
        Ok(Output { path: path.into(), is_executable: false })
    }

    pub fn write(&self, contents: impl Into<Vec<u8>>) -> Result<()> {
        self.stage(contents.into())?.commit()
    }

    pub fn is_stdout(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn stage(&self, contents: Vec<u8>) -> Result<Staged> {
        if self.is_stdout() || self.path.metadata().is_ok_and(|file| !file.is_file()) {
            return Ok(Staged { output: self.clone(), contents, file: None });
        }
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if !folder.is_dir() {
            bail!("{}: there is no folder {}", self.complaint(), folder.display());
        }
        let permissions = Permissions::from_mode(if self.is_executable { 0o777 } else { 0o666 });
        let file = tempfile::Builder::new().prefix(".polyopt").permissions(permissions).tempfile_in(folder);
        let file = file.and_then(|mut file| file.write_all(&contents).map(|()| file));
        // tempfile's own message names the temporary file.
        let file = file.map_err(|error| std::io::Error::from(error.kind())).with_context(|| self.complaint())?;
        Ok(Staged { output: self.clone(), contents, file: Some(file) })
    }

    fn complaint(&self) -> String {
        format!("cannot write {}", self.path.display())
    }
}

impl Staged {
    pub fn commit(self) -> Result<()> {
        let written = match self.file {
            Some(file) => file.persist(&self.output.path).map(drop).map_err(|failure| failure.error),
            None if self.output.is_stdout() => std::io::stdout().write_all(&self.contents),
            None => std::fs::write(&self.output.path, &self.contents),
        };
        match written {
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
            other => other.with_context(|| self.output.complaint()),
        }
    }
}

/// Claims a path and writes it at once.
pub fn write(path: &Path, contents: Vec<u8>) -> Result<()> {
    Output::claim(path, false, &[])?.stage(contents)?.commit()
}

/// A closed pipe is no error.
pub fn print(contents: impl Into<Vec<u8>>) -> Result<()> {
    write(Path::new("-"), contents.into())
}
