//! The description of one affine region: a static control part.

use crate::{Computation, Cond, Control, Index, Op, Type, Var};
use std::collections::BTreeMap;

/// An offset beyond any array, with room to add an address.
pub const NOWHERE: i64 = 1 << 60;

/// No size parameter or loop counter exceeds this in magnitude, so that every index fits in 64 bits.
pub const PARAMETER_LIMIT: i64 = 1 << 36;

/// The values of a step that get versions of their own.
pub const COMMON_STEPS: [i64; 2] = [1, 2];

/// Index arrays that the guard follows from one to the next.
const MAX_INDIRECTIONS: usize = 3;

/// What a region computes, and what that description assumes.
#[derive(Clone, Debug, Default)]
pub struct Scop {
    /// In the order in which they can be evaluated.
    pub parameters: Vec<Parameter>,
    pub arrays: Vec<Array>,
    /// In the order of the source.
    pub statements: Vec<Statement>,
    /// Statements that change nothing, provided that the arrays are apart. Only the guard looks at them.
    pub idle: Vec<Statement>,
    /// What must hold of the parameters for this description to be true, to be tested in order.
    pub assumptions: Vec<Cond>,
    /// That arrays which are only read have their subscripts inside their rows. That is usual, and only a device needs it.
    pub expectations: Vec<Cond>,
    /// To be tested in order.
    pub data_checks: Vec<DataCheck>,
    /// A step or stride that is assumed to be one of [`COMMON_STEPS`].
    pub step: Option<usize>,
    /// The arrays that nothing reads after the region. Each iteration of so many outer loops has one afresh.
    pub scratch: Vec<(usize, usize)>,
    /// The statements that have been split off for the edges of a grid, and have few instances.
    pub borders: Vec<usize>,
    /// Further assumptions, which are not affine.
    pub sum_checks: Vec<SumCheck>,
    /// Pairs of arrays that are assumed not to overlap, where nothing proves it.
    pub assumed_apart: Vec<(usize, usize)>,
    /// The temporaries without dimensions that hold the values that are live after the region.
    pub results: Vec<(usize, Type)>,
    /// Those that hold the values with which the original goes on after a [`Control::Expect`] has failed.
    pub resumed: Vec<(usize, Type)>,
    /// What it touches may not exist, since the source may stop short of that.
    pub may_overreach: bool,
    pub exchange_by_pointers: Option<PointerExchange>,
    /// For each statement, how many of the first entries of its time all schedules must keep. Empty if none.
    pub pinned: Vec<usize>,
    /// What the source calls the counter of a loop, by the loop's place in [`Statement::time`].
    pub loop_names: BTreeMap<i64, String>,
}

/// The source exchanges two entries of a table of rows. The matrix's [`crate::Exchange`] says what that means for its
/// elements, and needs no code.
#[derive(Clone, Copy, Debug)]
pub struct PointerExchange {
    pub table: usize,
    pub matrix: usize,
}

/// An assumption on what lies in memory.
#[derive(Clone, Debug)]
pub struct DataCheck {
    /// They have no effect. The last operation of each is assumed to be false in every instance.
    pub statements: Vec<Statement>,
    /// In words.
    pub meaning: &'static str,
    /// After a failure the source may end, and what it would have read next need not exist.
    pub stops_at_a_failure: bool,
}

/// A value that is fixed while the region runs. As an [`Index`] it is sign-extended; a pointer is its address.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    pub ty: Type,
    pub source: Source,
    /// The bytes of the small local array that it alone points to. New code works on a copy, so that LLVM can keep the
    /// original in registers.
    pub local_bytes: Option<i64>,
}

/// Where a parameter's value comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// The next of the values that the region is called with.
    Argument,
    /// A function of earlier parameters that is not affine, or the distance between two pointers.
    Derived(Index),
    /// Read from memory that the region is assumed not to write. The read is safe where `when` holds.
    Loaded {
        base: usize,
        offset: Index,
        when: Cond,
        /// Where else it is worth asking the system whether it is.
        probe: Cond,
    },
    /// Stands for the start of an array whose rows come from a table of pointers, and has no value.
    Rows(RowTable),
    /// Stands for the bytes from one such row to the next, so that addresses have their usual form.
    Pitch,
}

/// Where the pointers to an array's rows lie.
#[derive(Clone, Debug, PartialEq)]
pub struct RowTable {
    /// The pointer parameter of the table, whose own rows may come from another.
    pub base: usize,
    /// The offset of the pointer to row 0.
    pub start: i64,
    /// For each subscript that picks a row: the parameter for its pitch, and its stride in the table.
    pub dimensions: Vec<(usize, Index)>,
}

