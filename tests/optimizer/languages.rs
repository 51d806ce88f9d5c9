//! The ordinary array loops of C++, Rust and Fortran.

use crate::loops::{Built, program};
use crate::support::has;

/// `compile` makes `kernel.ll`, which defines `kernel` for the driver.
#[track_caller]
fn check(name: &str, source: &str, compile: &str, libraries: &str) {
    let folder = program("");
    folder.write(name, source);
    folder.ok(compile);
    let built = Built::from(folder, &format!("kernel.ll --force {libraries}"), &format!("-w kernel.ll {libraries}"));
    built.assert_change("register tiles");
    let finished = built.same_bits("{}");
    assert!(
        finished.stderr.lines().rfind(|line| !line.contains("note")).is_some_and(|line| line.ends_with(": cpu")),
        "{}",
        finished.stderr
    );
}

#[test]
fn vectors_of_cpp() {
    let source = r#"
        #include <vector>
        using V = std::vector<double>;
        __attribute__((noinline)) void product(std::size_t n, V &c, const V &a, const V &b) {
            for (std::size_t i = 0; i < n; i++)
                for (std::size_t j = 0; j < n; j++)
                    for (std::size_t k = 0; k < n; k++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
        extern "C" void kernel(int n, double *a, double *b, double *c) {
            V x(a, a + n * n), y(b, b + n * n), z(c, c + n * n);
            product(n, z, x, y);
            __builtin_memcpy(c, z.data(), 8 * z.size());
        }"#;
    for level in ["-O0", "-O2"] {
        check(
            "kernel.cpp",
            source,
            &format!("clang++-22 {level} -ffp-contract=off -S -emit-llvm kernel.cpp"),
            "-lstdc++",
        );
    }
}

#[test]
fn accessors_of_cpp_among_destructors() {
    let source = r#"
        struct Matrix {
            long n;
            double *data;
            double &operator()(long i, long j) { return data[i * n + j]; }
            ~Matrix() { data = nullptr; }
        };
        extern "C" void kernel(int n, double *a, double *b, double *c) {
            Matrix x{n, a}, y{n, b}, z{n, c};
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    for (int k = 0; k < n; k++) z(i, j) += x(i, k) * y(k, j);
        }"#;
    let compile = "clang++-22 -O2 -Xclang -disable-llvm-passes -ffp-contract=off -S -emit-llvm kernel.cpp";
    check("kernel.cpp", source, &format!("{compile} && grep -q invoke kernel.ll"), "-lstdc++");
}

#[test]
fn slices_of_rust() {
    let source = r#"
        #![no_std]
        #[inline(never)]
        #[unsafe(no_mangle)]
        pub fn product(n: usize, c: &mut [f64], a: &[f64], b: &[f64]) {
            for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * b[k * n + j]; } } }
        }
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn kernel(n: i32, a: *const f64, b: *const f64, c: *mut f64) {
            use core::slice::{from_raw_parts, from_raw_parts_mut};
            let size = (n * n) as usize;
            unsafe { product(n as usize, from_raw_parts_mut(c, size), from_raw_parts(a, size), from_raw_parts(b, size)) }
        }"#;
    // The bounds checks stay, but call C's `abort`, so that no Rust library is needed.
    let compile = "rustc --edition 2024 --crate-type lib -O -C panic=abort --emit=llvm-ir kernel.rs \
                   && sed -i -E 's/@[_A-Za-z0-9]*panic_bounds_check[_A-Za-z0-9]*/@abort/' kernel.ll";
    check("kernel.rs", source, compile, "");
}

#[test]
fn columns_of_fortran() {
    let source = "
        subroutine kernel(n, a, b, c) bind(c)
          integer, value :: n
          double precision :: a(307, *), b(307, *), c(n, n)
          do i = 1, n
            do j = 1, n
              do k = 1, n
                c(i, j) = c(i, j) + a(i, k) * b(k, j)
              end do
            end do
          end do
        end subroutine";
    for level in ["-O0", "-O2"].into_iter().filter(|_| has("flang-22", "flang-22 --version")) {
        check("kernel.f90", source, &format!("flang-22 {level} -ffp-contract=off -S -emit-llvm kernel.f90"), "");
    }
}
