//! One problem, and the macros that state it to a compiler.

use super::catalogue;
use super::kinds::{Dataset, Element, Prototypes, in_capitals};
use crate::process::Scratch;
use crate::usage::UsageError;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Clone)]
pub struct Problem {
    pub name: String,
    pub dataset: Dataset,
    pub element: Element,
    /// Those that the harness defines.
    pub sizes: Vec<(String, u32)>,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Origin {
    BuiltIn(&'static catalogue::Kernel),
    Outside(WholeProgram),
}

/// A program with a `main` of its own.
#[derive(Clone)]
pub struct WholeProgram {
    /// Each tool compiles all of them.
    pub sources: Vec<PathBuf>,
    /// Those that the user named. Their folders are searched.
    pub headers: Vec<PathBuf>,
    /// The `polybench.c` that times it, if it is in PolyBench's style.
    pub polybench: Option<PathBuf>,
    /// The macros that it defines only if the compiler's command line does not.
    pub default_macros: Vec<String>,
    /// Definitions of the `min` and `max` that it calls but leaves to a polyhedral compiler, which has them built in.
    pub missing_macros: Vec<String>,
    /// Holds the sources of a built-in suite for as long as they are needed.
    pub own_folder: Option<Arc<Scratch>>,
}

impl WholeProgram {
    /// Where its headers are.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.polybench.iter().chain(&self.sources).chain(&self.headers).filter_map(|file| file.parent())
    }
}

impl Problem {
    pub fn built_in(kernel: &'static catalogue::Kernel, dataset: Dataset) -> Self {
        let sizes = kernel.sizes.iter().map(|(name, values)| ((*name).to_owned(), values[dataset as usize])).collect();
        Self { name: kernel.name.to_owned(), dataset, element: kernel.element, sizes, origin: Origin::BuiltIn(kernel) }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn(_))
    }

    pub fn whole_program(&self) -> Option<&WholeProgram> {
        match &self.origin {
            Origin::BuiltIn(_) => None,
            Origin::Outside(program) => Some(program),
        }
    }

    /// Whether it has PolyBench's timer and prototypes, as the built-in kernels do.
    pub fn is_polybench(&self) -> bool {
        self.whole_program().is_none_or(|program| program.polybench.is_some())
    }

    /// Those that `--size` can change.
    pub fn size_names(&self) -> impl Iterator<Item = &String> {
        let default_macros = self.whole_program().into_iter().flat_map(|program| &program.default_macros);
        self.sizes.iter().map(|(name, _)| name).chain(default_macros)
    }

    /// Does nothing if the problem has no such size.
    pub fn set_size(&mut self, name: &str, value: u32) {
        if let Some(size) = self.sizes.iter_mut().find(|size| size.0 == name) {
            size.1 = value;
        } else if self.size_names().any(|known| known == name) {
            self.sizes.push((name.to_owned(), value));
        }
    }

    /// The two dynamic programs choose by comparing their data; the others do the same steps on any input.
    pub fn branches_on_data(&self) -> bool {
        !matches!(self.origin, Origin::BuiltIn(kernel) if kernel.element != Element::Int)
    }

    pub fn size_map(&self) -> BTreeMap<String, u32> {
        self.sizes.iter().cloned().collect()
    }

    pub fn size_arguments(&self) -> impl Iterator<Item = String> {
        self.sizes.iter().map(|(name, value)| format!("{name}={value}"))
    }

    pub fn defines(&self, prototypes: Prototypes) -> Vec<String> {
        let mut macros = vec![format!("DATA_TYPE_IS_{}", in_capitals(self.element))];
        macros.extend(self.size_arguments());
        if prototypes == Prototypes::C99 {
            macros.push("POLYBENCH_USE_C99_PROTO".to_owned());
        }
        if !self.is_built_in() {
            macros.push(format!("{}_DATASET", in_capitals(self.dataset)));
        }
        if let Some(program) = self.whole_program().filter(|_| self.is_polybench()) {
            macros.extend(program.missing_macros.clone());
            // A fortified fprintf has another name, and would get past driver/suite.c.
            macros.extend(["POLYBENCH_TIME", "POLYBENCH_DUMP_ARRAYS", "_FORTIFY_SOURCE=0"].map(str::to_owned));
        }
        macros.iter().map(|name| format!("-D{name}")).collect()
    }

    fn cost(&self) -> Option<catalogue::Cost> {
        let Origin::BuiltIn(kernel) = self.origin else { return None };
        Some((kernel.cost)(std::array::from_fn(|at| self.sizes.get(at).map_or(0.0, |size| size.1.into()))))
    }

    pub fn operations(&self) -> Option<f64> {
        self.cost().map(|cost| cost.operations.max(0.0).round())
    }

    pub fn bytes(&self) -> Option<f64> {
        let element_bytes = if self.element == Element::Double { 8.0 } else { 4.0 };
        self.cost().map(|cost| (cost.elements * cost.touched * element_bytes).round())
    }

    pub fn ensure_fits(&self, memory_bytes: u64) -> Result<(), UsageError> {
        // A check holds two sets of arrays as doubles, and the program has its own.
        let needed = self.cost().map_or(0.0, |cost| 3.0 * 8.0 * cost.elements);
        if needed <= memory_bytes as f64 {
            return Ok(());
        }
        let (name, needed, present) = (&self.name, needed / 1e9, memory_bytes as f64 / 1e9);
        let problem = format!("{name} and its checks need about {needed:.0} GB; this machine has {present:.0} GB");
        Err(UsageError::new(problem, "choose a smaller --size or --dataset"))
    }
}
