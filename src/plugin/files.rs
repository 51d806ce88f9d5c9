//! Puts the plugin where a compiler can load it. The executable carries it, since cargo installs nothing else.

use anyhow::{Context, Result, ensure};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

/// The one that compilers load comes last, so that it exists only beside the rest.
const LIBRARIES: [(&str, &[u8]); 2] = [
    ("pass.so", include_bytes!(concat!(env!("OUT_DIR"), "/pass.so"))),
    (PLUGIN, include_bytes!(concat!(env!("OUT_DIR"), "/polyopt.so"))),
];
const PLUGIN: &str = "polyopt.so";
/// For cargo, which wants a compiler of one word.
pub const RUSTC_LINK: &str = "polyopt-rustc";
const LINKS: [&str; 2] = ["polyopt", RUSTC_LINK];

fn executable() -> Result<PathBuf> {
    std::env::current_exe().and_then(|path| path.canonicalize()).context("cannot find polyopt's own executable")
}

/// The file to load, in the first folder that has it or can take it.
pub fn plugin() -> Result<PathBuf> {
    let executable = executable()?;
    let packaged = executable.ancestors().nth(2).map(|prefix| prefix.join("lib/polyopt"));
    if let Some(folder) = packaged.filter(|folder| is_complete(folder, &executable)) {
        return Ok(folder.join(PLUGIN));
    }
    // A build may keep the path, so it stays the same when polyopt is upgraded.
    let mut hasher = DefaultHasher::new();
    executable.hash(&mut hasher);
    let name = format!("plugin-{:016x}", hasher.finish());
    let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    match cache.map(|cache| install(&cache.join("polyopt").join(&name))) {
        Some(Ok(plugin)) => Ok(plugin),
        _ => install(&own_temporary_folder()?.join(name)),
    }
}

/// For builds without a home.
fn own_temporary_folder() -> Result<PathBuf> {
    let user = tempfile::tempfile().and_then(|file| file.metadata()).context("cannot make a temporary file")?.uid();
    let folder = std::path::absolute(std::env::temp_dir())?.join(format!("polyopt-{user}"));
    _ = std::fs::DirBuilder::new().mode(0o700).create(&folder);
    let found = folder.symlink_metadata().with_context(|| format!("cannot make {}", folder.display()))?;
    ensure!(
        found.is_dir() && found.uid() == user && found.mode() & 0o022 == 0,
        "others can write to {}, so the plugin cannot go there\n  hint: set XDG_CACHE_HOME",
        folder.display()
    );
    Ok(folder)
}

fn is_complete(folder: &Path, executable: &Path) -> bool {
    LINKS.iter().all(|name| folder.join(name).canonicalize().is_ok_and(|target| target == executable))
        && LIBRARIES.iter().all(|(name, bytes)| std::fs::read(folder.join(name)).is_ok_and(|own| own == *bytes))
}

/// Each file is renamed into place, since the compilers of a parallel build may be loading it.
pub fn install(folder: &Path) -> Result<PathBuf> {
    let executable = executable()?;
    let write = || {
        std::fs::create_dir_all(folder)?;
        let staged = tempfile::tempdir_in(folder)?;
        LINKS.iter().try_for_each(|name| symlink(&executable, staged.path().join(name)))?;
        LIBRARIES.iter().try_for_each(|(name, bytes)| std::fs::write(staged.path().join(name), bytes))?;
        let is_itself = |name: &&str| folder.canonicalize().is_ok_and(|folder| folder.join(name) == executable);
        let mut names = LINKS.into_iter().filter(|name| !is_itself(name)).chain(LIBRARIES.map(|library| library.0));
        names.try_for_each(|name| std::fs::rename(staged.path().join(name), folder.join(name)))
    };
    if !is_complete(folder, &executable) {
        write().with_context(|| format!("cannot write the plugin to {}", folder.display()))?;
    }
    Ok(folder.join(PLUGIN))
}
