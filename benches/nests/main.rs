//! Times seeded random nests beside clang's builds of them, on one thread, and shows where polyopt loses.

mod nest;
mod shape;
mod timing;

use anyhow::{Result, ensure};
use clap::Parser;
use nest::{Nest, Sizes};
use shape::Shape;
use timing::Subject;

/// The speeds over clang's that the distribution is cut at.
const CUTS: [f64; 7] = [0.5, 0.8, 0.93, 1.07, 1.5, 3.0, 10.0];
/// No run of a millisecond or more may be below the first, and only one in a hundred below the second.
const FLOOR: f64 = 0.8;
const USUAL_FLOOR: f64 = 0.93;

#[derive(Parser)]
struct Arguments {
    /// The seed of the first nest
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// How many nests; each runs at four shapes
    #[arg(long, default_value_t = 250)]
    nests: u64,
    /// How many of the worst runs to print with their sources
    #[arg(long, default_value_t = 5)]
    worst: usize,
    /// Print a line for every run
    #[arg(long)]
    all: bool,
    /// A further argument for `polyopt cc`, such as --polyopt-force
    #[arg(long, allow_hyphen_values = true)]
    with: Vec<String>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Run {
    seed: u64,
    shape: Shape,
    sizes: Sizes,
    /// Of clang's build, and of polyopt's.
    seconds: [f64; 2],
}

impl Run {
    fn speed(&self) -> f64 {
        self.seconds[0] / self.seconds[1]
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Run { seed, shape, .. }, sizes) = (self, Nest::new(self.seed).describe(&self.sizes));
        write!(f, "{:.2}× seed {seed} {shape:?} {sizes}, clang {:.2} µs", self.speed(), self.seconds[0] * 1e6)
    }
}

fn main() -> Result<()> {
    // SAFETY: no other thread has been started.
    unsafe { std::env::set_var("OMP_NUM_THREADS", "1") };
    let (arguments, mut runs) = (Arguments::parse(), Vec::new());
    for seed in arguments.first..arguments.first + arguments.nests {
        let (mut subject, mut rng) = (Subject::new(seed, &arguments.with)?, fastrand::Rng::with_seed(seed));
        for shape in Shape::ALL {
            let sizes = shape.sizes(&subject.nest, &mut rng);
            runs.push(Run { seed, shape, sizes, seconds: subject.time(sizes)? });
        }
    }
    // The machine may have been busy for a while.
    for run in runs.iter_mut().filter(|run| run.speed() < USUAL_FLOOR) {
        let again = Subject::new(run.seed, &arguments.with)?.time(run.sizes)?;
        run.seconds = [0, 1].map(|side| run.seconds[side].min(again[side]));
    }
    runs.iter().filter(|_| arguments.all).for_each(|run| println!("{run}"));
    runs.sort_by(|a, b| a.speed().total_cmp(&b.speed()));
    runs.iter().take(arguments.worst).for_each(|run| println!("{run}\n{}", Nest::new(run.seed).source));
    print_distribution(&runs);

    let slower = runs.iter().filter(|run| run.speed() < USUAL_FLOOR).count();
    let much_slower = runs.iter().filter(|run| run.speed() < FLOOR && run.seconds[1] >= 1e-3).count();
    println!(
        "{slower} of {} runs are below {USUAL_FLOOR}×, and {much_slower} of a millisecond or more below {FLOOR}×",
        runs.len()
    );
    ensure!(much_slower == 0 && slower * 100 <= runs.len(), "too many runs are slower than clang's");
    Ok(())
}

fn print_distribution(runs: &[Run]) {
    println!("{:8}{}   more  geomean", "below", String::from_iter(CUTS.map(|cut| format!("{cut:>6}×"))));
    for shape in Shape::ALL {
        let speeds = Vec::from_iter(runs.iter().filter(|run| run.shape == shape).map(Run::speed));
        let count = |band| speeds.iter().filter(|&&speed| CUTS.partition_point(|&cut| cut <= speed) == band).count();
        let mean = (speeds.iter().map(|speed| speed.ln()).sum::<f64>() / speeds.len() as f64).exp();
        let counts = String::from_iter((0..=CUTS.len()).map(|band| format!("{:7}", count(band))));
        println!("{:8}{counts}{mean:8.2}×", format!("{shape:?}"));
    }
}
