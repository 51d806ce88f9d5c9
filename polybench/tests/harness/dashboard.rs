//! The files that `dashboard` writes, whatever the folders hold.

use crate::made_up::{Run, archive, front_page, words};
use crate::sandbox::{Outcome, assert_contains};
use serde_json::{Value, json};
use std::fs;
use walkdir::WalkDir;

#[test]
fn no_run_and_one_run_give_useful_pages() {
    assert_contains(&front_page(&archive([])), "No runs yet");
    let page = front_page(&archive([Run::of_day(1).with_status("lu", "gcc", "unavailable")]));
    assert_contains(&page, "First run: nothing to compare with yet");
    assert_contains(&page, "polyopt 4.00× 3 of 3 kernels");
    assert_contains(&page, "× 2 of 3 kernels");
    let outcome = archive([]).run("dashboard reslts");
    assert_eq!(outcome.code, Some(1));
    assert_contains(&outcome.stderr, "cannot read the folder reslts");
}

#[test]
fn a_run_in_which_nothing_worked_or_that_has_only_the_required_fields_is_shown() {
    let page = front_page(&archive([Run::of_day(1).with_status("*", "*", "build-failed")]));
    assert_contains(&page, "12 failures");
    let row = |dataset| json!({"kernel": "lu", "dataset": dataset, "tool": "x", "threads": 1, "status": "ok", "seconds": [0.21]});
    let bare = json!({"schema": 1, "started": "2020-01-01T02:00:00Z", "commit": "", "machine": {}, "tools": {}, "results": [row("large"), row("mini")]});
    let page = front_page(&archive([Run(bare)]));
    assert_contains(&page, "Machine unnamed Data set mini large");
    assert_contains(&page, "lu 210 ms");
}

#[test]
fn files_that_are_left_out_are_named_on_the_page_and_in_the_terminal() {
    let unusable = [("schema", json!(2)), ("unfinished", json!(true)), ("started", json!("yesterday"))];
    let sandbox = archive(unusable.map(|(field, value)| Run::of_day(1).with(field, value)));
    sandbox.write("results/cut.json", "{\"schema\": 1, ");
    sandbox.write("results/windows.JSON", format!("\u{feff}{:#}\n", Run::of_day(2).0).replace('\n', "\r\n"));
    sandbox.write("results/notes.txt", "");
    let outcome = sandbox.command("dashboard").arg(sandbox.path("results/")).output().unwrap();
    let page = words(&sandbox.read("site/index.html"));
    for expected in ["1.json has schema 2", "2.json is unfinished", "3.json does not say when", "cut.json is not a"] {
        assert_contains(&String::from_utf8_lossy(&outcome.stderr), &format!("warning: {expected}"));
        assert_contains(&page, &format!(" {expected}"));
    }
    assert_contains(&page, "4 files were left out");
    assert_contains(&page, "As of the run on 2020-01-02 02:00 at c2");
}

#[test]
fn a_kernels_page_has_its_steps_and_what_polyopt_did() {
    let saying = |day, text| Run::of_day(day).edit("lu", "polyopt", |row| row["summary"] = json!([text]));
    let runs = [saying(1, "tiled"), saying(2, "tiled"), saying(3, "left alone").scaled("lu", "polyopt", 2.0)];
    let sandbox = archive(
        runs.into_iter().zip(["aaaaaaa", "bbbbbbb", "ccccccc"]).map(|(run, commit)| run.with("commit", json!(commit))),
    );
    assert_eq!(sandbox.run("dashboard results -o out --repository https://example.org/r.git").code, Some(0));
    let html = sandbox.read("out/box/large/all/kernels/lu.html");
    assert_contains(&html, "https:&#x2f;&#x2f;example.org&#x2f;r&#x2f;compare&#x2f;bbbbbbb...ccccccc");
    assert_contains(&words(&html), "Since 2020-01-03 02:00, ccccccc left alone From 2020-01-01 02:00, aaaaaaa tiled");
    assert_contains(&words(&html), "Compiled in 500 ms");
    // A band for each tool, and one step.
    assert_eq!(html.matches("<polygon opacity=\"0.25\"").count(), 4);
    assert_eq!(html.matches("<polygon opacity=\"1\" fill=\"var(--bad)\"").count(), 1);
    assert!(!sandbox.read("out/box/large/all/kernels/gemm.html").contains("var(--bad)"));
}

#[test]
fn neither_a_run_of_one_kernel_nor_a_crash_moves_the_means() {
    // polyopt is 32 times as fast as clang on lu, and 4 times on the other two. Its mean is 8.
    let exact = |day| {
        Run::of_day(day)
            .edit("*", "*", |row| row["seconds"] = json!(vec![if row["tool"] == "polyopt" { 1.0 } else { 4.0 }; 10]))
    };
    let night = |day| exact(day).scaled("lu", "polyopt", 0.125);
    let sandbox = archive([
        night(1),
        night(2).only("gemm"),
        night(3).with_status("gemm", "polyopt", "crashed"),
        night(4).only("lu"),
    ]);
    assert_contains(&front_page(&sandbox), "polyopt 8.00× was 8.00× 3 of 3 kernels, 2 from earlier runs");
    let runs = words(&sandbox.read("site/box/large/all/runs.html"));
    for line in ["c1 3 0 0 0 8.00×", "c2 1 0 0 0 8.00×", "c3 3 1 0 1 8.00×", "c4 1 0 0 0 8.00×"] {
        assert_contains(&runs, line);
    }
    assert_contains(&front_page(&sandbox), "gemm * – crashed 4.00× 1.00× 4.00 s atax * clang 4.00× 4.00×");
}

