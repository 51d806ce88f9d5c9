//! Builds LLVM IR as text. LLVM's parser and verifier then check all of it before any is used.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// Appends an instruction that yields a value, and returns the value's name.
macro_rules! value {
    ($function:expr, $($text:tt)*) => {{ let text = format!($($text)*); $function.value(text) }};
}

/// Appends an instruction that yields nothing.
macro_rules! emit {
    ($function:expr, $($text:tt)*) => {{ let text = format!($($text)*); $function.line(text) }};
}
pub(crate) use {emit, value};

/// Any bytes as the inside of a quoted name or string.
pub fn escaped(bytes: &[u8]) -> String {
    let is_plain = |byte: u8| byte == b' ' || (byte.is_ascii_graphic() && !b"\"\\".contains(&byte));
    bytes
        .iter()
        .map(|&byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:02X}") })
        .collect()
}

pub fn global(name: &str) -> String {
    format!("@\"{}\"", escaped(name.as_bytes()))
}

#[derive(Default)]
pub struct ModuleText {
    definitions: String,
    declarations: BTreeSet<String>,
    metadata: Vec<String>,
    constants: usize,
    /// The name of each, by its code.
    pub procedures: BTreeMap<String, String>,
}

impl ModuleText {
    pub fn define(&mut self, text: &str) {
        self.definitions += text;
        self.definitions += "\n";
    }

    pub fn declare(&mut self, signature: String) {
        self.declarations.insert(signature);
    }

    /// A private global with this type and value.
    pub fn data(&mut self, kind: &str, contents: &str) -> String {
        self.constants += 1;
        let name = format!("@polyopt.data.{}", self.constants);
        self.define(&format!("{name} = private {kind} {contents}, align 8"));
        name
    }

    /// The bytes, and a zero after them.
    pub fn string(&mut self, bytes: &[u8]) -> String {
        self.data("unnamed_addr constant", &format!("[{} x i8] c\"{}\\00\"", bytes.len() + 1, escaped(bytes)))
    }

    pub fn node(&mut self, operands: &str) -> String {
        let text = format!("!{{{operands}}}");
        let known = self.metadata.iter().position(|node| *node == text);
        format!("!{}", known.unwrap_or_else(|| self.add_node(text)))
    }

    /// The identity of a loop, with these properties.
    pub fn loop_node(&mut self, properties: &[&str]) -> String {
        let properties: Vec<String> = properties.iter().map(|property| self.node(property)).collect();
        let text = format!("distinct !{{!{}, {}}}", self.metadata.len(), properties.join(", "));
        format!("!{}", self.add_node(text))
    }

    fn add_node(&mut self, text: String) -> usize {
        self.metadata.push(text);
        self.metadata.len() - 1
    }

    pub fn finish(&self, triple: &str, layout: &str) -> String {
        let mut text = format!("target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n{}", self.definitions);
        self.declarations.iter().for_each(|signature| _ = writeln!(text, "declare {signature}"));
        self.metadata.iter().enumerate().for_each(|(number, node)| _ = writeln!(text, "!{number} = {node}"));
        text
    }
}

pub struct FunctionText {
    allocas: String,
    body: String,
    names: usize,
    shared_slots: usize,
    /// The label of the block being written.
    pub block: String,
}

impl Default for FunctionText {
    fn default() -> Self {
        FunctionText { allocas: String::new(), body: String::new(), names: 0, shared_slots: 0, block: "%entry".into() }
    }
}

impl FunctionText {
    pub fn fresh(&mut self, hint: &str) -> String {
        self.names += 1;
        format!("%{hint}{}", self.names)
    }

    pub fn line(&mut self, text: String) {
        _ = writeln!(self.body, "  {text}");
    }

    pub fn value(&mut self, text: String) -> String {
        let name = self.fresh("v");
        _ = writeln!(self.body, "  {name} = {text}");
        name
    }

    pub fn alloca(&mut self, bytes: i64, align: i64) -> String {
        self.alloca_in(0, bytes, align)
    }

    pub fn alloca_in(&mut self, address_space: u32, bytes: i64, align: i64) -> String {
        let name = self.fresh("stack");
        _ = writeln!(self.allocas, "  {name} = alloca [{bytes} x i8], align {align}, addrspace({address_space})");
        name
    }

    /// The address of the 8-byte slot at this position.
    pub fn slot(&mut self, frame: &str, position: usize) -> String {
        value!(self, "getelementptr i64, ptr {frame}, i64 {position}")
    }

    /// Stack memory that holds these typed values, one in each 8-byte slot.
    pub fn frame(&mut self, values: &[String]) -> String {
        let frame = self.alloca(8 * values.len().max(1) as i64, 8);
        self.fill(frame, values)
    }

    /// The same, in memory that the next such frame takes over.
    pub fn shared_frame(&mut self, values: &[String]) -> String {
        self.shared_slots = self.shared_slots.max(values.len());
        self.fill("%shared".into(), values)
    }

    fn fill(&mut self, frame: String, values: &[String]) -> String {
        for (position, typed) in values.iter().enumerate() {
            let slot = self.slot(&frame, position);
            emit!(self, "store {typed}, ptr {slot}");
        }
        frame
    }

    pub fn start(&mut self, label: &str) {
        _ = writeln!(self.body, "{}:", &label[1..]);
        self.block = label.into();
    }

    /// Ends the current block with a jump to a new one.
    pub fn flow_into(&mut self, label: &str) {
        emit!(self, "br label {label}");
        self.start(label);
    }

    /// Goes on only if the condition holds, and to `otherwise` if not.
    pub fn continue_if(&mut self, cond: &str, otherwise: &str) {
        let next = self.fresh("ok");
        emit!(self, "br i1 {cond}, label {next}, label {otherwise}");
        self.start(&next);
    }

    pub fn finish(self, head: &str) -> String {
        format!("define {head} {}", self.into_body())
    }

    /// With its braces.
    pub fn into_body(mut self) -> String {
        if self.shared_slots > 0 {
            _ = writeln!(self.allocas, "  %shared = alloca [{} x i64]", self.shared_slots);
        }
        format!("{{\nentry:\n{}{}}}\n", self.allocas, self.body)
    }
}
