//! A problem is a kernel with its element type and sizes chosen.

mod catalogue;
mod suite;

use crate::usage::{UsageError, find_named};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dataset {
    Mini,
    Small,
    Medium,
    #[default]
    Large,
    Extralarge,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Element {
    Double,
    Float,
    #[value(skip)]
    Int,
}

/// Whether the extents in a kernel's array types are constants, as PolyBench has them by default, or its arguments.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prototypes {
    Fixed,
    C99,
}

/// The name of a data set or an element type as PolyBench's macros spell it.
fn in_capitals(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_uppercase()
}

impl Dataset {
    pub fn name(self) -> String {
        in_capitals(self).to_lowercase()
    }
}

#[derive(Clone)]
pub struct Problem {
    pub name: String,
    pub dataset: Dataset,
    pub element: Element,
    pub sizes: Vec<(String, u32)>,
    pub origin: Origin,
}

#[derive(Clone)]
pub enum Origin {
    BuiltIn(&'static catalogue::Kernel),
    /// A whole program in PolyBench's layout.
    Suite {
        source: PathBuf,
        utilities: PathBuf,
    },
}

pub struct Selection<'a> {
    pub suite: Option<&'a Path>,
    /// Empty for all.
    pub kernels: &'a [String],
    pub dataset: Dataset,
    pub element: Option<Element>,
    pub sizes: &'a [(String, u32)],
}

impl Selection<'_> {
    pub fn problems(&self) -> Result<Vec<Problem>> {
        let all = match self.suite {
            Some(root) => suite::problems(root, self.dataset)?,
            None => catalogue::KERNELS.iter().map(|kernel| Problem::built_in(kernel, self.dataset)).collect(),
        };
        let names = self.kernels.iter().map(|wanted| find_named("kernel", wanted, &all, |problem| &problem.name));
        let names = names.map(|found| found.map(|problem| problem.name.clone())).collect::<Result<Vec<_>, _>>()?;
        let mut chosen: Vec<_> = all.into_iter().filter(|one| names.is_empty() || names.contains(&one.name)).collect();

        let known: BTreeSet<_> = chosen.iter().flat_map(|problem| problem.size_map().into_keys()).collect();
        let known = Vec::from_iter(known);
        for (wanted, value) in self.sizes {
            let name = find_named("size", wanted, &known, |name| name)?;
            let sizes = chosen.iter_mut().flat_map(|problem| &mut problem.sizes);
            sizes.filter(|size| size.0 == *name).for_each(|size| size.1 = *value);
        }
        for problem in &mut chosen {
            problem.element = self.element.unwrap_or(problem.element);
        }
        Ok(chosen)
    }
}

impl Problem {
    fn built_in(kernel: &'static catalogue::Kernel, dataset: Dataset) -> Self {
        let sizes = kernel.sizes.iter().map(|(name, values)| ((*name).to_owned(), values[dataset as usize])).collect();
        Self { name: kernel.name.to_owned(), dataset, element: kernel.element, sizes, origin: Origin::BuiltIn(kernel) }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn(_))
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
