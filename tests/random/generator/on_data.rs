//! Loops that depend on their data: eliminations, factorisations that fail, sparse rows, iterations and searches.

use super::dice::Dice;

/// How the first matrix lies.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    ByRows,
    ByColumns,
    Table,
}

struct Writer {
    dice: Dice,
    layout: Layout,
    /// The first subscript.
    base: i32,
}

pub fn program(seed: u64) -> String {
    let dice = Dice::new(seed);
    let (element, kind) = (dice.pick(&["double", "double", "float"]), dice.below(12));
    let layout = dice.pick(&[Layout::ByRows, Layout::ByRows, Layout::ByColumns, Layout::Table]);
    let mut writer = Writer { base: i32::from(kind < 6 && dice.chance(20)), dice, layout };
    let body = match kind {
        0..4 => writer.elimination(),
        4 | 5 => writer.cholesky(),
        6 | 7 => writer.sparse_rows(),
        8 | 9 => writer.iterations(),
        10 => writer.search(),
        _ => writer.skipped_zeros(),
    };
    let (ty, first) = if layout == Layout::Table { ("T **", "tables[0]") } else { ("T *", "pool[0]") };
    let place = match layout {
        Layout::ByRows => "a[((i) - BASE) * pitch + ((j) - BASE)]",
        Layout::ByColumns => "a[((j) - BASE) * pitch + ((i) - BASE)]",
        Layout::Table => "a[(i) - BASE][(j) - BASE]",
    };
    let kernel = format!(
        "double kernel(int n, int m, int pitch, {ty}a, T *b, T *c, T *v, const int *starts, const int *entries, int *marks) {{\n  \
         double result = 1;\n{body}  return result;\n}}"
    );
    let (is_definite, is_square) = (u8::from(kind == 4 || kind == 5), u8::from(kind < 6));
    let head = format!(
        "typedef {element} T;\n#define SEED {seed}\n#define BASE {}\n#define FIRST {first}\n#define A(i, j) {place}\n\
         #define B(i, j) b[((i) - BASE) * pitch + ((j) - BASE)]\n#define C(i, j) c[(i) * pitch + (j)]\n#define V(i) v[(i) - BASE]\n\
         #define IS_DEFINITE {is_definite}\n#define IS_SQUARE {is_square}\n",
        writer.base
    );
    head + &include_str!("on_data.c").replace("// The kernel.", &kernel)
}

fn each(counter: &str, first: &str, end: &str, body: &str) -> String {
    format!("\n  for (int {counter} = {first}; {counter} < {end}; {counter}++) {{\n  {body}\n  }}\n")
}

fn swap(ty: &str, first: &str, second: &str) -> String {
    format!("{{ {ty} t = {first}; {first} = {second}; {second} = t; }}")
}

impl Writer {
    fn perhaps(&self, percent: usize, text: &str) -> String {
        if self.dice.chance(percent) { text.into() } else { String::new() }
    }

    fn exit(&self, step: &str) -> String {
        let ways = [format!("return {step} + result;"), format!("{{ V({step}) = 7; return -2; }}"), "fail();".into()];
        self.dice.pick(&ways.each_ref()).clone()
    }

