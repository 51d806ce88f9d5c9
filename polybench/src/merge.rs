//! `polyopt merge`.

use crate::results::{self, DEFAULT_FOLDER, Results, distinct};
use crate::shard::Shard;
use crate::summary::{self, Format};
use crate::{files, say};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Options {
    /// The results file of each shard of one run, in any order
    #[arg(value_name = "SHARD.json", required = true)]
    shards: Vec<PathBuf>,
    /// The results file of the whole run [default: results/TIME-DATASET.json]
    #[arg(short, long, value_name = "FILE.json")]
    out: Option<PathBuf>,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

struct Part<'a> {
    path: &'a Path,
    shard: Shard,
    results: Results,
}

/// Returns whether every row is `ok` or `unavailable`.
pub fn run(options: &Options) -> Result<bool> {
    let mut parts = options.shards.iter().map(|path| Part::load(path)).collect::<Result<Vec<_>>>()?;
    parts.sort_by_key(|part| part.shard.number);
    ensure_one_run(&parts)?;
    let cpus = distinct(parts.iter().map(|part| part.results.machine.cpu.as_str()));
    if cpus.len() > 1 {
        say!("warning: the shards ran on different CPUs, and the results name the first: {}", cpus.join("; "));
    }

    let whole = join(parts)?;
    whole.ensure_measured("the merged run")?;
    let path = options.out.clone().map_or_else(|| default_path(&whole), Ok)?;
    let is_target = |shard: &PathBuf| files::are_the_same(shard, &path);
    ensure!(!options.shards.iter().any(is_target), "{} is one of the shards\n  hint: name a new file", path.display());
    whole.save(&path)?;
    say!("the whole run is in {}", path.display());
    summary::conclude(&whole, options.format)
}

impl<'a> Part<'a> {
    fn load(path: &'a Path) -> Result<Self> {
        let results = Results::load_finished(path)?;
        let shard = results.shard.with_context(|| {
            format!("{} is not a shard\n  hint: polyopt bench --shard I/N makes one", path.display())
        })?;
        Ok(Self { path, shard, results })
    }

    fn difference_from(&self, other: &Self) -> Option<String> {
        let (one, two) = (&self.results, &other.results);
        let mut settings = [one, two].into_iter().filter_map(|run| run.settings.as_object()).flat_map(|map| map.keys());
        let mut tools = one.tools.keys().chain(two.tools.keys());
        if self.shard.count != other.shard.count {
            Some(format!("they are the shards {} and {}", self.shard, other.shard))
        } else if one.commit != two.commit {
            Some(format!("they are of the commits {} and {}", one.short_commit(), two.short_commit()))
        } else if one.machine.name != two.machine.name {
            let (one, two) = (&one.machine.name, &two.machine.name);
            Some(format!("they ran on `{one}` and `{two}`\n  hint: use like nodes, or give each the same --machine"))
        } else if let Some(name) = settings.find(|name| one.setting(name) != two.setting(name)) {
            Some(format!("they have another choice of {}", name.replace('_', "-")))
        } else if let Some(name) = tools.find(|name| one.tools.get(*name) != two.tools.get(*name)) {
            Some(format!("the version or flags of {name} differ"))
        } else {
            (one.all_kernels != two.all_kernels).then(|| "they were cut from different kernels".to_owned())
        }
    }
}

/// `parts` are in order.
fn ensure_one_run(parts: &[Part]) -> Result<()> {
    for (one, other) in parts.iter().zip(parts.iter().skip(1)) {
        let both = format!("{} and {}", one.path.display(), other.path.display());
        if let Some(difference) = one.difference_from(other) {
            bail!("{both} are not of one run: {difference}");
        }
        ensure!(one.shard != other.shard, "{both} are both the shard {}", one.shard);
    }
    let count = parts.first().map_or(0, |part| part.shard.count);
    let missing = (1..=count).filter(|number| parts.iter().all(|part| part.shard.number != *number));
    let missing: Vec<String> = missing.map(|number| number.to_string()).collect();
    ensure!(
        missing.is_empty(),
        "of {count} shards, these are missing: {}\n  hint: run them with the options of the others",
        missing.join(", ")
    );
    Ok(())
}

fn join(parts: Vec<Part>) -> Result<Results> {
    let whole = parts.into_iter().map(|part| part.results).reduce(|mut whole, part| {
        whole.started = whole.started.min(part.started);
        whole.load = whole.load.into_iter().chain(part.load).reduce(f64::max);
        whole.results.extend(part.results);
        whole
    });
    let mut whole = whole.context("there are no shards")?;
    let kernels = std::mem::take(&mut whole.all_kernels);
    if let Some(lost) = kernels.iter().find(|kernel| whole.results.iter().all(|row| row.kernel != **kernel)) {
        bail!("no shard has rows for {lost}");
    }
    whole.results.sort_by_key(|row| kernels.iter().position(|kernel| *kernel == row.kernel));
    Ok(Results { shard: None, ..whole })
}

/// Merging the same shards again must not put their run into the history twice.
fn default_path(whole: &Results) -> Result<PathBuf> {
    let (text, started) = (whole.as_json()?, whole.start_time().context("the shards do not say when they started")?);
    let dataset = whole.datasets().first().copied().unwrap_or_default();
    let mut paths = results::paths(Path::new(DEFAULT_FOLDER), &results::timestamp(started), &dataset.name());
    Ok(paths.find(|path| !path.exists() || files::read_text(path).is_ok_and(|old| old == text)).unwrap_or_default())
}
