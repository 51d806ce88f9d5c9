//! Gives a link the OpenMP runtime that optimised code may need.

use super::driver::Listing;
use std::path::Path;

/// libomp and libiomp5 have libgomp's entry points too, and two runtimes would fight over the cores.
const RUNTIMES: [&str; 3] = ["gomp", "omp", "iomp5"];
/// A program that starts no threads then does not depend on it. Nor does one that names a runtime by its path, first.
const SHARED: &[&str] = &["-Wl,--push-state,--as-needed", "-l:libgomp.so.1", "-Wl,--pop-state"];
const STATIC: &[&str] = &["-l:libgomp.a"];

/// The arguments to add for the driver, if it links.
pub fn runtime_for(listing: &Listing) -> Option<&'static [&'static str]> {
    listing.target.as_ref().filter(|target| target.is_supported() && !target.is_apple())?;
    // On Linux the driver always names the linker's emulation.
    let linker = listing.jobs.last().filter(|job| !job.is_compiler() && job.has("-m"))?;
    if linker.has("-r") || linker.joined("-l").any(|library| RUNTIMES.contains(&library)) {
        return None;
    }
    let (file, arguments) = if linker.has("-static") { ("libgomp.a", STATIC) } else { ("libgomp.so.1", SHARED) };
    // A toolchain without it can still link whatever does not need it.
    linker.joined("-L").any(|folder| Path::new(folder).join(file).exists()).then_some(arguments)
}
