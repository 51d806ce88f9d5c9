//! Random C programs without undefined behaviour, for comparing polyopt's output with its input.
//!
//! A program calls its `kernel` a few times, and after each call prints a hash of all its arrays, of the
//! returned value and of `errno`. It links with `-lm`.

mod array;
mod dice;
mod harness;
mod hazards;
mod index;
mod kernel;
mod loops;
mod nest;
mod on_data;
mod shapes;
mod spellings;
mod sweeps;
mod tuned;
mod value;

use kernel::Kernel;

/// From these seeds on, all programs are of one kind.
const ONLY_SPELLINGS: u64 = 1_000_000;
const ONLY_ON_DATA: u64 = 2_000_000;
const ONLY_TUNED: u64 = 3_000_000;

pub fn depends_on_data(seed: u64) -> bool {
    (ONLY_ON_DATA..ONLY_TUNED).contains(&seed) || (seed < ONLY_SPELLINGS && seed.is_multiple_of(5))
}

pub fn program(seed: u64) -> String {
    if depends_on_data(seed) {
        return format!("// seed {seed}\n{}", on_data::program(seed));
    }
    if seed >= ONLY_TUNED || (seed < ONLY_SPELLINGS && seed % 7 == 6) {
        return format!("// seed {seed}\n{}", tuned::program(seed));
    }
    if seed % 3 == 2 || seed >= ONLY_SPELLINGS {
        return format!("// seed {seed}\n{}", spellings::program(seed));
    }
    let mut kernel = Kernel::new(seed);
    let is_shaped = kernel.dice.chance(50);
    for position in 0..kernel.dice.pick(&[1, 1, 1, 2, 2, 3]) {
        kernel.start_nest();
        let shaped_percent = match (is_shaped, position) {
            (true, 0) => 100,
            (true, _) => 60,
            (false, _) => 0,
        };
        if kernel.dice.chance(shaped_percent) {
            shapes::write(&mut kernel);
        } else {
            nest::write(&mut kernel);
        }
    }
    format!("// seed {seed}\n{}", harness::program_around(&kernel))
}
