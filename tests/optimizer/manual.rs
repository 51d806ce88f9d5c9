//! The manual: its pages are short, their links lead somewhere, and their commands work.

use crate::support::{Folder, has};
use regex::Regex;
use std::path::{Path, PathBuf};

const MAX_LINES: usize = 150;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|file| file.unwrap().path());
    let paths = docs
        .filter(|path| path.extension() == Some("md".as_ref()))
        .chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name)));
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The lines of its shell blocks, without their comments.
fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", " "));
    blocks
        .flat_map(|block| Vec::from_iter(block.lines().map(|line| line.split(" #").next().unwrap().trim().to_string())))
        .collect()
}

#[test]
fn pages_are_short_and_their_links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for (path, page) in pages() {
        assert!(page.lines().count() <= MAX_LINES, "{path:?}");
        for found in link.captures_iter(&page) {
            let target = if found[1].is_empty() { path.clone() } else { path.with_file_name(&found[1]) };
            assert!(target.exists(), "{path:?}: {}", &found[0]);
            let Some(anchor) = found.get(2) else { continue };
            let slug = |heading: &str| {
                heading
                    .trim_start_matches('#')
                    .trim()
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['`', ',', '\'', '.', '/'], "")
            };
            let headings = std::fs::read_to_string(target).unwrap();
            assert!(
                headings.lines().any(|line| line.starts_with('#') && slug(line) == anchor.as_str()),
                "{path:?}: {}",
                &found[0]
            );
        }
    }
}

/// A wrong option is refused before `--help` is reached.
#[test]
fn commands_have_only_options_that_exist() {
    let (folder, end) = (Folder::new(), Regex::new(r" (\||>|&&|--) .*").unwrap());
    let is_own = |line: &String| {
        line.starts_with("polyopt ")
            && !["cc", "c++", "fc", "rustc", "cargo"].contains(&line.split(' ').nth(1).unwrap())
    };
    let all = Vec::from_iter(pages().iter().flat_map(|page| commands(&page.1)).filter(is_own));
    assert!(all.len() > 40, "{all:?}");
    for command in all {
        let finished = folder.run(&format!("{} --help", end.replace(&command, "")));
        assert_eq!(finished.code, Some(0), "{command}: {}", finished.stderr);
    }
    assert_eq!(folder.run("polyopt lu.c --tiles 3 --help").code, Some(2));
}

#[test]
fn the_first_page_works_as_written() {
    if !has("flang", "flang-22 --version") {
        return;
    }
    let folder = Folder::new();
    folder.ok(&format!("cp -r '{}' .", root().join("examples").display()));
    let page = std::fs::read_to_string(root().join("docs/start.md")).unwrap();
    let said = String::from_iter(commands(&page).iter().map(|command| folder.ok(command).stderr));
    assert_eq!(said.matches("verified: the same bits in every region").count(), 2, "{said}");
    assert!(said.contains("distances.rs:") && said.matches("ran: cpu").count() == 3, "{said}");
}

#[test]
fn the_first_command_of_the_readme_has_nothing_to_note() {
    let said =
        Folder::new().ok(&format!("polyopt '{}' --tile 32 --verify", root().join("examples/lu.ll").display())).stderr;
    assert!(said.contains("verified: ") && !said.contains("note: "), "{said}");
}
