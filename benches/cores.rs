//! How many of 64 cores the plans for PolyBench at EXTRALARGE can keep busy. It is a model, and runs nothing.
//!
//! Every operation takes the same time. Memory and the cost of sharing are left out.

use anyhow::{Context, Result, ensure};
use polyopt_codegen::Target;
use polyopt_model::{Cond, Index, Loop, Node, Parameter, Plan, Source, Tasks, Var};
use std::collections::HashMap;
use std::process::Command;

const CORES: f64 = 64.0;
/// Iterations that are looked at, of loops around tasks or over them.
const OUTER_SAMPLES: i64 = 12;
/// About how many ways through a task are followed.
const PATHS: f64 = 16.0;

#[derive(Clone, Copy, Default)]
struct Cost {
    work: f64,
    /// On all cores.
    time: f64,
    /// The work that the caller does alone.
    serial: f64,
    /// Of a pipeline's task: its stages, and their sum of the stages by which it must stay behind the task before.
    stages: f64,
    lags: f64,
}

impl Cost {
    fn add(&mut self, other: Cost, times: f64) {
        self.work += times * other.work;
        self.time += times * other.time;
        self.serial += times * other.serial;
        self.stages += times * other.stages;
        self.lags += times * other.lags;
    }
}

#[derive(Default)]
struct Walk {
    values: HashMap<Var, i64>,
    awaited: i64,
}

impl Walk {
    fn value(&self, index: &Index) -> i64 {
        index.substitute(&|var| Some(self.values.get(&var).copied().unwrap_or(0).into())).constant_term()
    }

    /// A size has the name of its macro.
    fn bind(&mut self, parameters: &[Parameter], defines: &[String]) {
        for (number, parameter) in parameters.iter().enumerate() {
            let prefix = format!("-D{}=", parameter.name.to_uppercase());
            let value = match &parameter.source {
                Source::Derived(index) => self.value(index),
                _ => defines.iter().find_map(|define| define.strip_prefix(&prefix)?.parse().ok()).unwrap_or(0),
            };
            self.values.insert(Var::Param(number), value);
        }
    }

    fn holds(&self, cond: &Cond) -> bool {
        cond.map(&mut |index| self.value(index).into()).is_true()
    }

    fn cost(&mut self, node: &Node, paths: f64) -> Cost {
        let mut all = Cost::default();
        match node {
            Node::Let(var, value) => _ = self.values.insert(*var, self.value(value)),
            Node::If(cond, then, otherwise) => all = self.cost(if self.holds(cond) { then } else { otherwise }, paths),
            Node::Run(computation, _) => [all.work, all.time, all.serial] = [computation.ops.len() as f64; 3],
            Node::Await(_, stage) => self.awaited = self.value(stage),
            Node::Signal(_, stage) => {
                (all.stages, all.lags) = (1.0, (self.awaited.saturating_sub(self.value(stage)) + 1).max(1) as f64)
            }
            Node::Tasks(tasks) => all = self.shared(tasks),
            Node::Loop(repeated) => {
                let is_outer = repeated.body.any(|node| matches!(node, Node::Tasks(_) | Node::Await(..)));
                let (samples, paths) = match is_outer {
                    true => (OUTER_SAMPLES, paths),
                    false => (if paths > 1.0 { 2 } else { 1 }, paths / 2.0),
                };
                let (trips, costs) = self.iterations(repeated, samples, paths);
                costs.iter().for_each(|cost| all.add(*cost, trips / costs.len() as f64));
            }
            Node::Team { size, body, .. } => {
                self.values.insert(*size, CORES as i64);
                all = self.cost(body, paths);
            }
            Node::RestoreFlags(_, _, usual) => all = self.cost(usual, paths),
            _ => node.children().into_iter().for_each(|child| all.add(self.cost(child, paths), 1.0)),
        }
        all
    }

    /// The number of iterations, and the costs of some that are spread evenly.
    fn iterations(&mut self, repeated: &Loop, samples: i64, paths: f64) -> (f64, Vec<Cost>) {
        let first = self.value(&repeated.first);
        let trips = ((self.value(&repeated.last) - first).div_euclid(repeated.step) + 1).max(0);
        let samples = samples.min(trips);
        let costs = (0..samples).map(|sample| {
            self.values.insert(repeated.var, first + (2 * sample + 1) * trips / (2 * samples) * repeated.step);
            self.cost(&repeated.body, paths)
        });
        (trips as f64, costs.collect())
    }

    fn shared(&mut self, tasks: &Tasks) -> Cost {
        let (count, costs) = self.iterations(&tasks.repeated, OUTER_SAMPLES, PATHS);
        let mut mean = Cost::default();
        costs.iter().for_each(|cost| mean.add(*cost, 1.0 / costs.len() as f64));
        let longest = costs.iter().map(|cost| cost.work).fold(0.0, f64::max);
        let delay = if tasks.is_ordered && count > 0.0 { mean.work * mean.lags / mean.stages.powi(2) } else { 0.0 };
        let filled = ((count / CORES).ceil() * mean.work).max(longest) + (count.min(CORES) - 1.0) * delay;
        Cost { work: count * mean.work, time: filled.max(count * delay), ..Cost::default() }
    }
}

/// Those of the nests in a kernel that get new code.
fn plans(kernel: &str, defines: &[String]) -> Result<Vec<Plan>> {
    let source = format!("{}/polybench/kernels/{kernel}.c", env!("CARGO_MANIFEST_DIR"));
    let mut clang = Command::new("clang-22");
    clang.args([
        "-O3",
        "-fno-discard-value-names",
        "-Xclang",
        "-disable-llvm-passes",
        "-march=native",
        "-emit-llvm",
        "-c",
        "-o",
        "-",
        &source,
    ]);
    let compiled = clang.args(defines).output()?;
    ensure!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    let context = inkwell::context::Context::create();
    let module = polyopt_codegen::parse(&context, &compiled.stdout).map_err(anyhow::Error::msg)?;
    let machine = Target::native().machine()?;
    let mut searches = polyopt_scop::detect::<()>(&module, |_| true, &[], polyopt_scop::Forms::All);
    let scops = searches.iter_mut().filter_map(|search| Some(search.next_candidate()?.scop));
    Ok(scops.filter_map(|scop| Some(polyopt_schedule::plan(&scop, &machine, &Default::default()).ok()?.plan)).collect())
}

fn main() -> Result<()> {
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|word| !word.starts_with('-')));
    println!("{:16}{:>14}{:>14}{:>12}", "kernel", "ready tasks", "caller alone", "busy cores");
    let kernels = polyopt_polybench::kernels_at_extralarge();
    for (kernel, defines) in kernels.filter(|own| wanted.is_empty() || wanted.iter().any(|name| name == own.0)) {
        let (mut walk, mut all) = (Walk::default(), Cost::default());
        for plan in plans(kernel, &defines)? {
            walk.bind(&plan.parameters, &defines);
            all.add(walk.cost(&plan.versions.first().context("a plan without versions")?.body, PATHS), 1.0);
        }
        let Cost { work, time, serial, .. } = all;
        match work > serial {
            true => {
                let (ready, alone) = ((work - serial) / (time - serial), 100.0 * serial / work);
                println!("{kernel:16}{ready:>14.0}{alone:>13.1}%{:>12.0}", work / time);
            }
            false => println!("{kernel:16}{:>40}", "no threads"),
        }
    }
    Ok(())
}
