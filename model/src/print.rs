//! Indices, statements and plans as C-like text, for people to read.

use crate::{
    Address, Atom, Binary, Check, Computation, Cond, Control, Index, Kind, Launch, Loop, LoopKind, Node, Plan, Source,
    Type, Var,
};
use std::fmt::{Display, Formatter, Result};

fn join<T>(items: impl IntoIterator<Item = T>, separator: &str, text: impl Fn(T) -> String) -> String {
    items.into_iter().map(text).collect::<Vec<_>>().join(separator)
}

/// Begins the name of a [`Var::data`], and is in no other.
const DATA: char = '#';

impl Display for Var {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Var::Counter(n) if self.is_data() => write!(f, "{DATA}{n}"),
            Var::Param(n) => write!(f, "p{n}"),
            Var::Local(n) => write!(f, "t{n}"),
            Var::Counter(n) => write!(f, "i{n}"),
            Var::Later(n) => write!(f, "j{n}"),
        }
    }
}

/// As LLVM spells it.
impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Type::Int(bits) => write!(f, "i{bits}"),
            Type::Half => write!(f, "half"),
            Type::BFloat => write!(f, "bfloat"),
            Type::Float => write!(f, "float"),
            Type::Double => write!(f, "double"),
            Type::Pointer => write!(f, "ptr"),
        }
    }
}

/// How variables are spelled.
pub type Spelling<'a> = &'a dyn Fn(Var) -> String;

fn numbered(var: Var) -> String {
    var.to_string()
}

impl Atom {
    fn text(&self, name: Spelling) -> String {
        match self {
            Atom::Var(var) => name(*var),
            Atom::Div(a, b) => format!("floord({}, {})", a.text(name), b.text(name)),
            Atom::Min(a, b) => format!("min({}, {})", a.text(name), b.text(name)),
            Atom::Max(a, b) => format!("max({}, {})", a.text(name), b.text(name)),
            Atom::Select(c, a, b) => format!("({} ? {} : {})", c.text(name), a.text(name), b.text(name)),
        }
    }
}

impl Index {
    /// With variables spelled as given.
    pub fn text(&self, name: Spelling) -> String {
        let mut terms: Vec<_> = self.terms().collect();
        terms.sort_by_key(|&(coefficient, factors)| (coefficient < 0, factors.is_empty()));
        let term = |(position, (coefficient, factors)): (usize, (i64, &[Atom]))| {
            let sign = [["", "-"], [" + ", " - "]][usize::from(position > 0)][usize::from(coefficient < 0)];
            let size = coefficient.unsigned_abs();
            let number = (size != 1 || factors.is_empty()).then(|| size.to_string());
            let factors = number.into_iter().chain(factors.iter().map(|factor| factor.text(name)));
            format!("{sign}{}", join(factors, "*", |factor| factor))
        };
        if self.is_zero() { "0".into() } else { join(terms.into_iter().enumerate(), "", term) }
    }
}

impl Cond {
    /// With variables spelled as given.
    pub fn text(&self, name: Spelling) -> String {
        let compare = |index: &Index, relation: &str| {
            let (left, right) = index.sides();
            format!("{} {relation} {}", left.text(name), right.text(name))
        };
        match self {
            Cond::NonNegative(index) => compare(index, ">="),
            Cond::Zero(index) => compare(index, "=="),
            _ if self.is_true() || self.is_false() => self.is_true().to_string(),
            Cond::All(parts) => join(parts, " && ", |part| part.text(name)),
            Cond::Any(parts) => format!("({})", join(parts, " || ", |part| part.text(name))),
        }
    }
}

impl Display for Index {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&self.text(&numbered))
    }
}

impl Display for Cond {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(&self.text(&numbered))
    }
}

impl Binary {
    /// C's operator.
    pub fn symbol(self) -> &'static str {
        match self {
            Binary::Add | Binary::FAdd => "+",
            Binary::Sub | Binary::FSub => "-",
            Binary::Mul | Binary::FMul => "*",
            Binary::SDiv | Binary::UDiv | Binary::FDiv => "/",
            Binary::SRem | Binary::URem => "%",
            Binary::Shl => "<<",
            Binary::LShr | Binary::AShr => ">>",
            Binary::And => "&",
            Binary::Or => "|",
            Binary::Xor => "^",
        }
    }
}

/// C's operator for one of LLVM's predicates, without regard to signs and NaNs.
pub fn relation(predicate: &str) -> Option<&'static str> {
    let known = [("eq", "=="), ("ne", "!="), ("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")];
    known.into_iter().find(|(ending, _)| predicate.ends_with(ending)).map(|known| known.1)
}

fn without_outer_parentheses(text: &str) -> &str {
    let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return text };
    let stays_open = inner.chars().try_fold(0usize, |open, character| match character {
        '(' => Some(open + 1),
        ')' => open.checked_sub(1),
        _ => Some(open),
    });
    if stays_open.is_some() { inner } else { text }
}

