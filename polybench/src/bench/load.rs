//! How busy other processes keep the machine.

use std::fs;
use std::time::{Duration, Instant};

/// The kernel counts in hundredths of a second, which says little about less time than this.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);

pub struct LoadMeter {
    started: Instant,
    ticks: Option<f64>,
}

impl LoadMeter {
    pub fn start() -> Self {
        Self { started: Instant::now(), ticks: ticks_of_others() }
    }

    /// The mean number of cores that other processes have kept busy since the start.
    pub fn mean(&self) -> Option<f64> {
        let elapsed = Some(self.started.elapsed()).filter(|elapsed| *elapsed >= SHORTEST_WATCH)?;
        let seconds = (ticks_of_others()? - self.ticks?) / rustix::param::clock_ticks_per_second() as f64;
        Some((100.0 * seconds.max(0.0) / elapsed.as_secs_f64()).round() / 100.0)
    }
}

fn ticks_of_others() -> Option<f64> {
    busy_less_own(&fs::read_to_string("/proc/stat").ok()?, &fs::read_to_string("/proc/self/stat").ok()?)
}

/// The formats are in proc_stat(5) and proc_pid_stat(5). The harness's own time includes its finished children's.
fn busy_less_own(machine: &str, process: &str) -> Option<f64> {
    let sum = |text: &str, fields: &[usize]| {
        fields.iter().map(|field| text.split_whitespace().nth(*field)?.parse::<f64>().ok()).sum::<Option<f64>>()
    };
    let (user, nice, system) = (1, 2, 3);
    let (_command, after_command) = process.rsplit_once(')')?;
    let (utime, stime, cutime, cstime) = (11, 12, 13, 14);
    Some(sum(machine, &[user, nice, system])? - sum(after_command, &[utime, stime, cutime, cstime])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_time_and_the_harnesss_own_do_not_count() {
        let machine = "cpu  700 200 100 50000 40 0 0 9 0 0\ncpu0 350 100 50 25000 20 0 0 4 0 0\n";
        let process = "77 (a b) c) S 1 77 77 0 -1 4194304 900 8000 0 0 1 2 30 400 20 0 1 0 5";
        assert_eq!(busy_less_own(machine, process), Some(1000.0 - 433.0));
    }
}
