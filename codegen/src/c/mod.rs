//! Writes the CPU version of a plan as a C function with OpenMP.

mod arithmetic;
mod compute;
mod control;

use polyopt_model::{
    Address, Buffer, Check, Index, NOWHERE, Node, Notation, PARAMETER_LIMIT, Plan, Sharing, Source, Spans, Type, Var,
    Version, identifier,
};
use std::collections::BTreeMap;

const FLOATING_POINT: &str = include_str!("../../runtime/cpu/floating_point.h");

const SPANS: &str = include_str!("../../runtime/cpu/spans.h");

/// A plan to be written as C.
pub struct CFunction<'a> {
    /// What its name begins with.
    pub name: &'a str,
    pub plan: &'a Plan,
    /// In which order to take the parameters that are arguments.
    pub argument_order: Vec<usize>,
    pub fuses_multiply_add: bool,
}

/// A file that compiles on its own, unless no plan has a CPU version.
pub fn c_source(functions: &[CFunction]) -> Option<String> {
    let (mut text, mut names) = ([include_str!("prelude.h"), FLOATING_POINT].join("\n"), Vec::new());
    if functions.iter().flat_map(|function| &function.plan.guard).any(|check| check.spans.is_some()) {
        text += SPANS;
    }
    for function in functions {
        let Some(version) = function.plan.versions.iter().find(|version| version.offload.is_none()) else { continue };
        let name = identifier(&format!("{}_polyopt", function.name), &names);
        let mut writer = Writer::new(function);
        writer.function(&name, function, version);
        text += &writer.text;
        names.push(name);
    }
    (!names.is_empty()).then_some(text)
}

struct Writer<'a> {
    plan: &'a Plan,
    fuses_multiply_add: bool,
    parameters: Vec<String>,
    buffers: Vec<String>,
    /// The variables in scope.
    vars: BTreeMap<Var, String>,
    text: String,
    depth: usize,
}

/// The type of a value in a computation. Integers are held without a sign.
fn held(ty: Type) -> String {
    match ty {
        Type::Int(_) | Type::Pointer => format!("uint{}_t", 8 * ty.bytes()),
        Type::Half => "_Float16".into(),
        Type::BFloat => "__bf16".into(),
        floating => floating.to_string(),
    }
}

/// The type of a value outside the function.
fn passed(ty: Type) -> String {
    match ty {
        Type::Int(_) => format!("int{}_t ", 8 * ty.bytes()),
        Type::Pointer => "void *".into(),
        floating => held(floating) + " ",
    }
}

impl<'a> Writer<'a> {
    fn new(function: &CFunction<'a>) -> Writer<'a> {
        let plan = function.plan;
        let parameters = Notation::of_parameters(&plan.parameters).parameters;
        let mut taken = parameters.clone();
        let name = |buffer: &Buffer| match buffer {
            Buffer::Memory { base, .. } => parameters[*base].clone(),
            own => {
                taken.push(identifier(own.name(), &taken));
                taken[taken.len() - 1].clone()
            }
        };
        let (buffers, fuses_multiply_add) = (plan.buffers.iter().map(name).collect(), function.fuses_multiply_add);
        Writer { plan, fuses_multiply_add, parameters, buffers, vars: BTreeMap::new(), text: String::new(), depth: 0 }
    }

    fn line(&mut self, line: impl AsRef<str>) {
        let indent = if line.as_ref().starts_with('#') { 0 } else { 2 * self.depth };
        self.text += &format!("{:indent$}{}\n", "", line.as_ref());
    }

    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        let outer = self.vars.clone();
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.vars = outer;
        self.line("}");
    }

    fn var(&self, var: Var) -> String {
        match var {
            Var::Param(number) if self.plan.parameters[number].ty == Type::Pointer => {
                format!("(int64_t){}", self.parameters[number])
            }
            Var::Param(number) => self.parameters[number].clone(),
            other => self.vars.get(&other).cloned().unwrap_or_else(|| format!("po_unbound_{other}")),
        }
    }

    /// A choice between two small constants would otherwise be an `int`.
    fn index(&self, index: &Index) -> String {
        index.text(&|var| self.var(var)).replace(" ? ", " ? 0L + ")
    }

    fn cond(&self, cond: &polyopt_model::Cond) -> String {
        cond.text(&|var| self.var(var)).replace(" ? ", " ? 0L + ")
    }

