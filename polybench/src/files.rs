//! Reading users' text, and writing files whole or not at all.

use crate::say;
use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub fn open_text(path: &Path) -> io::Result<impl Read + use<>> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path)?))
}

pub fn read_text(path: &Path) -> Result<String> {
    open_text(path).and_then(io::read_to_string).with_context(|| format!("cannot read {}", path.display()))
}

pub fn write_by_rename(path: &Path, contents: impl Read) -> Result<()> {
    write_with_mode(path, contents, 0o666)
}

/// For a file that the user named. A link stays a link, and a pipe or a device such as `/dev/stdout` is written to.
pub fn write_output(path: &Path, contents: &[u8]) -> Result<()> {
    match path.canonicalize() {
        Ok(target) if target.is_file() => write_by_rename(if path.is_symlink() { &target } else { path }, contents),
        _ if path.symlink_metadata().is_err() => write_by_rename(path, contents),
        _ => fs::write(path, contents).with_context(|| format!("cannot write {}", path.display())),
    }
}

pub fn write_executable(path: &Path, contents: impl Read) -> Result<()> {
    write_with_mode(path, contents, 0o777)
}

fn write_with_mode(path: &Path, mut contents: impl Read, mode: u32) -> Result<()> {
    let mut write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        io::copy(&mut contents, &mut file)?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn are_the_same(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

/// Waits for other processes that hold it. The lock ends with the returned file, or with this process.
pub fn lock(path: &Path) -> Result<File> {
    let lock = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().create(true).append(true).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            say!("waiting for another polyopt, which holds {}", path.display());
        }
        file.lock().map(|()| file)
    };
    lock().with_context(|| format!("cannot lock {}", path.display()))
}

/// Results get published, and a compiler's messages are full of this machine's paths.
pub fn without_folders<'a>(text: &str, folders: impl Iterator<Item = &'a Path>) -> String {
    let mut prefixes: Vec<String> = folders.map(|folder| format!("{}/", folder.display())).collect();
    prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.len()));
    prefixes.iter().fold(text.to_owned(), |text, prefix| text.replace(prefix, ""))
}
