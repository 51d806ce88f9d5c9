//! What Linux says about this machine.

use rustix::thread::{CpuSet, sched_getaffinity};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Machine {
    /// Runs with the same name form one history.
    pub name: String,
    pub cpu: String,
    pub cores: usize,
    pub caches: BTreeMap<String, String>,
    pub memory_bytes: Option<u64>,
    pub gpu: Option<String>,
    pub system: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limits: Option<Limits>,
}

/// The most that one core does in a second: operations on each type, and bytes read from memory.
#[derive(Serialize, Deserialize)]
pub struct Limits {
    pub double: f64,
    pub float: f64,
    pub int: f64,
    pub memory: f64,
}

impl Machine {
    pub fn detect(name: Option<&str>) -> Self {
        let architecture = std::env::consts::ARCH;
        let cpu = field("/proc/cpuinfo", "model name").unwrap_or_else(|| architecture.to_owned());
        let cores = cpus_by_preference().len();
        let kibibytes = field("/proc/meminfo", "MemTotal").and_then(|text| text.split(' ').next()?.parse::<u64>().ok());
        Self {
            name: name.map_or_else(|| format!("{cpu}, {cores} cores"), str::to_owned),
            cpu,
            cores,
            caches: (0..).map_while(cache).collect(),
            memory_bytes: kibibytes.map(|kibibytes| kibibytes * 1024),
            gpu: gpu_from_proc().or_else(gpu_from_nvidia_smi),
            system: format!("Linux {} {architecture}", line("/proc/sys/kernel/osrelease").unwrap_or_default()),
            limits: None,
        }
    }
}

/// The CPUs that this process may use: one of each core before any second one, and CPU 0, which takes most
/// interrupts, as late as that allows.
pub fn cpus_by_preference() -> Vec<usize> {
    let allowed = sched_getaffinity(None).unwrap_or_default();
    let mut cpus: Vec<usize> = (0..CpuSet::MAX_CPU).rev().filter(|&cpu| allowed.is_set(cpu)).collect();
    cpus.sort_by_cached_key(|cpu| {
        let siblings = line(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"));
        siblings.is_some_and(|siblings| siblings.split([',', '-']).next() != Some(&cpu.to_string()))
    });
    cpus
}

fn gpu_from_proc() -> Option<String> {
    let gpus = fs::read_dir("/proc/driver/nvidia/gpus").ok()?.flatten();
    gpus.filter_map(|gpu| field(gpu.path().join("information"), "Model")).find(|model| model != "Unknown")
}

/// A container may have the device without the driver's files in /proc.
fn gpu_from_nvidia_smi() -> Option<String> {
    let output = Command::new("nvidia-smi").args(["--query-gpu=name", "--format=csv,noheader"]).output().ok()?;
    let names = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    Some(names.lines().next()?.trim().to_owned())
}

fn cache(index: u32) -> Option<(String, String)> {
    let property = |name| line(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"));
    let kind = match property("type")?.as_str() {
        "Data" => "d",
        "Instruction" => "i",
        _ => "",
    };
    Some((format!("L{}{kind}", property("level")?), property("size")?))
}

fn line(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn field(path: impl AsRef<Path>, key: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    let (_, value) = text.lines().filter_map(|line| line.split_once(':')).find(|(name, _)| name.trim() == key)?;
    Some(value.trim().to_owned())
}
