//! The dashboard as its readers see and use it.

use crate::headless::check;
use crate::made_up::{Run, archive, front_page};
use crate::sandbox::assert_contains;
use serde_json::json;

/// With as many tools as a full night has, and a kernel with a long name.
fn wide(run: Run) -> Run {
    let run = ["polly", "pluto", "graphite"].into_iter().fold(run, |run, name| run.with_tool(name, "gcc", true));
    let run = run.with_tool("openblas", "gcc", false).on_machine("AMD EPYC with AVX-512, 2 cores");
    run.edit("atax", "*", |row| row["kernel"] = json!("floyd-warshall"))
}

/// Without the noise, so that amounts are round.
fn exact(day: u32) -> Run {
    Run::of_day(1).with("started", Run::of_day(day).0["started"].clone()).with("commit", json!(format!("c{day}")))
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
        await click(".choices a", "other"); see(page());
    "##;
    let expected = json!([
        "gemm|atax|lu",
        "lu|atax|gemm",
        "atax|lu|gemm",
        "kernel|polyopt over best other|polyopt|gcc|clang",
        "atax|lu|gemm",
        "polyopt|clang|gcc",
        "polyopt@2|clang|gcc",
        "other/large/threads-2/kernels/lu.html",
    ]);
    check(&archive([Run::of_day(1).on_machine("other"), uneven]), steps, &expected);
}

#[test]
fn kernels_are_ranked_against_the_best_other_tool() {
    // polyopt gains most over clang on lu, where a library is faster still. Its own other mode does not compete.
    let run = Run::of_day(1).with_tool("openblas", "polyopt", false).with_tool("polyopt-fast", "polyopt", false);
    let run = run.scaled("lu", "polyopt", 0.5).scaled("lu", "openblas", 0.25).scaled("gemm", "openblas", 1.5);
    let run = run.with_status("atax", "openblas", "unavailable").scaled("*", "polyopt-fast", 0.01);
    let steps = r##"
        await open("index.html"); read("#worst"); read("#kernels tbody th");
        read("td.best small"); read("td.best .bad");
        await click(".choices a", "2"); read("th.best");
    "##;
    let worst = "polyopt does worst on lu, at 0.50× the speed of openblas.";
    let expected = json!([worst, "lu|gemm|atax", "openblas|openblas|gcc", "0.50×", "polyopt@2 over best other"]);
    check(&archive([run]), steps, &expected);
}

#[test]
fn a_phones_first_screen_has_the_worst_regression_of_any_history() {
    let slowed = exact(2).scaled("gemm", "polyopt", 1.2).scaled("atax", "polyopt", 2.0).scaled("lu", "polyopt", 1.5);
    let hash = |digit: &str| json!(digit.repeat(40));
    let runs = [exact(1).with("commit", hash("a")), slowed.with("commit", hash("b")), exact(3).with_dataset("medium")];
    let steps = r##"
        await open("index.html"); read("h1"); read("#open tbody th");
        const onScreen = (cell) => box(cell).bottom <= 640 && box(cell).right <= 360;
        see([...one("#open tbody tr").cells].filter(onScreen).slice(0, 4).map(text));
        await click(".choices a", "2"); read("h1");
        await click("#open a", "lu"); read(".choices [aria-current]");
    "##;
    let headline = "✕ 3 open regressions";
    let first = ["floyd-warshall", "polyopt", "▲ 2.00× slower", "aaaaaaaaaa..bbbbbbbbbb"];
    let view = "AMD EPYC with AVX-512, 2 cores|large|all|lu";
    check(&archive(runs.map(wide)), steps, &json!([headline, "floyd-warshall|lu|gemm", first, headline, view]));
}

#[test]
fn polyopts_columns_show_at_any_width_and_long_lists_are_folded() {
    let faster = wide(exact(2)).scaled("*", "polyopt", 0.5).scaled("*", "openblas", 0.5);
    let steps = r##"
        await open("index.html"); read(".list summary"); read("#news strong");
        for (const width of [360, 768, 1280]) {
            frame.width = width;
            box(frame);
            const edge = box(one("#kernels").parentElement).right;
            const whole = all("#kernels thead th").filter((header) => box(header).right <= edge).map(text);
            see(width > 1000 ? whole.length : whole.slice(1, 4).join("|"));
        }
        one(".list").open = true; read("#news tr:first-child strong");
    "##;
    let own = "polyopt over best other|polyopt|polyopt@2";
    let expected = json!(["6 changes in the last run", "", own, own, 10, "▼ 2.00× faster"]);
    check(&archive([wide(exact(1)), faster]), steps, &expected);
}

#[test]
fn an_old_regression_has_its_present_amount_and_a_chart_that_reaches_it() {
    let night = |number: u32| {
        let factor =
            [(1..9, 1.0), (9..40, 2.0)].iter().find(|(nights, _)| nights.contains(&number)).map_or(1.5, |one| one.1);
        let started = format!("2020-01-01T{:02}:{:02}:00Z", number / 60, number % 60);
        exact(number).with("started", json!(started)).scaled("lu", "polyopt", factor)
    };
    let steps = r##"
        await open("index.html"); read("#open td[data-value]");
        await click("#open a", "lu"); read(".ranges button");
        const labels = all(".card:first-child .chart:not([hidden]) text").map((label) => label.textContent.trim());
        see(labels.filter((label) => label.includes("×")));
        await click(".choices a", "gemm"); read(".ranges button");
    "##;
    let marks = ["1.33× faster", "2.00× slower"];
    let expected = json!(["▲ 1.50× slower at first 2.00× slower", "Last 68 runs|All 70", marks, "Last 60 runs|All 70"]);
    check(&archive((1..=70).map(night)), steps, &expected);
}

