//! What a program's text says about it, as far as that shows without a preprocessor.

use super::instance::{Origin, Problem, WholeProgram};
use super::kinds::{Dataset, Element, in_capitals};
use crate::files;
use anyhow::{Context, Result};
use regex::Regex;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The file with PolyBench's timer and allocator.
pub const POLYBENCH_C: &str = "polybench.c";
const STRING: &str = r#""(?:[^"\\\n]|\\.)*""#;

pub fn is_cxx(path: impl AsRef<Path>) -> bool {
    path.as_ref()
        .extension()
        .is_some_and(|found| ["cpp", "cc", "cxx", "c++", "C", "CPP"].iter().any(|known| found == *known))
}

pub fn is_header(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|found| ["h", "hpp", "hh", "hxx"].iter().any(|known| found == *known))
}

pub fn is_source(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|found| found == "c") || is_cxx(path)
}

/// PolyBench's runtime in the nearest of `folder` and those above it, or in a `utilities` folder of theirs.
pub fn polybench_above(folder: &Path) -> Option<PathBuf> {
    let child = |folder: &Path, name: &str| {
        let mut entries = folder.read_dir().ok()?.flatten();
        entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path())
    };
    let in_utilities = |folder| child(&child(folder, "utilities")?, POLYBENCH_C);
    folder.ancestors().find_map(|folder| in_utilities(folder).or_else(|| child(folder, POLYBENCH_C)))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Main {
    Absent,
    /// Under `#if 0`, or `#ifdef` of a macro that the file does not define, as a library's self-test is.
    Optional,
    Present,
}

pub struct Source {
    pub path: PathBuf,
    pub main: Main,
    /// Whether its code has a name such as `polybench_start_instruments`.
    pub mentions_polybench: bool,
    has_floats: bool,
    missing_macros: Vec<String>,
    /// The words of each preprocessor line in the file, and in the headers that it includes from beside it.
    directives: Vec<Vec<String>>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let text = without_comments(path)?;
        let with_headers = with_headers(path, &text)?;
        let directives = directives_in(&with_headers);
        let main = main_in(&text, &directives)?;
        let mentions_polybench = Regex::new(r"(?i)\bpolybench(_|\.h)")?.is_match(&with_headers);
        let has_floats = Regex::new(r"\bfloat\b")?.is_match(&text);
        let missing_macros = if is_cxx(path) { Vec::new() } else { missing_macros(&with_headers)? };
        Ok(Self { path: std::path::absolute(path)?, main, mentions_polybench, has_floats, missing_macros, directives })
    }

    pub fn has_main(&self) -> bool {
        self.main != Main::Absent
    }

    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn includes_polybench(&self) -> bool {
        self.directives.iter().filter_map(|words| included(words)).any(|name| Path::new(name).ends_with("polybench.h"))
    }

    /// The program that this file's `main` makes with `others`.
    pub fn problem(&self, others: &[&Self], polybench: Option<PathBuf>, dataset: Dataset) -> Problem {
        let parts = || [self].into_iter().chain(others.iter().copied());
        let (headers, sources) = parts().map(|part| part.path.clone()).partition(|path| is_header(path));
        let default_macros = parts().flat_map(Self::default_macros).collect();
        let missing_macros = self.missing_macros.clone();
        let guess = if parts().any(|part| part.has_floats) && !self.has_choice_of_type() {
            Element::Float
        } else {
            Element::Double
        };
        Problem {
            name: self.name(),
            dataset,
            element: self.default_element().unwrap_or(guess),
            sizes: self.sizes(dataset),
            origin: Origin::Outside(WholeProgram {
                sources,
                headers,
                polybench,
                default_macros,
                missing_macros,
                own_folder: None,
            }),
        }
    }

    fn lines(&self) -> impl Iterator<Item = Vec<&str>> {
        self.directives.iter().map(|words| words.iter().map(String::as_str).collect())
    }

    fn has_choice_of_type(&self) -> bool {
        self.directives.iter().flatten().any(|word| word.starts_with("DATA_TYPE_IS_"))
    }

    fn default_element(&self) -> Option<Element> {
        self.lines().find_map(|words| match words[..] {
            ["define", "DATA_TYPE_IS_DOUBLE", ..] => Some(Element::Double),
            ["define", "DATA_TYPE_IS_FLOAT", ..] => Some(Element::Float),
            ["define", "DATA_TYPE_IS_INT", ..] => Some(Element::Int),
            _ => None,
        })
    }

    /// PolyBench's headers define either all of their sizes or none, so to change one the harness must know them all.
    /// If one is not a plain number, none is returned and the header keeps the choice.
    fn sizes(&self, dataset: Dataset) -> Vec<(String, u32)> {
        let guard = format!("{}_DATASET", in_capitals(dataset));
        let block = self.lines().skip_while(|words| !words.starts_with(&["ifdef", &guard])).skip(1);
        let sizes = block.take_while(|words| words.first() != Some(&"endif")).map(|words| match words[..] {
            ["define", name, value] => Some((name.to_owned(), value.parse().ok()?)),
            _ => None,
        });
        sizes.collect::<Option<_>>().unwrap_or_default()
    }

    /// An include guard has no value, so it is not among them.
    fn default_macros(&self) -> impl Iterator<Item = String> {
        let has_value = |name| self.lines().any(|words| words.len() > 2 && words.starts_with(&["define", name]));
        self.lines().filter_map(move |words| match words[..] {
            ["ifndef", name] | ["if", "!defined", name] | ["if", "!", "defined", name] if has_value(name) => {
                Some(name.to_owned())
            }
            _ => None,
        })
    }
}