    fn elimination(&mut self) -> String {
        let (rows, columns) = ("n + BASE", self.dice.pick(&["n + BASE", "m + BASE"]));
        let search = match self.dice.below(3) {
            0 => each("i", "k + 1", rows, "if (fabs(A(i, k)) > fabs(A(p, k))) p = i;"),
            1 => {
                "T most = 0;\n".to_string()
                    + &each("i", "k", rows, "T x = fabs(A(i, k)); if (x >= most) most = x, p = i;")
            }
            _ => {
                "T most = A(k, k) * A(k, k);\n".to_string()
                    + &each("i", "k + 1", rows, "if (A(i, k) * A(i, k) > most) { most = A(i, k) * A(i, k); p = i; }")
            }
        };
        let exit = self.dice.pick(&[&self.exit("k"), "{ result = 0; break; }", "continue;"]).to_string();
        let (early, late) = match self.dice.below(5) {
            0 | 1 => (format!("if (A(p, k) == 0) {exit}\n"), String::new()),
            2 | 3 => (String::new(), format!("if (fabs(A(k, k)) < 1e-9) {exit}\n")),
            _ => Default::default(),
        };

        let (has_vector, has_second) = (self.dice.chance(30), self.dice.chance(15));
        let from = self.dice.pick(&["BASE", "BASE", "BASE", "k", "k + 1"]);
        let mut exchange = match self.dice.pick(&[["k", "p"], ["p", "k"]]) {
            [r, s] if self.layout == Layout::Table && self.dice.chance(70) => {
                swap("T *", &format!("a[{r} - BASE]"), &format!("a[{s} - BASE]"))
            }
            [r, s] => each(
                "j",
                from,
                self.dice.pick(&[columns, columns, columns, "n"]),
                &swap("T", &format!("A({r}, j)"), &format!("A({s}, j)")),
            ),
        };
        // Now and then the others keep their rows, which must be seen.
        exchange += &self.perhaps(if has_vector { 80 } else { 0 }, &swap("T", "V(k)", "V(p)"));
        exchange +=
            &self.perhaps(if has_second { 80 } else { 0 }, &each("j", "BASE", rows, &swap("T", "B(k, j)", "B(p, j)")));
        // The multipliers may have a matrix of their own.
        let has_lower = !has_second && self.dice.chance(25);
        let lower =
            each("j", "BASE", self.dice.pick(&["k", "k", "k - 1", "k + 1", rows]), &swap("T", "B(k, j)", "B(p, j)"));
        exchange += &self.perhaps(if has_lower { 90 } else { 0 }, &lower);
        exchange += &self.perhaps(30, &swap("int", "marks[k]", "marks[p]"));
        exchange += &self.perhaps(30, "result = -result;");
        let exchange =
            self.perhaps(60, "if (p != k) ") + &format!("{{\n{exchange}\n}}\n") + &self.perhaps(30, "marks[k] = p;\n");

        let weight = self.dice.pick(&["", "", "", "", "", " * (T)(1 + i % 2)", " * c[i]", " * c[j]"]);
        let test = self.perhaps(25, "if (f != 0)");
        let others = self.perhaps(if has_vector { 100 } else { 0 }, "V(i) -= f * V(k);")
            + &self.perhaps(if has_second { 100 } else { 0 }, &each("j", "BASE", rows, "B(i, j) -= f * B(k, j);"));
        let row =
            |from: &str| format!("{test}\n{}", each("j", from, columns, &format!("A(i, j) -= f * A(k, j){weight};")));
        let update = match self.dice.below(6) {
            _ if has_lower => {
                let factor = self
                    .dice
                    .pick(&["T f = B(i, k) = A(i, k) / A(k, k);", "B(i, k) = A(i, k) / A(k, k); T f = B(i, k);"]);
                each(
                    "i",
                    "k + 1",
                    rows,
                    &format!(
                        "{factor}\n{}{others}",
                        row("k").replace("-= f *", self.dice.pick(&["-= f *", "-= B(i, k) *"]))
                    ),
                )
            }
            0 => each("i", "k + 1", rows, &format!("T f = A(i, k) /= A(k, k);\n{}{others}", row("k + 1"))),
            1 => each("i", "k + 1", rows, &format!("T f = A(i, k) / A(k, k);\n{}{others}", row("k"))),
            2 => each(
                "i",
                "k + 1",
                rows,
                &format!(
                    "T f = A(i, k) / A(k, k);\n{}{others} A(i, k) = {};",
                    row("k + 1"),
                    self.dice.pick(&["f", "0"])
                ),
            ),
            3 => {
                "T pivot = A(k, k);\n".to_string()
                    + &each("j", "k", columns, "A(k, j) /= pivot;")
                    + &each("i", "BASE", rows, &format!("if (i == k) continue; T f = A(i, k);\n{}{others}", row("k")))
            }
            _ => {
                let column = format!(
                    "T f = A(k, j); {test}\n{}",
                    each("i", "k + 1", rows, &format!("A(i, j) -= A(i, k) * f{weight};"))
                );
                each("i", "k + 1", rows, "A(i, k) /= A(k, k);") + &each("j", "k + 1", columns, &column)
            }
        };
        let step = format!(
            "int p = k;\n{search}{early}{exchange}{late}{}{update}",
            self.perhaps(25, "result *= A(k, k) / 2;\n")
        );
        each("k", "BASE", self.dice.pick(&[rows, rows, "n + BASE - 1"]), &step)
    }

    fn cholesky(&mut self) -> String {
        let (end, l) = ("n + BASE", self.dice.pick(&["A", "A", "B"]));
        let sum = format!("T sum = A(i, j);\n{}", each("k", "BASE", "j", &format!("sum -= {l}(i, k) * {l}(j, k);")));
        let check = |value: &str, step: &str| match self.dice.below(4) {
            0 => format!("if (!(sqrt({value}) > 0)) {}\n", self.exit(step)),
            _ => format!("if ({value} <= 0) {}\n", self.exit(step)),
        };
        let entry = |step: &str| {
            let count = self.perhaps(30, "result += sum;");
            format!(
                "{sum} if (i == j) {{ {} {l}(j, j) = sqrt(sum); {count} }} else {l}(i, j) = sum / {l}(j, j);",
                check("sum", step)
            )
        };
        match self.dice.below(3) {
            0 => each("i", "BASE", end, &each("j", "BASE", "i + 1", &entry("i"))),
            1 => each("j", "BASE", end, &each("i", "j", end, &entry("j"))),
            _ => {
                let update = each("i", "k + 1", end, &each("j", "k + 1", "i + 1", "A(i, j) -= A(i, k) * A(j, k);"));
                let scale = "A(k, k) = sqrt(A(k, k));\n".to_string() + &each("i", "k + 1", end, "A(i, k) /= A(k, k);");
                each("k", "BASE", end, &(check("A(k, k)", "k") + &scale + &update))
            }
        }
    }