impl<P> Computation<P> {
    /// One line for each effect, and for each value that is used more than once.
    pub fn lines(&self, place: impl Fn(&P) -> String, name: Spelling) -> Vec<String> {
        let mut uses = vec![0; self.ops.len()];
        self.ops.iter().flat_map(|op| op.inputs()).for_each(|input| uses[input] += 1);
        let (mut texts, mut lines): (Vec<String>, _) = (Vec::new(), Vec::new());
        for (position, op) in self.ops.iter().enumerate() {
            let arg = |n: usize| &texts[op.args[n]];
            let call = |name: &str| {
                format!("{name}({})", join(&op.args, ", ", |&arg| without_outer_parentheses(&texts[arg]).into()))
            };
            let element = |at: &P| match op.data_argument().map(|value| without_outer_parentheses(&texts[value])) {
                Some(value) => match place(at).split_once(DATA) {
                    Some((before, after)) => {
                        format!("{before}({value}){}", after.trim_start_matches(|digit: char| digit.is_ascii_digit()))
                    }
                    None => format!("*(&{} + {value})", place(at)),
                },
                None => place(at),
            };
            let mut text = match &op.kind {
                Kind::Constant(bits) if op.ty == Type::Double => format!("{:?}", f64::from_bits(*bits)),
                Kind::Constant(bits) if op.ty == Type::Float => format!("{:?}f", f32::from_bits(*bits as u32)),
                Kind::Constant(bits) => (*bits as i64).to_string(),
                Kind::Param(param) => name(Var::Param(*param)),
                Kind::Index(index) => format!("({})", index.text(name)),
                Kind::Test(cond) => format!("({})", cond.text(name)),
                Kind::Load(at) => element(at),
                Kind::Store(at) => format!("{} = {}", element(at), without_outer_parentheses(arg(0))),
                Kind::Binary(binary) => format!("({} {} {})", arg(0), binary.symbol(), arg(1)),
                Kind::Negate => format!("-{}", arg(0)),
                Kind::Select => format!("({} ? {} : {})", arg(0), arg(1), arg(2)),
                Kind::Advance => format!("({} + {})", arg(0), arg(1)),
                Kind::Intrinsic("fmuladd") => format!("({} * {} + {})", arg(0), arg(1), arg(2)),
                Kind::Compare(predicate) => {
                    relation(predicate).map_or(call(predicate), |symbol| format!("({} {symbol} {})", arg(0), arg(1)))
                }
                Kind::Cast(name) | Kind::Intrinsic(name) => call(name),
                Kind::Packed(packed) => call(&format!("{packed:?}")),
                Kind::Libm { name, .. } => call(name),
                Kind::Shuffle(order) => call(&format!("shuffle{order:?}")),
                Kind::Digest => call("digest"),
                Kind::Control(Control::Continue) => call("break_unless"),
                Kind::Control(Control::Expect) => call("expect"),
                Kind::Control(Control::Checkpoint) => call("checkpoint"),
            };
            if let Some(guard) = op.guard {
                let guard = without_outer_parentheses(&texts[guard]);
                text = if op.is_store() { format!("if ({guard}) {text}") } else { format!("({guard} ? {text} : 0)") };
            }
            if uses[position] == 0 {
                lines.push(format!("{text};"));
            } else if uses[position] > 1 && (op.is_load() || !op.args.is_empty()) {
                lines.push(format!("v{position} = {};", without_outer_parentheses(&text)));
                text = format!("v{position}");
            }
            texts.push(text);
        }
        lines
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for (number, parameter) in self.parameters.iter().enumerate() {
            match &parameter.source {
                Source::Argument => writeln!(f, "p{number} = {};", parameter.name)?,
                Source::Derived(index) => writeln!(f, "p{number} = {index};")?,
                Source::Loaded { base, offset, .. } => writeln!(f, "p{number} = *(p{base} + {offset});")?,
                Source::Rows(table) => writeln!(f, "p{number} = rows_from(p{} + {});", table.base, table.start)?,
                Source::Pitch => writeln!(f, "p{number} = pitch();")?,
            }
        }
        for Check { cond, meaning, inspections, spans, probe } in &self.guard {
            if let Some([first, end]) = probe {
                writeln!(f, "require(is_readable({first}, {end}));")?;
            }
            if let Some(spans) = spans {
                self.print_nested(f, 0, &format!("{} = are_apart", spans.are_apart), &spans.walk)?;
            }
            for inspection in inspections {
                self.print_nested(
                    f,
                    0,
                    &format!("inspect {}, {}", inspection.first, inspection.end),
                    &inspection.walk,
                )?;
            }
            writeln!(f, "require({cond}); // {meaning}")?;
        }
        if !self.worthwhile.is_true() {
            writeln!(f, "require({}); // enough work", self.worthwhile)?;
        }
        for version in &self.versions {
            let name = if version.offload.is_some() { "gpu" } else { "cpu" };
            for array in version.offload.iter().flat_map(|offload| &offload.transfers.arrays) {
                writeln!(
                    f,
                    "on the device: {} bytes from {}@({});",
                    array.bytes,
                    self.buffers[array.buffer].name(),
                    array.first
                )?;
            }
            self.print_nested(f, 0, &format!("{name} version, if ({})", version.condition), &version.body)?;
        }
        Ok(())
    }
}

