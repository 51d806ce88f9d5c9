//! Tools files, and the built-in tools.

use super::template::{self, Template};
use crate::files;
use crate::problem::Prototypes;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const BUILT_IN: &str = include_str!("../../tools.toml");

#[derive(Clone)]
pub struct Tool {
    pub name: String,
    /// The folder of the file that describes the tool.
    pub home: PathBuf,
    pub recipe: Recipe,
}

/// The keys are documented in docs/tools.md.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    #[serde(deserialize_with = "template::one_or_many")]
    pub compile: Vec<Template>,
    pub fma: Template,
    pub no_fma: Option<Template>,
    pub serial: Template,
    pub parallel: Option<Template>,
    /// For a second build, whose one run says which versions ran and is not timed.
    pub trace: Option<Template>,
    /// Takes the place of the keys above for a C++ source.
    pub cxx: Option<Box<Recipe>>,
    pub linker: Option<Template>,
    pub link: Template,
    pub parallel_link: Template,
    pub prototypes: Vec<Prototypes>,
    pub sources: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub unset: Vec<String>,
    pub identical: bool,
    pub peer: bool,
    pub device: Option<String>,
    #[serde(skip_serializing)]
    pub(super) version: Option<Template>,
    #[serde(skip_serializing)]
    pub(super) requires: Option<Template>,
    #[serde(skip_serializing)]
    pub(super) requires_output: String,
    #[serde(skip_serializing)]
    pub(super) install: Option<String>,
}

pub fn built_in(home: &Path) -> Result<Vec<Tool>> {
    parse(BUILT_IN, home)
}

pub fn from_file(path: &Path) -> Result<Vec<Tool>> {
    let text = files::read_text(path)?;
    parse(&text, &home_of(path)?).with_context(|| format!("in {}", path.display()))
}

pub fn home_of(file: &Path) -> Result<PathBuf> {
    Ok(std::path::absolute(file)?.parent().map(Path::to_owned).unwrap_or_default())
}

fn parse(text: &str, home: &Path) -> Result<Vec<Tool>> {
    let recipes: BTreeMap<String, Recipe> = toml::from_str(text)?;
    ensure!(!recipes.is_empty(), "there are no tools\n  hint: each is a table, such as [mycc], with a `compile` key");
    from_recipes(recipes, home)
}

pub fn from_recipes(recipes: BTreeMap<String, Recipe>, home: &Path) -> Result<Vec<Tool>> {
    let mut tools: Vec<Tool> = Vec::new();
    for (name, recipe) in recipes {
        let name = name.to_lowercase();
        // The name becomes a folder of dumps, and a word in --tools.
        ensure!(
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_+.".contains(c)),
            "`{name}` cannot name a tool\n  hint: start with a letter or digit, and go on with those and - _ + ."
        );
        ensure!(tools.iter().all(|tool| tool.name != name), "two tools are called `{name}`, letter case aside");
        for placeholder in ["{source}", "{object}", "{flags}"] {
            let has_it = |recipe: &Recipe| recipe.compile.iter().any(|step| step.mentions(placeholder));
            ensure!(
                has_it(&recipe) && recipe.cxx.as_deref().is_none_or(has_it),
                "the `compile` of `{name}` lacks {placeholder}\n  hint: compile = \"cc -O3 {{flags}} -c {{source}} -o \
                 {{object}}\""
            );
        }
        tools.push(Tool { name, home: home.to_owned(), recipe });
    }
    Ok(tools)
}