#[test]
fn any_two_runs_can_be_laid_side_by_side() {
    let mut third = exact(3).scaled("lu", "polyopt", 2.0).without("atax", "gcc");
    third.0["tools"]["gcc"]["version"] = json!("2");
    let sandbox =
        archive([exact(1).on_machine("other").with("load", json!(1.5)), exact(2), third, exact(4).only("gemm")]);
    let steps = r##"
        const marked = () => read("#rows td:nth-child(3):not(.muted), #rows td:last-child:not(.muted)");
        await open("box/large/all/compare.html#old=2&new=3"); marked(); read("#caution"); read("#command");
        await click("button", "Swap"); marked();
        await choose("#new", "4"); marked(); read("#caution");
        await choose("#new", "1"); see(page()); read("#caution");
        await open("box/large/threads-2/compare.html#old=2&new=3"); read("#changes span");
    "##;
    let expected = json!([
        "2.00× slower|▲ apart|–|▲ missing",
        "More than the commit differs: the version of gcc.",
        "polyopt compare 2.json 3.json",
        "2.00× faster|▼ apart|–|new",
        "",
        "More than the commit differs: the version of gcc. The runs chose different kernels or tools, so only their \
         common rows are shown.",
        "other/large/all/compare.html#old=3&new=1",
        "These runs differ in machine or data set: “box: large” and “other: large”. More than the commit differs: the \
         machine's load, the version of gcc.",
        "clang|gcc|polyopt@2",
    ]);
    check(&sandbox, steps, &expected);
}

#[test]
fn a_pair_that_loads_slowly_is_waited_for_and_does_not_replace_a_later_one() {
    let sandbox = archive([exact(1), exact(2).scaled("lu", "polyopt", 2.0), exact(3).scaled("lu", "polyopt", 3.0)]);
    let steps = r##"
        await open("box/large/all/compare.html#old=1&new=1");
        const head = one("head"), loads = [];
        head.append = (script) => {
            loads.push(new Promise((resolve) => script.addEventListener("load", resolve)));
            const delay = {"1.js": 0, "2.js": 2000, "3.js": 700}[script.src.split("/").pop()];
            setTimeout(() => head.appendChild(script), delay);
        };
        const overtaken = choose("#new", "2");
        while (loads.length < 2) await new Promise((resolve) => setTimeout(resolve, 20));
        await choose("#new", "3"); read("#rows .bar.bad");
        await Promise.all([overtaken, ...loads]); read("#rows .bar.bad");
    "##;
    check(&sandbox, steps, &json!(["3.00× slower", "3.00× slower"]));
}

#[test]
fn the_address_of_a_pair_holds_overnight_and_no_figure_stays_under_other_labels() {
    let sandbox = archive([exact(1), exact(2), exact(3)]);
    let steps = r##"
        const figures = () => see(all("#rows tbody tr, #changes div").length);
        await open("index.html"); await click(".tabs a", "Side by side"); see(page()); figures();
        await click(".choices a", "1"); see(page());
        await open("box/large/all/compare.html#old=1&new=2"); read("#command");
        one("#pair").dataset.runs += "lost/";
        await choose("#new", "3"); figures(); read("#caution");
        await open("box/large/threads-2/compare.html#old=gone&new=2"); figures(); read("#caution");
        await choose("#old", "1"); figures(); read("#caution");
    "##;
    let expected = json!([
        "box/large/all/compare.html#old=2&new=3",
        16,
        "box/large/threads-1/compare.html#old=2&new=3",
        "polyopt compare 1.json 2.json",
        0,
        "The data of the run 1 cannot be loaded.",
        0,
        "This site has no run called gone.",
        12,
        "",
    ]);
    check(&sandbox, steps, &expected);
}

#[test]
fn an_unreadable_or_noisy_night_is_not_shown_as_good() {
    let steps = r##"await open("index.html"); read(".verdict.unsure h1"); read(".verdict > p:not(#worst)");"##;
    let corrupt = archive([Run::of_day(1), Run::of_day(2)]);
    corrupt.write("results/2020-01-03T020000Z-large.json", "{");
    let night = "As of the run on 2020-01-02 02:00 at c2.";
    let doubt = format!("{night}|It does not cover 2020-01-03T020000Z-large.json.");
    check(&corrupt, steps, &json!(["? A recent run is unfinished or unreadable", doubt]));
    check(&archive([Run::of_day(1), Run::of_day(2).noisy("*", "*")]), steps, &json!(["? Undecided", night]));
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
        const again = Object.assign(frame.contentDocument.createElement("script"), {src: one("[src$='age.js']").src});
        await new Promise((resolve) => { again.onload = resolve; one("head").append(again); });
        read("#stale span");
    "##;
    check(&sandbox, steps, &json!(["c70", "c11", "c1", "#old=1&new=2", "", "3 days"]));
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
    check(&sandbox, steps, &json!([fine, name, fine, name, fine, fine, name]));
    assert_contains(&front_page(&sandbox), "The last run is old.");
}
