//! The sizes at which a nest is timed.

use crate::nest::{ARRAYS, Nest, SIZES, Sizes};
use fastrand::Rng;

const MAX_ARRAY_BYTES: f64 = 48e6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Tiny,
    /// One extent is tiny.
    Thin,
    InCache,
    Large,
}

impl Shape {
    pub const ALL: [Shape; 4] = [Shape::Tiny, Shape::Thin, Shape::InCache, Shape::Large];

    pub fn sizes(self, nest: &Nest, rng: &mut Rng) -> Sizes {
        let (mut growing, mut sizes) = (nest.sizes(), [1; SIZES.len()]);
        let iterations = match self {
            Shape::Tiny => 10f64.powf(1.0 + 3.0 * rng.f64()),
            Shape::InCache => 10f64.powf(4.0 + 1.8 * rng.f64()),
            Shape::Thin => 10f64.powf(5.0 + 2.0 * rng.f64()),
            Shape::Large => 10f64.powf(6.3 + 1.2 * rng.f64()),
        };
        if self == Shape::Thin && growing.len() > 1 {
            sizes[growing.swap_remove(rng.usize(..growing.len()))] = rng.i64(1..=9);
        }
        let proportions = Vec::from_iter(growing.iter().map(|_| 1.0 + 2.0 * rng.f64()));
        let is_round = rng.u8(..100) < 20;
        let mut scale = 0.3;
        loop {
            let mut larger = sizes;
            for (&size, proportion) in growing.iter().zip(&proportions) {
                let extent = (scale * proportion).ceil() as u64;
                larger[size] = if is_round { extent.next_power_of_two() } else { extent } as i64;
            }
            let fits = |array| nest.elements(array, &larger) * nest.element.bytes() as f64 <= MAX_ARRAY_BYTES;
            if nest.iterations(&larger) > iterations || !(0..ARRAYS).all(fits) {
                return sizes;
            }
            (sizes, scale) = (larger, scale * 1.03);
        }
    }
}
