//! `polyopt rustc` and `polyopt cargo`.

use crate::support::{Finished, Folder};

const LIBRARY: &str = "
    #[inline(never)]
    pub fn indexed(n: usize, a: &[Vec<f64>], c: &mut [Vec<f64>]) {
        for i in 0..n { for j in 0..n { for k in 0..n { c[i][j] += a[i][k] * a[k][j]; } } }
    }
    #[inline(never)]
    pub fn chunked(n: usize, a: &[f64], c: &mut [f64]) {
        for (row, out) in a.chunks(n).zip(c.chunks_mut(n)) {
            for (x, other) in row.iter().zip(a.chunks(n)) { out.iter_mut().zip(other).for_each(|(y, z)| *y += x * z); }
        }
    }
    #[inline(never)]
    #[unsafe(link_section = \".text.no_polyopt\")]
    pub fn marked(n: usize, a: &[f64], c: &mut [f64]) {
        for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * a[k * n + j]; } } }
    }";
/// The second call of each has a row that is too short.
const MAIN: &str = "
    fn main() {
        let n = std::hint::black_box(200);
        let mut a = Vec::from_iter((0..n).map(|i| Vec::from_iter((0..n).map(|j| ((i * n + j) as f64).sin()))));
        let (mut c, flat, mut out) = (a.clone(), a.concat(), a.concat());
        for missing in 0..2 {
            a[n - 1].truncate(n - missing);
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| sample::indexed(n, &a, &mut c)));
            sample::chunked(n, &flat[missing..], &mut out);
            sample::marked(n, &flat, &mut out);
            let hash = c.concat().iter().chain(&out).fold(0u64, |hash, x| hash.rotate_left(5) ^ x.to_bits());
            println!(\"{:?} {hash}\", outcome.map_err(|panic| panic.downcast::<String>().ok()));
        }
    }";

fn versions<'a>(run: &'a Finished, function: &str) -> Vec<&'a str> {
    let lines = run.stderr.lines().filter(|line| line.starts_with("polyopt: _") && line.contains(function));
    lines.filter_map(|line| line.rsplit(' ').next()).collect()
}

fn package(library: &str) -> Folder {
    let manifest = "[package]\nname = 'sample'\nedition = '2024'\n[[bin]]\nname = 'main'\npath = 'main.rs'\n[lib]\npath = 'lib.rs'\n";
    let folder = Folder::with("Cargo.toml", manifest.to_string() + library);
    folder.write("lib.rs", LIBRARY);
    folder.write("main.rs", MAIN);
    folder.write("build.rs", "fn main() {}");
    folder
}

const RUN: &str = "cargo run -q --release --offline --target-dir target";

#[test]
fn cargo_builds_anew_and_panics_happen_as_before() {
    let folder = package("");
    let expected = folder.ok(RUN);
    assert!(expected.stdout.contains("index out of bounds"));
    for settings in ["", "--config profile.release.lto=true"] {
        let actual = folder.ok(&format!("polyopt {RUN} --polyopt-trace {settings}"));
        assert_eq!(actual.stdout, expected.stdout);
        let ran = ["indexed", "chunked", "marked"].map(|function| versions(&actual, function).join(" "));
        assert_eq!(ran, ["cpu original", "cpu original", ""], "{}", actual.stderr);
    }
}

#[test]
fn a_static_library_keeps_its_machine_code() {
    let folder = package("crate-type = ['staticlib', 'rlib']");
    assert!(folder.ok(&format!("polyopt {RUN}")).stderr.contains("cargo runs without polyopt"));
    folder.ok("polyopt rustc --edition=2024 -O --crate-type=lib --emit=obj lib.rs && readelf -h lib.o");
}

#[test]
fn rustc_names_the_users_lines() {
    let folder = Folder::with("main.rs", format!("mod sample {{{LIBRARY}}}{MAIN}"));
    let said = folder.ok("polyopt rustc --edition=2024 -O -g --polyopt-verbose main.rs && ./main").stderr;
    assert!(
        said.lines().any(|line| line.contains("main.rs:4  main::sample::indexed") && line.contains("register tiles")),
        "{said}"
    );
}
