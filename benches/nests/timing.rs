//! Builds a nest with clang and with polyopt, and times the two in turn on the same arrays.

use crate::nest::{ARRAYS, Element, Nest, Sizes};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use libloading::Library;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// A sample calls a short nest often enough to take this many seconds.
const SAMPLE: f64 = 3e-4;
const ROUNDS: usize = 3;
/// A ratio below this is timed for more rounds, since noise only ever adds time.
const SUSPECT: f64 = 0.96;
const MAX_ROUNDS: usize = 9;
/// Where the same loop lies can change its speed by a third. A suspect is built in each of these ways, on both sides.
const LAYOUTS: [&[&str]; 4] =
    [&[], &["-falign-loops=64"], &["-falign-functions=64", "-falign-loops=32"], &["-fpatchable-function-entry=8,8"]];

type Function = unsafe extern "C" fn(i32, i32, i32, i32, *mut u8, *mut u8, *mut u8, *mut u8);

/// A nest with the builds that have been needed so far.
pub struct Subject<'a> {
    pub nest: Nest,
    seed: u64,
    options: &'a [String],
    builds: Vec<Builds>,
    folder: tempfile::TempDir,
}

impl<'a> Subject<'a> {
    pub fn new(seed: u64, options: &'a [String]) -> Result<Subject<'a>> {
        Ok(Subject { nest: Nest::new(seed), seed, options, builds: Vec::new(), folder: tempfile::tempdir()? })
    }

    /// The least seconds of one call of clang's build, and of polyopt's. Fails if their results differ.
    pub fn time(&mut self, sizes: Sizes) -> Result<[f64; 2]> {
        let (Subject { nest, seed, .. }, mut best) = (&*self, [f64::MAX; 2]);
        let case = format!("seed {seed}, {}:\n{}", nest.describe(&sizes), nest.source);
        for (number, layout) in LAYOUTS.iter().enumerate() {
            if number == self.builds.len() {
                let source = self.folder.path().join(format!("{}-{number}.c", self.seed));
                self.builds.push(Builds::new(&self.nest, &source, layout, self.options)?);
            }
            let seconds = self.builds[number].time(&self.nest, sizes).context(case.clone())?;
            best = [0, 1].map(|side| best[side].min(seconds[side]));
            if best[0] / best[1] >= SUSPECT {
                break;
            }
        }
        Ok(best)
    }
}

/// clang's build, and polyopt's.
struct Builds([Library; 2]);

impl Builds {
    fn new(nest: &Nest, source: &Path, layout: &[&str], options: &[String]) -> Result<Builds> {
        std::fs::write(source, &nest.source)?;
        let build = |compiler: &mut Command, side: &str| {
            let library = source.with_extension(format!("{side}.so"));
            compiler
                .args(layout)
                .args(["-O3", "-march=native", "-w", "-fPIC", "-shared", "-o"])
                .args([&library, source]);
            ensure!(compiler.status()?.success(), "cannot compile:\n{}", nest.source);
            // SAFETY: the library holds the nest and polyopt's runtime, and nothing that runs when it is loaded.
            Ok(unsafe { Library::new(library) }?)
        };
        let ours = build(Command::new(env!("CARGO_BIN_EXE_polyopt")).arg("cc").args(options), "polyopt")?;
        Ok(Builds([build(&mut Command::new("clang-22"), "clang")?, ours]))
    }

    fn time(&self, nest: &Nest, sizes: Sizes) -> Result<[f64; 2]> {
        let initial =
            Vec::from_iter((0..ARRAYS).map(|array| filled(nest.element, nest.elements(array, &sizes) as usize)));
        let mut arrays = initial.clone();
        let run = |side: usize, calls: usize, arrays: &mut [Vec<u8>]| {
            arrays.iter_mut().zip(&initial).for_each(|(array, initial)| array.copy_from_slice(initial));
            let ([n, m, p, t], [a, b, c, d]) =
                (sizes.map(|size| size as i32), [0, 1, 2, 3].map(|array| arrays[array].as_mut_ptr()));
            // SAFETY: this is the signature that `Nest` writes, and the arrays have the elements that it asks for.
            let (function, start) = (*unsafe { self.0[side].get::<Function>(b"nest") }?, Instant::now());
            (0..calls).for_each(|_| unsafe { function(n, m, p, t, a, b, c, d) });
            anyhow::Ok(start.elapsed().as_secs_f64() / calls as f64)
        };
        let mut best = [run(0, 1, &mut arrays)?, 0.0];
        let expected = arrays.clone();
        best[1] = run(1, 1, &mut arrays)?;
        ensure!(arrays.iter().zip(&expected).all(|(own, theirs)| agree(nest.element, own, theirs)), "wrong result");
        for round in 0..MAX_ROUNDS {
            if round >= ROUNDS && (best[0] / best[1] >= SUSPECT || best[1] > 10.0 * best[0]) {
                break;
            }
            let calls = (SAMPLE / best[0]).ceil() as usize;
            for side in [round % 2, 1 - round % 2] {
                best[side] = best[side].min(run(side, calls, &mut arrays)?);
            }
        }
        Ok(best)
    }
}

/// Numbers from 0 to 1, or integers below 128.
fn filled(element: Element, count: usize) -> Vec<u8> {
    const PERIOD: usize = 100_003;
    let (mut rng, mut bytes) = (Rng::with_seed(count as u64), Vec::new());
    for _ in 0..count.min(PERIOD) {
        match element {
            Element::Double => bytes.extend(rng.f64().to_le_bytes()),
            Element::Float => bytes.extend(rng.f32().to_le_bytes()),
            _ => bytes.extend(&rng.u32(..128).to_le_bytes()[..element.bytes()]),
        }
    }
    let mut bytes = bytes.repeat(count.div_ceil(PERIOD));
    bytes.truncate(count * element.bytes());
    bytes
}

/// LLVM promises nothing of a NaN's bits.
fn agree(element: Element, a: &[u8], b: &[u8]) -> bool {
    let is_nan = |bytes: &[u8]| match element {
        Element::Double => bytes.try_into().is_ok_and(|bytes| f64::from_le_bytes(bytes).is_nan()),
        Element::Float => bytes.try_into().is_ok_and(|bytes| f32::from_le_bytes(bytes).is_nan()),
        _ => false,
    };
    a == b || a.chunks(element.bytes()).zip(b.chunks(element.bytes())).all(|(a, b)| a == b || (is_nan(a) && is_nan(b)))
}
