//! The programs of `behaviour/` must act as clang's builds do. Each says what its `kernel` must have run: `none` of its
//! own, the `original`, new code on the `cpu`, or new code with `threads`.

use crate::support::Folder;

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/optimizer/behaviour");
/// Says when new code starts a thread. It gives each a stack, which the programs' own threads do not get.
const WATCH: &str = r#"
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <pthread.h>
    #include <unistd.h>
    int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
        void *stack = 0;
        size_t bytes = 0;
        if (attributes && !pthread_attr_getstack(attributes, &stack, &bytes) && (size_t)stack + bytes)
            write(2, "worker\n", 7);
        return ((__typeof__(pthread_create) *)dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, start, argument);
    }"#;
const WATCHED: &str = "timeout 60 env LD_PRELOAD=./watch.so";

fn folder() -> Folder {
    let folder = Folder::with("watch.c", WATCH);
    folder.ok(&format!("clang-22 -shared -fPIC watch.c -o watch.so && cp '{PROGRAMS}/nest.h' ."));
    folder
}

#[test]
fn programs_act_as_clangs_builds_do() {
    let (folder, mut count) = (folder(), 0);
    for path in std::fs::read_dir(PROGRAMS).unwrap().map(|entry| entry.unwrap().path()) {
        let source = std::fs::read_to_string(&path).unwrap();
        let Some(runs) = source.lines().find_map(|line| line.strip_prefix("// runs: ")) else { continue };
        folder.write("program.c", &source);
        let rounds = source.contains("multiply-add") || source.contains("lanes");
        for cpu in if rounds { &["-march=native", "-march=x86-64-v3", ""][..] } else { &["-march=native"] } {
            let (case, flags) =
                (format!("{} {cpu}", path.display()), format!("-O2 {cpu} -w program.c -lm -Wl,--wrap=tanh"));
            let expected = folder.ok(&format!("clang-22 {flags} -o original && timeout 60 ./original"));
            let own = source.lines().find_map(|line| line.strip_prefix("// with: ")).unwrap_or_default();
            folder.ok(&format!("polyopt cc --polyopt-trace --polyopt-threads=3 {own} {flags} -o optimized"));
            let actual = folder.run(&format!("{WATCHED} ./optimized"));
            assert_eq!((actual.code, &actual.stdout), (Some(0), &expected.stdout), "{case}");
            let version = (runs != "none").then_some(if runs == "original" { runs } else { "cpu" });
            assert_eq!(actual.versions("kernel").last().copied(), version, "{case}");
            assert!(runs == "none" || actual.stderr.contains("worker") == (runs == "threads"), "{case}");
        }
        count += 1;
    }
    assert!(count > 10);
}

#[test]
fn the_count_of_threads_has_its_limits() {
    let folder = folder();
    folder.write("plain.c", "#include \"nest.h\"\nint main(void) { FOR(round, 0, 20) kernel(size); }");
    folder.write("team.c", "#include \"nest.h\"\nint main(void) {\n#pragma omp parallel num_threads(2)\n#pragma omp single\nkernel(size); }");
    folder.ok("polyopt cc -O2 -w --polyopt-trace plain.c -o plain");
    folder.ok("polyopt cc -O2 -w --polyopt-trace --polyopt-threads=2 -fopenmp team.c -o team");
    for command in ["OMP_NUM_THREADS=1 ./plain", "OMP_NUM_THREADS=' 1,4' ./plain", "taskset 1 ./plain", "./team"] {
        let finished = folder.ok(&format!("{WATCHED} {command}"));
        assert!(finished.versions("kernel").contains(&"cpu") && !finished.stderr.contains("worker"), "{command}");
    }
}

#[test]
fn the_quota_is_the_least_of_a_control_groups_ancestors() {
    let cores = concat!(env!("CARGO_MANIFEST_DIR"), "/codegen/runtime/cpu/cores.c");
    let main = r#"int printf(const char *, ...); int main(void) { printf("%ld", quota("groups", "root")); return 0; }"#;
    let folder = Folder::with("quota.c", format!("#include \"{cores}\"\n{main}"));
    folder.ok("clang-22 -w -ffreestanding quota.c -o quota && mkdir -p root/job/step root/cpu/old");
    for (file, text) in [
        ("root/cpu.max", "max 100000"),
        ("root/job/cpu.max", "350000 100000"),
        ("root/job/step/cpu.max", "800000 100000"),
        ("root/cpu/old/cpu.cfs_quota_us", "100000"),
        ("root/cpu/old/cpu.cfs_period_us", "20000"),
        ("root/cpu/cpu.cfs_quota_us", "-1"),
    ] {
        folder.write(file, format!("{text}\n"));
    }
    for (groups, cores) in
        [("0::/job/step", "3"), ("5:cpuset:/job\n4:cpu,cpuacct:/old/gone\n0::/", "5"), ("0::/", "1024")]
    {
        folder.write("groups", format!("{groups}\n"));
        assert_eq!(folder.ok("./quota").stdout, cores, "{groups}");
    }
}

