//! `polyopt doctor --gpu`: runs a kernel of each shape on this machine's device, beside the CPU and the cost model.

use super::checks::Examiner;
use crate::cli::exit::EXIT_MISMATCH;
use crate::cli::flags::Backend;
use crate::cli::output::{Output, print};
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use polyopt_polybench::say;
use serde::Serialize;
use serde_json::Value;
use std::path::Path;
use std::process::{Command, ExitCode};

const SOURCE: &str = include_str!("shapes.c");
const SHAPES: [&str; 7] = ["product", "elimination", "points", "strips", "wavefront", "stencil", "sum"];

#[derive(Serialize)]
struct Results {
    schema: u32,
    polyopt: &'static str,
    backend: String,
    device: Option<String>,
    /// The side of the matrices.
    size: u32,
    shapes: Vec<Row>,
}

/// Times are those of a second call.
#[derive(Serialize)]
struct Row {
    shape: &'static str,
    /// What went wrong.
    fault: Option<String>,
    cpu_seconds: Option<f64>,
    kernel_seconds: Option<f64>,
    transfer_seconds: Option<f64>,
    model_kernel_seconds: Option<f64>,
    model_transfer_seconds: Option<f64>,
}

/// What a build of shapes.c wrote.
struct Run {
    succeeded: bool,
    arrays: Vec<u8>,
    said: String,
}

impl Run {
    fn of(executable: &Path, shape: &str, times: &str) -> Result<Run> {
        let output = Command::new(executable)
            .arg(shape)
            .env("POLYOPT_TIMES", times)
            .output()
            .context("cannot run the test program")?;
        Ok(Run {
            succeeded: output.status.success(),
            arrays: output.stdout,
            said: String::from_utf8_lossy(&output.stderr).into(),
        })
    }

    fn last_line(&self, start: &str) -> Option<&str> {
        self.said.lines().rev().find_map(|line| line.strip_prefix(start))
    }

    fn field(&self, start: &str, name: &str) -> Option<f64> {
        self.last_line(start)?.split(' ').find_map(|field| field.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }
}

pub fn run(examiner: &Examiner, backend: Backend, size: u32, out: &Path) -> Result<ExitCode> {
    let (output, backend) = (Output::claim(out, false, &[])?, choose(examiner, backend)?);
    std::fs::write(examiner.path("shapes.c"), SOURCE)?;
    let report = examiner.path("report.json");
    let build = |name: &str, options: &[&str]| {
        let (executable, size) = (examiner.path(name), format!("-DN={size}"));
        let files = ["-o", &executable.to_string_lossy(), "--report", &report.to_string_lossy()].map(String::from);
        let arguments = [options, &["--emit=exe", &size], &files.each_ref().map(String::as_str)].concat();
        match examiner.polyopt(&arguments, "shapes.c") {
            (true, _) => Ok(executable),
            (false, said) => bail!("cannot build the test program:\n{said}"),
        }
    };
    let (on_cpu, on_gpu) = (build("cpu", &[])?, build("gpu", &[&format!("--gpu={backend}"), "--trace"])?);
    let report: Value = serde_json::from_slice(&std::fs::read(report)?)?;

    let device = Run::of(&on_gpu, "sum", "kernels")?.last_line("polyopt: device: ").map(String::from);
    print(format!(
        "{backend}: {}, {size}×{size}; milliseconds, and the model's in brackets\n",
        device.as_deref().unwrap_or("no device")
    ))?;
    let mut shapes = Vec::new();
    for shape in SHAPES {
        let nest = report["scops"].as_array().into_iter().flatten().find(|nest| nest["function"] == shape);
        let row = Row::of(
            shape,
            &backend,
            &Run::of(&on_cpu, shape, "")?,
            &Run::of(&on_gpu, shape, "1")?,
            nest.unwrap_or(&Value::Null),
        );
        print(format!("{row}\n"))?;
        shapes.push(row);
    }
    let is_right = shapes.iter().all(|row| row.fault.is_none());
    let results = Results { schema: 1, polyopt: env!("CARGO_PKG_VERSION"), backend, device, size, shapes };
    output.write(serde_json::to_string_pretty(&results)? + "\n")?;
    say!("wrote {}; it names only the device, and helps to correct the model if you send it to us", out.display());
    Ok(ExitCode::from(if is_right { 0 } else { EXIT_MISMATCH }))
}

/// The first that runs a kernel.
fn choose(examiner: &Examiner, wanted: Backend) -> Result<String> {
    let all =
        if matches!(wanted, Backend::Auto) { vec![Backend::Cuda, Backend::Hip, Backend::Opencl] } else { vec![wanted] };
    let mut reasons = String::new();
    for name in all.iter().filter_map(ValueEnum::to_possible_value).map(|own| own.get_name().to_string()) {
        match examiner.run_on(&name) {
            Ok(()) => return Ok(name),
            Err(reason) => reasons += &format!("\n  {name}: {reason}"),
        }
    }
    bail!("no device runs a kernel{reasons}\n  hint: `polyopt doctor` says what to install")
}

impl Row {
    fn of(shape: &'static str, backend: &str, cpu: &Run, gpu: &Run, nest: &Value) -> Row {
        let fault = if !cpu.succeeded || !gpu.succeeded {
            Some("the program crashed".into())
        } else if gpu.last_line(&format!("polyopt: {shape}: ")) != Some(backend) {
            let reason = gpu.last_line("polyopt: note: ").or(nest["not_offloaded"].as_str());
            Some(format!("not run on the device: {}", reason.unwrap_or("no reason was given")))
        } else {
            (cpu.arrays != gpu.arrays).then(|| "the bits differ from the CPU's".into())
        };
        Row {
            shape,
            fault,
            cpu_seconds: cpu.field("shape: ", "seconds"),
            kernel_seconds: gpu.field("polyopt: times: ", "kernels"),
            transfer_seconds: gpu.field("polyopt: times: ", "transfers"),
            model_kernel_seconds: nest["gpu_estimate"]["kernel_seconds"].as_f64(),
            model_transfer_seconds: nest["gpu_estimate"]["transfer_seconds"].as_f64(),
        }
    }
}

impl std::fmt::Display for Row {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let times = [
            self.cpu_seconds,
            self.kernel_seconds,
            self.model_kernel_seconds,
            self.transfer_seconds,
            self.model_transfer_seconds,
        ];
        let [cpu, kernels, model_kernels, transfers, model_transfers] =
            times.map(|seconds| seconds.map_or("-".into(), |own| format!("{:.2}", own * 1e3)));
        let (shape, verdict) = (self.shape, self.fault.as_deref().unwrap_or("same bits"));
        write!(
            f,
            "  {shape:12} CPU {cpu:>8}  kernels {kernels:>8} ({model_kernels:>6})  transfers {transfers:>7} ({model_transfers:>6})  {verdict}"
        )
    }
}