#[test]
fn changes_that_may_not_be_the_commits_say_so() {
    let mut upgraded = Run::of_day(2).scaled("*", "*", 0.7);
    upgraded.0["tools"]["clang"]["version"] = json!("2");
    upgraded.0["tools"]["gcc"]["compile"] = json!("gcc -O2");
    let sandbox = archive([Run::of_day(1), upgraded]);
    let page = front_page(&sandbox);
    assert_contains(&page, "In that run: 12 better (perhaps by drift or a changed set-up).");
    assert_contains(
        &page,
        "the run before: clang went from 1 to 2; the commands or flags of gcc differ; no unchanged peer",
    );
    let kernel = words(&sandbox.read("site/box/large/all/kernels/lu.html"));
    assert_contains(&kernel, "× faster? ");
    for caveat in ["clang went from 1 to 2; no", "the commands or flags of gcc differ; no", "no unchanged peer shows"] {
        assert_contains(&kernel, &format!("c1..c2 Perhaps not the commits: {caveat}"));
    }
    assert_contains(&words(&sandbox.read("site/box/large/all/runs.html")), "c2 other set-up 3 0 0 0");

    let page = front_page(&archive([Run::of_day(1), Run::of_day(2).scaled("lu", "polyopt", 0.5)]));
    assert_contains(&page, "In that run: 1 improved, 11 unchanged.");
    assert!(!page.contains("Perhaps") && !page.contains("More than the commit"), "{page}");
}

#[test]
fn the_data_can_be_downloaded() {
    let sandbox = archive([Run::of_day(1), Run::of_day(2).with("commit", json!("=1,2")).scaled("lu", "polyopt", 2.0)]);
    front_page(&sandbox);
    let data: Value = serde_json::from_str(&sandbox.read("site/box/large/data.json")).unwrap();
    let (run, row) = (&data["runs"][1], &data["runs"][1]["results"][6]);
    assert_eq!((&run["commit"], &row["kernel"], &row["tool"]), (&json!("=1,2"), &json!("lu"), &json!("polyopt")));
    assert!((row["speedup"].as_f64().unwrap() - 2.0).abs() < 0.05, "{row}");
    let table = sandbox.read("site/box/large/data.csv");
    assert!(table.starts_with("started,commit,file,kernel,tool,threads,status,samples,median_seconds,"), "{table}");
    assert_contains(&table, "\n2020-01-02T02:00:00Z,\"'=1,2\",2.json,lu,polyopt,1,ok,10,0.");
    assert_eq!(table.lines().count(), 25);
}

#[test]
fn every_link_leads_to_a_file_in_the_site() {
    let odd = Run::of_day(3)
        .with("machine", json!({"name": "../é #?"}))
        .edit("lu", "*", |row| row["kernel"] = json!("../.."));
    let sandbox = archive([Run::of_day(1), Run::of_day(2).scaled("lu", "polyopt", 2.0), odd]);
    front_page(&sandbox);
    let site = sandbox.path("site").canonicalize().unwrap();
    let files = WalkDir::new(&site).into_iter().map(|entry| entry.unwrap().into_path());
    let pages: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "html")).collect();
    // Two histories with three choices of threads, each with three tabs and three kernels; and the front page.
    assert_eq!(pages.len(), 2 * 3 * 6 + 1);
    for page in pages {
        let html = fs::read_to_string(&page).unwrap().replace("&#x2f;", "/").replace(" src=\"", " href=\"");
        for link in html.split(" href=\"").skip(1).filter(|link| !link.starts_with("data:")) {
            let target = page.with_file_name(link.split(['"', '#']).next().unwrap());
            assert!(target.canonicalize().is_ok_and(|file| file.is_file() && file.starts_with(&site)), "{target:?}");
        }
    }
}

#[test]
fn a_rebuild_removes_its_own_old_files_and_no_others() {
    let sandbox = archive([Run::of_day(1), Run::of_day(2).with("machine", json!({"name": "gone"}))]);
    sandbox.write("site/CNAME", "mine");
    sandbox.write("site/.polyopt-staging/index.html", "from a build that was killed");
    front_page(&sandbox);
    assert!(sandbox.path("site/gone").exists() && !sandbox.path("site/.polyopt-staging").exists());
    fs::remove_file(sandbox.path("results/2.json")).unwrap();
    sandbox.write("site/.generated", sandbox.read("site/.generated") + "../results/1.json\n");
    front_page(&sandbox);
    assert!(!sandbox.path("site/gone").exists() && sandbox.path("results/1.json").exists());
    assert_eq!(sandbox.read("site/CNAME"), "mine");

    sandbox.write("home/assets/style.css", "mine");
    let outcome = sandbox.run("dashboard -o home");
    assert_contains(&outcome.stderr, "home/assets/style.css is not from a dashboard");
    assert_eq!((outcome.code, sandbox.read("home/assets/style.css").as_str()), (Some(1), "mine"));
    assert!(!sandbox.path("home/index.html").exists());
}

#[test]
fn the_runs_that_earlier_versions_stored_still_open_whole() {
    let (sandbox, stored) = (archive([]), concat!(env!("CARGO_MANIFEST_DIR"), "/../results"));
    let outcome = Outcome::of(sandbox.command("dashboard").arg(stored));
    assert!(outcome.code == Some(0) && !outcome.stderr.contains("warning"), "{}", outcome.stderr);
    for path in fs::read_dir(stored).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let Ok(run) = serde_json::from_slice::<Value>(&fs::read(&path).unwrap()) else { continue };
        let table = Outcome::of(sandbox.command("export --to csv").arg(&path)).stdout;
        let rows = csv::Reader::from_reader(table.as_bytes()).records().count();
        assert_eq!(rows, run["results"].as_array().unwrap().len(), "{path:?}");
    }
}
