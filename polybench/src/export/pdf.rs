//! A figure as a PDF, which LaTeX can include.

use anyhow::{Context, Result, anyhow};
use svg2pdf::usvg::{self, fontdb::Database};

/// The charts are laid out for letters no wider than these fonts'.
const SANS_SERIF: [&str; 5] = ["Liberation Sans", "Helvetica", "Arial", "Noto Sans", "DejaVu Sans"];

pub fn from_svg(svg: &str) -> Result<Vec<u8>> {
    let mut options = usvg::Options::default();
    let fonts = options.fontdb_mut();
    fonts.load_system_fonts();
    // Without a font, the labels would be left out silently.
    let family =
        best_family(fonts).context("no font is installed\n  hint: apt install fonts-dejavu-core, or use --to svg")?;
    fonts.set_sans_serif_family(family);
    let tree = usvg::Tree::from_str(svg, &options)?;
    svg2pdf::to_pdf(&tree, Default::default(), Default::default()).map_err(|error| anyhow!("{error}"))
}

fn best_family(fonts: &Database) -> Option<String> {
    let installed = fonts.faces().flat_map(|face| &face.families).map(|(name, _)| name);
    installed.min_by_key(|name| SANS_SERIF.iter().position(|liked| liked == name).unwrap_or(SANS_SERIF.len())).cloned()
}
