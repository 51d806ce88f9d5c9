//! Runs a test's steps on the dashboard, opened as files, in headless Chromium and Firefox.

use crate::made_up::front_page;
use crate::sandbox::Sandbox;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

const DRIVER: &str = include_str!("driver.html");
const MARKER: &str = "SEEN=";
const CHROMIUM_FLAGS: &str = "--headless --disable-gpu --no-first-run --disable-background-networking \
                              --no-proxy-server --disable-component-update \
                              --allow-file-access-from-files --enable-logging=stderr";
/// The console goes to stdout, one file may script another, and there is no network.
const FIREFOX_PREFERENCES: &str = r#"
user_pref("browser.dom.window.dump.enabled", true);
user_pref("devtools.console.stdout.content", true);
user_pref("security.fileuri.strict_origin_policy", false);
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
"#;

/// Builds the site, and checks what the steps see in each browser. An error in a page's script fails the test.
#[track_caller]
pub fn check(sandbox: &Sandbox, steps: &str, expected: &Value) {
    front_page(sandbox);
    sandbox.write("driver.html", DRIVER.replace("STEPS", steps));
    assert_eq!(&seen_by(chromium(sandbox), sandbox), expected, "in Chromium");
    match firefox(sandbox) {
        Some(firefox) => assert_eq!(&seen_by(firefox, sandbox), expected, "in Firefox"),
        // The test runner would hide `eprintln!`.
        None => io::stderr().write_all(b"skipped: no Firefox\n").unwrap(),
    }
}

fn find(names: &[&str]) -> Option<Command> {
    names.iter().find_map(|name| which::which(name).ok()).map(Command::new)
}

fn chromium(sandbox: &Sandbox) -> Command {
    let mut browser = find(&["chromium", "chromium-browser", "google-chrome"]).expect("install chromium");
    browser.args(CHROMIUM_FLAGS.split_whitespace()).args(geteuid().is_root().then_some("--no-sandbox"));
    browser
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .arg(format!("--user-data-dir={}", sandbox.path("chromium").display()));
    browser
}

fn firefox(sandbox: &Sandbox) -> Option<Command> {
    let mut browser = find(&["firefox-esr", "firefox"])?;
    sandbox.write("firefox/user.js", FIREFOX_PREFERENCES);
    browser
        .args(["--headless", "--no-remote", "--profile"])
        .arg(sandbox.path("firefox"))
        .env("HOME", sandbox.path("firefox"));
    Some(browser)
}

fn seen_by(mut browser: Command, sandbox: &Sandbox) -> Value {
    let (reader, writer) = io::pipe().unwrap();
    browser.arg(sandbox.path("driver.html")).stdout(writer.try_clone().unwrap()).stderr(writer).process_group(0);
    let mut child = browser.spawn().unwrap();
    // It holds the pipe open.
    drop(browser);
    let mut log = String::new();
    let seen = BufReader::new(reader).lines().map_while(Result::ok).find_map(|line| {
        log += &format!("{line}\n");
        Some(line.split_once(MARKER)?.1.split('"').next()?.to_owned())
    });
    kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
    child.wait().unwrap();
    assert!(!log.contains("Uncaught") && !log.contains("JavaScript error: file:"), "{log}");
    serde_json::from_slice(&percent_encoding::percent_decode_str(&seen.expect(&log)).collect::<Vec<_>>()).unwrap()
}
