//! The kernel while it is being written: its text, arrays and scalars.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::array::{Array, Layout};
use super::dice::Dice;
use super::index::{Extent, Index, STEPS};
use super::value::{Element, Value};

pub struct Kernel {
    pub dice: Dice,
    pub size_type: &'static str,
    pub counter_type: &'static str,
    /// The type in which the current nest computes.
    pub element: Element,
    pub arrays: Vec<Rc<Array>>,
    pub locals: Vec<String>,
    /// The variables whose sum is returned.
    pub live_out: Vec<String>,
    pub body: String,
    /// The trip counts of the loops that are open.
    pub open_loops: Vec<Extent>,
    /// The trip counts of the loops around each statement.
    pub work: Vec<Vec<Extent>>,
    layout: Layout,
    indentation: usize,
    name_count: usize,
}

pub const COUNTER_TYPES: [&str; 8] = ["int", "int", "int", "int", "long", "size_t", "unsigned", "short"];

const LAYOUTS: [Layout; 9] = {
    use Layout::*;
    [Fixed, Fixed, Global, VariableLength, VariableLength, VariableLength, Flattened, LeadingDimension, Records]
};

pub fn is_unsigned(integer_type: &str) -> bool {
    matches!(integer_type, "size_t" | "unsigned")
}

fn any_element(dice: &Dice, is_floating: bool) -> Element {
    use Element::*;
    dice.pick(if is_floating {
        &[Double, Double, Float]
    } else {
        &[Int, Int, Int, Unsigned, Unsigned, Long, Short, Byte]
    })
}

impl Kernel {
    pub fn new(seed: u64) -> Self {
        let dice = Dice::new(seed);
        let counter_type = dice.pick(&COUNTER_TYPES);
        Self {
            size_type: if dice.chance(75) { counter_type } else { dice.pick(&COUNTER_TYPES) },
            counter_type,
            element: any_element(&dice, dice.chance(75)),
            layout: dice.pick(&LAYOUTS),
            dice,
            arrays: Vec::new(),
            locals: Vec::new(),
            live_out: Vec::new(),
            body: String::new(),
            open_loops: Vec::new(),
            work: Vec::new(),
            indentation: 1,
            name_count: 0,
        }
    }

    pub fn start_nest(&mut self) {
        if self.dice.chance(15) {
            self.element = any_element(&self.dice, self.dice.chance(75));
        }
    }

    pub fn fresh_name(&mut self, stem: &str) -> String {
        self.name_count += 1;
        format!("{stem}{}", self.name_count)
    }

    /// One of the large sizes; often the same one, so that nests can be fused.
    pub fn size(&self) -> Index {
        Index::size(self.dice.pick(&[0, 0, 0, 1, 1, 2]), is_unsigned(self.size_type))
    }

    pub fn steps(&self) -> Index {
        Index::size(STEPS, is_unsigned(self.size_type))
    }

    pub fn percent(&self, low: i64, high: i64) -> Value {
        Value::percent(self.dice.between(low, high), self.element)
    }

    /// A constant or a parameter; between 0 and 1 if it is floating.
    pub fn coefficient(&self) -> Value {
        match (self.dice.chance(30), self.element.is_floating()) {
            (true, true) => Value::new("alpha", Element::Double).cast(self.element),
            (true, false) => Value::new("beta", Element::Int),
            (false, _) => self.percent(55, 99),
        }
    }

    fn add_array(&mut self, rank: usize, element: Element, layout: Layout, holds_indices: bool) -> Rc<Array> {
        let array = Rc::new(Array {
            name: self.fresh_name("A"),
            element,
            layout,
            extents: RefCell::new(vec![Extent::default(); rank]),
            holds_indices,
            // Records that overlap in part would break C's rules on types.
            may_overlap: Cell::new(!holds_indices && !matches!(layout, Layout::Global | Layout::Records)),
            is_written: Cell::new(false),
            dice: Dice::new(self.dice.below(usize::MAX) as u64),
        });
        self.arrays.push(array.clone());
        array
    }

    pub fn new_array(&mut self, rank: usize) -> Rc<Array> {
        let element =
            if self.dice.chance(92) { self.element } else { any_element(&self.dice, self.element.is_floating()) };
        let layout = if self.dice.chance(80) { self.layout } else { self.dice.pick(&LAYOUTS) };
        self.add_array(rank, element, layout, false)
    }

    pub fn new_output(&mut self, rank: usize) -> Rc<Array> {
        let array = self.new_array(rank);
        array.is_written.set(true);
        array
    }

    /// Half of the time an array that is there already, which makes dependences between nests.
    pub fn array(&mut self, rank: usize) -> Rc<Array> {
        let fits = |array: &&Rc<Array>| {
            array.rank() == rank && !array.holds_indices && array.element.is_floating() == self.element.is_floating()
        };
        let known: Vec<_> = self.arrays.iter().filter(fits).cloned().collect();
        if !known.is_empty() && self.dice.chance(50) { self.dice.pick(&known) } else { self.new_array(rank) }
    }

    pub fn output(&mut self, rank: usize) -> Rc<Array> {
        let array = self.array(rank);
        array.is_written.set(true);
        array
    }

    /// Looks `position` up in a new index array.
    pub fn looked_up(&mut self, position: &Index) -> Index {
        let table = self.add_array(1, Element::Int, Layout::Fixed, true);
        Index { text: table.at(&[position]).text, ..Index::size(0, false) }
    }

    /// A scalar that is declared before all loops, and so carried through them.
    pub fn outer_scalar(&mut self) -> Value {
        let scalar = Value::new(self.fresh_name("s"), self.element);
        self.locals.push(format!("{} {scalar} = {};", scalar.element, self.percent(10, 90)));
        if self.dice.chance(60) {
            self.live_out.push(scalar.text.clone());
        }
        scalar
    }

    /// A scalar that is set here, and declared either here or before all loops.
    pub fn temporary(&mut self, value: &Value) -> Value {
        if self.dice.chance(35) {
            let scalar = self.outer_scalar();
            self.assign(&scalar, value);
            return scalar;
        }
        let scalar = Value::new(self.fresh_name("t"), self.element);
        self.statement(&format!("{} {scalar} = {}", scalar.element, value.cast(scalar.element)));
        scalar
    }

    pub fn assign(&mut self, target: &Value, value: &Value) {
        self.statement(&format!("{target} = {}", value.cast(target.element)));
    }

    /// `target operator= value`, where `<` and `>` keep the minimum and the maximum.
    pub fn update(&mut self, target: &Value, operator: char, value: &Value) {
        match operator {
            '<' | '>' if self.dice.chance(30) => {
                let value = value.cast(target.element);
                self.block(&format!("if ({value} {operator} {target})"), |kernel| kernel.assign(target, &value));
            }
            '<' | '>' => self.assign(target, &target.extreme(operator, value)),
            _ if target.element.is_floating() => self.statement(&format!("{target} {operator}= {value}")),
            _ => self.assign(target, &target.apply(operator, value)),
        }
    }

    pub fn statement(&mut self, text: &str) {
        self.work.push(self.open_loops.clone());
        self.line(&format!("{text};"));
    }

    pub fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(&format!("{head} {{"));
        self.indentation += 1;
        body(self);
        self.indentation -= 1;
        self.line("}");
    }

    fn line(&mut self, text: &str) {
        self.body += &format!("{}{text}\n", "  ".repeat(self.indentation));
    }
}
