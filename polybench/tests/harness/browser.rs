//! The dashboard in headless Chromium, opened as files.

use crate::made_up::{Run, archive, front_page};
use crate::sandbox::{Outcome, Sandbox, assert_contains};
use serde_json::{Value, json};
use std::process::Command;

/// Runs a test's steps on a page in a frame as wide as a phone. Each `open` and `act` waits for the page to settle.
const DRIVER: &str = r#"<!doctype html><meta charset="utf-8"><iframe width="360" height="640"></iframe><pre></pre><script>
const frame = document.querySelector("iframe"), seen = [];
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
const one = (selector) => all(selector)[0];
const see = (value) => seen.push(value);
const read = (selector) => see(all(selector).filter((e) => e.checkVisibility()).map((e) => e.innerText.trim()).join("|"));
const act = (action) => { action(); return new Promise((resolve) => setTimeout(resolve, 500)); };
const open = (page) => act(() => frame.src = "site/" + page);
const click = (selector, text) => act(() => all(selector).find((e) => e.textContent.trim() === text).click());
(async () => { STEPS })().catch((error) => see(String(error))).then(() => {
  document.querySelector("pre").textContent = encodeURIComponent(JSON.stringify(seen));
});
</script>"#;

/// Returns what the steps saw. An error in one of the page's scripts fails the test.
fn browse(sandbox: &Sandbox, steps: &str) -> Value {
    front_page(sandbox);
    sandbox.write("driver.html", DRIVER.replace("STEPS", steps));
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut browser = Command::new(names.iter().find_map(|name| which::which(name).ok()).expect("install chromium"));
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
                 --allow-file-access-from-files --enable-logging=stderr --virtual-time-budget=60000 --dump-dom";
    browser.args(flags.split_whitespace()).args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", sandbox.path("profile").display())).arg(sandbox.path("driver.html"));
    let outcome = Outcome::of(&mut browser);
    assert!(!outcome.stderr.contains(":CONSOLE"), "{}", outcome.stderr);
    let encoded =
        outcome.stdout.split_once("<pre>").and_then(|(_, rest)| rest.split_once("</pre>")).expect(&outcome.stderr).0;
    serde_json::from_slice(&percent_encoding::percent_decode_str(encoded).collect::<Vec<_>>()).expect(&outcome.stderr)
}

#[test]
fn tables_sort_and_links_keep_the_view() {
    let uneven = Run::of_day(2).scaled("lu", "polyopt", 0.1).with_status("gemm", "polyopt", "crashed");
    let steps = r##"
        await open("index.html"); read("#kernels tbody th");
        await click("#kernels button", "polyopt"); read("#kernels tbody th");
        await click("#kernels button", "polyopt"); read("#kernels tbody th");
        await click(".choices a", "1"); read("#kernels thead th"); read("#kernels tbody th");
        await click("#kernels a", "lu"); read("h3 .tool");
        await click(".choices a", "2"); read("h3 .tool");
        await click(".choices a", "other"); see(frame.contentWindow.location.pathname.split("site/")[1]);
    "##;
    let sandbox = archive([Run::of_day(1).with("machine", json!({"name": "other"})), uneven]);
    let expected = json!([
        "gemm|lu|atax",
        "lu|atax|gemm",
        "atax|lu|gemm",
        "kernel|clang|gcc|polyopt",
        "atax|lu|gemm",
        "polyopt|clang|gcc",
        "polyopt@2|clang|gcc",
        "other/large/threads-2/kernels/lu.html",
    ]);
    assert_eq!(browse(&sandbox, steps), expected);
}

#[test]
fn any_two_runs_can_be_laid_side_by_side() {
    let third = Run::of_day(3).scaled("lu", "polyopt", 2.0).without("atax", "gcc");
    let sandbox = archive([Run::of_day(1).with("machine", json!({"name": "other"})), Run::of_day(2), third]);
    let steps = r##"
        const marked = () => read("#rows td:last-child:not(.muted)");
        await open("box/large/all/compare.html"); marked(); read("#caution"); read("#command");
        await click("button", "Swap"); marked();
        await act(() => { one("#new").value = "1"; one("#new").dispatchEvent(new Event("change", {bubbles: true})); });
        see(frame.contentWindow.location.hash); read("#caution");
        await open("box/large/threads-2/compare.html#old=gone&new=2"); read("#caution"); read("#changes span");
    "##;
    let expected = json!([
        "▲ apart, slower|▲ missing",
        "",
        "polyopt compare 2.json 3.json",
        "▼ apart, faster|new",
        "#old=3&new=1",
        "These runs differ in machine or data set: “box: large” and “other: large”.",
        "This site has no run called gone.",
        "clang|gcc|polyopt@2",
    ]);
    assert_eq!(browse(&sandbox, steps), expected);
}

#[test]
fn a_long_history_can_be_explored_and_grows_old_without_a_rebuild() {
    let now = std::time::SystemTime::now();
    let started =
        |ago: u64| humantime::format_rfc3339_seconds(now - std::time::Duration::from_secs(ago * 60)).to_string();
    let sandbox = archive((1..=70).map(|day| Run::of_day(day).with("started", json!(started(71 - u64::from(day))))));
    let steps = r##"
        const commit = () => see(one("figcaption a").textContent.split(" · ")[1]);
        const pointLeft = () => one(".chart:not([hidden])").dispatchEvent(new PointerEvent("pointermove", {clientX: 0}));
        await open("box/large/all/kernels/lu.html"); commit(); pointLeft(); commit();
        await click("button", "All 70"); pointLeft(); commit();
        one(".chart:not([hidden])").dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
        see(one("figcaption a").hash); read("#stale span");
        const later = Date.now() + 72 * 3600e3;
        frame.contentWindow.Date.now = () => later;
        await act(() => one("head").append(Object.assign(document.createElement("script"), {src: one("[src$='age.js']").src})));
        read("#stale span");
    "##;
    assert_eq!(browse(&sandbox, steps), json!(["c70", "c11", "c1", "#old=1&new=2", "", "3 days"]));
}

#[test]
fn names_stay_text_and_pages_fit_a_phone() {
    let name = "</script></svg>'\"><b class=injected>{{ x }} & a name that goes on and on and on and on";
    let named = |run: Run| {
        let run = run.edit("lu", "polyopt", |row| (row["summary"], row["message"]) = (json!([name]), json!(name)));
        let run =
            run.edit("lu", "*", |row| row["kernel"] = json!(name)).edit("*", "gcc", |row| row["tool"] = json!(name));
        run.with("commit", json!(name)).with("machine", json!({"name": name, "cpu": name}))
    };
    let sandbox = archive([named(Run::of_day(1)), named(Run::of_day(2).with_status("lu", "polyopt", "crashed"))]);
    sandbox.write("results/<b class=injected>.json", "");
    let steps = r##"
        const inspect = () => see([all(".injected").length, one("html").scrollWidth <= one("html").clientWidth]);
        await open("index.html"); inspect(); read("#open tbody th");
        await act(() => one("#open a").click()); inspect(); read(".summary pre");
        await click(".tabs a", "Runs"); inspect();
        await click(".tabs a", "Side by side"); inspect(); read("#rows tbody tr:nth-child(5) th");
    "##;
    let fine = json!([0, true]);
    assert_eq!(browse(&sandbox, steps), json!([fine, name, fine, name, fine, fine, name]));
    assert_contains(&front_page(&sandbox), "The last run is old.");
}
