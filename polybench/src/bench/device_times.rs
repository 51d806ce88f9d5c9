//! How a program that offloads says where its time went.

/// Asks for the lines that [`DeviceTimes::add_line`] reads.
pub const VARIABLE: &str = "POLYOPT_TIMES";

/// In seconds, summed over all offloaded regions of a run.
#[derive(Clone, Copy, Default)]
pub struct DeviceTimes {
    pub startup: f64,
    pub kernels: f64,
}

impl DeviceTimes {
    /// Takes what follows `polyopt: times: `, such as `cuda startup=0.4 transfers=0.01 kernels=0.001 launches=12`.
    pub fn add_line(&mut self, line: &str) -> Result<(), String> {
        let seconds = |name: &str| {
            let value = line.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
            let value = value.and_then(|value| value.parse::<f64>().ok());
            value.filter(|value| value.is_finite() && *value >= 0.0).ok_or(format!("no {name} time in `{line}`"))
        };
        self.startup += seconds("startup")?;
        self.kernels += seconds("kernels")?;
        Ok(())
    }
}