impl Plan {
    fn address(&self, address: &Address) -> String {
        format!("{}@({})", self.buffers[address.buffer].name(), address.offset)
    }

    fn print_nested(&self, f: &mut Formatter, depth: usize, head: &str, body: &Node) -> Result {
        let indent = "  ".repeat(depth);
        writeln!(f, "{indent}{head} {{")?;
        self.print(f, depth + 1, body)?;
        writeln!(f, "{indent}}}")
    }

    fn print_loop(&self, f: &mut Formatter, depth: usize, kind: &str, repeated: &Loop) -> Result {
        let Loop { var, first, last, step, body, .. } = repeated;
        self.print_nested(f, depth, &format!("{kind}for ({var} = {first}; {var} <= {last}; {var} += {step})"), body)
    }

    fn print(&self, f: &mut Formatter, depth: usize, node: &Node) -> Result {
        let indent = "  ".repeat(depth);
        match node {
            Node::Block(nodes) => nodes.iter().try_for_each(|node| self.print(f, depth, node)),
            Node::Let(var, value) => writeln!(f, "{indent}{var} = {value};"),
            Node::Loop(repeated) => match repeated.kind {
                LoopKind::Sequential | LoopKind::OnData => self.print_loop(f, depth, "", repeated),
                LoopKind::Unrolled(times) => self.print_loop(f, depth, &format!("unrolled({times}) "), repeated),
            },
            Node::Tasks(tasks) => {
                self.print_loop(f, depth, if tasks.is_ordered { "pipelined " } else { "shared " }, &tasks.repeated)
            }
            Node::WorkAlone(_) => Ok(()),
            Node::SaveFlags(saved) => writeln!(f, "{indent}{} = exception_flags();", self.address(saved)),
            Node::RestoreFlags(saved, raised, otherwise) => {
                self.print_nested(f, depth, &format!("if (restore_exception_flags({}))", self.address(saved)), raised)?;
                self.print_nested(f, depth, "else", otherwise)
            }
            Node::If(cond, then, otherwise) => {
                self.print_nested(f, depth, &format!("if ({cond})"), then)?;
                if otherwise.is_nothing() { Ok(()) } else { self.print_nested(f, depth, "else", otherwise) }
            }
            Node::Run(computation, lanes) => {
                let lanes =
                    lanes.map(|lanes| format!(" // {} lanes of {}", lanes.count, lanes.var)).unwrap_or_default();
                let lines = computation.lines(|address| self.address(address), &numbered);
                lines.iter().try_for_each(|line| writeln!(f, "{indent}{line}{lanes}"))
            }
            Node::When(when) => {
                let mut lines = when.test.lines(|address| self.address(address), &numbered);
                let test = lines.pop().unwrap_or_default();
                lines.iter().try_for_each(|line| writeln!(f, "{indent}{line}"))?;
                let lanes = when
                    .lanes
                    .map(|(lanes, least)| format!(" in {least} of {} lanes", lanes.count))
                    .unwrap_or_default();
                self.print_nested(
                    f,
                    depth,
                    &format!("if ({}{lanes})", without_outer_parentheses(test.trim_end_matches(';'))),
                    &when.then,
                )?;
                if when.otherwise.is_nothing() { Ok(()) } else { self.print_nested(f, depth, "else", &when.otherwise) }
            }
            Node::Break => writeln!(f, "{indent}break;"),
            Node::Checkpoint => writeln!(f, "{indent}checkpoint();"),
            Node::Abandon => writeln!(f, "{indent}resume_the_original();"),
            Node::Prefetch(address) => writeln!(f, "{indent}prefetch({});", self.address(address)),
            Node::Await(counter, value) => writeln!(f, "{indent}await({} >= {value});", self.address(counter)),
            Node::Signal(counter, value) => writeln!(f, "{indent}signal({} = {value});", self.address(counter)),
            Node::Team { shares, size, is_needed, body, .. } => {
                let otherwise = if *is_needed { "the original".into() } else { format!("one unless ({shares} >= 1)") };
                self.print_nested(f, depth, &format!("team of {size} threads, or {otherwise}"), body)
            }
            Node::Procedure(_, body) => self.print_nested(f, depth, "procedure", body),
            Node::Single(body) => self.print_nested(f, depth, "single", body),
            Node::Download(copy) => writeln!(f, "{indent}download({});", self.buffers[*copy].name()),
            Node::Barrier => writeln!(f, "{indent}barrier();"),
            Node::Launch(launch) => {
                let blocks = join(&launch.blocks, ", ", Index::to_string);
                let Launch { threads, block: [x, y, z], thread, .. } = **launch;
                let head = format!("launch <<<({blocks}), {threads}>>> as thread {thread} of block ({x}, {y}, {z})");
                self.print_nested(f, depth, &head, &launch.body)
            }
        }
    }
}
