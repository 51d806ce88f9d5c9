//! `diff` and its exit statuses.

use crate::sandbox::Sandbox;

const DUMP: &str = "==BEGIN DUMP_ARRAYS==\nbegin dump: x0.00 \n1.25 nan \nend   dump: x\n==END   DUMP_ARRAYS==\n";

fn check(other: impl AsRef<[u8]>, options: &str, code: i32, expected: &str) {
    let sandbox = Sandbox::new();
    sandbox.write("a", DUMP);
    sandbox.write("b", other);
    let outcome = sandbox.run(&format!("diff a b {options}"));
    assert_eq!((outcome.code, (outcome.stdout + &outcome.stderr).lines().next()), (Some(code), Some(expected)));
}

#[test]
fn the_same_values_however_they_were_saved() {
    let same = "same: 3 values in x";
    check(DUMP.replace("x0.00", "x-0.00").replace("nan", "-nan"), "", 0, same);
    check(format!("\u{feff}run 7\r\n\r\n{}0.0123\r\n", DUMP.replace('\n', "\r\n")), "", 0, same);
    check(format!("\u{feff}{DUMP}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), "", 0, same);
    check(DUMP.replace("1.25", "polyopt: f: cpu\n1.25"), "", 0, same);
}

#[test]
fn differences_and_tolerance() {
    let changed = DUMP.replace("1.25", "1.26");
    check(&changed, "", 4, "x[1]: expected 1.25, found 1.26; 1 of 3 values differ");
    check(&changed, "--tolerance 0.01", 0, "within tolerance, by 1.0e-2: 3 values in x");
    check(DUMP.replace("nan", "2.00"), "--tolerance 9", 4, "x[2]: expected NaN, found 2.0; 1 of 3 values differ");
    check(DUMP.replace("nan", ""), "", 4, "x: expected 3 values, found 2");
    check(DUMP.replace('x', "y"), "", 4, "x: the array is missing");
}

#[test]
fn unreadable_dumps() {
    check("", "", 1, "error: b: there is no `begin dump:` line");
    check([0xff, 0x00, 0x9f], "", 1, "error: b: there is no `begin dump:` line");
    check(&DUMP[..46], "", 1, "error: b:3: the dump stops after 1 values of `x0.00`");
}
