//! Usual computations in the spellings of real programs. Each call lays the matrices out anew, often in a hostile way.

use super::dice::Dice;

/// How a function is handed a matrix. spellings.c has a member of `Layout` for each.
#[derive(Clone, Copy, PartialEq)]
enum Matrix {
    /// One of three blocks with a pitch, which may be parts of the same rows.
    Block,
    Rows,
    RowsFromOne,
    /// Tables of tables, with one row in each.
    Planes,
    /// Rows with a start and an end, as vectors have.
    Ranges,
    /// Rows with a length, which an accessor checks.
    Slices,
    /// A structure with sizes, which an accessor checks.
    Checked,
}

use Matrix::*;

impl Matrix {
    /// Its type, and its member of `Layout`.
    fn declaration(self) -> (&'static str, &'static str) {
        match self {
            Block => ("T *", "flat"),
            Rows => ("T **", "rows"),
            RowsFromOne => ("T **", "from_one"),
            Planes => ("T ***", "planes"),
            Ranges => ("Range *", "ranges"),
            Slices => ("Slice *", "slices"),
            Checked => ("Sized *", "sized"),
        }
    }
}

struct Writer {
    dice: Dice,
    /// Of `a`, `b` and `c`. The first two are alike, so that they can be exchanged.
    matrices: [Matrix; 3],
    is_real: bool,
    helpers: String,
}

pub fn program(seed: u64) -> String {
    let dice = Dice::new(seed);
    let element = dice.pick(&["double", "double", "float", "unsigned", "double _Complex", "float _Complex"]);
    let [first, last] =
        [(); 2].map(|()| dice.pick(&[Block, Block, Block, Rows, Rows, RowsFromOne, Planes, Ranges, Slices, Checked]));
    let matrices = [first, first, if dice.chance(60) { first } else { last }];
    let mut writer = Writer { dice, matrices, is_real: ["double", "float"].contains(&element), helpers: String::new() };
    let body = match writer.dice.below(if element.contains("Complex") { 2 } else { 8 }) {
        0 | 1 => writer.product(),
        2 => writer.sweeps(),
        3 | 4 => writer.window(),
        5 => writer.groups(),
        6 => writer.substitution(),
        _ => writer.pairs(),
    };
    let arguments = [0, 1, 2].map(|at| format!("layouts[{at}].{}", matrices[at].declaration().1)).join(", ");
    let kernel = format!(
        "{}double kernel({}) {{\n  double result = 0;\n{body}  return result;\n}}",
        writer.helpers,
        writer.parameters()
    );
    let head = format!("typedef {element} T;\n#define SEED {seed}\n#define MATRICES {arguments}\n");
    head + &include_str!("spellings.c").replace("// The kernel.", &kernel)
}

impl Writer {
    fn parameters(&self) -> String {
        let matrices =
            ["a", "b", "c"].iter().zip(self.matrices).map(|(name, own)| format!("{}{name}", own.declaration().0));
        format!(
            "int n, int m, int first, int end, int step, int reach, long pitch, {}",
            Vec::from_iter(matrices).join(", ")
        )
    }

    fn at(&self, name: char, i: &str, j: &str) -> String {
        match self.matrices[name as usize - 'a' as usize] {
            Block => format!("{name}[({i}) * pitch + ({j})]"),
            Rows => format!("{name}[{i}][{j}]"),
            RowsFromOne => format!("{name}[{i} + 1][{j} + 1]"),
            Planes => format!("{name}[{i}][0][{j}]"),
            Ranges => format!("{name}[{i}].begin[{j}]"),
            Slices => format!("(*in_slice({name} + ({i}), {j}))"),
            Checked => format!("(*in_sized({name}, {i}, {j}))"),
        }
    }

