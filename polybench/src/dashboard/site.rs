//! The site's folder. A list of the files that were generated tells them from the user's own, which are left alone.

use super::links::FRONT_PAGE;
use crate::files;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

const LIST: &str = ".generated";
const STAGING: &str = ".polyopt-staging";

pub struct Site {
    folder: PathBuf,
    /// The new files wait here, so that a build that fails changes nothing.
    staging: TempDir,
    names: BTreeSet<String>,
    _lock: File,
}

impl Site {
    /// Finds what would most likely stop a build, without making one.
    pub fn check(folder: &Path) -> Result<()> {
        drop(Self::open(folder)?);
        ensure_replaceable(folder, &generated_in(folder)?, FRONT_PAGE)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let _lock = files::lock(&folder.join(".site.lock"))?;
        // A build that was killed has left its own.
        _ = fs::remove_dir_all(folder.join(STAGING));
        let staging = tempfile::Builder::new().prefix(STAGING).rand_bytes(0).tempdir_in(folder);
        let staging = staging.with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self { folder: folder.to_owned(), staging, names: BTreeSet::new(), _lock })
    }

    pub fn add(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.names.insert(name.to_owned());
        files::write_by_rename(&self.staging.path().join(name), contents.as_ref())
    }

    pub fn publish(self) -> Result<()> {
        let old = generated_in(&self.folder)?;
        self.names.iter().try_for_each(|name| ensure_replaceable(&self.folder, &old, name))?;
        // Whenever this is interrupted, the list covers all that was generated.
        self.write_list(old.union(&self.names))?;
        for name in &self.names {
            let path = self.folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(&self.folder))
                .and_then(|()| fs::rename(self.staging.path().join(name), &path))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        for name in old.difference(&self.names) {
            _ = fs::remove_file(self.folder.join(name));
            // Only empty folders go.
            let folders = Path::new(name).ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            folders.for_each(|folder| _ = fs::remove_dir(self.folder.join(folder)));
        }
        self.write_list(self.names.iter())
    }

    fn write_list<'a>(&self, names: impl Iterator<Item = &'a String>) -> Result<()> {
        let text: String = names.flat_map(|name| [name, "\n"]).collect();
        files::write_by_rename(&self.folder.join(LIST), text.as_bytes())
    }
}

fn generated_in(folder: &Path) -> Result<BTreeSet<String>> {
    let path = folder.join(LIST);
    let text = if path.exists() { files::read_text(&path)? } else { String::new() };
    let is_inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    Ok(text.lines().filter(is_inside).map(str::to_owned).collect())
}

fn ensure_replaceable(folder: &Path, generated: &BTreeSet<String>, name: &str) -> Result<()> {
    let path = folder.join(name);
    ensure!(
        generated.contains(name) || path.symlink_metadata().is_err(),
        "{} is not from a dashboard, and would be replaced\n  hint: name a new folder with -o",
        path.display()
    );
    Ok(())
}
