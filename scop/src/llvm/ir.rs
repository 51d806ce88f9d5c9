//! A function of LLVM IR as plain data, so that the analyses need no `unsafe`.

use polyopt_model::{Binary, Type};
use std::collections::HashMap;
use std::ops::Range;

pub type ValueId = usize;
pub type BlockId = usize;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub values: Vec<Value>,
    /// The entry block comes first.
    pub blocks: Vec<Block>,
    /// What the source calls its values, as far as that was asked for and is known.
    pub variables: HashMap<ValueId, Variable>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    pub name: String,
    /// The value points to the variable.
    pub is_address: bool,
    pub is_scalar: bool,
    /// Of what the value points to.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub bytes: Range<i64>,
}

impl Variable {
    pub fn named(name: String) -> Variable {
        Variable { name, ..Variable::default() }
    }

    /// As in `matrix.rows`.
    pub fn member_at(&self, offset: i64) -> Option<String> {
        let member = &self.members.iter().find(|member| member.bytes.contains(&offset))?.name;
        Some(if self.name == "this" { member.clone() } else { format!("{}.{member}", self.name) })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    /// Without the terminator.
    pub instructions: Vec<ValueId>,
    pub end: End,
    pub successors: Vec<BlockId>,
    /// The values that the terminator reads.
    pub end_operands: Vec<ValueId>,
    /// What `llvm.loop` metadata on the terminator says.
    pub hints: LoopHints,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Jump,
    /// To the first successor if the value is true.
    Branch(ValueId),
    /// Control goes nowhere, or unwinds.
    Dead,
    Return,
    /// A call that may throw. It is also the block's last instruction.
    Invoke,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LoopHints {
    /// LLVM's vectoriser made this loop, or left it for the remainder.
    pub vectorized: bool,
    pub no_runtime_unrolling: bool,
    /// A pragma forbids changing it.
    pub hands_off: bool,
    /// A pragma or a pass has said how to unroll or vectorise it.
    pub is_directed: bool,
}

/// A place in the source, from debug information.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    pub line: u32,
    /// That of C++ or Rust.
    pub is_in_library: bool,
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub name: String,
    pub ty: Ty,
    pub def: Def,
    pub operands: Vec<ValueId>,
    /// `None` for arguments and constants.
    pub block: Option<BlockId>,
    pub fast_math: u32,
    /// Of a load or a store, for type-based alias analysis: its type, and then those above it. Empty if unknown.
    pub alias_types: Vec<String>,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ty {
    Scalar(Type),
    Void,
    Vector,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Def {
    /// Integers are sign-extended; floating-point values are their bits.
    Constant(u64),
    Undefined,
    Argument {
        position: u32,
        noalias: bool,
        /// So many bytes may be read through it.
        dereferenceable: i64,
    },
    /// `bytes` is known where the whole object may always be read.
    Global {
        bytes: Option<i64>,
    },
    /// `bytes` is 0 if its size is not a constant.
    Alloca {
        bytes: i64,
    },
    Binary {
        op: Binary,
        no_signed_wrap: bool,
        no_unsigned_wrap: bool,
        disjoint: bool,
    },
    Negate,
    Compare {
        predicate: &'static str,
        same_sign: bool,
    },
    Cast {
        name: &'static str,
        non_negative: bool,
    },
    Select,
    Freeze,
    /// One member of a structure or a vector.
    Part(u32),
    /// The block that each operand comes from.
    Phi(Vec<BlockId>),
    /// The first operand, moved by `constant` bytes and by each further operand times its scale.
    Offset {
        constant: i64,
        scales: Vec<i64>,
    },
    Load {
        align: i64,
    },
    /// Stores the first operand at the second.
    Store {
        align: i64,
    },
    Call(Call),
    /// A volatile or atomic access, or a fence.
    Ordered,
    Unknown {
        opcode: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// Empty if the callee is not a named function.
    pub callee: String,
    /// The callee has no body here and may be taken for the C library's.
    pub is_builtin: bool,
    pub has_body: bool,
    pub touches_memory: bool,
    pub returns_fresh_memory: bool,
}

impl Value {
    pub fn scalar(&self) -> Option<Type> {
        match self.ty {
            Ty::Scalar(ty) => Some(ty),
            _ => None,
        }
    }

    pub fn constant(&self) -> Option<i64> {
        match self.def {
            Def::Constant(bits) => Some(bits as i64),
            _ => None,
        }
    }

    /// The width of an integer or a pointer.
    pub fn bits(&self) -> Option<u32> {
        match self.scalar()? {
            Type::Int(bits) => Some(bits),
            Type::Pointer => Some(64),
            Type::Half | Type::BFloat | Type::Float | Type::Double => None,
        }
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.def, Def::Phi(_))
    }

    /// A phi's values, each with the block it comes from.
    pub fn incoming(&self) -> impl Iterator<Item = (ValueId, BlockId)> {
        let blocks = match &self.def {
            Def::Phi(blocks) => blocks.as_slice(),
            _ => &[],
        };
        self.operands.iter().copied().zip(blocks.iter().copied())
    }

    pub fn incoming_from(&self, block: BlockId) -> Option<ValueId> {
        self.incoming().find(|&(_, from)| from == block).map(|(value, _)| value)
    }

    /// The object whose lifetime this begins or ends, and whether it begins.
    pub fn lifetime_marker(&self) -> Option<(ValueId, bool)> {
        let marker = self.intrinsic()?.strip_prefix("lifetime.")?;
        Some((*self.operands.last()?, marker.starts_with("start")))
    }

    /// The name of a called intrinsic, without `llvm.`.
    pub fn intrinsic(&self) -> Option<&str> {
        match &self.def {
            Def::Call(call) => call.callee.strip_prefix("llvm."),
            _ => None,
        }
    }
}

impl Function {
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        self.blocks[block].instructions.iter().copied().take_while(|&value| self.values[value].is_phi())
    }

    /// The value that casts, and phis of one value, pass on. It stops at one that has a variable.
    pub fn without_casts(&self, mut id: ValueId) -> ValueId {
        while let (Def::Cast { .. } | Def::Freeze | Def::Phi(_), &[operand]) =
            (&self.values[id].def, &self.values[id].operands[..])
            && !self.variables.contains_key(&id)
            && operand != id
        {
            id = operand;
        }
        id
    }

    /// Its variable, or else its name in the IR without the suffixes that passes add, as in `k.0`.
    pub fn name_of(&self, id: ValueId) -> Option<String> {
        let (value, variable) = (&self.values[id], self.variables.get(&self.without_casts(id)));
        let stem = value.name.split('.').next().filter(|stem| !stem.is_empty()).map(String::from);
        let position =
            if let Def::Argument { position, .. } = value.def { Some(format!("arg{position}")) } else { None };
        variable.map(|own| own.name.clone()).or(stem).or(position)
    }

    /// Whether OpenMP's runtime hands it shares of a loop.
    pub fn shares_loops_with_a_team(&self) -> bool {
        let asks = |callee: &str| {
            ["__kmpc_for_static_init", "__kmpc_dispatch_init"].iter().any(|start| callee.starts_with(start))
        };
        self.values.iter().any(|value| matches!(&value.def, Def::Call(call) if asks(&call.callee)))
    }

    /// The pointer that `pointer` is an offset from.
    pub fn root(&self, mut pointer: ValueId) -> ValueId {
        while matches!(self.values[pointer].def, Def::Offset { .. }) {
            pointer = self.values[pointer].operands[0];
        }
        pointer
    }

    /// Whether LLVM's rules keep what is reached from two different pointers apart.
    pub fn are_distinct(&self, a: ValueId, b: ValueId) -> bool {
        let def = |pointer: ValueId| &self.values[pointer].def;
        let is_object = |pointer| match def(pointer) {
            Def::Call(call) => call.returns_fresh_memory,
            def => matches!(def, Def::Global { .. } | Def::Alloca { .. } | Def::Argument { noalias: true, .. }),
        };
        let is_own = |pointer| is_object(pointer) && !matches!(def(pointer), Def::Global { .. });
        let is_argument = |pointer| matches!(def(pointer), Def::Argument { .. });
        a != b && ((is_object(a) && is_object(b)) || (is_own(a) && is_argument(b)) || (is_argument(a) && is_own(b)))
    }

    /// Whether the language's rules on types keep two accesses apart.
    pub fn have_distinct_types(&self, a: ValueId, b: ValueId) -> bool {
        let (a, b) = (&self.values[a].alias_types, &self.values[b].alias_types);
        a.last() == b.last() && !a.ends_with(b) && !b.ends_with(a)
    }
}
