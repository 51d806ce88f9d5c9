//! Writes a computation as scalar or vector instructions.

use crate::emitter::Emitter;
use crate::rows::TABLES;
use crate::text::{emit, value};
use polyopt_model::{Address, Binary, Buffer, Computation, Cond, Index, Kind, Lanes, Op, Type, When};

/// The number of `EDOM` on every supported system.
const DOMAIN_ERROR: i32 = 33;
/// Vector operations that cost less than a mispredicted branch run even where no lane needs them.
const MIN_SKIPPED_COST: i64 = 24;

#[derive(Clone)]
struct Value {
    name: String,
    ty: Type,
    /// 1 for a scalar.
    width: i64,
}

fn shaped(ty: Type, width: i64) -> String {
    if width == 1 { ty.to_string() } else { format!("<{width} x {ty}>") }
}

/// How an intrinsic's name spells a type.
fn suffix(ty: Type, width: i64) -> String {
    let element = match ty {
        Type::Half => "f16".into(),
        Type::BFloat => "bf16".into(),
        Type::Float => "f32".into(),
        Type::Double => "f64".into(),
        Type::Pointer => "p0".into(),
        integer => integer.to_string(),
    };
    if width == 1 { element } else { format!("v{width}{element}") }
}

fn constant(ty: Type, bits: u64) -> String {
    match ty {
        Type::Double => format!("0x{bits:016X}"),
        Type::Float => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        Type::Half => format!("0xH{:04X}", bits as u16),
        Type::BFloat => format!("0xR{:04X}", bits as u16),
        Type::Pointer => "null".into(),
        Type::Int(width) => (((bits << (64 - width)) as i64) >> (64 - width)).to_string(),
    }
}

fn is_finite_constant(op: &Op<Address>) -> bool {
    matches!(op.kind, Kind::Constant(bits) if if op.ty == Type::Float { f32::from_bits(bits as u32).is_finite() } else { f64::from_bits(bits).is_finite() })
}

/// In simple operations.
fn cost(op: &Op<Address>) -> i64 {
    match op.kind {
        Kind::Constant(_) | Kind::Param(_) => 0,
        Kind::Binary(Binary::FDiv) | Kind::Intrinsic("sqrt") | Kind::Libm { .. } => 12,
        _ => 1,
    }
}

/// Without `contract`: what is fused was settled for all versions, as `fmuladd`.
fn flags(bits: u32) -> String {
    let names = ["reassoc ", "nnan ", "ninf ", "nsz ", "arcp ", "", "afn "];
    names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| *name).collect()
}

impl Value {
    fn typed(&self) -> String {
        format!("{} {}", shaped(self.ty, self.width), self.name)
    }
}

