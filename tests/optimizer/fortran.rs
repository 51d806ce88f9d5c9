//! `polyopt fc`, and Fortran sources as inputs.

use crate::support::{Folder, has};

const PRODUCT: &str =
    "do j = 1, n; do i = 1, n; do k = 1, n; c(i, j) = c(i, j) + a(i, k) * b(k, j); end do; end do; end do";
const ASSUMED_SHAPE: &str = "real(8) :: a(:, :), b(:, :), c(:, :)";
const ALLOCATABLE: &str = "real(8), allocatable :: a(:, :), b(:, :), c(:, :)";

/// `calls` may use `a`, `b` and `c`, which have room for twice the size and begin at 1, and `x`, `y` and `z`, which begin at 0.
fn program(kernels: &[(&str, &str)], calls: &str) -> String {
    let define = |(number, (arrays, body)): (usize, &(&str, &str))| {
        format!("subroutine kernel{number}(n, a, b, c)\n{arrays}\n{body}\nend subroutine\n")
    };
    format!(
        "module m\ncontains\n{}end module
        program main
          use m
          real(8), allocatable :: a(:, :), b(:, :), c(:, :), x(:, :), y(:, :), z(:, :)
          integer, volatile :: n = 230
          allocate (x(0:n, 0:n), y(0:n, 0:n), z(0:n, 0:n))
          a = reshape([(sin(1d0 * i) + 2, i=1, 4 * n * n)], [2 * n, 2 * n])
          forall (i=1:n) a(i, i) = 4 * n
          b = cos(a * 9); c = a * b
          b(n - 9:, 7) = 0
          x(:, :) = a(:n + 1, :n + 1); y(:, :) = x / 3; z(:, :) = x / 7
          {calls}
          print *, iparity(transfer([a, b, c, y, z], [0_8]))
        end program\n",
        String::from_iter(kernels.iter().enumerate().map(define))
    )
}

fn has_flang() -> bool {
    has("flang-22", "flang-22 --version")
}

/// Returns the versions that each kernel ran.
fn same_bits(own: &str, kernels: &[(&str, &str)], calls: &str) -> Vec<String> {
    let folder = Folder::with("main.f90", program(kernels, calls));
    let flags = "-O2 -march=native -ffp-contract=off main.f90";
    let names = String::from_iter((0..kernels.len()).map(|number| format!(" --polyopt-function=_QMmPkernel{number}")));
    let expected = folder.ok(&format!("flang-22 {flags} && ./a.out"));
    let actual = folder.ok(&format!("polyopt fc --polyopt-trace {own}{names} {flags} && ./a.out"));
    assert_eq!(actual.stdout, expected.stdout);
    Vec::from_iter((0..kernels.len()).map(|number| actual.versions(&format!("_QMmPkernel{number}")).join(" ")))
}

#[test]
fn descriptors_run_new_code_where_they_are_as_usual() {
    let sweep = "do k = 1, 3; c(1:n - 1, :) = b(2:n, :) - b(1:n - 1, :); b(2:n, 2:n) = c(1:n - 1, 2:n) / 2; end do";
    let in_place = "do k = 1, n / 50; b(2:n, 2:n) = b(1:n - 1, 2:n) / 3 + b(2:n, 3:n + 1) / 2; end do";
    let sums = "do concurrent (j = 1:n, i = 1:n); c(i, j) = sum(a(i, 1:n) * b(1:n, j)); end do";
    let calls = "call kernel0(n, a, b, c); call kernel0(n, a(::2, :), b, c); call kernel0(n, a, b(:, ::2), c(2:, 3:))
        call kernel0(n, a, b, c(n:1:-1, :)); call kernel1(n, a, b, c); call kernel1(n, x, y, z)
        call kernel2(n, a, b, c); call kernel2(n, x, y, z); call kernel3(n, a, b, c); call kernel4(n, a, b, c)";
    let kernels = [
        (ASSUMED_SHAPE, PRODUCT),
        (ALLOCATABLE, PRODUCT),
        (ALLOCATABLE, sweep),
        (ASSUMED_SHAPE, sums),
        (ASSUMED_SHAPE, in_place),
    ];
    if has_flang() {
        assert_eq!(
            same_bits("--polyopt-force", &kernels, calls),
            ["cpu original cpu original", "cpu cpu", "cpu original", "cpu", "cpu"]
        );
    }
}