    fn sparse_rows(&mut self) -> String {
        let head = self.dice.pick(&[
            "int at = starts[i]; at < starts[i + 1]; at++",
            "long at = starts[i]; at != starts[i + 1]; at++",
            "int at = starts[i + 1] - 1; at >= starts[i]; at--",
            "int at = 0; at < n && entries[at] != marks[i]; at++",
        ]);
        let over_entries = |body: &str| format!("\n  for ({head}) {{\n  {body}\n  }}\n");
        let term = self.dice.pick(&[
            "b[at] * B(entries[at], j)",
            "B(j, entries[at])",
            "v[marks[entries[at]]] * B(i, j)",
            "b[at + j]",
        ]);
        let stop = self.perhaps(20, "if (sum > 1) break;");
        let cell = format!(
            "T sum = {};\n{} C(i, j) = sum;",
            self.dice.pick(&["0", "C(i, j)"]),
            over_entries(&format!("sum += {term}; {stop}"))
        );
        match self.dice.below(4) {
            0 => each("j", "0", "m", &each("i", "0", "n", &cell)),
            1 => each(
                "i",
                "0",
                "n",
                &over_entries(&each("j", self.dice.pick(&["0", "1"]), "m", &format!("C(i, j) += {term};"))),
            ),
            _ => each("i", "0", "n", &(self.perhaps(25, "if (v[i] < 0) continue;") + &each("j", "0", "m", &cell))),
        }
    }

    fn iterations(&mut self) -> String {
        let step = self.dice.pick(&[
            "z = z * z + x;",
            "z = z * 1.5f + 0.01f; w += 1 / (z + 9);",
            "z = z < 0 ? -2 * z : z + x * x + 0.1f;",
            "z += v[k];",
            "w += sqrt(z); z += 0.3f;",
        ]);
        let goes_on = self.dice.pick(&["z < 3", "fabs(z) < 2.5f", "z < 4 && w < 3"]);
        let looped = match self.dice.below(5) {
            0 => format!("while (k < n && {goes_on}) {{ {step} k++; }}"),
            1 => format!("for (; k < 40; k++) {{ {step} if (!({goes_on})) break; }}"),
            2 => format!("do {{ {step} k++; }} while (({goes_on}) & (k < 60));"),
            3 => format!(
                "for (; k < n; k++) {{ {step} if (z < -1) {{ B(i, j) = w; break; }} if (!({goes_on})) {{ w = -w; break; }} }}"
            ),
            _ => format!("for (unsigned bits = i * 37 + j; bits; bits >>= 1 + (z > 1)) {{ {step} k++; }}"),
        };
        let skip = self.perhaps(25, "if (x > 1) continue;");
        let end =
            self.dice.pick(&["C(i, j) = k;", "C(i, j) = z + w + k;", "C(i, j) = w; result += k;", "marks[j] += k;"]);
        each(
            "i",
            "0",
            "n",
            &each("j", "0", "m", &format!("T x = A(i, j), z = x / 2, w = 0; int k = 0; {skip}\n{looped}\n{end}")),
        )
    }

    fn search(&mut self) -> String {
        let term = self.dice.pick(&[
            "(A(i, j) - B(k, j)) * (A(i, j) - B(k, j))",
            "fabs(A(i, j) - B(k, j))",
            "A(i, j) * B(k, j)",
        ]);
        let test = self.dice.pick(&["score < least", "score <= least", "!(score >= least)", "k == 0 || score < least"]);
        let candidate = format!(
            "T score = 0;\n{} if ({test}) least = score, best = k;",
            each("j", "0", "m", &format!("score += {term};"))
        );
        let writes = self.perhaps(60, "v[best] += least;")
            + &self.perhaps(50, self.dice.pick(&["marks[i] = best;", "marks[best]++;"]))
            + &self.perhaps(30, "result += least;")
            + &each(
                "j",
                "0",
                "m",
                self.dice.pick(&["C(best, j) += A(i, j);", "C(i, j) = B(best, j);", "B(best, j) += A(i, j) / 8;"]),
            );
        each(
            "i",
            "0",
            "n",
            &format!(
                "T least = INFINITY; int best = 0;\n{}{writes}",
                each("k", "0", self.dice.pick(&["n", "m", "9"]), &candidate)
            ),
        )
    }

    fn skipped_zeros(&mut self) -> String {
        let test = self.dice.pick(&["t != 0", "t != 0", "t > -1.99f", "marks[k] != 3"]);
        let (steps, columns) = (self.dice.pick(&["m", "m", "i"]), self.dice.pick(&["0", "0", "0", "k", "i"]));
        let update = self.dice.pick(&[
            "C(i, j) += t * B(k, j);",
            "C(i, j) -= B(k, j) / t;",
            "C(i, j) += v[0] * t * B(j, k);",
            "C(i, j) += t * A(j, k);",
        ]);
        each(
            "i",
            "0",
            "n",
            &each("k", "0", steps, &format!("T t = A(i, k); if ({test})\n{}", each("j", columns, "m", update))),
        )
    }
}
