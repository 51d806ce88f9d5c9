//! Man pages, made from the text of `--help`.

use super::output::write;
use anyhow::{Context, Result};
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use std::path::Path;

fn built(root: Command) -> Command {
    let mut command = root.disable_help_subcommand(true);
    command.build();
    command
}

pub fn main_page(root: Command) -> Result<Vec<u8>> {
    page(&built(root))
}

pub fn write_all(root: Command, folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let root = built(root);
    for command in root.get_subcommands().filter(|command| !command.is_hide_set()).chain([&root]) {
        write(&folder.join(Man::new(command.clone()).get_filename()), page(command)?)?;
    }
    Ok(())
}

fn page(command: &Command) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    let source = concat!("polyopt ", env!("CARGO_PKG_VERSION"));
    Man::new(command.clone().after_help(None)).source(source).render(&mut text)?;
    // clap_mangen would fill the examples into a paragraph.
    if let Some(notes) = command.get_after_help() {
        let mut roff = Roff::new();
        roff.control("SH", ["NOTES"]).control("nf", []).text([roman(notes.to_string())]).control("fi", []);
        roff.to_writer(&mut text)?;
    }
    Ok(text)
}
