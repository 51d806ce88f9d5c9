//! Random affine programs must print the same with and without polyopt, whatever the options.
//!
//! `POLYOPT_SEEDS=0..10000 scripts/test --test random` makes a long run.
//! `POLYOPT_GPU=cuda` or `opencl` offloads every program.
//! `POLYOPT_VARIANT=plain`, `schedule`, `settings`, `c` or `cc` sends every program the same way.

mod generator;
#[path = "../support/mod.rs"]
mod support;
mod variants;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use support::{BUILD_CHECKER, Folder};

const QUICK_SEEDS: &str = "0..40";
/// Sizes reach 70, so one loop too many is well beyond this. Partial register tiles are padded to a few hundred cells.
const MAX_ITERATIONS_PER_ITERATION: u64 = 10;
const MAX_IDLE_ITERATIONS: u64 = 20_000;

/// One of `choices`, independently for each `salt`.
fn pick<'a>(seed: u64, salt: u64, choices: &[&'a str]) -> &'a str {
    let mixed = (seed * 8 + salt + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    choices[((mixed ^ mixed >> 31).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 33) as usize % choices.len()]
}

/// Whether an optimised version ran, or what went wrong.
fn check(seed: u64, has_opencl: bool) -> Result<bool, String> {
    let folder = Folder::with("program.c", generator::program(seed));
    let level = pick(seed, 0, &["-O0", "-O1", "-O1", "-O2", "-O3", "-O2 -g"]);
    let variant = match seed % 8 {
        1 => "schedule",
        2 => "cc",
        4 => "settings",
        6 => "c",
        _ => "plain",
    };
    let variant = std::env::var("POLYOPT_VARIANT").unwrap_or(variant.into());
    // With contraction, only clang's own build at the same level says what the bits are.
    let (level, flags) = match variant.as_str() {
        "cc" => (pick(seed, 0, &["-O1", "-O2", "-O3 -g"]), pick(seed, 1, &["-march=native", "-march=native", ""])),
        _ => (level, pick(seed, 1, &["-ffp-contract=off", "-ffp-contract=off -march=native"])),
    };
    let reference = if variant == "cc" { format!("{level} {flags}") } else { "-O0 -ffp-contract=off".into() };
    let tile = pick(seed, 2, &["", "", "", "--tile 4", "--tile 16,5,9", "--tile 32"]);
    let threads = pick(seed, 3, &["--no-parallel", "--threads 2", "--threads 3", ""]);
    // A device costs several times what the rest of a program does.
    let gpu = match seed % 32 {
        7 if has_opencl => "--gpu=opencl",
        // Their inner nests would be offloaded thousands of times, which takes the checker minutes.
        3 | 19 if !generator::depends_on_data(seed) => "--gpu=cuda",
        _ => "",
    };
    let gpu = std::env::var("POLYOPT_GPU").map_or(gpu.into(), |backend| format!("--gpu={backend}"));
    let compile = format!("clang-22 {level} {flags} -w -S -emit-llvm program.c -o program.ll");
    let polyopt = format!("polyopt program.ll --function kernel --force --trace {tile} {threads} {gpu}");
    folder.ok(&compile);
    let polyopt = match variant.as_str() {
        "schedule" if variants::give_schedules(&folder, &polyopt, seed) => format!("{polyopt} --import given"),
        "settings" if variants::save_settings(&folder, &polyopt, seed) => format!("{polyopt} --schedule settings.json"),
        _ => polyopt,
    };
    let is_counted = variant == "c" && variants::route_through_c(&folder, &polyopt);
    let optimize = if variant == "cc" {
        let options =
            format!("--function=kernel --force --trace {} {}", tile.replace(' ', "="), threads.replace(' ', "="));
        format!("env POLYOPT_FLAGS='{options}' polyopt cc {reference} -w program.c -o optimized -lm")
    } else if is_counted {
        let compiler = pick(seed, 4, &["gcc -fopenmp -O2", "clang-22 -O2"]);
        format!(
            "{compiler} -march=native -c through_c.c && clang-22 -w through_c.ll through_c.o -o optimized -lm -l:libgomp.so.1"
        )
    } else {
        format!("{polyopt} --emit exe -o optimized")
    };
    let step = |command: &str| {
        let finished = folder.run(&format!("OMP_WAIT_POLICY=passive timeout 40 {command}"));
        let last_words = || {
            finished
                .stderr
                .lines()
                .filter(|line| !line.starts_with("polyopt: "))
                .take(6)
                .collect::<Vec<_>>()
                .join("\n  ")
        };
        if finished.code == Some(0) {
            Ok(finished)
        } else {
            Err(format!("`{command}` ended with {:?}\n  {}", finished.code, last_words()))
        }
    };
    let compare = || {
        let source = if is_counted { "counted.c" } else { "program.c" };
        step(&format!("clang-22 {reference} -w {source} -o reference -lm"))?;
        let expected = step("./reference")?;
        let summary = step(&optimize)?.stderr;
        if variant != "plain" && variant != "cc" {
            step(&format!(
                "{} --html page.html",
                polyopt.replacen("polyopt", "polyopt explain", 1).replace("--trace", "")
            ))?;
        }
        let is_checked = gpu == "--gpu=cuda" && summary.contains("GPU kernel");
        if is_checked {
            step(&format!("{polyopt} --target native --emit kernels -o kernels.ll"))?;
            step(&format!("{BUILD_CHECKER} kernels.ll checker"))?;
        }
        let actual = step(&format!("env LD_LIBRARY_PATH=checker CHECKER_SEED={seed} ./optimized"))?;
        if actual.stderr.contains("polyopt: note: cuda: ") {
            return Err("the launcher gave up under the checker".into());
        }
        if is_counted {
            let [source, new] = [&expected, &actual].map(|finished| variants::iterations(&finished.stderr));
            if new > MAX_ITERATIONS_PER_ITERATION * source + MAX_IDLE_ITERATIONS {
                return Err(format!("the new loops make {new} iterations, and the source's {source}"));
            }
        }
        let ran = actual.versions("kernel").iter().any(|&version| version != "original");
        if actual.stdout == expected.stdout { Ok(ran) } else { Err("WRONG RESULT".to_string()) }
    };
    compare().map_err(|fault| {
        let kept = format!("{}/random-{seed}", env!("CARGO_TARGET_TMPDIR"));
        folder.ok(&format!("mkdir -p {kept} && cp -r . {kept}"));
        format!("seed {seed}: {fault}\n  in {kept}: {compile} && {optimize}")
    })
}

