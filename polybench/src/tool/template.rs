//! Command lines with `{placeholders}`. They are split into words first and never see a shell, so a path with spaces
//! or quotes stays one argument.

use serde::{Deserialize, Deserializer, Serialize, de};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

const KNOWN: [&str; 9] = ["source", "object", "flags", "threads", "cpu", "here", "cc", "clang", "polyopt"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Template {
    text: String,
    words: Vec<String>,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let words = shlex::split(&text).ok_or("a quote is not closed")?;
        // `${name}` belongs to a shell that the command itself starts.
        let opened = text.match_indices('{').filter(|(at, _)| !text[..*at].ends_with('$'));
        let mut names = opened.filter_map(|(at, _)| Some(text[at + 1..].split_once('}')?.0));
        match names.find(|name| !name.is_empty() && name.chars().all(char::is_alphabetic) && !KNOWN.contains(name)) {
            Some(name) => Err(format!("unknown placeholder {{{name}}}; there are {{{}}}", KNOWN.join("}, {"))),
            None => Ok(Self { text, words }),
        }
    }
}

impl From<Template> for String {
    fn from(template: Template) -> Self {
        template.text
    }
}

impl Template {
    pub fn mentions(&self, placeholder: &str) -> bool {
        self.text.contains(placeholder)
    }

    /// Whether the command takes polyopt's own options, and not a C compiler's as `polyopt cc` does.
    pub fn has_polyopt_options(&self) -> bool {
        self.words.windows(2).any(|pair| pair[0] == "{polyopt}" && !["cc", "c++"].contains(&pair[1].as_str()))
    }
}

pub fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Template>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a command, or a list of commands")]
    enum Commands {
        One(String),
        Many(Vec<String>),
    }
    let texts = match Commands::deserialize(deserializer)? {
        Commands::One(text) => vec![text],
        Commands::Many(texts) => texts,
    };
    texts.into_iter().map(|text| text.try_into().map_err(de::Error::custom)).collect()
}

#[derive(Clone, Default)]
pub struct Placeholders {
    values: BTreeMap<&'static str, String>,
    /// What the word `{flags}` stands for.
    pub flags: Vec<String>,
}

impl Placeholders {
    pub fn with(mut self, name: &'static str, value: impl AsRef<Path>) -> Self {
        self.values.insert(name, value.as_ref().to_string_lossy().into_owned());
        self
    }

    pub fn fill(&self, word: &str) -> String {
        let mut pieces = word.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |filled, piece| {
            match piece.split_once('}').and_then(|(name, rest)| Some((self.values.get(name)?, rest))) {
                Some((value, rest)) => filled + value + rest,
                None => filled + "{" + piece,
            }
        })
    }

    pub fn words(&self, template: &Template) -> Vec<String> {
        let expand = |word: &String| if word == "{flags}" { self.flags.clone() } else { vec![self.fill(word)] };
        template.words.iter().flat_map(expand).collect()
    }

    /// A program such as `./mycc` is looked for in `{here}`.
    pub fn command(&self, template: &Template) -> Command {
        let mut words = self.words(template).into_iter();
        let program = words.next().unwrap_or_default();
        let folder = if program.contains('/') { self.fill("{here}") } else { String::new() };
        let mut command = Command::new(PathBuf::from(folder).join(program));
        command.args(words);
        command
    }
}
