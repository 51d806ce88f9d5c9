//! The squared distance between each two of `n` points.

#[inline(never)]
fn distances(n: usize, dimensions: usize, x: &[f64], d: &mut [f64]) {
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..dimensions {
                let gap = x[i * dimensions + k] - x[j * dimensions + k];
                sum += gap * gap;
            }
            d[i * n + j] = sum;
        }
    }
}

fn main() {
    let (n, dimensions) = std::hint::black_box((1000, 400));
    let points: Vec<f64> = (1..=n * dimensions).map(|p| 1.0 / p as f64).collect();
    let mut result = vec![0.0; n * n];
    distances(n, dimensions, &points, &mut result);
    println!("{}", result.iter().sum::<f64>());
}