#[test]
fn random_programs_keep_their_bits() {
    let seeds = std::env::var("POLYOPT_SEEDS").unwrap_or(QUICK_SEEDS.into());
    let (first, end) =
        seeds.split_once("..").map(|(first, end)| (first.parse().unwrap(), end.parse::<u64>().unwrap())).unwrap();
    let (next, optimized, faults, has_opencl) =
        (AtomicU64::new(first), AtomicU64::new(0), Mutex::new(Vec::new()), support::has_opencl());
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&seed| seed < end) {
                    match check(seed, has_opencl) {
                        Ok(ran) => drop(optimized.fetch_add(ran.into(), Ordering::Relaxed)),
                        Err(fault) => {
                            eprintln!("{fault}");
                            faults.lock().unwrap().push(seed);
                        }
                    }
                }
            });
        }
    });
    let (optimized, faults) = (optimized.into_inner(), faults.into_inner().unwrap());
    eprintln!("{} programs, {optimized} with an optimised version that ran, {} faults", end - first, faults.len());
    assert!(faults.is_empty(), "seeds {faults:?}");
    // Many of the programs that depend on data are of forms that must be declined.
    let on_data = (first..end).filter(|&seed| generator::depends_on_data(seed)).count() as u64;
    assert!(6 * optimized + on_data >= 3 * (end - first), "too few programs were optimised to prove much");
}
