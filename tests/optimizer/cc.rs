//! `polyopt cc` in place of clang.

use crate::support::{Finished, Folder, has};

/// Valid as C and as C++. It walks down columns, so there is something to gain.
pub const KERNEL: &str = r#"#include "kernel.h"
void kernel(int n, double *a, const double *b) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) a[i * n + j] = a[i * n + j] * 0.3 + b[i * n + j];
}
"#;
const MAIN: &str = r#"#include "kernel.h"
#include <stdio.h>
#include <string.h>
enum { N = 1100 };
static double a[N * N], b[N * N];
int main(void) {
  unsigned long hash = 0, bits;
  for (int i = 0; i < N * N; i++) a[i] = 1.0 / (i + 1), b[i] = 1.0 / (i + 7);
  kernel(N, a, b);
  for (int i = 0; i < N * N; i++) memcpy(&bits, a + i, 8), hash = hash * 31 + bits;
  printf("%lx\n", hash);
}
"#;
const CC: &str = "polyopt cc --polyopt-trace";

pub fn project() -> Folder {
    let folder = Folder::with("kernel.h", "void kernel(int n, double *a, const double *b);\n");
    folder.write("kernel.c", KERNEL);
    folder.write("main.c", MAIN);
    folder
}

impl Folder {
    /// The program runs the new code, and prints what clang's build with these flags prints.
    #[track_caller]
    pub fn assert_optimized(&self, program: &str, flags: &str) {
        let expected = self.ok(&format!("clang-22 {flags} main.c kernel.c -o reference && ./reference"));
        let finished = self.ok(program);
        assert_eq!((finished.versions("kernel"), &finished.stdout), (vec!["cpu"], &expected.stdout), "{flags}");
    }

    fn libraries(&self, program: &str) -> Vec<String> {
        let needed = self.ok(&format!("objdump -p {program}")).stdout;
        needed.lines().filter_map(|line| Some(line.trim().strip_prefix("NEEDED")?.trim().into())).collect()
    }

    /// Runs the command as clang and as polyopt; both must say the same and end alike.
    #[track_caller]
    fn as_clang(&self, command: &str) -> Finished {
        let [theirs, ours] = ["clang-22", "polyopt cc"].map(|compiler| self.run(&command.replace("$CC", compiler)));
        assert_eq!((ours.code, &ours.stdout, &ours.stderr), (theirs.code, &theirs.stdout, &theirs.stderr), "{command}");
        ours
    }
}

#[test]
fn a_make_build_with_dependency_files() {
    let folder = project();
    folder
        .write("Makefile", "CFLAGS = -O2 -march=native -Wall -Werror -MMD -MP\nmain: main.o kernel.o\n-include *.d\n");
    assert_eq!(folder.ok(&format!("make CC='{CC}'")).stderr, "");
    folder.assert_optimized("./main", "-O2 -march=native");
    assert_eq!(folder.libraries("main"), ["libc.so.6"]);
    assert_eq!(folder.read("kernel.d"), "kernel.o: kernel.c kernel.h\nkernel.h:\n");
    assert_eq!(folder.run("make -q -W kernel.h kernel.o").code, Some(1));
}

#[test]
fn a_cmake_build_of_cpp_with_a_shared_library() {
    if !has("CMake", "cmake --version") {
        return;
    }
    let folder = project();
    folder.write("kernel.cpp", format!("extern \"C\" {{\n{KERNEL}}}\n"));
    folder.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p C CXX)\nadd_library(kernel SHARED kernel.cpp)\n\
         add_executable(main main.c)\ntarget_link_libraries(main kernel)\n",
    );
    let links = r#"ln -s "$(command -v polyopt)" polyopt-c++"#;
    let configure = r#"CC="polyopt cc" CXX="$PWD/polyopt-c++" cmake -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo"#;
    let said = folder.ok(&format!("{links} && {configure} && POLYOPT_FLAGS=--trace cmake --build build")).stdout;
    assert!(said.contains("CXX compiler identification is Clang 22") && !said.contains("failed"), "{said}");
    folder.assert_optimized("build/main", "-O2");
}

#[test]
fn several_sources_under_the_flags_of_real_builds() {
    let folder = project();
    for flags in
        ["-O3 -fno-pic -static -fshort-wchar", "-O1 -flto=thin -fuse-ld=lld -g -march=native -ffp-contract=off"]
    {
        folder.ok(&format!("{CC} {flags} -- main.c kernel.c"));
        folder.assert_optimized("./a.out", flags);
    }
}

#[test]
fn another_driver_links_the_objects_with_nothing_added() {
    let folder = project();
    folder.ok(&format!("{CC} -O2 -c main.c kernel.c && polyopt cc -r kernel.o -o partial.o && gcc main.o partial.o"));
    folder.assert_optimized("./a.out", "-O2");
}