#[test]
fn a_solve_that_skips_zeros_is_left_to_the_original_where_they_abound() {
    let solve = "do j = 1, n; do k = n, 1, -1; if (b(k, j) == 0) cycle; b(k, j) = b(k, j) / a(k, k)
        do i = 1, k - 1; b(i, j) = b(i, j) - b(k, j) * a(i, k); end do; end do; end do";
    let calls = "call kernel0(2 * n, a, b, c); c(3:, :) = 0; call kernel0(2 * n, a, c, b)";
    if has_flang() {
        assert_eq!(same_bits("", &[("real(8) :: a(n, n), b(n, n), c(n, n)", solve)], calls), ["cpu original"]);
    }
}

#[test]
fn complex_numbers_are_pairs() {
    let whole = "complex(8) :: x(n, n), y(n, n)\nx = cmplx(a(:n, :n), b(:n, :n), 8); y = 0\ncall kernel1(n, x, x, y); c(:n, :n) = y%im";
    let kernels = [(ASSUMED_SHAPE, whole), ("complex(8) :: a(:, :), b(:, :), c(:, :)", PRODUCT)];
    if has_flang() {
        assert_eq!(same_bits("", &kernels, "call kernel0(n, a, b, c)")[1], "cpu");
    }
}

#[test]
fn a_constant_marks_its_procedure() {
    let marked = |word: &str| format!("{ASSUMED_SHAPE}\nlogical, parameter :: {word} = .true.");
    let [off, alone] = ["no_polyopt", "polyopt_no_threads"].map(marked);
    let folder = Folder::with("main.f90", program(&[(&off, PRODUCT), (&alone, PRODUCT)], ""));
    if has_flang() {
        let said = folder.ok("polyopt fc -O2 -c --polyopt-verbose main.f90").stderr;
        let line = |name: &str| said.lines().find(|line| line.contains(name)).unwrap();
        assert!(line("kernel0").contains("main.f90:6 ") && line("kernel0").contains("no_polyopt"), "{said}");
        assert!(line("kernel1").contains("register tiles") && !line("kernel1").contains("threads"), "{said}");
    }
}

#[test]
fn cmake_builds_fixed_form() {
    let folder = Folder::with(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(p Fortran)\nadd_library(p p.f)\n",
    );
    let lines = ["SUBROUTINE P(N, A, B)", "REAL A(N, N), B(N, N)", "DO 10 I = 1, N", "DO 10 J = 1, N"];
    folder.write(
        "p.f",
        lines.map(|line| format!("      {line}\n")).concat() + "   10 A(I, J) = A(I, J) + B(I, J)\n      END\n",
    );
    if has_flang() && has("CMake", "cmake --version") {
        let configure = r#"ln -s "$(command -v polyopt)" polyopt-fc && FC=$PWD/polyopt-fc FFLAGS=-O2 cmake -B build"#;
        let said = folder.ok(&format!("{configure} && POLYOPT_FLAGS=--verbose cmake --build build")).stderr;
        assert!(said.contains("p.f: 1 of 1 nests optimised"), "{said}");
    }
}

#[test]
fn sources_are_verified_and_explained() {
    let folder = Folder::with("main.f90", program(&[(ASSUMED_SHAPE, PRODUCT)], "call kernel0(n, a, b, c)"));
    if has_flang() {
        let said = folder.ok("polyopt main.f90 --function _QMmPkernel0 --verify").stderr;
        assert!(said.contains("(ran: cpu)") && said.contains("verified"), "{said}");
        assert!(folder.ok("polyopt explain main.f90 --function _QMmPkernel0").stdout.contains("register tiles"));
        assert_eq!(folder.names(), ["main.f90"]);
    }
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/polybench/everyday/nested-vectors.cpp");
    assert!(
        folder.ok(&format!("polyopt '{source}' -DSMALL_DATASET --ignore took --verify")).stderr.contains("verified")
    );
}