/// `text`, and then each header that is found from the folder of the file that includes it, or of `path`.
fn with_headers(path: &Path, text: &str) -> Result<String> {
    let (mut files, mut at) = (vec![(path.to_owned(), text.to_owned())], 0);
    while let Some((includer, text)) = files.get(at).cloned() {
        for name in directives_in(&text).iter().filter_map(|words| included(words)) {
            let places = [&includer, path].map(|file| file.with_file_name(name));
            let header = places.iter().find(|header| header.is_file()).and_then(|header| header.canonicalize().ok());
            if let Some(header) = header.filter(|header| files.iter().all(|(seen, _)| seen != header)) {
                files.push((header.clone(), without_comments(&header)?));
            }
        }
        at += 1;
    }
    Ok(files.into_iter().map(|(_, text)| text + "\n").collect())
}

fn main_in(text: &str, directives: &[Vec<String>]) -> Result<Main> {
    let string_or_main = Regex::new(&format!(r"{STRING}|\bmain\s*\("))?;
    let mains = string_or_main.find_iter(text).filter(|found| found.as_str().starts_with("main"));
    let kind = |at: usize| if ends_switched_off(&text[..at], directives) { Main::Optional } else { Main::Present };
    Ok(mains.map(|found| kind(found.start())).max().unwrap_or(Main::Absent))
}

/// Whether `text` ends inside a branch that is compiled only on request. A macro with a leading `_` is the compiler's.
fn ends_switched_off(text: &str, directives: &[Vec<String>]) -> bool {
    let is_defined =
        |name: &str| directives.iter().any(|words| words.get(..2).is_some_and(|start| start == ["define", name]));
    let mut branches = Vec::new();
    for words in directives_in(text) {
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if matches!(words[..], ["else" | "elif" | "endif", ..]) {
            branches.pop();
        }
        match words[..] {
            ["if", "0"] => branches.push(true),
            ["ifdef", name] | ["if", "defined", name] => branches.push(!name.starts_with('_') && !is_defined(name)),
            ["if" | "ifdef" | "ifndef" | "else" | "elif", ..] => branches.push(false),
            _ => {}
        }
    }
    branches.contains(&true)
}

/// Comments need not be UTF-8.
fn without_comments(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = files::open_text(path).and_then(|mut file| file.read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", path.display()))?;
    let string_or_comment = Regex::new(&format!(r"({STRING})|(?s:/\*.*?\*/)|//.*"))?;
    Ok(string_or_comment.replace_all(&String::from_utf8_lossy(&bytes), "$1 ").into_owned())
}

fn missing_macros(text: &str) -> Result<Vec<String>> {
    let mut missing = Vec::new();
    for (name, order) in [("min", '<'), ("max", '>')] {
        // The word before each use is a type or `define` where the text defines it.
        let uses = Regex::new(&format!(r"(?:(\w+)\s+)?\b{name}\s*\("))?;
        let is_call = |found: regex::Captures| found.get(1).is_none_or(|word| word.as_str() == "return");
        if uses.is_match(text) && uses.captures_iter(text).all(is_call) {
            missing.push(format!("{name}(a,b)=((a){order}(b)?(a):(b))"));
        }
    }
    Ok(missing)
}

fn directives_in(text: &str) -> Vec<Vec<String>> {
    let words = |line: &str| line.replace(['(', ')', '"', '<', '>'], " ").split_whitespace().map(Into::into).collect();
    text.lines().filter_map(|line| line.trim().strip_prefix('#')).map(words).collect()
}

fn included(words: &[String]) -> Option<&String> {
    words.get(1).filter(|_| words[0] == "include")
}
