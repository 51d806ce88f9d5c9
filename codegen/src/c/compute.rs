//! Writes a computation as C statements on scalars, or on the vectors of gcc and clang.

use super::arithmetic::{Operand, constant, narrowed, operation};
use super::{Writer, held};
use polyopt_model::{Address, Binary, Computation, Index, Kind, Lanes, Op, Type};

#[derive(Clone)]
struct Value {
    text: String,
    ty: Type,
    is_vector: bool,
}

impl Value {
    fn in_lane(&self) -> Operand {
        Operand {
            text: if self.is_vector { format!("{}[po_lane]", self.text) } else { self.text.clone() },
            ty: self.ty,
        }
    }
}

impl Writer<'_> {
    /// Returns the last value.
    pub(super) fn run(&mut self, computation: &Computation<Address>, lanes: Option<Lanes>) -> String {
        let mut values: Vec<Value> = Vec::new();
        for (position, op) in computation.ops.iter().enumerate() {
            let varies = |lanes: &Lanes| {
                op.inputs().any(|input| values[input].is_vector)
                    || op.any_var(&mut |var| var == lanes.var)
                    || op.place().is_some_and(|address| address.offset.uses(lanes.var))
            };
            let (name, lanes) = (format!("v{position}"), lanes.filter(varies));
            let text = match (&op.kind, lanes) {
                (Kind::Constant(_) | Kind::Param(_), None) if op.guard.is_none() => self.expression(op, &[]),
                (_, None) => self.scalar(op, &values, name),
                (_, Some(lanes)) => self.vector(op, &values, name, lanes),
            };
            values.push(Value { text, ty: op.ty, is_vector: lanes.is_some() });
        }
        values.pop().map(|value| value.text).unwrap_or_default()
    }

    fn expression(&self, op: &Op<Address>, args: &[Operand]) -> String {
        match &op.kind {
            Kind::Constant(bits) => constant(op.ty, *bits),
            Kind::Param(number) => narrowed(op.ty, &self.parameters[*number]),
            Kind::Index(index) => narrowed(op.ty, &self.index(index)),
            Kind::Test(cond) if cond.is_true() || cond.is_false() => u8::from(cond.is_true()).to_string(),
            Kind::Test(cond) => format!("({})", self.cond(cond)),
            Kind::Load(address) | Kind::Store(address) => {
                let data = args.get(usize::from(op.is_store())).map(Operand::signed);
                let (start, mut offset) = self.place(address);
                let further = match address.offset.data_var().zip(data.as_ref()) {
                    Some((var, value)) => {
                        offset = offset.replace(&self.var(var), value);
                        None
                    }
                    None => data.map(|bytes| format!(" + {bytes}")),
                };
                let element = format!("PO_AT({}, {start}, {offset}{})", held(op.ty), further.unwrap_or_default());
                match op.is_store() {
                    true => format!("{element} = {}", args[0].text),
                    false if op.ty.fills_its_bytes() => element,
                    false => narrowed(op.ty, &element),
                }
            }
            Kind::Intrinsic("fmuladd") if !self.fuses_multiply_add => {
                format!("{} * {} + {}", args[0].text, args[1].text, args[2].text)
            }
            _ => operation(op, args),
        }
    }

    /// The statement that runs an operation once. `target` receives its value.
    fn statement(&self, op: &Op<Address>, values: &[Value], target: &str) -> String {
        let args: Vec<Operand> = op.args.iter().map(|&arg| values[arg].in_lane()).collect();
        let mut statement = format!("{}{};", if op.is_store() { "" } else { target }, self.expression(op, &args));
        if let Kind::Libm { errno_time: Some(time), .. } = &op.kind {
            let steps: Vec<String> = time.iter().map(|step| self.index(step)).collect();
            let fail =
                |code| format!("po_fail(&po_failure, {code}, {}, (int64_t[]){{{}}});", steps.len(), steps.join(", "));
            statement = match op.is_square_root() {
                true => format!("{{ if ({} < 0) {} {statement} }}", args[0].text, fail("EDOM")),
                false => format!(
                    "{{ *(volatile int *)&errno = 0; {statement} if (*(volatile int *)&errno) {} }}",
                    fail("errno")
                ),
            };
        }
        op.guard.map_or(statement.clone(), |guard| format!("if ({}) {statement}", values[guard].in_lane().text))
    }

    fn scalar(&mut self, op: &Op<Address>, values: &[Value], name: String) -> String {
        let is_plain = op.guard.is_none() && !op.sets_errno();
        if !is_plain && !op.is_store() {
            self.line(format!("{} {name} = 0;", held(op.ty)));
        }
        let target = if is_plain { format!("const {} {name} = ", held(op.ty)) } else { format!("{name} = ") };
        self.line(self.statement(op, values, &target));
        name
    }

    fn vector(&mut self, op: &Op<Address>, values: &[Value], name: String, lanes: Lanes) -> String {
        let declared = format!("PO_VECTOR({}, {}) {name}", held(op.ty), (lanes.count as u64).next_power_of_two());
        let arg = |n: usize| &values[op.args[n]];
        let is_row = |address: &Address| {
            address.offset.stride(lanes.var) == Some(op.ty.bytes().into())
                && op.ty.fills_its_bytes()
                && op.guard.is_none()
        };
        let bytes = lanes.count * op.ty.bytes();
        match &op.kind {
            Kind::Load(address) if is_row(address) && op.args.is_empty() => {
                self.line(format!(
                    "{declared} = {{0}}; __builtin_memcpy(&{name}, {}, {bytes});",
                    self.pointer(address)
                ));
            }
            Kind::Store(address) if is_row(address) && arg(0).is_vector && op.args.len() == 1 => {
                self.line(format!("__builtin_memcpy({}, &{}, {bytes});", self.pointer(address), arg(0).text));
            }
            Kind::Binary(binary @ (Binary::FAdd | Binary::FSub | Binary::FMul | Binary::FDiv))
                // Spare lanes could raise exceptions.
                if op.guard.is_none() && lanes.count.count_ones() == 1 && bytes >= 16 =>
            {
                self.line(format!("const {declared} = {} {} {};", arg(0).text, binary.symbol(), arg(1).text));
            }
            Kind::Shuffle(order) => {
                let pick = |&lane: &i64| match arg(usize::from(lane >= lanes.count)) {
                    side if side.is_vector => format!("{}[{}]", side.text, lane % lanes.count),
                    side => side.text.clone(),
                };
                self.line(format!("const {declared} = {{{}}};", Vec::from_iter(order.iter().map(pick)).join(", ")));
            }
            _ => {
                let (outer, first) = (self.vars.clone(), self.index(&Index::from(lanes.var)));
                self.vars.insert(lanes.var, format!("({first} + po_lane)"));
                let statement = self.statement(op, values, &format!("{name}[po_lane] = "));
                let declaration = if op.is_store() { String::new() } else { format!("{declared} = {{0}}; ") };
                self.line(format!("{declaration}PO_EACH({}) {statement}", lanes.count));
                self.vars = outer;
            }
        }
        name
    }
}
