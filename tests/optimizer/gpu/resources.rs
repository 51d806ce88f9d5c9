//! What kernels need of a device, by the report and by `ptxas`.

use crate::loops::{LU, PRODUCT, STENCIL, program};
use crate::support::{Folder, has, polybench_kernels};
use serde_json::Value;

fn has_ptxas() -> bool {
    has("ptxas", r#""$PTXAS" --version"#)
}

fn kernels(folder: &Folder) -> Vec<Value> {
    folder.nests()[0]["kernels"].as_array().unwrap().clone()
}

/// What `ptxas` says of `kernel.ptx`.
fn assemble(folder: &Folder, architecture: &str) -> String {
    folder.ok(&format!(r#""$PTXAS" -v -arch={architecture} kernel.ptx -o kernel.cubin"#)).stderr
}

/// The architectures on which a kernel of `kernel.ptx` spills.
fn spilling(folder: &Folder) -> Vec<&'static str> {
    let spills = |architecture: &&str| {
        let log = assemble(folder, architecture);
        log.matches(" 0 bytes spill stores").count() != folder.read("kernel.ptx").matches(".entry ").count()
    };
    ["sm_70", "sm_90"].into_iter().filter(spills).collect()
}

#[test]
fn small_tiles_do_not_spill_and_nothing_is_contracted() {
    if !has_ptxas() {
        return;
    }
    for body in [LU, PRODUCT, STENCIL] {
        let folder = program(body);
        folder.ok("polyopt kernel.c --tile 32 --fp-contract=off -o kernel.ptx");
        assert!(!folder.read("kernel.ptx").contains("fma.rn"));
        assert_eq!(spilling(&folder), [""; 0], "{body}");
    }
}

#[test]
fn no_polybench_kernel_spills() {
    if !has_ptxas() {
        return;
    }
    let sources = polybench_kernels();
    let (folder, mut spills) = (Folder::new(), Vec::new());
    for source in &sources {
        folder.ok(&format!("polyopt '{}' --no-parallel -o kernel.ptx", source.display()));
        spills.extend(spilling(&folder).into_iter().map(|architecture| (source.file_name().unwrap(), architecture)));
    }
    assert_eq!(spills, []);
}

#[test]
fn the_report_agrees_with_the_ptx_and_with_ptxas() {
    if !has_ptxas() {
        return;
    }
    let folder = program(LU);
    folder.ok("polyopt kernel.c --no-parallel -o kernel.ptx --report report.json");
    let (kernels, ptx, log) = (kernels(&folder), folder.read("kernel.ptx"), assemble(&folder, "sm_90"));
    assert_eq!(kernels.len(), ptx.matches(".entry ").count());
    assert!(kernels.iter().any(|kernel| kernel["shared_bytes"] != 0));
    for kernel in kernels {
        let part = |text: &str, separator: &str| {
            let is_own = |part: &&str| part.starts_with(kernel["name"].as_str().unwrap());
            text.split(separator).find(is_own).unwrap().to_owned()
        };
        assert!(part(&ptx, ".entry ").contains(&format!(".reqntid {}\n", kernel["threads"])), "{kernel}");
        let said = part(&log, "entry function '");
        assert!(said.contains(&format!("Used {} registers", kernel["registers"])), "{kernel}: {said}");
        assert!(said.contains(&format!(" {} bytes spill stores", kernel["spill_bytes"])), "{kernel}: {said}");
        let has_shared = said.contains(&format!(" {} bytes smem", kernel["shared_bytes"]));
        assert_eq!(has_shared, kernel["shared_bytes"] != 0, "{kernel}: {said}");
    }
}

#[test]
fn ptxas_runs_only_for_a_report_and_may_be_missing() {
    let folder = program("FOR(i, 0, 300) FOR(j, 0, 300) a[i][j] += b[i][j];");
    let polyopt = "PTXAS=absent-ptxas polyopt kernel.c --gpu=cuda";
    assert!(!folder.ok(polyopt).stderr.contains("absent-ptxas"));
    assert!(folder.ok(&format!("{polyopt} --report report.json")).stderr.contains("cannot run absent-ptxas"));
    let [kernel] = &kernels(&folder)[..] else { panic!("one kernel") };
    assert!(kernel["registers"].is_null() && kernel["spill_bytes"].is_null());
    let blocks: Vec<i64> = kernel["grid"].as_str().unwrap().split(" × ").map(|count| count.parse().unwrap()).collect();
    assert!(blocks.len() == 3 && blocks.iter().product::<i64>() > 1, "{kernel}");
}