impl RowTable {
    /// For an offset in the array: that of its row's pointer in the table, and the bytes from where that points.
    pub fn locate(&self, offset: &Index) -> (Index, Index) {
        self.dimensions.iter().fold((self.start.into(), offset.clone()), |(entry, rest), (pitch, stride)| {
            let (row, rest) = rest.split_at(Var::Param(*pitch));
            (entry + row * stride, rest)
        })
    }
}

impl Parameter {
    /// If it stands for an array with rows from a table.
    pub fn row_table(&self) -> Option<&RowTable> {
        if let Source::Rows(table) = &self.source { Some(table) } else { None }
    }
}

/// What accesses with one base go to.
#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub storage: Storage,
    /// The bytes of one step in the last dimension. An access may span several steps.
    pub unit: i64,
}

/// Where an array lies.
#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// The program's memory. Under the assumptions, the order of addresses is that of the subscripts.
    Memory {
        /// The pointer parameter that subscripts count from.
        base: usize,
        /// The bytes from there to the element whose subscripts are all zero.
        origin: Index,
        /// In bytes, outermost first.
        strides: Vec<Index>,
        /// Whether each access is aligned to its size.
        aligned: bool,
    },
    /// A scalar of the source, with one copy for each iteration of the loops around it. A plan lays it out.
    Temporary,
}

/// The element that a load or a store touches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Index>,
    /// The instances that may make the access. Its operation's guard says which do.
    pub when: Cond,
    /// All of those do, whatever the data.
    pub is_sure: bool,
}

/// A computation, and the instances in which it runs.
#[derive(Clone, Debug)]
pub struct Statement {
    /// An instance is a value for each of `Var::Counter(0..depth)`.
    pub depth: usize,
    pub domain: Cond,
    /// Instances run in dictionary order of this: a place in the source, a loop's iteration, a place, and so on.
    pub time: Vec<Index>,
    pub body: Computation<Access>,
}

/// The assumption that `Σ factor × value` is never negative in `domain`. Factors are functions of parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct SumCheck {
    pub domain: Cond,
    pub terms: Vec<(Index, Index)>,
}

impl Access {
    /// One that every instance makes.
    pub fn new(array: usize, subscripts: Vec<Index>) -> Access {
        Access { array, subscripts, when: Cond::TRUE, is_sure: true }
    }

    /// With each index changed.
    pub fn map(&self, change: &dyn Fn(&Index) -> Index) -> Access {
        let subscripts = self.subscripts.iter().map(change).collect();
        Access { subscripts, when: self.when.map(&mut |index| change(index)), ..*self }
    }

    /// Whether both name the same element.
    pub fn is_at(&self, other: &Access) -> bool {
        (self.array, &self.subscripts) == (other.array, &other.subscripts)
    }

    /// The one in its subscripts. Where its range is known, `when` has that.
    pub fn data_var(&self) -> Option<Var> {
        self.subscripts.iter().find_map(Index::data_var)
    }

    /// Whether a subscript has the variable.
    pub fn uses(&self, var: Var) -> bool {
        self.subscripts.iter().any(|subscript| subscript.uses(var))
    }
}

impl Op<Access> {
    /// Whether a variable is in it or in its subscripts.
    pub fn uses(&self, var: Var) -> bool {
        self.any_var(&mut |other| other == var) || self.place().is_some_and(|access| access.uses(var))
    }

    /// Whether it reads through an index array, so that only a look at the data tells how far it reaches.
    pub fn is_indirect(&self) -> bool {
        let is_bounded = |access: &Access| access.data_var().is_some_and(|var| access.when.uses(var));
        self.data_argument().is_some() && !self.place().is_some_and(is_bounded)
    }
}

/// That two accesses share a byte. Each is given by its subscripts and the steps it spans in the last dimension.
pub fn overlap(first: (&[Index], i64), second: (&[Index], i64)) -> Cond {
    match (first.0.split_last(), second.0.split_last()) {
        (Some((a, outer_a)), Some((b, outer_b))) if first.1 > 1 || second.1 > 1 => {
            Cond::all_equal(outer_a, outer_b) & (a - b).within(1 - first.1, second.1 - 1)
        }
        _ => Cond::all_equal(first.0, second.0),
    }
}

impl Statement {
    /// Outermost first.
    pub fn counters(&self) -> impl DoubleEndedIterator<Item = Var> + use<> {
        (0..self.depth).map(Var::Counter)
    }

    /// Whether it lies in the innermost loop around another statement.
    pub fn is_in_loop_of(&self, other: &Statement) -> bool {
        self.depth >= other.depth && (0..other.depth).all(|level| self.time[2 * level] == other.time[2 * level])
    }

