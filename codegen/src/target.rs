//! The machine that code is written for, and what the scheduler needs to know of it.

use crate::text::escaped;
use crate::{Error, llvm};
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::targets::{TargetMachine, TargetTriple};
use inkwell::values::FunctionValue;
use polyopt_model::{Machine, Packed};

pub(crate) const CPU_ATTRIBUTES: [&str; 3] = ["target-cpu", "target-features", "tune-cpu"];

/// A triple and a CPU, as LLVM names them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub triple: String,
    /// Empty for the architecture's baseline.
    pub cpu: String,
    pub features: String,
    /// The widest vectors that are wanted, in bits.
    pub preferred_width: Option<i64>,
}

fn text(triple: &TargetTriple) -> String {
    triple.as_str().to_string_lossy().into_owned()
}

impl Target {
    /// This machine.
    pub fn native() -> Target {
        Target {
            triple: text(&TargetMachine::get_default_triple()),
            cpu: TargetMachine::get_host_cpu_name().to_string(),
            features: TargetMachine::get_host_cpu_features().to_string(),
            preferred_width: None,
        }
    }

    /// The baseline CPU of a triple, which may be abbreviated.
    pub fn named(triple: &str) -> Target {
        let triple = text(&TargetMachine::normalize_triple(&TargetTriple::create(triple)));
        Target { triple, cpu: String::new(), features: String::new(), preferred_width: None }
    }

    /// The module's own triple, which may be empty.
    pub fn of_module(module: &Module) -> Target {
        Target {
            triple: text(&module.get_triple()),
            cpu: String::new(),
            features: String::new(),
            preferred_width: None,
        }
    }

    /// This target, with the CPU that a function asks for.
    pub fn of_function(&self, function: FunctionValue) -> Target {
        let attribute = |key, default: &String| match function.get_string_attribute(AttributeLoc::Function, key) {
            Some(attribute) => attribute.get_string_value().to_string_lossy().into_owned(),
            None => default.clone(),
        };
        Target {
            triple: self.triple.clone(),
            cpu: attribute("target-cpu", &self.cpu),
            features: attribute("target-features", &self.features),
            preferred_width: attribute("prefer-vector-width", &String::new()).parse().ok(),
        }
    }

    fn lacks(&self, feature: &str) -> bool {
        self.features.split(',').any(|own| own.strip_prefix('-') == Some(feature))
    }

    /// Whether flags have taken away the vectors that every CPU of its architecture has.
    pub fn forbids_vectors(&self) -> bool {
        ["sse", "sse2", "neon", "fp-armv8"].iter().any(|feature| self.lacks(feature))
    }

    /// This target with AVX2, if it has narrower vectors and no flag rules that out. Multiply-adds round as before.
    pub fn with_avx2(&self, machine: &Machine) -> Option<Target> {
        let is_open = self.architecture() == "x86_64"
            && machine.vector_bytes < 32
            && self.preferred_width.is_none_or(|bits| bits >= 256)
            && !["sse3", "ssse3", "sse4.1", "sse4.2", "avx", "avx2"].iter().any(|feature| self.lacks(feature));
        let features = format!("{},+avx2", self.features).trim_start_matches(',').into();
        is_open.then(|| Target { features, ..self.clone() })
    }

    /// This target with AVX-512, if no flag rules that out.
    pub(crate) fn with_avx512(&self) -> Option<Target> {
        const PARTS: [&str; 4] = ["avx512f", "avx512bw", "avx512dq", "avx512vl"];
        let is_open = self.preferred_width.is_none_or(|bits| bits >= 512)
            && !PARTS.iter().chain(&["fma", "f16c"]).any(|feature| self.lacks(feature));
        let features = PARTS.iter().fold(self.features.clone(), |features, part| format!("{features},+{part}"));
        is_open.then(|| Target { features, preferred_width: Some(512), ..self.clone() })
    }

    /// As LLVM names it, such as `aarch64`.
    pub fn architecture(&self) -> &str {
        match self.triple.split('-').next().unwrap_or_default() {
            "arm64" => "aarch64",
            "amd64" | "x86_64h" => "x86_64",
            other => other,
        }
    }

    /// Whether its objects are Mach-O.
    pub fn is_apple(&self) -> bool {
        self.triple.contains("-apple-")
    }

