//! `polyopt explain --html`, read back from its pictures.

use crate::loops::{GAUSS_SEIDEL, LU, PRODUCT, program, source};
use crate::support::{Folder, has, polybench_kernels};
use regex::Regex;
use std::collections::BTreeMap;

fn numbers(text: &str) -> Vec<i64> {
    text.split(|letter: char| !letter.is_ascii_digit() && letter != '-')
        .filter_map(|number| number.parse().ok())
        .collect()
}

fn panels<'a>(section: &'a str, subject: &str) -> Vec<&'a str> {
    let all = section.split("<svg role=\"img\" aria-label=\"").filter(|panel| panel.starts_with(subject));
    all.map(|panel| panel.split("</svg>").next().unwrap()).collect()
}

/// For each arrow, the numbers of the tiles at its two ends.
fn arrows(section: &str) -> Vec<[i64; 2]> {
    let [tiles, grey, red] =
        [r#"data-wave="(\d+)" d="([^"]*)""#, r#"#from_([^)]*)\)" points="([^"]*)""#, r#"data-waves="([^"]*)""#]
            .map(|pattern| Regex::new(pattern).unwrap());
    let mut arrows = Vec::new();
    for (flows, order) in panels(section, "The flow").into_iter().zip(panels(section, "The order")) {
        let mut waves = BTreeMap::new();
        for tile in tiles.captures_iter(order) {
            numbers(&tile[2])
                .chunks(3)
                .for_each(|cell| assert!(waves.insert((cell[0], cell[1]), numbers(&tile[1])[0]).is_none()));
        }
        assert_eq!(waves.len(), flows.matches("h0").count(), "each dot has a cell of its own");
        for found in grey.captures_iter(flows) {
            let step = numbers(&found[1]);
            arrows.extend(
                numbers(&found[2])
                    .chunks(2)
                    .map(|to| [waves[&(to[0] + step[0], to[1] + step[1])], waves[&(to[0], to[1])]]),
            );
        }
        arrows.extend(red.captures_iter(flows).map(|found| <[i64; 2]>::try_from(numbers(&found[1])).unwrap()));
    }
    arrows
}

#[test]
fn no_arrow_of_a_polybench_kernel_leads_to_an_earlier_tile() {
    let (folder, mut with_arrows, mut with_parallel_tiles) = (Folder::new(), 0, 0);
    for kernel in polybench_kernels() {
        folder.ok(&format!("polyopt explain '{}' --force --html page.html", kernel.display()));
        let page = folder.read("page.html");
        let all = Vec::from_iter(page.split("<section").flat_map(arrows));
        assert!(all.iter().all(|[from, to]| from <= to), "{kernel:?}: {all:?}");
        with_arrows += usize::from(!all.is_empty());
        with_parallel_tiles += usize::from(page.contains("with one number can run at once"));
    }
    // The deepest statements of some read no result, and the threads of others work outside the pictures.
    assert!(with_arrows >= 24 && with_parallel_tiles >= 20, "{with_arrows}, {with_parallel_tiles}");
}

#[test]
fn every_input_of_a_point_has_an_arrow() {
    for (body, inputs) in [(PRODUCT, 1), (LU, 3)] {
        let folder = program(body);
        folder.ok("polyopt explain kernel.c --html page.html");
        let page = folder.read("page.html");
        assert_eq!(
            panels(&page, "The flow").iter().map(|panel| panel.matches("data-waves").count()).max(),
            Some(inputs)
        );
    }
}

#[test]
fn what_is_not_drawn_is_named() {
    let folder = program(&format!("FOR(i, 0, n) FOR(j, 0, n) b[i][j] = 1; {PRODUCT}"));
    folder.ok("polyopt explain kernel.c --html page.html");
    assert!(folder.read("page.html").contains("S0 is not drawn"));
    let failed = folder.run("polyopt explain kernel.c --html absent/page.html");
    assert!(failed.code == Some(1) && failed.stderr.contains("there is no folder absent"), "{}", failed.stderr);
}

#[test]
fn the_page_stands_alone_and_keeps_names_as_text() {
    let folder = Folder::with("<b>&.c", source(GAUSS_SEIDEL.replace("n / 8", "n").as_str()));
    folder.ok("polyopt explain '<b>&.c' --html page.html");
    let page = folder.read("page.html");
    assert!(page.contains("&lt;b&gt;&amp;.c") && page.contains("<figcaption>t = 6</figcaption>"));
    assert!(!page.contains("<b>") && !page.contains("src=") && !page.contains("<link"));
    if has("Chromium", "chromium --version") {
        let shown = folder.ok("chromium --headless --no-sandbox --user-data-dir=profile --dump-dom page.html").stdout;
        assert_eq!(shown.matches("<svg role=\"img\"").count(), 12);
    }
}
