//! By how much each statement of a chain must lag behind its producers for all to share one loop.

use crate::cost::cpu::MAX_SHIFT;
use crate::tree::{Dimension, Group};
use polyopt_isl::Result;
use polyopt_model::Index;

impl Group {
    /// The least constants to add to a dimension so that no dependence goes backwards along it.
    pub fn shifts(&self, dim: &[Index]) -> Result<Option<Vec<i64>>> {
        let mut lags = Vec::new();
        for dependence in self.dependences.iter().filter(|dependence| !dependence.commutes) {
            let Some(lag) = dependence.pairs.max(&-dependence.distance(dim))? else { return Ok(None) };
            lags.push((dependence.source, dependence.sink, lag));
        }
        let mut shifts = vec![0; dim.len()];
        while let Some(&(source, sink, lag)) =
            lags.iter().find(|&&(source, sink, lag)| shifts[sink] < shifts[source] + lag)
        {
            shifts[sink] = shifts[source] + lag;
            if shifts[sink] > MAX_SHIFT {
                return Ok(None);
            }
        }
        Ok(Some(shifts))
    }
}

pub fn shifted(dim: &[Index], shifts: &[i64], sign: i64) -> Dimension {
    dim.iter().zip(shifts).map(|(position, shift)| position + sign * shift).collect()
}