    /// The same in 128 bits, from the text that `write` makes with a spelling.
    fn wide(&self, write: impl Fn(polyopt_model::Spelling) -> String) -> String {
        let text = write(&|var| format!("(po_wide){}", self.var(var))).replace(" ? ", " ? (po_wide)0 + ");
        ["min(", "max(", "floord("].iter().fold(text, |text, call| text.replace(call, &format!("po_{call}")))
    }

    fn pointer(&self, address: &Address) -> String {
        let (start, offset) = self.place(address);
        format!("{start} + ({offset})")
    }

    /// A pointer, and the bytes from there to an address.
    fn place(&self, address: &Address) -> (String, String) {
        match self.plan.rows_of(address.buffer) {
            Some((base, _)) => self.place_from(base, &address.offset),
            None => (self.buffers[address.buffer].clone(), self.index(&address.offset)),
        }
    }

    fn place_from(&self, base: usize, offset: &Index) -> (String, String) {
        let Some(table) = self.plan.parameters[base].row_table() else {
            return (self.parameters[base].clone(), self.index(offset));
        };
        let (entry, rest) = table.locate(offset);
        let (start, entry) = self.place_from(table.base, &entry);
        (format!("PO_AT(char *, {start}, {entry})"), self.index(&rest))
    }

    /// Names a variable anew if it is bound again.
    fn bind(&mut self, var: Var) -> String {
        let name = self.vars.get(&var).map_or(var.to_string(), |earlier| format!("po_{earlier}"));
        self.vars.insert(var, name.clone());
        name
    }

    fn require(&mut self, cond: &polyopt_model::Cond, meaning: &str) {
        if !cond.is_true() {
            self.line(format!("// Only if {}.", meaning.escape_debug()));
            let holds = if cond.is_false() { "0".into() } else { self.wide(|spelling| cond.text(spelling)) };
            self.line(format!("if (!({holds})) return 0;"));
        }
    }

    fn function(&mut self, name: &str, function: &CFunction, version: &Version) {
        let plan = self.plan;
        let arguments =
            Vec::from_iter((0..plan.parameters.len()).filter(|&n| plan.parameters[n].source == Source::Argument));
        let is_written = |number: usize| {
            let is_based = |address: &Address| matches!(plan.buffers[address.buffer], Buffer::Memory { base, .. } if base == number);
            version.body.any_op(|op| op.is_store() && op.place().is_some_and(is_based))
        };
        let argument = |&position: &usize| {
            let (number, ty) = (arguments[position], plan.parameters[arguments[position]].ty);
            let constant = if ty == Type::Pointer && !is_written(number) { "const " } else { "" };
            format!("{constant}{}po_in_{}", passed(ty), self.parameters[number])
        };
        let results =
            plan.results.iter().map(|&(buffer, ty)| format!("{}*po_out_{}", passed(ty), self.buffers[buffer]));
        let signature = Vec::from_iter(function.argument_order.iter().map(argument).chain(results)).join(", ");
        self.line("\n// Returns 1 when it is done. Returns 0, with nothing changed, where the original loops must run instead.");
        self.block(format!("int {name}({signature})"), |writer| {
            writer.bind_parameters();
            for &(buffer, _) in &plan.results {
                writer.line(format!("char *const {0} = (char *)po_out_{0};", writer.buffers[buffer]));
            }
            plan.guard.iter().for_each(|check| writer.check(check));
            writer.require(&version.condition, "there is enough work");
            writer.version(&version.body);
        });
    }

    fn bind_parameters(&mut self) {
        for (parameter, name) in self.plan.parameters.iter().zip(self.parameters.clone()) {
            let value = match &parameter.source {
                Source::Argument => format!("po_in_{name}"),
                Source::Derived(index) => {
                    let exact = self.wide(|spelling| index.text(spelling));
                    self.line(format!("if ({exact} != (int64_t)({exact})) return 0;"));
                    exact
                }
                Source::Loaded { base, offset, when, .. } => {
                    self.require(when, &format!("the source reads {name}"));
                    let (start, offset) = self.place_from(*base, offset);
                    format!("PO_AT({}, {start}, {offset})", passed(parameter.ty).trim_end())
                }
                Source::Rows(_) => continue,
                Source::Pitch => {
                    self.line(format!("const int64_t {name} __attribute__((unused)) = {PARAMETER_LIMIT};"));
                    continue;
                }
            };
            self.line(match parameter.ty {
                Type::Pointer => format!("char *const {name} = (char *){value};"),
                Type::Int(bits) if !parameter.ty.fills_its_bytes() => {
                    format!("const int64_t {name} = po_signed({value}, {bits});")
                }
                Type::Int(_) => format!("const int64_t {name} = {value};"),
                floating => format!("const {floating} {name} = {value};"),
            });
        }
    }