    /// The columns of row `i` of `c`, which it may know itself.
    fn width(&self) -> &'static str {
        match self.matrices[2] {
            Ranges if self.dice.chance(70) => "c[i].end - c[i].begin",
            Slices if self.dice.chance(50) => "c[i].length",
            Checked if self.dice.chance(50) => "c->columns",
            _ => "m",
        }
    }

    fn each(&self, counter: &str, count: &str, body: &str) -> String {
        let head = match self.dice.below(10) {
            0 if !count.contains('[') => format!("size_t {counter} = {count}; {counter} > 0 && {counter}--;"),
            1 if !count.contains('[') => format!("size_t {counter} = {count}; {counter}--;"),
            _ => format!("int {counter} = 0; {counter} < {count}; {counter}++"),
        };
        format!("  for ({head}) {{\n{body}  }}\n")
    }

    /// Over `i` and `j`, perhaps as a part of one collapsed loop.
    fn cells(&mut self, body: &str) -> String {
        let body = &self.perhaps_in_a_helper(body);
        match self.dice.below(4) {
            0 => format!(
                "  for (int cell = first; cell < end; cell++) {{\n  int i = cell / m, j = cell % m;\n{body}  }}\n"
            ),
            _ => self.each("i", "n", &self.each("j", self.width(), body)),
        }
    }

    fn perhaps_in_a_helper(&mut self, body: &str) -> String {
        if self.dice.chance(70) {
            return body.into();
        }
        self.helpers += &format!("static void one_cell(int i, int j, {}) {{\n{body}}}\n", self.parameters());
        "  one_cell(i, j, n, m, first, end, step, reach, pitch, a, b, c);\n".into()
    }

    fn product(&mut self) -> String {
        let (target, term) =
            (self.at('c', "i", "j"), format!("{} * {}", self.at('a', "i", "k"), self.at('b', "k", "j")));
        match self.dice.below(4) {
            0 => self.cells(&self.each("k", "n", &format!("  {target} -= {term};\n"))),
            1 => {
                let declaration = self.dice.pick(&[
                    "const int rows = 4; T sums[rows];",
                    "T sums[4];",
                    "static _Thread_local T sums[4];",
                ]);
                let strip = |statement: String| {
                    format!("  for (int u = 0; u < 4; u++) {{\n  int i = top + u; {statement};\n  }}\n")
                };
                let sums = self.each("k", "n", &strip(format!("sums[u] += {term}")));
                let body = format!(
                    "  {declaration}\n{}{sums}{}",
                    strip("sums[u] = i".into()),
                    strip(format!("{target} = sums[u]"))
                );
                format!("  for (int top = 0; top + 4 <= n; top += 4) {{\n{}  }}\n", self.each("j", "m", &body))
            }
            _ => self.cells(&format!(
                "  T sum = 0;\n{}  {target} = sum;\n",
                self.each("k", "n", &format!("  sum += {term};\n"))
            )),
        }
    }

    fn sweeps(&mut self) -> String {
        let around = [("i - 1", "j"), ("i + 1", "j"), ("i", "j - 1"), ("i", "j + 1")]
            .map(|(i, j)| self.at('a', i, j))
            .join(" + ");
        let inside = |body: String| {
            format!(
                "  for (int i = 1; i < n - 1; i++) {{\n  for (int j = 1; j < m - 1; j++) {{\n  {body};\n  }}\n  }}\n"
            )
        };
        let (old, new, ty) = (self.at('a', "i", "j"), self.at('b', "i", "j"), self.matrices[0].declaration().0);
        let update = format!("{new} = ({around}) / 4");
        let step = match self.dice.below(5) {
            0 => inside(format!("{old} = ({around}) / 4")),
            1 if self.matrices[0] == self.matrices[2] => {
                inside(update) + &format!("  {ty}oldest = a; a = b; b = c; c = oldest;\n")
            }
            2 if self.is_real => {
                let larger = self.dice.pick(&["result = fmax(result, change)", "if (change > result) result = change"]);
                inside(format!("{update}; double change = fabs({new} - {old}); {larger}"))
                    + &inside(format!("{old} = {new}"))
            }
            _ => inside(update) + &format!("  {ty}other = a; a = b; b = other;\n"),
        };
        self.each("t", "2 * step + reach", &step)
    }

    fn window(&mut self) -> String {
        let (reach, stride) = (self.dice.pick(&["1", "2", "reach", "reach"]), self.dice.pick(&["1", "step"]));
        let position = match self.dice.below(4) {
            0 => "int y = (i + dy + n) % n, x = (j + dx + m) % m; if (y < 0 || x < 0) continue;".into(),
            1 => "int y = (i + dy + reach * n + n + n) % n, x = ((j + dx) % m + m) % m;".into(),
            2 => "int y = clamp(i + dy, n - 1), x = clamp(j + dx, m - 1);".to_string(),
            _ => format!(
                "int y = i * {stride} + dy, x = j * {stride} + dx; if (y < 0 || y >= n || x < 0 || x >= m) continue;"
            ),
        };
        let term = format!(
            "{} * {}",
            self.at('a', "y", "x"),
            self.at('b', &format!("dy + {reach}"), &format!("dx + {reach}"))
        );
        let taps =
            ["dy", "dx"].map(|tap| format!("  for (int {tap} = -{reach}; {tap} <= {reach}; {tap}++) {{\n")).concat();
        self.cells(&format!(
            "  T sum = 0;\n{taps}  {position}\n  sum += {term};\n  }}\n  }}\n  {} = sum;\n",
            self.at('c', "i", "j")
        ))
    }

    fn groups(&mut self) -> String {
        let term = format!("{} * {}", self.at('a', "i", "g + k"), self.at('b', "j", "g + k"));
        let group = format!(
            "  T sum = 0;\n{}  total += sum * {};\n",
            self.each("k", "step", &format!("  sum += {term};\n")),
            self.at('a', "j", "g / step")
        );
        self.cells(&format!(
            "  T total = 0;\n  for (int g = 0; g <= m - step; g += step) {{\n{group}  }}\n  {} = total;\n",
            self.at('c', "i", "j")
        ))
    }

    fn substitution(&mut self) -> String {
        let update =
            format!("  {} -= {} * {} / 64;\n", self.at('c', "k", "j"), self.at('a', "k", "i"), self.at('c', "i", "j"));
        format!("  for (size_t i = n; i > 0 && i--;) {{\n{}  }}\n", self.each("k", "i", &self.each("j", "m", &update)))
    }

    /// Records of six members in the first row, or one in each row.
    fn pairs(&mut self) -> String {
        let is_flat = self.dice.chance(60);
        let member = |record: &str, at: &str| {
            if is_flat { self.at('c', "0", &format!("6 * {record} + {at}")) } else { self.at('c', record, at) }
        };
        let three = |statement: String| format!("  for (int d = 0; d < 3; d++) {{\n  {statement};\n  }}\n");
        let (count, force) = (if is_flat { "m / 6" } else { "n" }, member("i", "3 + d"));
        let distance = three(format!("r[d] = {} - {}; square += r[d] * r[d]", member("i", "d"), member("j", "d")));
        let skip = self.dice.pick(&["", "  if (square > 40) continue;\n"]);
        let pair = format!(
            "  if (i == j) continue;\n  T r[3], square = 0;\n{distance}{skip}{}",
            three(format!("{force} += r[d] / (square + 1 + (square == (T)-1))"))
        );
        let start = if self.dice.chance(70) { three(format!("{force} = 0")) } else { String::new() };
        self.each("i", count, &(start + &self.each("j", count, &pair)))
    }
}
