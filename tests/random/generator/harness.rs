//! Makes a program of a kernel: declarations, sizes that run quickly, and a `main` that hashes the results.

use std::array;

use super::array::{Array, FIELDS, Layout};
use super::dice::Dice;
use super::index::{Extent, SIZE_NAMES, STEPS, Sizes};
use super::kernel::Kernel;

const LARGEST_SIZE: i64 = 70;
const MOST_STEPS: i64 = 9;
const MOST_INSTANCES: i64 = 800_000;
const MOST_ELEMENTS: i64 = 120_000;
/// How far a leading dimension may exceed the row.
const MOST_PADDING: i64 = 3;
const CALLS: usize = 4;

struct Harness<'a> {
    kernel: &'a Kernel,
    dice: &'a Dice,
    smallest: i64,
    largest: Sizes,
    is_restrict: bool,
    /// The kernel is static, and all its calls pass the same coefficients.
    has_constants: bool,
    overlap: Option<Overlap<'a>>,
}

/// In some calls, `guest` points into the memory of `host`.
struct Overlap<'a> {
    host: &'a Array,
    guest: &'a Array,
    offset: i64,
}

pub fn program_around(kernel: &Kernel) -> String {
    let dice = &kernel.dice;
    let mut harness = Harness {
        kernel,
        dice,
        smallest: i64::from(dice.chance(25)),
        largest: Sizes::default(),
        is_restrict: dice.chance(25),
        has_constants: dice.chance(25),
        overlap: None,
    };
    for size in (1..=LARGEST_SIZE).rev() {
        harness.largest = array::from_fn(|which| if which == STEPS { MOST_STEPS } else { size });
        if harness.is_quick() {
            break;
        }
    }
    if !harness.is_restrict && dice.chance(60) {
        harness.overlap = harness.choose_overlap();
    }
    [include_str!("prelude.c").to_owned(), harness.storage(), harness.kernel(), harness.call(), harness.main()]
        .join("\n")
}

fn volume(extents: &[Extent], sizes: &Sizes) -> i64 {
    extents.iter().map(|extent| extent.at(sizes).max(1)).product()
}

fn item_type(array: &Array) -> String {
    match array.layout {
        Layout::Records => format!("struct {}_record", array.name),
        _ => array.element.to_string(),
    }
}

impl<'a> Harness<'a> {
    fn arrays(&self) -> impl Iterator<Item = &'a Array> + use<'a> {
        self.kernel.arrays.iter().map(|array| &**array)
    }

    fn is_quick(&self) -> bool {
        self.kernel.work.iter().map(|loops| volume(loops, &self.largest)).sum::<i64>() <= MOST_INSTANCES
            && self.arrays().map(|array| self.element_count(array)).sum::<i64>() <= MOST_ELEMENTS
    }