#[test]
fn what_is_not_optimised_is_what_clang_makes() {
    let folder = project();
    folder.write("empty.c", "int main(void) {}");
    folder.write("start.s", "nop\n");
    folder.write("sort.cpp", "#include <algorithm>\nvoid f(int *a, int n) { std::sort(a, a + n); }");
    for command in [
        "$CC -O2 -g -MD -c sort.cpp -o out && cksum out out.d",
        "$CC -O2 -g -c main.c -o out && cksum out",
        "$CC -O2 empty.c -o out && cksum out",
        "$CC -O2 -x c -S - -o - < main.c",
        "$CC -O2 -c start.s -o out && cksum out",
        "$CC -S kernel.c -o - && $CC -Os -S kernel.c -o -",
        "$CC -O2 -fsanitize=address -S kernel.c -o -",
        "for flag in -Og -ffreestanding -fprofile-generate --coverage -mno-implicit-float '-mno-sse2' '-fPIC -fsemantic-interposition'
         do $CC -O2 $flag -S kernel.c -o - || exit; done",
        "$CC -O2 -E kernel.c && $CC -O2 -MM kernel.c && $CC --version",
    ] {
        assert!(!folder.as_clang(command).succeeded().stdout.is_empty());
    }
}

#[test]
fn errors_and_warnings_are_clangs() {
    let folder = project();
    folder.write("warns.c", format!("{KERNEL}static int unused;"));
    folder.write("broken.c", "int x = ;");
    folder.write("assembly.c", format!("{KERNEL}void f(void) {{ __asm__(\"nonsense\"); }}"));
    let warned = folder.as_clang("$CC -O2 -Wall -c warns.c -lm").succeeded().stderr;
    assert!(warned.contains("unused variable") && warned.contains("'linker' input unused"), "{warned}");
    for command in ["$CC -O2 -c missing.c", "$CC -O2 -c assembly.c", "touch broken.o; $CC -O2 -c broken.c kernel.c"] {
        assert_eq!(folder.as_clang(command).code, Some(1));
    }
    assert!(folder.path("kernel.o").exists() && !folder.path("broken.o").exists());
}

#[test]
fn response_files_standard_input_and_odd_names() {
    let folder = project();
    folder.write("outer", "\u{feff}-O2\r\n\r\n@inner -o 'a \"$b\nc.o'\r\n");
    folder.write("inner", "--polyopt-tile=8 --polyopt-trace -x \\c -");
    let said = folder.ok("POLYOPT_FLAGS='--verbose --tile=4' polyopt cc -c @outer < kernel.c").stderr;
    assert!(said.starts_with("polyopt: -: 1 of 1 nests optimised\n  <stdin>:3  kernel"), "{said}");
    assert!(!folder.ok("readelf -S a*.o").stdout.contains(".debug"));
    folder.assert_optimized("polyopt cc main.c a*.o && ./a.out", "-O2");
}

#[test]
fn wrong_options_are_refused() {
    let folder = project();
    for (command, complaint) in [
        ("polyopt cc --polyopt-run", "unknown option `--polyopt-run`"),
        ("polyopt c++ --polyopt-tile=0", "invalid value '0' for '--polyopt-tile"),
        ("POLYOPT_FLAGS='--tile 8' polyopt cc", "`8` in POLYOPT_FLAGS is not an option"),
    ] {
        let finished = folder.run(&format!("{command} -c kernel.c"));
        assert!(finished.code == Some(2) && finished.stderr.contains(complaint), "{}", finished.stderr);
    }
    let finished = folder.run("POLYOPT_LLC=absent polyopt cc -O2 --polyopt-gpu=opencl -c kernel.c");
    assert!(finished.code == Some(1) && finished.stderr.contains("cannot run absent"), "{}", finished.stderr);
    assert!(!folder.path("kernel.o").exists());
}

#[test]
fn a_fault_costs_a_warning_and_not_the_build() {
    let folder = project();
    let expected = folder.ok("clang-22 -O2 -S kernel.c -o -").stdout;
    // The optimizer's process is the one that starts llc.
    folder.write("killer", "#!/bin/sh\nkill -KILL $PPID\n");
    let command =
        "install killer llc && POLYOPT_LLC=./llc polyopt cc --polyopt-gpu=opencl -Werror -O2 -S kernel.c -o -";
    let finished = folder.ok(command);
    assert!(finished.stderr.starts_with("polyopt: warning: kernel.c: the optimizer failed"), "{}", finished.stderr);
    assert_eq!(finished.stdout, expected);
}

#[test]
fn new_code_is_hardened_like_the_old() {
    let folder = project();
    let assembly = |flags: &str| folder.ok(&format!("polyopt cc -O2 {flags} -S kernel.c -o -")).stdout;
    let arm = assembly("--target=aarch64-linux-gnu -mbranch-protection=bti");
    // BTI's landing pad is `hint #34`.
    let called_by_threads =
        arm.split("-- Begin function ").find(|function| function.starts_with("polyopt.kernel.0.tasks"));
    assert!(called_by_threads.is_some_and(|function| function.contains("hint\t#34")), "{arm}");
    let x86 = assembly("--target=x86_64-linux-gnu -fcf-protection");
    assert!(x86.contains("pthread_create") && x86.contains(".note.gnu.property") && x86.contains("endbr64"), "{x86}");
}

#[test]
fn a_glibc_before_2_34_gets_its_separate_libraries() {
    let folder = project();
    let link = |root: &str| folder.ok(&format!("polyopt cc --sysroot={root} --polyopt-gpu -O2 -### kernel.c")).stderr;
    folder.ok("mkdir -p old/usr/lib new/usr/lib && touch old/usr/lib/libpthread.so");
    assert!(link("old").contains(r#""-lpthread" "-ldl""#) && !link("new").contains("-ldl"));
}
