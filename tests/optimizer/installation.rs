//! The doctor, completions, man pages and the Debian package.

use crate::support::{Folder, has, has_opencl};

/// A row of the doctor's table, with its hint.
#[track_caller]
fn row(table: &str, name: &str) -> String {
    let mut lines = table.lines().skip_while(|line| line.split_whitespace().nth(1) != Some(name));
    let row = lines.next().unwrap_or_else(|| panic!("no {name} in\n{table}"));
    let hint = lines.next().filter(|line| line.contains("hint:")).unwrap_or_default();
    row.split_whitespace().chain(hint.split_whitespace()).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_doctor_tries_each_part() {
    let table = Folder::new().ok("POLYOPT_LLD=absent polyopt doctor").stdout;
    for start in ["ok LLVM 22.", "ok isl isl-0.", "ok clang 22.", "ok threads", "ok plugin", "ok gcc", "ok polly"] {
        let row = row(&table, start.split(' ').nth(1).unwrap());
        assert!(row.starts_with(start) && !row.contains("hint"), "{table}");
    }
    assert!(row(&table, "HIP").starts_with("missing HIP cannot run absent"), "{table}");
    assert!(row(&table, "HIP").contains("hint: apt install lld-22"), "{table}");
    assert!(!has_opencl() || row(&table, "OpenCL") == "ok OpenCL a kernel runs", "{table}");
}

#[test]
fn the_doctor_fails_without_the_right_clang() {
    for (clang, complaint) in [("absent", "cannot run absent"), ("gcc", "gcc has version")] {
        let finished = Folder::new().run(&format!("POLYOPT_CLANG={clang} polyopt doctor"));
        let row = row(&finished.stdout, "clang");
        assert!(finished.code == Some(1) && row.contains(complaint) && row.contains("apt install clang-22"), "{row}");
    }
}

#[test]
fn bash_completes_subcommands_options_and_values() {
    let complete = r#"complete_line() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
          _polyopt polyopt "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"; }
        . <(polyopt completions bash)
        complete_line polyopt doc; complete_line polyopt --no-p; complete_line polyopt bench --dataset ex"#;
    assert_eq!(Folder::with("complete", complete).ok("bash complete").stdout, "doctor\n--no-parallel\nextralarge\n");
}

#[test]
fn the_debian_package_works_away_from_the_checkout() {
    if !has("dpkg-deb", "command -v dpkg-deb dpkg-shlibdeps") {
        return;
    }
    let folder = Folder::new();
    let script = concat!("'", env!("CARGO_MANIFEST_DIR"), "/scripts/build-deb'");
    folder.ok(&format!(r#"dpkg-deb --raw-extract "$({script} . "$(command -v polyopt)")" root"#));
    assert!(folder.read("root/DEBIAN/control").contains("libllvm22"));

    let page = folder.ok("zcat root/usr/share/man/man1/polyopt.1.gz").stdout;
    assert!(page.contains(".TH polyopt 1") && page.contains(r"\-\-tile") && page.contains("Exit status"), "{page}");
    assert_eq!(page, folder.ok("polyopt man").stdout);
    assert!(folder.ok("zcat root/usr/share/man/man1/polyopt-cc.1.gz").stdout.contains("POLYOPT_FLAGS"));
    assert!(folder.read("root/usr/share/zsh/vendor-completions/_polyopt").starts_with("#compdef polyopt"));

    assert!(folder.ok("root/usr/bin/polyopt-c++ --version").stdout.contains("clang version 22"));
    assert!(folder.ok("root/usr/bin/polyopt plugin").stdout.ends_with("/root/usr/lib/polyopt/polyopt.so\n"));
    let remarks =
        folder.ok("root/usr/bin/polyopt-cc -O2 -c -Rpass=polyopt root/usr/share/doc/polyopt/examples/lu.c").stderr;
    assert!(remarks.contains("remark: optimised"), "{remarks}");
    let table =
        folder.ok("root/usr/bin/polyopt bench atax --dataset mini --runs 1 --tools polyopt --out run.json").stdout;
    assert!(table.contains("atax") && folder.read("run.json").contains(r#""ok""#), "{table}");
}
