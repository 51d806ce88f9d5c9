//! Schedules as files: JSCoP, isl schedule trees, and what `polyopt tune` saves.

use super::formats::{Emit, has_extension};
use super::output;
use crate::directives::{Addressee, Contents, Saved};
use crate::pipeline::Analysis;
use anyhow::{Context, Result, bail};
use polyopt_model::identifier;
use polyopt_schedule::{Imported, Jscop, Settings, source_tree};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const SCHEMA: u64 = 1;
const MAX_BYTES: u64 = 4 << 20;
/// File systems allow 255 bytes, and mangled names can be longer.
const MAX_NAME: usize = 200;
/// Begins the comment with which a tree names its nest.
const NEST: &str = "# nest:";

#[derive(Serialize, Deserialize)]
struct Tuning {
    schema: u64,
    nests: Vec<TunedNest>,
}

#[derive(Serialize, Deserialize)]
pub struct TunedNest {
    pub nest: String,
    pub statements: usize,
    pub depth: usize,
    pub settings: Settings,
    /// Over the default schedule, when it was tuned.
    #[serde(default)]
    pub speedup: Option<f64>,
}

impl TunedNest {
    pub fn saved(self, origin: &str) -> Saved {
        let TunedNest { nest, statements, depth, settings, .. } = self;
        Saved {
            origin: origin.into(),
            addressee: Addressee::Nest(nest),
            contents: Contents::Settings { statements, depth, settings },
        }
    }
}

pub fn tuning_text(nests: Vec<TunedNest>) -> Result<String> {
    Ok(serde_json::to_string_pretty(&Tuning { schema: SCHEMA, nests })? + "\n")
}

/// Each modelled nest in its source's order.
pub fn export(analysis: &Analysis, emit: Emit) -> Result<output::Contents> {
    let (mut files, mut stems) = (Vec::new(), Vec::new());
    for model in &analysis.models {
        let (text, extension) = match emit {
            Emit::Jscop => (serde_json::to_string_pretty(&Jscop::of(&model.scop, &model.label)?)? + "\n", "jscop"),
            _ => (format!("{NEST} {}\n{}", model.label, source_tree(&model.scop)?), "schedule"),
        };
        let stem = identifier(&String::from_iter(model.label.chars().take(MAX_NAME)), &stems);
        files.push((format!("{stem}.{extension}"), text.into_bytes()));
        stems.push(stem);
    }
    if files.is_empty() {
        bail!("no loop nest was modelled, so there is no schedule to write");
    }
    Ok(output::Contents::Files(files))
}

pub fn read<'a>(paths: impl Iterator<Item = &'a Path>) -> Result<Vec<Saved>> {
    let mut saved = Vec::new();
    for path in paths {
        for file in if path.is_dir() { files_in(path)? } else { vec![path.into()] } {
            if file.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
                bail!("{}: a schedule may have at most {} MiB", file.display(), MAX_BYTES >> 20);
            }
            saved.extend(
                parse(&polyopt_polybench::read_text(&file)?, &file).with_context(|| file.display().to_string())?,
            );
        }
    }
    Ok(saved)
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", folder.display()))?;
    files.retain(|file| has_extension(file, "jscop") || has_extension(file, "schedule"));
    files.sort();
    if files.is_empty() {
        bail!("{} holds no .jscop or .schedule file", folder.display());
    }
    Ok(files)
}

fn parse(text: &str, path: &Path) -> Result<Vec<Saved>> {
    let (text, origin) = (text.trim_end(), path.display().to_string());
    if text.is_empty() {
        bail!("it is empty\n  hint: --emit jscop and --emit schedule write schedules to start from");
    }
    // isl's trees may stand in braces too, but their keys need no quotes.
    let first_key = text.trim_start().strip_prefix('{').map(str::trim_start);
    if !first_key.is_some_and(|rest| rest.starts_with('"') && !rest.starts_with("\"domain\"")) {
        let label = text.lines().find_map(|line| line.trim().strip_prefix(NEST)).map(|label| label.trim().to_string());
        let addressee = label.map_or(Addressee::FirstFit(None), Addressee::Nest);
        return Ok(vec![Saved { origin, addressee, contents: Contents::Order(Imported::from_tree(text)?) }]);
    }
    let json: serde_json::Value = serde_json::from_str(text).context("this is not valid JSON")?;
    if let Some(schema) = json.get("schema") {
        if schema.as_u64() != Some(SCHEMA) {
            bail!(
                "it has schema {schema}, and this polyopt reads schema {SCHEMA}\n  hint: use a newer polyopt, or tune again"
            );
        }
        let Tuning { nests, .. } = serde_json::from_str(text).context("this is not a file from `polyopt tune`")?;
        let mut settings = nests.iter().flat_map(|nest| &nest.settings);
        if let Some((knob, value)) = settings.find(|(knob, value)| !knob.values().contains(value)) {
            bail!("{knob} is {value}, and must be from {} to {}", knob.values().start(), knob.values().end());
        }
        return Ok(nests.into_iter().map(|nest| nest.saved(&origin)).collect());
    }
    let jscop: Jscop = serde_json::from_str(text).context("this is not JSCoP")?;
    // Polly names a region by its first and last block, and its file by the function too.
    let addressee = if jscop.name.is_empty() || jscop.name.contains("---") {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        Addressee::FirstFit(file.split_once("___%").map(|(function, _)| function.into()))
    } else {
        Addressee::Nest(jscop.name.clone())
    };
    Ok(vec![Saved { origin, addressee, contents: Contents::Order(Imported::from_jscop(&jscop)?) }])
}
