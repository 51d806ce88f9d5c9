//! The file of regressions that are known and accepted.

use crate::files;
use crate::results::Key;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FILE: &str = "accepted.toml";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    #[serde(default)]
    pub regression: Vec<Acceptance>,
}

#[derive(Serialize, Deserialize)]
pub struct Acceptance {
    /// The file of the run in which it first showed.
    pub run: String,
    pub kernel: String,
    /// With its threads, if there are several.
    pub tool: String,
    pub reason: String,
}

impl Accepted {
    pub fn load(folder: &Path) -> Result<Self> {
        Self::parse(&text_in(folder)?, folder)
    }

    fn parse(text: &str, folder: &Path) -> Result<Self> {
        toml::from_str(text).with_context(|| format!("{} is not a list of regressions", folder.join(FILE).display()))
    }

    pub fn reason(&self, run: &str, key: Key) -> Option<&str> {
        let label = key.label();
        let matches = |one: &&Acceptance| {
            let fields = [(&one.run, run), (&one.kernel, key.kernel), (&one.tool, &label)];
            fields.iter().all(|(written, wanted)| written.trim().eq_ignore_ascii_case(wanted))
        };
        self.regression.iter().find(matches).map(|one| one.reason.as_str())
    }

    /// Adds to the text that is there, so that comments stay.
    pub fn append_to(&self, folder: &Path) -> Result<()> {
        let _lock = files::lock(&folder.join(".accepted.lock"))?;
        let text = format!("{}\n\n{}", text_in(folder)?.trim_end(), toml::to_string(self)?);
        Self::parse(&text, folder)?;
        files::write_by_rename(&folder.join(FILE), text.trim_start().as_bytes())
    }
}

fn text_in(folder: &Path) -> Result<String> {
    let path = folder.join(FILE);
    if path.exists() { files::read_text(&path) } else { Ok(String::new()) }
}
