//! Makes a region's GPU version, and decides where it pays.

use super::Planner;
use crate::budget::budget;
use crate::cost::device::{DeviceEstimate, FAST_DOUBLES};
use crate::cost::timings::MIN_WORK;
use crate::cost::{CostModel, DeviceVerdict};
use crate::declined::Declined;
use crate::explain::listing::Listing;
use crate::lower::changes::store_only_changes;
use crate::lower::{Lowering, transfer};
use crate::recipes::gpu::{GpuRecipes, obstacle};
use crate::transform::canonical::as_written;
use crate::transform::for_device::for_device;
use crate::transform::inline;
use crate::tree::{Shape, Tree};
use crate::{guard, verify};
use polyopt_model::{Buffer, Cond, Node, Offload, Transfers, Version, WarmUp, timed};

/// How many budgets of isl operations the GPU version gets.
const GPU_BUDGETS: u64 = 3;

pub struct Offloaded {
    pub version: Version,
    pub changes: Vec<String>,
    /// If its sizes are constants.
    pub estimate: Option<DeviceEstimate>,
}

impl<'a> Planner<'a> {
    /// Blocks of steps are a CPU's way with a factorisation.
    fn without_blocks(&self) -> Result<Option<Planner<'a>>, Declined> {
        let prepared = || (as_written(self.original, self.options.fast_math), Default::default());
        let has_blocks = !self.scop.pinned.is_empty();
        has_blocks.then(|| Planner::of_prepared(self.original, prepared(), self.machine, self.options)).transpose()
    }

    /// For `polyopt explain`.
    pub fn gpu_listing(&self) -> Result<Listing, Declined> {
        let plain = self.without_blocks()?;
        let planner = plain.as_ref().unwrap_or(self);
        Ok(Listing::of(&planner.scop, &planner.on_device(&mut planner.guard(self.original)?.1)?.0)?)
    }

    /// Tiles across time are hard on isl. If they are over the budget, each step gets its own launch.
    fn on_device(&self, buffers: &mut Vec<Buffer>) -> Result<(Tree, Option<(Node, Transfers)>), Declined> {
        let (known, is_parallel) =
            (buffers.len(), |shape: &Shape| shape.occupies_block() && !matches!(shape, Shape::Staged { .. }));
        let mut attempt = |tiles_time: bool| {
            polyopt_isl::set_budget(GPU_BUDGETS * budget(&self.scop));
            buffers.truncate(known);
            let recipes = GpuRecipes { scop: &self.scop, options: self.options, tiles_time };
            let tree = timed("schedule", || recipes.schedule(&self.whole))?;
            let lowered = tree.any(&is_parallel).then(|| self.lowered_for_device(&tree, buffers)).transpose()?;
            Ok((tree, lowered))
        };
        match attempt(true) {
            Err(Declined::Budget) => attempt(false),
            other => other,
        }
    }

    /// `on_cpu` is the version that it has to beat. The inner error says why the region stays on the CPU.
    pub fn gpu_version(
        &self,
        on_cpu: Option<&Node>,
        buffers: &mut Vec<Buffer>,
    ) -> Result<Result<Offloaded, String>, Declined> {
        polyopt_isl::set_budget(GPU_BUDGETS * budget(&self.scop));
        if let Some(planner) = self.without_blocks()? {
            return planner.gpu_version(on_cpu, buffers);
        }
        let (scop, options) = (&self.scop, self.options);
        if let Some(reason) = obstacle(scop, options.fast_math) {
            return Ok(Err(reason));
        }
        if let Some(array) = transfer::uncertain_rows(scop)? {
            return Ok(Err(format!(
                "rows of {} are touched only under a condition, and may not exist",
                scop.arrays[array].name
            )));
        }
        let (tree, Some((body, transfers))) = self.on_device(buffers)? else {
            return Ok(Err("it has no parallel loop".into()));
        };
        let verdict = self.device_verdict(on_cpu, &body, &transfers, buffers)?;
        // Without a counter, each call must repay the start.
        let counts = self.is_exact() && !options.force;
        let expected = scop.expectations.iter().filter(|cond| !cond.is_false());
        let condition = self.has_work(if counts { MIN_WORK } else { verdict.first_work })
            & verdict.wins
            & Cond::all(expected.cloned());
        if condition.is_false() {
            return Ok(Err("no GPU is expected to beat the CPU".into()));
        }

        let mut kernels = 0;
        body.walk(&mut |node| kernels += usize::from(matches!(node, Node::Launch(_))));
        let count = format!("{kernels} GPU kernel{}", if kernels == 1 { "" } else { "s" });
        let estimate = self.work.as_constant().map(|_| FAST_DOUBLES.estimate_fixed(&body, &transfers, buffers));
        let offload = Offload {
            backends: options.backends.clone(),
            real_gpus_only: options.real_gpus_only,
            pays_with_slow_doubles: verdict.wins_with_slow_doubles,
            warm_up: counts.then(|| WarmUp { work: self.work.clone(), needed: verdict.first_work }),
            transfers,
        };
        let changes = [count].into_iter().chain(tree.changes()).collect();
        Ok(Ok(Offloaded { version: Version { condition, body, offload: Some(offload) }, changes, estimate }))
    }

    fn lowered_for_device(&self, tree: &Tree, buffers: &mut Vec<Buffer>) -> Result<(Node, Transfers), Declined> {
        timed("verify", || verify::verify(&self.scop, &self.dependences, tree))?;
        let on_device = for_device(&self.scop)?;
        let mut lowering = Lowering::new(&on_device, self.machine, self.options, &self.names, buffers);
        let (body, _) = timed("lower", || lowering.version(tree))?;
        let mut inspector = guard::Inspector { machine: self.machine, names: &self.names, buffers };
        let mut transfers = transfer::transfers(&self.scop, &on_device, &body.buffers(), &mut inspector)?;
        store_only_changes(&mut transfers.write_back, &self.spared);
        Ok((body, transfers))
    }

    fn device_verdict(
        &self,
        on_cpu: Option<&Node>,
        body: &Node,
        transfers: &Transfers,
        buffers: &[Buffer],
    ) -> Result<DeviceVerdict, Declined> {
        if self.options.force {
            return Ok(DeviceVerdict { wins: Cond::TRUE, wins_with_slow_doubles: Cond::TRUE, first_work: 0 });
        }
        polyopt_isl::set_budget(budget(self.original));
        let mut model = CostModel::new(self.original, buffers, &self.work, &[], &self.options.facts, self.machine)?;
        model.kept_share = inline::kept_share(self.original, &self.scop);
        let alone = on_cpu.map(|body| match body {
            Node::Team { size, body, .. } => Node::Block(vec![Node::Let(*size, 1.into()), (**body).clone()]),
            other => other.clone(),
        });
        Ok(timed("cost", || model.compare_with_device(alone.as_ref(), body, transfers, buffers)))
    }
}
