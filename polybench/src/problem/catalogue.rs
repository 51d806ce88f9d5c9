//! The 30 kernels of PolyBench/C 4.2.1 (Louis-Noël Pouchet and Tomofumi Yuki) and the sizes of its data sets.

use super::kinds::Element::{self, Double, Float, Int};

pub struct Kernel {
    pub name: &'static str,
    pub element: Element,
    /// Each size's name, and its values from MINI to EXTRALARGE.
    pub sizes: &'static [(&'static str, [u32; 5])],
    /// Takes the sizes in the order above.
    pub cost: fn([f64; 5]) -> Cost,
}

pub struct Cost {
    /// The leading terms of the textbook count, which leaves out repeated subexpressions and scaling by alpha.
    pub operations: f64,
    /// About how many elements the arrays hold.
    pub elements: f64,
    /// The share of them that the kernel touches.
    pub touched: f64,
}

const fn cost(operations: f64, elements: f64) -> Cost {
    Cost { operations, elements, touched: 1.0 }
}

pub const KERNELS: [Kernel; 30] = [
    Kernel {
        name: "correlation",
        element: Double,
        sizes: &[("M", [28, 80, 240, 1200, 2600]), ("N", [32, 100, 260, 1400, 3000])],
        cost: |[m, n, ..]| cost(m * m * n + 8.0 * m * n, m * n + m * m),
    },
    Kernel {
        name: "covariance",
        element: Double,
        sizes: &[("M", [28, 80, 240, 1200, 2600]), ("N", [32, 100, 260, 1400, 3000])],
        cost: |[m, n, ..]| cost(m * (m + 1.0) * n + 2.0 * m * n, m * n + m * m),
    },
    Kernel {
        name: "2mm",
        element: Double,
        sizes: &[
            ("NI", [16, 40, 180, 800, 1600]),
            ("NJ", [18, 50, 190, 900, 1800]),
            ("NK", [22, 70, 210, 1100, 2200]),
            ("NL", [24, 80, 220, 1200, 2400]),
        ],
        cost: |[ni, nj, nk, nl, ..]| cost(2.0 * ni * nj * (nk + nl), ni * (nj + nk + nl) + nj * (nk + nl)),
    },
    Kernel {
        name: "3mm",
        element: Double,
        sizes: &[
            ("NI", [16, 40, 180, 800, 1600]),
            ("NJ", [18, 50, 190, 900, 1800]),
            ("NK", [20, 60, 200, 1000, 2000]),
            ("NL", [22, 70, 210, 1100, 2200]),
            ("NM", [24, 80, 220, 1200, 2400]),
        ],
        cost: |[ni, nj, nk, nl, nm]| {
            cost(2.0 * nj * (ni * nk + nl * nm + ni * nl), ni * (nj + nk + nl) + nj * (nk + nl + nm) + nm * nl)
        },
    },
    Kernel {
        name: "atax",
        element: Double,
        sizes: &[("M", [38, 116, 390, 1900, 1800]), ("N", [42, 124, 410, 2100, 2200])],
        cost: |[m, n, ..]| cost(4.0 * m * n, (m + 2.0) * (n + 1.0)),
    },
    Kernel {
        name: "bicg",
        element: Double,
        sizes: &[("M", [38, 116, 390, 1900, 1800]), ("N", [42, 124, 410, 2100, 2200])],
        cost: |[m, n, ..]| cost(4.0 * m * n, (m + 2.0) * (n + 2.0)),
    },
    Kernel {
        name: "doitgen",
        element: Double,
        sizes: &[("NQ", [8, 20, 40, 140, 220]), ("NR", [10, 25, 50, 150, 250]), ("NP", [12, 30, 60, 160, 270])],
        cost: |[nq, nr, np, ..]| cost(2.0 * nq * nr * np * np, nq * nr * np + np * np),
    },
    Kernel {
        name: "mvt",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| cost(4.0 * n * n, n * n),
    },
    Kernel {
        name: "gemm",
        element: Double,
        sizes: &[
            ("NI", [20, 60, 200, 1000, 2000]),
            ("NJ", [25, 70, 220, 1100, 2300]),
            ("NK", [30, 80, 240, 1200, 2600]),
        ],
        cost: |[ni, nj, nk, ..]| cost(2.0 * ni * nj * nk, ni * nj + ni * nk + nk * nj),
    },
    Kernel {
        name: "gemver",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| cost(8.0 * n * n, n * n),
    },
    Kernel {
        name: "gesummv",
        element: Double,
        sizes: &[("N", [30, 90, 250, 1300, 2800])],
        cost: |[n, ..]| cost(4.0 * n * n, 2.0 * n * n),
    },
    Kernel {
        name: "symm",
        element: Double,
        sizes: &[("M", [20, 60, 200, 1000, 2000]), ("N", [30, 80, 240, 1200, 2600])],
        cost: |[m, n, ..]| cost(2.0 * m * m * n, m * m + 2.0 * m * n),
    },
    Kernel {
        name: "syr2k",
        element: Double,
        sizes: &[("M", [20, 60, 200, 1000, 2000]), ("N", [30, 80, 240, 1200, 2600])],
        cost: |[m, n, ..]| cost(2.0 * n * (n + 1.0) * m, n * n + 2.0 * m * n),
    },
    Kernel {
        name: "syrk",
        element: Double,
        sizes: &[("M", [20, 60, 200, 1000, 2000]), ("N", [30, 80, 240, 1200, 2600])],
        cost: |[m, n, ..]| cost(n * (n + 1.0) * m, n * n + m * n),
    },
    Kernel {
        name: "trmm",
        element: Double,
        sizes: &[("M", [20, 60, 200, 1000, 2000]), ("N", [30, 80, 240, 1200, 2600])],
        cost: |[m, n, ..]| cost(m * m * n, m * m + m * n),
    },
    Kernel {
        name: "cholesky",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| Cost { touched: 0.5, ..cost(n * n * n / 3.0, n * n) },
    },
    Kernel {
        name: "durbin",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| cost(2.0 * n * n, 3.0 * n),
    },
    Kernel {
        name: "gramschmidt",
        element: Double,
        sizes: &[("M", [20, 60, 200, 1000, 2000]), ("N", [30, 80, 240, 1200, 2600])],
        cost: |[m, n, ..]| cost(2.0 * m * n * n, 2.0 * m * n + n * n),
    },
    Kernel {
        name: "lu",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| cost(2.0 * n * n * n / 3.0, n * n),
    },
    Kernel {
        name: "ludcmp",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| cost(2.0 * n * n * n / 3.0 + 2.0 * n * n, n * n),
    },
    Kernel {
        name: "trisolv",
        element: Double,
        sizes: &[("N", [40, 120, 400, 2000, 4000])],
        cost: |[n, ..]| Cost { touched: 0.5, ..cost(n * n, n * n) },
    },
    Kernel {
        name: "deriche",
        element: Float,
        sizes: &[("W", [64, 192, 720, 4096, 7680]), ("H", [64, 128, 480, 2160, 4320])],
        cost: |[w, h, ..]| cost(30.0 * w * h, 4.0 * w * h),
    },
    Kernel {
        name: "floyd-warshall",
        element: Int,
        sizes: &[("N", [60, 180, 500, 2800, 5600])],
        cost: |[n, ..]| cost(2.0 * n * n * n, n * n),
    },
    Kernel {
        name: "nussinov",
        element: Int,
        sizes: &[("N", [60, 180, 500, 2500, 5500])],
        cost: |[n, ..]| Cost { touched: 0.5, ..cost(n * n * n / 3.0, n * n) },
    },
    Kernel {
        name: "adi",
        element: Double,
        sizes: &[("TSTEPS", [20, 40, 100, 500, 1000]), ("N", [20, 60, 200, 1000, 2000])],
        cost: |[tsteps, n, ..]| cost(24.0 * tsteps * (n - 2.0).powi(2), 4.0 * n * n),
    },
    Kernel {
        name: "fdtd-2d",
        element: Double,
        sizes: &[
            ("TMAX", [20, 40, 100, 500, 1000]),
            ("NX", [20, 60, 200, 1000, 2000]),
            ("NY", [30, 80, 240, 1200, 2600]),
        ],
        cost: |[tmax, nx, ny, ..]| cost(11.0 * tmax * nx * ny, 3.0 * nx * ny + tmax),
    },
    Kernel {
        name: "heat-3d",
        element: Double,
        sizes: &[("TSTEPS", [20, 40, 100, 500, 1000]), ("N", [10, 20, 40, 120, 200])],
        cost: |[tsteps, n, ..]| cost(30.0 * tsteps * (n - 2.0).powi(3), 2.0 * n * n * n),
    },
    Kernel {
        name: "jacobi-1d",
        element: Double,
        sizes: &[("TSTEPS", [20, 40, 100, 500, 1000]), ("N", [30, 120, 400, 2000, 4000])],
        cost: |[tsteps, n, ..]| cost(6.0 * tsteps * (n - 2.0), 2.0 * n),
    },
    Kernel {
        name: "jacobi-2d",
        element: Double,
        sizes: &[("TSTEPS", [20, 40, 100, 500, 1000]), ("N", [30, 90, 250, 1300, 2800])],
        cost: |[tsteps, n, ..]| cost(10.0 * tsteps * (n - 2.0).powi(2), 2.0 * n * n),
    },
    Kernel {
        name: "seidel-2d",
        element: Double,
        sizes: &[("TSTEPS", [20, 40, 100, 500, 1000]), ("N", [40, 120, 400, 2000, 4000])],
        cost: |[tsteps, n, ..]| cost(9.0 * tsteps * (n - 2.0).powi(2), n * n),
    },
];
