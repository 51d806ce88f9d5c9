//! The nests that have recipes or instructions of their own: chains of sweeps, narrow products and orthogonalisations.

use super::dice::Dice;

pub fn program(seed: u64) -> String {
    let dice = Dice::new(seed);
    let real = dice.pick(&["double", "float"]);
    let ([a, b, t], body) = match dice.below(6) {
        0 | 1 => ([real; 3], chain(&dice)),
        2 => ([real; 3], steps_in_time(&dice)),
        3 => ([real; 3], orthogonalisation(&dice)),
        _ => {
            let narrow = || dice.pick(&["signed char", "unsigned char", "unsigned char", "short", "unsigned short"]);
            (
                [narrow(), narrow(), dice.pick(&["unsigned", "unsigned", "unsigned short", "unsigned long"])],
                narrow_product(&dice),
            )
        }
    };
    let kernel = format!(
        "void kernel(int n, int m, int pitch, A (*a)[pitch], B (*b)[pitch], T (*c)[pitch], T (*d)[pitch]) {{\n{body}}}"
    );
    let head = format!("typedef {a} A;\ntypedef {b} B;\ntypedef {t} T;\n#define SEED {seed}\n");
    head + &include_str!("tuned.c").replace("// The kernel.", &kernel)
}

fn each(counter: &str, first: &str, end: &str, body: &str) -> String {
    format!("  for (int {counter} = {first}; {counter} < {end}; {counter}++) {{\n{body}  }}\n")
}

/// Sets `target` inside a margin, from neighbours in the `sources`, which have their own margins.
fn sweep(dice: &Dice, (target, margin): (&str, i64), sources: &[(&str, i64)]) -> String {
    let terms = (0..dice.between(1, 6)).map(|_| {
        let (source, own) = dice.pick(sources);
        let reach = (margin - own).min(3);
        let [down, across] = [(); 2].map(|()| if dice.chance(40) { 0 } else { dice.between(-reach, reach) });
        format!("{source}[i + {down}][j + {across}]")
    });
    let sum = Vec::from_iter(terms).join(dice.pick(&[" + ", " + ", " - "]));
    let statement = format!("  {target}[i][j] = ({sum}) {};\n", dice.pick(&["* (T)0.2", "/ 7", "* (T)0.1 + 1"]));
    let (first, [rows, columns]) = (margin.to_string(), ["n", "m"].map(|size| format!("{size} - {margin}")));
    // An input that the rows keep changing.
    let before = if dice.chance(10) { each("j", "0", "m", "  a[1][j] += d[i][j];\n") } else { String::new() };
    each("i", &first, &rows, &(before + &each("j", &first, &columns, &statement)))
}

/// Its temporaries are the caller's, or live only here.
fn chain(dice: &Dice) -> String {
    let (mut known, mut sweeps, mut margin) = (vec![("a", -3)], String::new(), 0);
    for target in ["x", dice.pick(&["y", "d"]), "z", "c"].into_iter().filter(|&name| name == "c" || dice.chance(70)) {
        margin += dice.between(0, 2);
        sweeps += &sweep(dice, (target, margin), &known[known.len().saturating_sub(2)..]);
        known.push((target, margin));
    }
    if dice.chance(20) {
        sweeps += &sweep(dice, ("a", margin), &known[1..]);
    }
    if dice.chance(30) {
        sweeps = each("t", "0", "3", &sweeps);
    }
    let made = ["x", "y", "z"].map(|name| format!("  T (*{name})[pitch] = calloc(n, sizeof *{name});\n")).concat();
    let late_read = dice.pick(&["", "", "", "  d[0][0] = x[n / 2][m / 2];\n"]);
    format!("{made}{sweeps}{late_read}  free(x), free(y), free(z);\n")
}

fn steps_in_time(dice: &Dice) -> String {
    let reach = dice.between(1, 3);
    let there = sweep(dice, ("c", 0), &[("d", -reach), ("d", -reach), ("a", 0)]);
    each("t", "0", "(n + m) % 11", &(there + &sweep(dice, ("d", 0), &[("c", -reach)])))
}

fn narrow_product(dice: &Dice) -> String {
    let (a, b) = (dice.pick(&["a[i][k]", "a[i][k]", "a[k][i]"]), dice.pick(&["b[j][k]", "b[k][j]"]));
    let term = match dice.below(6) {
        0 => format!("abs({a} - {b})"),
        1 => format!("(unsigned)({a} - {b}) * ({a} - {b})"),
        2 => format!("(unsigned)({a} - {}) * ({b} + {})", dice.between(0, 130), dice.between(0, 3)),
        _ => format!("(unsigned){a} * {b}"),
    };
    let steps = |body: String| each("k", dice.pick(&["0", "0", "1", "j"]), dice.pick(&["m", "n", "i", "7"]), &body);
    let cell = match dice.chance(50) {
        true => steps(format!("  c[i][j] {}= {term};\n", dice.pick(&['+', '+', '-']))),
        false => format!("  T sum = 0;\n{}  c[i][j] = sum;\n", steps(format!("  sum += {term};\n"))),
    };
    each("i", "0", "n", &each("j", "0", dice.pick(&["m", "m", "i"]), &cell))
}

/// Gram-Schmidt's, or with the rows from the step on as in Householder's.
fn orthogonalisation(dice: &Dice) -> String {
    let top = dice.pick(&["0", "0", "k"]);
    let down = |statement: &str| each("i", top, "n", &format!("  {statement};\n"));
    let norm = format!("  T norm = 1;\n{}{}", down("norm += c[i][k] * c[i][k]"), down("a[i][k] = c[i][k] / norm"));
    let sum = dice.pick(&["d[k][j]", "sum"]);
    let column = format!(
        "  T sum;\n  {sum} = 0;\n{}{}",
        down(&format!("{sum} += a[i][k] * c[i][j]")),
        down(&format!("c[i][j] -= a[i][k] * {sum}"))
    );
    each("k", "0", "m", &(norm + &each("j", dice.pick(&["k + 1", "k + 1", "k"]), "m", &column)))
}
