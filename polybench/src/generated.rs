//! A folder of generated files. A list of them tells them from the user's own, which are left alone.

use crate::files;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

const STAGING: &str = ".polyopt-staging";

#[derive(Clone, Copy)]
pub struct Kind {
    pub name: &'static str,
    /// The list's file. Each kind has its own, so that none removes another's files.
    pub list: &'static str,
}

pub struct Generated {
    kind: Kind,
    folder: PathBuf,
    /// The new files wait here, so that a build that fails changes nothing.
    staging: TempDir,
    names: BTreeSet<String>,
    _lock: File,
}

impl Generated {
    pub fn open(folder: &Path, kind: Kind) -> Result<Self> {
        let _lock = files::lock(&folder.join(".site.lock"))?;
        // A build that was killed has left its own.
        _ = fs::remove_dir_all(folder.join(STAGING));
        let staging = tempfile::Builder::new().prefix(STAGING).rand_bytes(0).tempdir_in(folder);
        let staging = staging.with_context(|| format!("cannot write in {}", folder.display()))?;
        Ok(Self { kind, folder: folder.to_owned(), staging, names: BTreeSet::new(), _lock })
    }

    pub fn add(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.names.insert(name.to_owned());
        files::write_by_rename(&self.staging.path().join(name), contents.as_ref())
    }

    pub fn ensure_replaceable<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let listed = self.listed()?;
        for path in names.into_iter().filter(|name| !listed.contains(*name)).map(|name| self.folder.join(name)) {
            ensure!(
                path.symlink_metadata().is_err(),
                "{} is not from {}, and would be replaced\n  hint: name a new folder with -o",
                path.display(),
                self.kind.name
            );
        }
        Ok(())
    }

    pub fn publish(self) -> Result<()> {
        let old = self.listed()?;
        self.ensure_replaceable(self.names.iter().map(String::as_str))?;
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
        files::write_by_rename(&self.folder.join(self.kind.list), text.as_bytes())
    }

    fn listed(&self) -> Result<BTreeSet<String>> {
        let path = self.folder.join(self.kind.list);
        let text = if path.exists() { files::read_text(&path)? } else { String::new() };
        let is_inside = |name: &&str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        Ok(text.lines().filter(is_inside).map(str::to_owned).collect())
    }
}