    fn choose_overlap(&self) -> Option<Overlap<'a>> {
        let mut pairs = Vec::new();
        for host in self.arrays().filter(|array| array.may_overlap.get()) {
            for guest in self.arrays().filter(|array| array.may_overlap.get()) {
                let matters = host.is_written.get() || guest.is_written.get();
                if matters && host.name != guest.name && host.element == guest.element {
                    pairs.push((host, guest));
                }
            }
        }
        let (host, guest) = (!pairs.is_empty()).then(|| self.dice.pick(&pairs))?;
        let count = self.element_count(host);
        let offset = self.dice.pick(&[0, 1, self.dice.between(2, 80), self.dice.between(0, count)]);
        Some(Overlap { host, guest, offset })
    }

    fn extents(&self, array: &Array) -> Vec<Extent> {
        let declared = |extent: &Extent| match array.layout {
            Layout::Fixed | Layout::Global | Layout::Records => Extent::constant(extent.at(&self.largest).max(1)),
            // C has no arrays of length 0.
            Layout::VariableLength if extent.at(&[self.smallest; _]) == 0 => extent.plus(1),
            _ => *extent,
        };
        array.extents.borrow().iter().map(declared).collect()
    }

    fn brackets(&self, array: &Array, skipped: usize) -> String {
        self.extents(array)[skipped..].iter().map(|extent| format!("[{extent}]")).collect()
    }

    fn element_count(&self, array: &Array) -> i64 {
        let mut extents = self.extents(array);
        if array.layout == Layout::LeadingDimension {
            extents[1..].iter_mut().for_each(|extent| *extent = extent.plus(MOST_PADDING));
        }
        let fields = if array.layout == Layout::Records { FIELDS.len() as i64 } else { 1 };
        fields * volume(&extents, &self.largest)
    }

    fn stored_count(&self, array: &Array) -> i64 {
        let guest = self.overlap.as_ref().filter(|overlap| overlap.host.name == array.name);
        self.element_count(array).max(guest.map_or(0, |overlap| overlap.offset + self.element_count(overlap.guest)))
    }

    /// Each array gets a `_data` name through which it is filled and hashed as plain elements.
    fn storage(&self) -> String {
        let declare = |array: &Array| {
            let Array { name, element, .. } = array;
            let plain = format!("{element} {name}_data[{}];\n", self.stored_count(array));
            match array.layout {
                Layout::Global => format!(
                    "{element} {name}{};\n{element} *const {name}_data = (void *)&{name};\n",
                    self.brackets(array, 0)
                ),
                Layout::Records => format!("{} {{ {element} {}; }};\n{plain}", item_type(array), FIELDS.join(", ")),
                _ => plain,
            }
        };
        self.arrays().map(declare).collect()
    }

    fn row_lengths(&self, layout: Layout) -> Vec<(String, Extent)> {
        let lengths = |array: &'a Array| {
            let extents = self.extents(array).into_iter().enumerate().skip(1);
            extents.map(|(dimension, extent)| (array.length_name(dimension), extent))
        };
        self.arrays().filter(|array| array.layout == layout).flat_map(lengths).collect()
    }

    fn passed_arrays(&self) -> impl Iterator<Item = &'a Array> + use<'a> {
        self.arrays().filter(|array| array.layout != Layout::Global)
    }

    fn array_parameter(&self, array: &Array) -> String {
        let pointer = format!("*{}{}", if self.is_restrict { "restrict " } else { "" }, array.name);
        if array.rank() == 1 || matches!(array.layout, Layout::Flattened | Layout::LeadingDimension) {
            format!("{} {pointer}", item_type(array))
        } else {
            format!("{} ({pointer}){}", item_type(array), self.brackets(array, 1))
        }
    }

    fn kernel(&self) -> String {
        let Kernel { size_type, body, .. } = self.kernel;
        let length_type = if *size_type == "short" { "int" } else { size_type };
        let mut parameters = SIZE_NAMES.map(|name| format!("{size_type} {name}")).to_vec();
        parameters.extend(["double alpha".to_owned(), "int beta".to_owned()]);
        parameters
            .extend(self.row_lengths(Layout::LeadingDimension).iter().map(|(name, _)| format!("{length_type} {name}")));
        parameters.extend(self.passed_arrays().map(|array| self.array_parameter(array)));

        let linkage = if self.has_constants { "static " } else { "" };
        let mut text = format!("__attribute__((noinline)) {linkage}double kernel({}) {{\n", parameters.join(", "));
        for (name, extent) in self.row_lengths(Layout::Flattened) {
            text += &format!("  const {length_type} {name} = {extent};\n");
        }
        for local in &self.kernel.locals {
            text += &format!("  {local}\n");
        }
        let live_out: String = self.kernel.live_out.iter().map(|variable| format!(" + {variable}")).collect();
        format!("{text}{body}  return 0.0{live_out};\n}}\n")
    }

    fn array_argument(&self, array: &Array) -> String {
        match &self.overlap {
            Some(Overlap { host, guest, offset }) if guest.name == array.name => {
                format!("(void *)(overlaps ? {}_data + {offset} : {}_data)", host.name, guest.name)
            }
            _ => format!("(void *){}_data", array.name),
        }
    }

    fn call(&self) -> String {
        let mut arguments = SIZE_NAMES.map(str::to_owned).to_vec();
        let coefficients =
            if self.has_constants { ["0.7", "11"] } else { ["next_bits() * 0x1p-54 + 0.5", "2 * n + 3"] };
        arguments.extend(coefficients.map(str::to_owned));
        for (_, extent) in self.row_lengths(Layout::LeadingDimension) {
            arguments.push(extent.plus(self.dice.between(0, MOST_PADDING)).to_string());
        }
        arguments.extend(self.passed_arrays().map(|array| self.array_argument(array)));

        let (mut fill, mut mix) = (String::new(), String::new());
        for array in self.arrays() {
            let each = format!("  for (int i = 0; i < {}; i++)", self.stored_count(array));
            let kind = if array.element.is_floating() { "real" } else { "integer" };
            let value = if array.holds_indices { "next_bits() % (n + 1)".to_owned() } else { format!("next_{kind}()") };
            fill += &format!("{each} {}_data[i] = {value};\n", array.name);
            mix += &format!("{each} mix_{kind}({}_data[i]);\n", array.name);
        }
        let sizes = SIZE_NAMES.map(|name| format!("int {name}")).join(", ");
        format!(
            "__attribute__((noinline)) static void call({sizes}, int overlaps) {{\n{fill}  \
             *__errno_location() = 0;\n  mix_real(kernel({}));\n  mix_integer(*__errno_location());\n{mix}  \
             printf(\"%d %d %d %d %d: %016lx\\n\", {}, overlaps, hash);\n  hash = 0;\n}}\n",
            arguments.join(", "),
            SIZE_NAMES.join(", ")
        )
    }

    /// The calls are tiny, near a tile's edge, of any size, and large.
    fn sizes(&self, call: usize) -> Sizes {
        self.largest.map(|largest| {
            let size = match call {
                0 => self.dice.between(0, 3),
                1 => self.dice.pick(&[4, 8, 16, 32, 32, 64]) + self.dice.between(-1, 1),
                2 => self.dice.between(0, largest),
                _ => self.dice.between(largest / 2, largest),
            };
            size.clamp(self.smallest, largest)
        })
    }

    fn main(&self) -> String {
        let rows: Vec<_> = (0..CALLS)
            .map(|call| {
                let overlaps = self.overlap.is_some() && (call == 2 || call < 2 && self.dice.chance(30));
                format!("{{{}, {}}}", self.sizes(call).map(|size| size.to_string()).join(", "), u8::from(overlaps))
            })
            .collect();
        format!(
            "static volatile int calls[{CALLS}][5] = {{{}}};\n\nint main(void) {{\n  for (int i = 0; i < {CALLS}; i++)\n    \
             call(calls[i][0], calls[i][1], calls[i][2], calls[i][3], calls[i][4]);\n  return 0;\n}}\n",
            rows.join(", ")
        )
    }
}
