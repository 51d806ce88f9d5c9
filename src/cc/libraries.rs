//! Gives a link the parts of the C library that glibc kept in files of their own before version 2.34.

use super::driver::Listing;
use std::path::Path;

const LIBRARIES: [&str; 4] = ["-Wl,--push-state,--as-needed", "-lpthread", "-ldl", "-Wl,--pop-state"];

/// The arguments to add for the driver, if it links with such a library.
pub fn libraries_for(listing: &Listing) -> Option<&'static [&'static str]> {
    listing.target.as_ref().filter(|target| target.is_supported() && !target.is_apple())?;
    let linker = listing.jobs.last().filter(|job| !job.is_compiler() && job.has("-lc"))?;
    // Later versions have only an empty archive of this name.
    linker.joined("-L").any(|folder| Path::new(folder).join("libpthread.so").exists()).then_some(&LIBRARIES)
}