    fn check(&mut self, check: &Check) {
        for inspection in &check.inspections {
            let reach = self.buffers[inspection.buffer].clone();
            self.line(format!("char *const {reach} = (char *)(int64_t[]){{{NOWHERE}, -{NOWHERE}}};"));
            self.node(&inspection.walk);
            for (var, offset) in [(inspection.first, 0), (inspection.end, 8)] {
                let name = self.bind(var);
                self.line(format!("const int64_t {name} = PO_AT(int64_t, {reach}, {offset});"));
            }
        }
        if let Some(spans) = &check.spans {
            let (list, count) = (self.buffers[spans.buffer].clone(), self.wide(|spelling| spans.count.text(spelling)));
            self.line(format!("char *const {list} = po_allocate({} * ({count}));", 2 * Spans::BYTES));
            self.line(format!("if (!{list}) return 0;"));
            self.node(&spans.walk);
            let name = self.bind(spans.are_apart);
            self.line(format!(
                "const int64_t {name} = po_are_apart(po_sorted((struct po_span *){list}, {count}), {count});"
            ));
            self.line(format!("free({list});"));
        }
        self.require(&check.cond, &check.meaning);
    }

    fn version(&mut self, body: &Node) {
        if body.any_op(|op| op.ty.is_floating()) {
            self.line("if (po_traps()) return 0;");
        }
        if let Node::Team { threads, shares, size, .. } = body {
            let wanted = threads.map_or("omp_get_max_threads()".into(), |count| count.to_string());
            self.line(format!("const int po_threads = {} >= 1 ? {wanted} : 1;", self.index(shares)));
            self.vars.insert(*size, "(int64_t)po_threads".into());
        }
        self.line("struct po_failure po_failure = {0};");
        self.line("const int po_errno = errno;");
        let mut blocks = Vec::new();
        for buffer in body.buffers() {
            let Buffer::Heap { bytes, sharing, .. } = &self.plan.buffers[buffer] else { continue };
            let (name, padded) = (self.buffers[buffer].clone(), crate::region::padded(bytes));
            let is_shared = *sharing == Sharing::Team || !matches!(body, Node::Team { .. });
            let (block, copies) = if is_shared { (name, "") } else { (format!("po_all_{name}"), "po_threads * ") };
            self.line(format!(
                "char *const {block} = po_allocate({copies}({}));",
                self.wide(|spelling| padded.text(spelling))
            ));
            blocks.push(block);
        }
        let has_memory = Vec::from_iter(std::iter::once("1".into()).chain(blocks.iter().cloned())).join(" && ");
        self.line(format!("const int po_has_memory = {has_memory};"));
        self.block("if (po_has_memory)", |writer| {
            writer.own_buffers(body, false);
            writer.node(body);
        });
        blocks.iter().for_each(|block| self.line(format!("free({block});")));
        self.line("errno = po_failure.code ? po_failure.code : po_errno;");
        self.line("return po_has_memory;");
    }

    /// Those that belong to one thread.
    fn own_buffers(&mut self, body: &Node, is_in_team: bool) {
        let buffers = if is_in_team { body.buffers() } else { body.buffers_outside_tasks() };
        for buffer in buffers {
            let name = self.buffers[buffer].clone();
            match &self.plan.buffers[buffer] {
                Buffer::Stack { bytes, .. } => self.line(format!("_Alignas(64) char {name}[{bytes}];")),
                Buffer::Heap { bytes, sharing: Sharing::PerThread, .. } if is_in_team => {
                    let each = self.index(&crate::region::padded(bytes));
                    self.line(format!("char *const {name} = po_all_{name} + omp_get_thread_num() * ({each});"));
                }
                _ => {}
            }
        }
    }
}