impl Emitter<'_> {
    pub fn run(&mut self, computation: &Computation<Address>, lanes: Option<Lanes>) {
        self.run_until(computation.ops.len(), computation, lanes, &mut Vec::new(), None);
    }

    /// Whether the test of a branch holds, in enough lanes.
    pub fn holds(&mut self, when: &When) -> String {
        let mut values = Vec::new();
        self.run_until(when.test.ops.len(), &when.test, when.lanes.map(|lanes| lanes.0), &mut values, None);
        match (values.pop(), when.lanes) {
            (Some(truth @ Value { width: width @ 2.., .. }), Some((_, least @ 2..))) => {
                let bits = value!(self.f, "bitcast {} to i{width}", truth.typed());
                let count =
                    self.call(&format!("i{width}"), &format!("llvm.ctpop.i{width}"), &[format!("i{width} {bits}")]);
                value!(self.f, "icmp uge i{width} {count}, {least}")
            }
            (truth, _) => truth.map_or("%unbound.test".into(), |truth| self.any_lane(&truth)),
        }
    }

    /// Writes the operations that have no value yet. `tested` is a guard that some lane is known to pass.
    fn run_until(
        &mut self,
        end: usize,
        computation: &Computation<Address>,
        lanes: Option<Lanes>,
        values: &mut Vec<Value>,
        tested: Option<usize>,
    ) {
        while values.len() < end {
            let (start, op) = (values.len(), &computation.ops[values.len()]);
            if let Some(guard) = op.guard.filter(|_| op.guard != tested && self.device.is_none()) {
                let guarded = &computation.ops[start..computation.end_of_guarded(start, end)];
                // A row that no lane needs may have no entry in its table.
                let needs_a_row = op.place().is_some_and(|address| self.unit.plan.rows_of(address.buffer).is_some());
                if values[guard].width == 1 || needs_a_row || guarded.iter().map(cost).sum::<i64>() >= MIN_SKIPPED_COST
                {
                    self.skip_unless_any(guard, start + guarded.len(), computation, lanes, values);
                    continue;
                }
            }
            // A device has no exception flags to keep clear.
            let is_harmless = self.device.is_some()
                && op.place().is_none()
                && !computation.is_risky(op)
                && op.device_math().is_none();
            let guard = op.guard.map(|guard| values[guard].clone());
            let guard = guard.filter(|guard| !is_harmless && (guard.width > 1 || op.guard != tested));
            let mut args: Vec<Value> = op.args.iter().map(|&arg| values[arg].clone()).collect();
            let varies = |lanes: &Lanes| {
                args.iter().chain(&guard).any(|input| input.width > 1)
                    || op.any_var(&mut |var| var == lanes.var)
                    || op.place().is_some_and(|address| address.offset.uses(lanes.var))
            };
            let Some(lanes) = lanes.filter(varies) else {
                values.push(self.scalar(op, &args, guard));
                continue;
            };
            let is_arithmetic = computation.may_raise(op) && (op.is_square_root() || !computation.is_risky(op));
            if let Some(mask) = guard.as_ref().filter(|_| is_arithmetic) {
                for (position, arg) in args.iter_mut().enumerate() {
                    let is_divisor = op.kind == Kind::Binary(Binary::FDiv) && position == 1;
                    let is_factor = op.kind == Kind::Binary(Binary::FMul)
                        || (op.kind == Kind::Intrinsic("fmuladd") && position < 2);
                    let input = &computation.ops[op.args[position]];
                    // The other factor is zero.
                    let is_harmless = is_factor
                        && is_finite_constant(input)
                        && !is_finite_constant(&computation.ops[op.args[1 - position]]);
                    if is_harmless {
                        *arg = self.splat(arg, lanes.count);
                    } else if is_divisor || input.guard != op.guard {
                        *arg = self.masked(arg, mask, is_divisor, lanes.count);
                    }
                }
            }
            values.push(match is_arithmetic {
                true => self.arithmetic_in_lanes(op, &args, lanes),
                false => self.vector(op, &args, guard, lanes),
            });
        }
    }

    /// Writes the operations up to `end` behind one branch.
    fn skip_unless_any(
        &mut self,
        guard: usize,
        end: usize,
        computation: &Computation<Address>,
        lanes: Option<Lanes>,
        values: &mut Vec<Value>,
    ) {
        let (start, any) = (values.len(), self.any_lane(&values[guard]));
        let (skipped, mut ran) = (self.f.block.clone(), String::new());
        self.when(&any, |emitter| {
            emitter.run_until(end, computation, lanes, values, Some(guard));
            ran = emitter.f.block.clone();
        });
        for (op, value) in computation.ops.iter().zip(values).skip(start) {
            if op.guard.is_some() && !value.name.is_empty() {
                let ty = shaped(value.ty, value.width);
                value.name = value!(self.f, "phi {ty} [{}, {ran}], [zeroinitializer, {skipped}]", value.name);
            }
        }
    }

    fn any_lane(&mut self, truth: &Value) -> String {
        match truth.width {
            1 => truth.name.clone(),
            width => self.call("i1", &format!("llvm.vector.reduce.or.v{width}i1"), &[truth.typed()]),
        }
    }

    /// Hides a value from LLVM, which takes it that exceptions do not matter.
    fn fenced(&mut self, value: Value) -> Value {
        if !value.ty.is_floating() {
            return value;
        }
        let fence = format!("llvm.arithmetic.fence.{}", suffix(value.ty, value.width));
        Value { name: self.call(&shaped(value.ty, value.width), &fence, &[value.typed()]), ..value }
    }

    /// With 0 in the other lanes, or 1 for a divisor. Arithmetic on those raises no exception, and yields 0.
    fn masked(&mut self, value: &Value, mask: &Value, is_divisor: bool, width: i64) -> Value {
        let (value, mask) = (self.splat(value, width), self.splat(mask, width));
        let other = if is_divisor { format!("splat ({} 1.0)", value.ty) } else { "zeroinitializer".into() };
        let name = value!(self.f, "select {}, {}, {} {other}", mask.typed(), value.typed(), shaped(value.ty, width));
        self.fenced(Value { name, ..value })
    }

    /// LLVM would fill a register's spare lanes with anything. Here they repeat the last lane.
    fn arithmetic_in_lanes(&mut self, op: &Op<Address>, args: &[Value], lanes: Lanes) -> Value {
        let narrowest = args.iter().map(|arg| arg.ty).chain([op.ty]).filter(|ty| ty.is_floating()).min();
        let whole = ((lanes.count as u64).next_power_of_two() as i64).max(16 / narrowest.map_or(16, Type::bytes));
        if whole == lanes.count || matches!(op.kind, Kind::Libm { .. }) {
            return self.vector(op, args, None, lanes);
        }
        let mut padded = Vec::new();
        for arg in args {
            let arg = self.splat(arg, lanes.count);
            let arg = self.shuffled(&arg, (0..whole).map(|lane| lane.min(lanes.count - 1)));
            padded.push(self.fenced(arg));
        }
        let result = Value { name: self.lanewise(op, &padded, whole), ty: op.ty, width: whole };
        let result = self.fenced(result);
        self.shuffled(&result, 0..lanes.count)
    }

    fn scalar(&mut self, op: &Op<Address>, args: &[Value], guard: Option<Value>) -> Value {
        let Some(guard) = guard else { return Value { name: self.unguarded(op, args), ty: op.ty, width: 1 } };
        let (skipped, mut ran) = (self.f.block.clone(), Default::default());
        self.when(&guard.name, |emitter| ran = (emitter.unguarded(op, args), emitter.f.block.clone()));
        let (ty, (name, block)) = (op.ty.to_string(), ran);
        let name = if op.is_store() {
            name
        } else {
            value!(self.f, "phi {ty} [{name}, {block}], [{}, {skipped}]", constant(op.ty, 0))
        };
        Value { name, ty: op.ty, width: 1 }
    }

    fn unguarded(&mut self, op: &Op<Address>, args: &[Value]) -> String {
        match &op.kind {
            _ if let (Some(name), Some(_)) = (op.device_math(), self.device) => {
                self.device_math(name, op.ty, &Vec::from_iter(args.iter().map(|arg| arg.name.clone())))
            }
            Kind::Cast("trunc") if op.ty == Type::BOOL && self.device.is_some() => {
                self.lowest_bit(args[0].ty, &args[0].name)
            }
            Kind::Constant(bits) => constant(op.ty, *bits),
            Kind::Param(param) => self.scope.parameters[*param].clone(),
            Kind::Index(index) => {
                let wide = self.index(index);
                self.narrow(op.ty, &wide)
            }
            Kind::Test(cond) => self.cond(cond),
            Kind::Load(address) | Kind::Store(address) => {
                let pointer =
                    self.pointer(address, args.get(usize::from(op.is_store())).map(|data| data.name.as_str()));
                self.transfer(op, address, &pointer, 1, args.first())
            }
            Kind::Libm { name, errno_time } => self.libm(op, name, errno_time.as_deref(), args),
            Kind::Digest => {
                self.digest(args[0].ty, &args[0].name);
                String::new()
            }
            _ => self.lanewise(op, args, 1),
        }
    }

    /// The part of an offset that the innermost loop does not change, less the constant that tells neighbours apart.
    fn start_of_stream(&self, address: &Address) -> Index {
        let is_in_registers = matches!(self.unit.plan.buffers.get(address.buffer), Some(Buffer::Stack { .. }));
        let Some(fixed) = self.scope.fixed.as_ref().filter(|_| !is_in_registers) else { return Index::default() };
        let terms = address.offset.terms().filter(|term| !term.1.is_empty());
        terms
            .map(|(coefficient, factors)| Index::term(coefficient, factors))
            .filter(|term| term.vars().is_subset(fixed))
            .sum()
    }

    /// With its type. `data` is the data argument of a load or a store.
    pub fn pointer(&mut self, address: &Address, data: Option<&str>) -> String {
        let Some((var, value)) = address.offset.data_var().zip(data) else { return self.moved_pointer(address, data) };
        self.scope.vars.insert(var, value.into());
        let pointer = self.moved_pointer(address, None);
        self.scope.vars.remove(&var);
        pointer
    }

    fn moved_pointer(&mut self, address: &Address, further: Option<&str>) -> String {
        let unbound = || (format!("%unbound.buffer{}", address.buffer), "0".into());
        let (mut base, first) = self.scope.buffers.get(&address.buffer).cloned().unwrap_or_else(unbound);
        let mut address = address.clone();
        self.nearest_start(&address)
            .or_else(|| self.row_at(&address))
            .into_iter()
            .for_each(|start| (base, address.offset) = start);
        let start = self.start_of_stream(&address);
        if !start.is_zero() {
            let start = self.index(&start);
            let pointer = value!(self.f, "getelementptr i8, ptr {base}, i64 {start}");
            base = self.opaque_pointer(&pointer);
        }
        let mut offset = self.index(&(&address.offset - start));
        if first != "0" {
            offset = self.arithmetic("sub", &offset, &first);
        }
        if let Some(further) = further {
            offset = self.arithmetic("add", &offset, further);
        }
        let buffer = self.unit.plan.buffers.get(address.buffer).filter(|_| self.device.is_some());
        let ty = match buffer {
            None => "ptr".into(),
            Some(Buffer::Stack { .. }) => format!("ptr addrspace({})", self.stack_address_space()),
            Some(Buffer::Shared { .. }) => "ptr addrspace(3)".into(),
            Some(_) => "ptr addrspace(1)".into(),
        };
        // A kernel's shared buffers are one variable, so nothing else tells a reader or a checker their bounds.
        let bounds = match buffer {
            Some(Buffer::Shared { start, bytes, .. }) => format!(" ; within {bytes} bytes from {start}"),
            _ => String::new(),
        };
        format!("{ty} {}", value!(self.f, "getelementptr i8, {ty} {base}, i64 {offset}{bounds}"))
    }

    /// The guard keeps buffers apart. Each gets a type of its own for LLVM's type-based alias analysis.
    pub fn alias_tag(&mut self, name: &str) -> String {
        // A procedure serves several buffers.
        if !self.scope.starts.is_empty() {
            return String::new();
        }
        let root = self.module.node(&format!("!\"{}\"", crate::text::escaped(self.unit.symbol.as_bytes())));
        let ty = self.module.node(&format!("!\"{name}\", {root}, i64 0"));
        format!(", !tbaa {}", self.module.node(&format!("{ty}, {ty}, i64 0")))
    }

    fn transfer(
        &mut self,
        op: &Op<Address>,
        address: &Address,
        pointer: &str,
        width: i64,
        stored: Option<&Value>,
    ) -> String {
        // Only aligned arrays go to a device; CPUs do not care.
        let (align, tag) = (
            if self.device.is_some() { op.ty.bytes() } else { 1 },
            self.alias_tag(&if self.unit.plan.is_table(address.buffer) {
                TABLES.into()
            } else {
                format!("buffer {}", address.buffer)
            }),
        );
        // SPIR-V's truth values have no size.
        if self.device.is_some() && op.ty == Type::BOOL {
            let (byte, name) = (
                Type::Int(8),
                stored.filter(|_| op.is_store()).map(|truth| value!(self.f, "zext {} to i8", truth.typed())),
            );
            let stored = name.map(|name| Value { name, ty: byte, width });
            let loaded = self.transfer(&Op { ty: byte, ..op.clone() }, address, pointer, width, stored.as_ref());
            return if op.is_store() { loaded } else { self.lowest_bit(byte, &loaded) };
        }
        match stored.filter(|_| op.is_store()) {
            Some(stored) => emit!(self.f, "store {}, {pointer}, align {align}{tag}", stored.typed()),
            None => return value!(self.f, "load {}, {pointer}, align {align}{tag}", shaped(op.ty, width)),
        }
        String::new()
    }

    /// The operations that are written alike for scalars and vectors.
    fn lanewise(&mut self, op: &Op<Address>, args: &[Value], width: i64) -> String {
        let (ty, flags) = (shaped(op.ty, width), flags(op.fast_math));
        let typed: Vec<String> = args.iter().map(Value::typed).collect();
        match op.kind {
            Kind::Binary(Binary::FMul) => self.product(op, args, width),
            Kind::Binary(binary) => {
                value!(self.f, "{} {flags}{}, {}", format!("{binary:?}").to_lowercase(), typed[0], args[1].name)
            }
            Kind::Negate => value!(self.f, "fneg {flags}{}", typed[0]),
            Kind::Compare(predicate) => {
                let instruction = if args[0].ty.is_floating() { "fcmp" } else { "icmp" };
                value!(self.f, "{instruction} {flags}{predicate} {}, {}", typed[0], args[1].name)
            }
            Kind::Cast(cast) => value!(self.f, "{cast} {} to {ty}", typed[0]),
            Kind::Select => {
                let chosen = value!(self.f, "select {flags}{}", typed.join(", "));
                // LLVM would store a choice of the old value under a mask, which AMD's AVX2 cores do very slowly.
                let lacks_masks = self.unit.attributes.contains("+avx") && !self.unit.attributes.contains("+avx512f");
                if width == 1 || !matches!(op.ty, Type::Float | Type::Double) || !lacks_masks {
                    return chosen;
                }
                self.call(&ty, &format!("llvm.arithmetic.fence.{}", suffix(op.ty, width)), &[format!("{ty} {chosen}")])
            }
            Kind::Shuffle(ref order) => {
                let order: Vec<String> = order.iter().map(|lane| format!("i32 {lane}")).collect();
                value!(self.f, "shufflevector {}, <{width} x i32> <{}>", typed.join(", "), order.join(", "))
            }
            Kind::Packed(packed) => self.packed(packed, &Vec::from_iter(args.iter().map(|arg| &*arg.name)), width),
            Kind::Advance => value!(self.f, "getelementptr i8, {}", typed.join(", ")),
            Kind::Intrinsic("freeze") => value!(self.f, "freeze {}", typed[0]),
            Kind::Intrinsic("greater") => {
                let is_greater = value!(self.f, "fcmp ogt {}, {}", typed[0], args[1].name);
                value!(self.f, "select {} {is_greater}, {}", shaped(Type::BOOL, width), typed.join(", "))
            }
            Kind::Intrinsic("fmuladd") if !self.unit.fuses_multiply_add => {
                let product = self.product(op, args, width);
                value!(self.f, "fadd {flags}{ty} {product}, {}", args[2].name)
            }
            Kind::Intrinsic(name) => {
                let name = if name == "fmuladd" { "fma" } else { name };
                let arguments: Vec<String> =
                    typed.into_iter().chain((name == "abs").then(|| "i1 false".into())).collect();
                self.call(&ty, &format!("llvm.{name}.{}", suffix(op.ty, width)), &arguments)
            }
            _ => "%unbound.operation".into(),
        }
    }

    /// AVX-512 brings multiply-adds, which a back end under `-ffp-contract=fast` would use.
    fn product(&mut self, op: &Op<Address>, args: &[Value], width: i64) -> String {
        let name = value!(self.f, "fmul {}{}, {}", flags(op.fast_math), args[0].typed(), args[1].name);
        let may_gain_fusion = self.unit.with_avx512.is_some() && !self.scope.starts.is_empty();
        if may_gain_fusion { self.fenced(Value { name, ty: op.ty, width }).name } else { name }
    }

    fn libm(&mut self, op: &Op<Address>, name: &str, errno_time: Option<&[Index]>, args: &[Value]) -> String {
        let typed: Vec<String> = args.iter().map(Value::typed).collect();
        if op.is_square_root() {
            if let Some(time) = errno_time {
                let is_negative = value!(self.f, "fcmp olt {}, 0.0", typed[0]);
                self.when(&is_negative, |emitter| emitter.math_error(&DOMAIN_ERROR.to_string(), time));
            }
            return self.call(&op.ty.to_string(), &format!("llvm.sqrt.{}", suffix(op.ty, 1)), &typed);
        }
        if let Some((callee, part)) = name.split_once(['.', '[']).filter(|_| name.starts_with("__")) {
            let (pair, take) = match part.strip_suffix(']') {
                Some(lane) => (shaped(op.ty, 2), ["extractelement", &format!("i64 {lane}")].map(String::from)),
                None => (format!("{{{0}, {0}}}", op.ty), ["extractvalue", part].map(String::from)),
            };
            let both = self.call(&pair, callee, &typed);
            return value!(self.f, "{} {pair} {both}, {}", take[0], take[1]);
        }
        let Some(time) = errno_time else { return self.call(&op.ty.to_string(), name, &typed) };
        let errno = self.call("ptr", "polyopt_v1_errno", &[]);
        emit!(self.f, "store volatile i32 0, ptr {errno}");
        let result = self.call(&op.ty.to_string(), name, &typed);
        let code = value!(self.f, "load volatile i32, ptr {errno}");
        let failed = value!(self.f, "icmp ne i32 {code}, 0");
        self.when(&failed, |emitter| emitter.math_error(&code, time));
        result
    }

    pub fn math_error(&mut self, code: &str, time: &[Index]) {
        let errors = self.scope.errors.clone();
        if self.device.is_some() {
            return emit!(self.f, "store i32 {code}, ptr addrspace(1) {errors}, align 4");
        }
        let time: Vec<String> = time.iter().map(|step| format!("i64 {}", self.index(step))).collect();
        let frame = self.f.frame(&time);
        self.call(
            "void",
            "polyopt_v1_math_error",
            &[format!("ptr {errors}"), format!("i32 {code}"), format!("ptr {frame}"), format!("i64 {}", time.len())],
        );
    }

    fn splat(&mut self, value: &Value, width: i64) -> Value {
        if value.width == width {
            return value.clone();
        }
        let ty = shaped(value.ty, width);
        let first = value!(self.f, "insertelement {ty} poison, {}, i64 0", value.typed());
        let name = value!(self.f, "shufflevector {ty} {first}, {ty} poison, <{width} x i32> zeroinitializer");
        Value { name, ty: value.ty, width }
    }

    fn shuffled(&mut self, value: &Value, order: impl Iterator<Item = i64>) -> Value {
        let (ty, order) = (shaped(value.ty, value.width), Vec::from_iter(order.map(|lane| format!("i32 {lane}"))));
        let (width, order) = (order.len() as i64, order.join(", "));
        let name = value!(self.f, "shufflevector {}, {ty} poison, <{width} x i32> <{order}>", value.typed());
        Value { name, ty: value.ty, width }
    }

    fn reversed(&mut self, value: &Value) -> Value {
        self.shuffled(value, (0..value.width).rev())
    }

    fn vector(&mut self, op: &Op<Address>, args: &[Value], guard: Option<Value>, lanes: Lanes) -> Value {
        let width = lanes.count;
        let stride = |index: &Index| index.stride(lanes.var).and_then(|stride| stride.as_constant());
        let wide = |emitter: &mut Self| args.iter().map(|arg| emitter.splat(arg, width)).collect::<Vec<_>>();
        let name = match &op.kind {
            Kind::Load(address) | Kind::Store(address) => {
                let data = args.get(usize::from(op.is_store()));
                let is_row = |stride: &i64| {
                    stride.abs() == op.ty.bytes() && op.ty.fills_its_bytes() && data.is_none_or(|data| data.width == 1)
                };
                let Some(stride) = stride(&address.offset).filter(is_row) else {
                    return self.lane_by_lane(op, args, guard, lanes);
                };
                let lowest = Address { offset: &address.offset + stride.min(0) * (width - 1), ..*address };
                let pointer = self.pointer(&lowest, data.map(|data| data.name.as_str()));
                let inputs = [args.first().filter(|_| op.is_store()), guard.as_ref()]
                    .map(|input| input.map(|input| self.splat(input, width)));
                return self.consecutive(op, (address, pointer), inputs, width, stride < 0);
            }
            Kind::Index(index) if stride(index).is_some() => {
                let (step, start) = (stride(index).unwrap_or(0), self.scalar(op, &[], None));
                self.counting(&start, step, width)
            }
            Kind::Test(cond) if self.device.is_none() && !cond.any_index(&mut |index| stride(index).is_none()) => {
                return self.test_in_lanes(cond, lanes);
            }
            Kind::Libm { errno_time, .. } if op.is_square_root() => {
                let operand = self.splat(&args[0], width);
                if errno_time.is_some() {
                    let negative = value!(self.f, "fcmp olt {}, zeroinitializer", operand.typed());
                    let any = self.any_lane(&Value { name: negative, ty: Type::BOOL, width });
                    self.when(&any, |emitter| drop(emitter.lane_by_lane(op, args, guard, lanes)));
                }
                self.call(&shaped(op.ty, width), &format!("llvm.sqrt.{}", suffix(op.ty, width)), &[operand.typed()])
            }
            Kind::Index(_) | Kind::Test(_) | Kind::Libm { .. } | Kind::Digest => {
                return self.lane_by_lane(op, args, guard, lanes);
            }
            _ if guard.is_some() => return self.lane_by_lane(op, args, guard, lanes),
            _ => {
                let args = wide(self);
                self.lanewise(op, &args, width)
            }
        };
        Value { name, ty: op.ty, width }
    }

    /// Each lane has `step` more than the one before.
    fn counting(&mut self, start: &Value, step: i64, width: i64) -> String {
        let lane = |lane: i64| format!("{} {}", start.ty, constant(start.ty, lane.wrapping_mul(step) as u64));
        let (start, steps) = (self.splat(start, width), Vec::from_iter((0..width).map(lane)));
        value!(self.f, "add {}, <{}>", start.typed(), steps.join(", "))
    }

    /// Of a condition whose indices have constant strides.
    fn test_in_lanes(&mut self, cond: &Cond, lanes: Lanes) -> Value {
        let (ty, width) = (Type::BOOL, lanes.count);
        let (parts, operation, start) = match cond {
            Cond::NonNegative(index) | Cond::Zero(index) if index.uses(lanes.var) => {
                // Beyond the lanes' reach only the sign matters, and narrower integers take fewer registers.
                let step = index.stride(lanes.var).and_then(|stride| stride.as_constant()).unwrap_or(0);
                let reach = step.saturating_abs().saturating_mul(width);
                let narrow = if reach < 1 << 30 { Type::Int(32) } else { Type::INDEX };
                let start = self.index(&if narrow == Type::INDEX {
                    index.clone()
                } else {
                    index.at_least(-reach).at_most(reach)
                });
                let start = Value { name: self.narrow(narrow, &start), ty: narrow, width: 1 };
                let values = Value { name: self.counting(&start, step, width), ty: narrow, width };
                let relation = if matches!(cond, Cond::Zero(_)) { "eq" } else { "sge" };
                return Value {
                    name: value!(self.f, "icmp {relation} {}, zeroinitializer", values.typed()),
                    ty,
                    width,
                };
            }
            Cond::All(parts) => (parts, "and", "splat (i1 true)"),
            Cond::Any(parts) => (parts, "or", "zeroinitializer"),
            _ => {
                let name = self.cond(cond);
                return self.splat(&Value { name, ty, width: 1 }, width);
            }
        };
        let name = parts.iter().fold(start.into(), |so_far: String, part| {
            let part = self.test_in_lanes(part, lanes);
            value!(self.f, "{operation} {}, {so_far}", part.typed())
        });
        Value { name, ty, width }
    }

    /// `pointer` is that of the lowest lane.
    fn consecutive(
        &mut self,
        op: &Op<Address>,
        (address, pointer): (&Address, String),
        [stored, mask]: [Option<Value>; 2],
        width: i64,
        backwards: bool,
    ) -> Value {
        let [stored, mask] =
            [stored, mask].map(|value| value.map(|value| if backwards { self.reversed(&value) } else { value }));
        let (ty, overload) = (shaped(op.ty, width), format!("{}.p0", suffix(op.ty, width)));
        let name = match (mask, &stored) {
            (None, _) => self.transfer(op, address, &pointer, width, stored.as_ref()),
            (Some(mask), Some(stored)) => {
                self.call("void", &format!("llvm.masked.store.{overload}"), &[stored.typed(), pointer, mask.typed()])
            }
            (Some(mask), None) => self.call(
                &ty,
                &format!("llvm.masked.load.{overload}"),
                &[pointer, mask.typed(), format!("{ty} zeroinitializer")],
            ),
        };
        let result = Value { name, ty: op.ty, width };
        if backwards && op.is_load() { self.reversed(&result) } else { result }
    }

    fn lane_by_lane(&mut self, op: &Op<Address>, args: &[Value], guard: Option<Value>, lanes: Lanes) -> Value {
        let mut result = Value { name: "poison".into(), ty: op.ty, width: lanes.count };
        for lane in 0..lanes.count {
            let shift = |index: &Index| index.with(lanes.var, &(Index::from(lanes.var) + lane));
            let shifted =
                op.map(&mut |address: &Address| Address { offset: shift(&address.offset), ..*address }, &shift);
            let mut pick = |value: &Value| match value.width {
                1 => value.clone(),
                _ => Value {
                    name: value!(self.f, "extractelement {}, i64 {lane}", value.typed()),
                    ty: value.ty,
                    width: 1,
                },
            };
            let (args, guard) = (args.iter().map(&mut pick).collect::<Vec<_>>(), guard.as_ref().map(pick));
            let element = self.scalar(&shifted, &args, guard);
            if !element.name.is_empty() {
                result.name = value!(self.f, "insertelement {}, {}, i64 {lane}", result.typed(), element.typed());
            }
        }
        result
    }
}