    /// Whether its modules are device code.
    pub fn is_gpu(&self) -> bool {
        ["nvptx", "amdgcn", "r600", "spir"].iter().any(|prefix| self.architecture().starts_with(prefix))
    }

    /// Whether optimised code can be written for it.
    pub fn is_supported(&self) -> bool {
        let has_narrow_pointers = self.triple.ends_with("x32") || self.triple.ends_with("ilp32");
        matches!(self.architecture(), "x86_64" | "aarch64")
            && !has_narrow_pointers
            && (self.is_apple() || self.triple.contains("-linux"))
    }

    pub(crate) fn llvm(&self) -> Result<TargetMachine, Error> {
        llvm::target_machine(&self.triple, &self.cpu, &self.features)
    }

    /// For a function of generated code.
    pub(crate) fn attributes(&self) -> String {
        let pairs = [("target-cpu", &self.cpu), ("target-features", &self.features)];
        let pairs = pairs.iter().filter(|(_, value)| !value.is_empty());
        let mut cpu: String =
            pairs.map(|(key, value)| format!(" \"{key}\"=\"{}\"", escaped(value.as_bytes()))).collect();
        cpu.extend(self.preferred_width.map(|bits| format!(" \"prefer-vector-width\"=\"{bits}\"")));
        let widest = self.preferred_width.unwrap_or(512);
        format!(
            "nounwind uwtable \"{}\" \"min-legal-vector-width\"=\"{widest}\"{cpu}",
            polyopt_scop::OPTIMIZED_ATTRIBUTE
        )
    }

    /// LLVM's C API does not say which features a CPU's name implies, so this looks at the code that it generates.
    pub fn machine(&self) -> Result<Machine, Error> {
        let is_arm = self.architecture() == "aarch64";
        let extend = if is_arm { "sext" } else { "zext" };
        let probe = format!(
            "target triple = \"{}\"\n\
             define void @probe(ptr %p, ptr %q) {} {{\n\
               %x = load <16 x float>, ptr %p\n\
               %y = call <16 x float> @llvm.fmuladd.v16f32(<16 x float> %x, <16 x float> %x, <16 x float> %x)\n\
               store <16 x float> %y, ptr %p\n\
               %a = load <64 x i8>, ptr %q\n\
               %b = add <64 x i8> %a, %a\n\
               store <64 x i8> %b, ptr %q\n\
               %c = load <16 x i8>, ptr %p\n\
               %d = load <16 x i8>, ptr %q\n\
               %e = {extend} <16 x i8> %c to <16 x i32>\n\
               %f = sext <16 x i8> %d to <16 x i32>\n\
               %g = mul <16 x i32> %e, %f\n\
               %h = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %g)\n\
               store volatile i32 %h, ptr %q\n\
               ret void\n}}",
            self.triple,
            self.attributes()
        );
        let assembly = llvm::assembly_of(&probe, &self.llvm()?)?;
        let vector_bytes = [("zmm", 64), ("ymm", 32)]
            .iter()
            .find(|(register, _)| assembly.contains(register))
            .map_or(16, |found| found.1);
        let l2_kib = match vector_bytes {
            64 => 1024,
            _ if is_arm || self.cpu.starts_with("znver") => 512,
            _ => 256,
        };
        let register = format!("{}mm", ["x", "y", "z"][vector_bytes as usize / 32]);
        let adds_bytes = assembly.lines().any(|line| line.contains("paddb") && line.contains(&register));
        let byte_sums: &[Packed] = match (adds_bytes, assembly.contains("vpdpbusd") || assembly.contains("sdot")) {
            (true, true) => &[Packed::DistanceU8, Packed::DotU8ByI8],
            (true, false) => &[Packed::DistanceU8],
            (false, true) if is_arm => &[Packed::DotI8, Packed::DotU8],
            (false, _) => &[],
        };
        Ok(Machine {
            byte_sums,
            vector_bytes: vector_bytes.min(self.preferred_width.map_or(vector_bytes, |bits| (bits / 8).max(16))),
            vector_registers: if is_arm || vector_bytes == 64 { 32 } else { 16 },
            fuses_multiply_add: assembly.contains("fmadd") || assembly.contains("fmla"),
            l1_bytes: 32 << 10,
            l2_bytes: l2_kib << 10,
        })
    }
}