    /// 1 if the source counts a counter upwards, -1 if downwards.
    pub fn direction(&self, counter: Var) -> i64 {
        self.time.iter().map(|step| step.coefficient(counter).signum()).find(|&sign| sign != 0).unwrap_or(1)
    }

    /// With a value for each variable that is given one.
    pub fn substitute(&self, value: &dyn Fn(Var) -> Option<Index>) -> Statement {
        let change = |index: &Index| index.substitute(value);
        Statement {
            depth: self.depth,
            domain: self.domain.substitute(value),
            time: self.time.iter().map(change).collect(),
            body: self.body.map(|access| access.map(&change), change),
        }
    }
}

impl Scop {
    /// The most loops around a statement.
    pub fn depth(&self) -> usize {
        self.statements.iter().map(|statement| statement.depth).max().unwrap_or(0)
    }

    /// The region for each value of its step, with the condition for that. Without a step, just the region.
    pub fn cases(&self) -> Vec<(Cond, Scop)> {
        let Some(step) = self.step.map(Var::Param) else { return vec![(Cond::TRUE, self.clone())] };
        let case = |value: i64| {
            let (is_so, mut scop) = (Index::from(step).equals(value), Scop { step: None, ..self.clone() });
            scop.statements
                .iter_mut()
                .for_each(|own| *own = own.substitute(&|var| (var == step).then(|| value.into())));
            scop.assumptions.push(is_so.clone());
            (is_so, scop)
        };
        COMMON_STEPS.map(case).into()
    }

    /// The table that an array's rows come from, if they do.
    pub fn row_table(&self, array: usize) -> Option<&RowTable> {
        let Storage::Memory { base, .. } = self.arrays[array].storage else { return None };
        self.parameters.get(base)?.row_table()
    }

    /// The statements that do this to its course.
    pub fn controls(&self, control: Control) -> impl Iterator<Item = &Statement> + Clone {
        self.statements.iter().filter(move |statement| statement.body.control() == Some(control))
    }

    /// Whether a counter of a statement is that of a loop which may end on data.
    pub fn ends_on_data(&self, statement: &Statement, counter: Var) -> bool {
        self.controls(Control::Continue)
            .any(|exit| Var::Counter(exit.depth - 1) == counter && statement.is_in_loop_of(exit))
    }

    /// Whether data ends an outermost loop, as a test for convergence does. Only a GPU version has use for such a region.
    pub fn ends_outermost_on_data(&self) -> bool {
        self.controls(Control::Continue).any(|exit| exit.depth == 1)
    }

    /// Whether data decides where a loop ends, where a store goes, or which element of a known range is read.
    pub fn depends_on_data(&self) -> bool {
        let is_steered = |op: &Op<Access>| op.data_argument().is_some() && !op.is_indirect();
        self.may_overreach
            || self.statements.iter().any(|own| own.body.control().is_some() || own.body.ops.iter().any(is_steered))
    }

    /// Whether the code around the region gets to see a temporary.
    pub fn is_result(&self, array: usize) -> bool {
        self.results.iter().chain(&self.resumed).any(|result| result.0 == array)
    }

    /// How many arrays in a row, this one included, are read through an index in order to find an element of it. `None`
    /// if the guard cannot work that out ahead: the region may change it, or it may trap.
    pub fn indirections(&self, array: usize) -> Option<usize> {
        self.indirections_within(array, MAX_INDIRECTIONS)
    }

    fn indirections_within(&self, array: usize, limit: usize) -> Option<usize> {
        let mut most = 0;
        for statement in &self.statements {
            let exits = self.controls(Control::Continue).filter(|exit| statement.is_in_loop_of(exit));
            for (load, _) in statement.body.loads().filter(|(load, access)| access.array == array && load.is_indirect())
            {
                let slices = load.inputs().map(|input| statement.body.slice(input));
                for slice in slices.chain(exits.clone().map(|exit| exit.body.clone())) {
                    most = most.max(1);
                    for op in &slice.ops {
                        let source = op.place().map(|access| access.array);
                        if slice.is_risky(op) || source.is_some_and(|source| self.writes(source)) {
                            return None;
                        } else if let Some(source) = source.filter(|_| op.is_indirect()) {
                            most = most.max(1 + self.indirections_within(source, limit.checked_sub(1)?)?);
                        }
                    }
                }
            }
        }
        Some(most)
    }

    /// Whether a statement may store to the array.
    pub fn writes(&self, array: usize) -> bool {
        self.statements.iter().any(|statement| statement.body.stores().any(|(_, access)| access.array == array))
    }
}