#[test]
fn an_unloaded_library_gives_its_memory_back() {
    let folder = folder();
    folder.write("library.c", "#include \"nest.h\"");
    folder.write(
        "host.c",
        r#"#include "nest.h"
        #include <dlfcn.h>
        int main(void) {
            long before = 0;
            FOR(round, 0, 20) {
                void *library = dlopen("./library.so", RTLD_NOW);
                ((void (*)(int))dlsym(library, "kernel"))(N);
                dlclose(library);
                before = round ? before : status("VmSize:");
            }
            printf("%ld %ld", threads_left(), (status("VmSize:") - before) / 1024);
        }"#,
    );
    folder.ok(
        "polyopt cc -O2 -w --polyopt-threads=2 -shared -fPIC library.c -o library.so && clang-22 -w host.c -o host",
    );
    let finished = folder.ok(&format!("{WATCHED} ./host"));
    assert_eq!((finished.stdout.as_str(), finished.stderr.contains("worker")), ("1 0", true));
}

#[test]
fn a_thin_product_needs_little_memory() {
    let source = r#"#define OWN_KERNEL
        #include "nest.h"
        KERNEL void kernel(int n, int m, double (*z)[m], double (*x)[m], double (*y)[m]) {
            FOR(i, 0, n) FOR(k, 0, m) FOR(j, 0, m) z[i][j] += x[i][k] * y[k][j];
        }
        int main(void) {
            static double x[1000 * N][32], z[1000 * N][32];
            memset(x, 1, sizeof x), memset(z, 1, sizeof z);
            long before = status("VmPeak:");
            kernel(1000 * size, size - 269, z, x, (void *)a);
            return status("VmPeak:") - before > 4096;
        }"#;
    let folder = folder();
    folder.write("thin.c", source);
    let finished =
        folder.ok("polyopt cc -O2 -w --polyopt-trace --polyopt-no-parallel --polyopt-force thin.c && ./a.out");
    assert_eq!(finished.versions("kernel"), ["cpu"]);
}

#[test]
fn a_device_is_passed_over_in_another_rounding_mode() {
    let folder = folder();
    folder.write("up.c", "#include \"nest.h\"\nint main(void) { fesetround(FE_UPWARD), kernel(size); }");
    let finished = folder.ok("polyopt up.c --function kernel --gpu=cuda --trace --run");
    assert!(
        finished.stderr.contains("a device cannot round or flush to zero")
            && !finished.stderr.contains("polyopt: note: cuda")
    );
    assert_eq!(finished.versions("kernel"), ["cpu"]);
}

#[test]
fn devices_fuse_just_what_the_cpu_does() {
    let folder =
        Folder::with("kernel.c", crate::loops::source("FOR(i, 0, n) FOR(j, 0, n) c[i][j] -= a[i][j] * b[j][i];"));
    for (cpu, fuses) in [("x86-64", false), ("haswell", true)] {
        folder.ok(&format!(
            "clang-22 --target=x86_64-linux-gnu -march={cpu} -O1 -ffp-contract=fast -S -emit-llvm kernel.c"
        ));
        assert!(folder.read("kernel.ll").contains("fmul contract"));
        let ptx = folder.ok("polyopt kernel.ll --gpu=cuda --emit ptx -o -").stdout;
        assert_eq!((ptx.contains("fma.rn.f64"), ptx.contains("mul.rn.f64")), (fuses, !fuses), "{cpu}");
        assert!(!folder.ok("polyopt kernel.ll --gpu=hip --emit kernels").stdout.contains("contract"));
    }
}

#[test]
fn code_beside_a_nest_keeps_its_jump_tables_and_vectors() {
    let cases: String = (0..12).map(|n| format!("case {n}: g{n}(); break;")).collect();
    let declarations: String = (0..12).map(|n| format!("void g{n}(void);")).collect();
    let body = format!(
        "{declarations} switch (n) {{ {cases} }} typedef double V __attribute__((vector_size(16)));
        FOR(i, 0, n) ((V *)a)[i] /= ((V *)b)[i]; g0(); {}",
        crate::loops::PRODUCT
    );
    let folder = Folder::with("kernel.c", crate::loops::source(&body));
    let ir = folder.ok("polyopt kernel.c -o -").stdout;
    assert!(["switch i32", "fdiv <2 x double>", "polyopt.kernel"].iter().all(|part| ir.contains(part)));
}
