//! Moves a module to another triple or CPU, where that keeps its meaning.

use crate::Error;
use crate::target::{CPU_ATTRIBUTES, Target};
use inkwell::attributes::AttributeLoc;
use inkwell::module::Module;
use inkwell::targets::TargetTriple;

/// What macOS's C library and glibc call the same things.
const LIBC_NAMES: [(&str, &str); 4] =
    [("__stdinp", "stdin"), ("__stdoutp", "stdout"), ("__stderrp", "stderr"), ("__error", "__errno_location")];

/// Functions of macOS's C library in terms of glibc's.
const MACOS_FUNCTIONS: &str = "
define linkonce_odr hidden void @__assert_rtn(ptr %function, ptr %file, i32 %line, ptr %text) {
  call void @__assert_fail(ptr %text, ptr %file, i32 %line, ptr %function)
  unreachable
}
declare void @__assert_fail(ptr, ptr, i32, ptr)

define linkonce_odr hidden void @memset_pattern16(ptr %target, ptr %pattern, i64 %bytes) {
entry:
  br label %test
test:
  %at = phi i64 [0, %entry], [%next, %copy]
  %more = icmp ult i64 %at, %bytes
  br i1 %more, label %copy, label %done
copy:
  %phase = and i64 %at, 15
  %from = getelementptr i8, ptr %pattern, i64 %phase
  %to = getelementptr i8, ptr %target, i64 %at
  %byte = load i8, ptr %from
  store i8 %byte, ptr %to
  %next = add i64 %at, 1
  br label %test
done:
  ret void
}";

/// Traces of one architecture's calling convention or instruction set.
const BOUND_TO_ARCHITECTURE: [(&str, &str); 8] = [
    ("x86_fp80", "uses long double"),
    ("fp128", "uses long double"),
    (" byval(", "passes structures by value"),
    (" sret(", "returns structures"),
    ("@llvm.va_start", "defines a variadic function"),
    (" asm ", "has inline assembly"),
    ("@llvm.x86.", "uses x86 intrinsics"),
    ("@llvm.aarch64.", "uses AArch64 intrinsics"),
];

/// Moves a module to another target, unless it relies on what differs between the two.
pub fn retarget(module: &Module, to: &Target) -> Result<(), Error> {
    let from = Target::of_module(module);
    let machine = to.llvm()?;
    if !from.triple.is_empty() && from.triple != to.triple {
        if let Some(reason) = obstacle(module, &from, to) {
            return Err(Error::Input(format!(
                "cannot move this module from {} to {}: {reason}",
                from.triple, to.triple
            )));
        }
        rename_libc(module, &from, to);
    }
    module.set_triple(&TargetTriple::create(&to.triple));
    module.set_data_layout(&machine.get_target_data().get_data_layout());
    if from.is_apple() && !to.is_apple() {
        crate::llvm::link_text(module, MACOS_FUNCTIONS)?;
    }
    for function in module.get_functions() {
        CPU_ATTRIBUTES
            .iter()
            .chain(&["probe-stack"])
            .for_each(|key| function.remove_string_attribute(AttributeLoc::Function, key));
        for (key, value) in [("target-cpu", &to.cpu), ("target-features", &to.features)] {
            if !value.is_empty() && function.count_basic_blocks() > 0 {
                function
                    .add_attribute(AttributeLoc::Function, module.get_context().create_string_attribute(key, value));
            }
        }
    }
    Ok(())
}

fn obstacle(module: &Module, from: &Target, to: &Target) -> Option<String> {
    if from.is_gpu() {
        return Some("it is code for a GPU".into());
    }
    if !from.is_supported() || !to.is_supported() {
        return Some("only 64-bit x86 and Arm, on Linux and macOS, lay out data and calls alike".into());
    }
    let is_arm = from.architecture() == "aarch64";
    if from.architecture() == to.architecture() && from.is_apple() == to.is_apple() {
        return None;
    }
    let text = module.print_to_string().to_string();
    if to.is_apple() && text.contains(" = comdat ") {
        return Some("it has COMDAT sections, which Mach-O lacks".into());
    }
    let convention_differs = is_arm || from.architecture() != to.architecture();
    let found = BOUND_TO_ARCHITECTURE.iter().find(|(trace, _)| convention_differs && text.contains(trace));
    found.map(|(_, what)| format!("it {what}, where the two ABIs differ"))
}

fn rename_libc(module: &Module, from: &Target, to: &Target) {
    let symbols = module.get_functions().map(|function| function.as_global_value()).chain(module.get_globals());
    for symbol in symbols.filter(|symbol| symbol.is_declaration() && from.is_apple() != to.is_apple()) {
        let name = symbol.get_name().to_string_lossy().into_owned();
        let pair = LIBC_NAMES.iter().find(|(apple, linux)| name == *if to.is_apple() { linux } else { apple });
        if let Some((apple, linux)) = pair {
            symbol.set_name(if to.is_apple() { apple } else { linux });
        } else if let Some(exact) = name.strip_prefix("\u{1}_").filter(|exact| !exact.ends_with("$INODE64")) {
            // macOS's headers pin some names, with a suffix for the variant.
            symbol.set_name(exact.split('$').next().unwrap_or(exact));
        }
    }
}
