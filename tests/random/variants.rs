//! Other ways through polyopt for a random program: a schedule of a user's, saved settings, and C output.

use crate::pick;
use crate::support::Folder;
use regex::{Captures, Regex};
use serde_json::{Value, json};

/// The coordinates of a time, which may hold commas in parentheses.
fn coordinates(list: &str) -> Vec<String> {
    let mut open = 0;
    let ends = |letter: char| {
        open += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ',' && open == 0
    };
    list.split(ends).filter(|part| !part.is_empty()).map(|part| format!("({})", part.trim())).collect()
}

fn transformed(mut time: Vec<String>, how: &str, [a, b]: [usize; 2]) -> Vec<String> {
    time.resize(time.len().max(b + 1), "0".into());
    match how {
        "tile" => drop(time.splice(a..a, [format!("floor({}/4)", time[a]), format!("floor({}/3)", time[b])])),
        "strip" => time.insert(a, format!("{0} - {0} mod 8", time[a])),
        "wave" => {
            drop(time.splice(
                a..a,
                [format!("floor({}/4) + floor({}/4)", time[a], time[b]), format!("floor({}/4)", time[b])],
            ))
        }
        "swap" => time.swap(a, b),
        "skew" => time[a] = format!("{} + {}", time[a], time[b]),
        "reverse" => time[a] = format!("-{}", time[a]),
        _ => time.truncate(b),
    }
    time
}

/// Fills the folder `given` with transformed schedules that polyopt accepts. Returns whether there are any.
pub fn give_schedules(folder: &Folder, polyopt: &str, seed: u64) -> bool {
    if folder.run(&format!("{polyopt} --emit jscop -o source/ && mkdir given")).code != Some(0) {
        return false;
    }
    let is_accepted = || {
        let said = folder.run(&format!("timeout 40 {polyopt} --import given --emit loops")).stderr;
        !said.contains("it is illegal") && !said.contains("over the budget of isl operations\n")
    };
    if seed.is_multiple_of(5) {
        return folder.run(&format!("{polyopt} --emit schedule -o given")).code == Some(0) && is_accepted();
    }
    let times = Regex::new(r"\] -> \[([^\]]*)\]").unwrap();
    (0..4).any(|attempt| {
        let seed = seed * 4 + attempt;
        let how = pick(seed, 4, &["tile", "tile", "strip", "wave", "swap", "skew", "reverse", "open"]);
        let first: usize = pick(seed, 5, &["0", "0", "1", "1", "2"]).parse().unwrap();
        let levels = [first, first + pick(seed, 6, &["1", "1", "2"]).parse::<usize>().unwrap()];
        for name in folder.ok("ls source").stdout.lines() {
            let mut jscop: Value = serde_json::from_str(&folder.read(&format!("source/{name}"))).unwrap();
            for statement in jscop["statements"].as_array_mut().unwrap() {
                let change =
                    |time: &Captures| format!("] -> [{}]", transformed(coordinates(&time[1]), how, levels).join(", "));
                statement["schedule"] = times.replace_all(statement["schedule"].as_str().unwrap(), change).into();
            }
            folder.write(&format!("given/{name}"), jscop.to_string());
        }
        is_accepted()
    })
}

/// Writes odd settings for the first nest to `settings.json`. Returns whether there is one.
pub fn save_settings(folder: &Folder, polyopt: &str, seed: u64) -> bool {
    const SIZES: &str = "packed-steps block-steps row-steps jammed-rows tile1 tile2 tile3 task-columns task-rows panel-steps \
        panel-rows transposed-rows diagonal-rows gpu-tile1 gpu-tile2";
    const SWITCHES: &str = "threads fusion transposing cache-tiles step-blocks register-tiles";
    folder.run(&format!("{polyopt} --emit loops --report report.json"));
    let Some(nest) = folder.nests().into_iter().find(|nest| nest["depth"].is_number()) else { return false };
    let knobs = SIZES.split(' ').map(|knob| (knob, &["1", "2", "3", "5", "16", "24"][..]));
    let knobs = knobs.chain(SWITCHES.split(' ').map(|knob| (knob, &["1", "1", "1", "0"][..])));
    let knobs = knobs.chain([("tile-vectors", &["1", "2", "3", "4"][..])]).zip(0..);
    let value = |number, values| json!(pick(seed * 32 + number, 7, values).parse::<i64>().unwrap());
    let settings = Value::from_iter(knobs.map(|((knob, values), number)| (knob, value(number, values))));
    let nest =
        json!({"nest": "kernel", "statements": nest["statements"], "depth": nest["depth"], "settings": settings});
    folder.write("settings.json", json!({"schema": 1, "nests": [nest]}).to_string());
    true
}

/// C that prints how often its indented loops with braces went round, with one iteration for each byte that it moves.
fn counting(source: &str) -> String {
    let loops = Regex::new(r"(?m)^ +for \(.*\{$").unwrap();
    let counted = loops.replace_all(source, "$0 __atomic_fetch_add(&iterations, 1, 0);");
    let moves = Regex::new(r"(?m)^( +mem(?:set|cpy)\(.*, )(.* \* sizeof\(.*\))\);$").unwrap();
    let counted = moves.replace_all(&counted, "$1$2); iterations += $2;");
    format!(
        "static unsigned long iterations;\n{counted}\nint dprintf(int, const char *, ...);
        __attribute__((destructor)) static void tell(void) {{ dprintf(2, \"iterations: %lu\\n\", iterations); }}\n"
    )
}

pub fn iterations(stderr: &str) -> u64 {
    stderr.lines().find_map(|line| line.strip_prefix("iterations: ")).unwrap().parse().unwrap()
}

/// Writes `counted.c`, the program with a count of its iterations, and `through_c.ll`, which calls the functions of `through_c.c` where it would call polyopt's own code.
pub fn route_through_c(folder: &Folder, polyopt: &str) -> bool {
    let written = folder.run(&format!("{polyopt} --target native -o new.c && {polyopt} --target native -o new.ll"));
    // The C then has other regions than the IR.
    if written.code != Some(0) || written.stderr.contains("C output cannot express") {
        return false;
    }
    let (mut c, mut ir) = (folder.read("new.c"), folder.read("new.ll"));
    let regions = Regex::new(r"call i1 (@polyopt\.kernel\.(\d+))\(").unwrap();
    let mut symbols =
        Vec::from_iter(regions.captures_iter(&ir).map(|call| (call[2].parse::<usize>().unwrap(), call[1].to_string())));
    symbols.sort();
    for (function, (number, symbol)) in folder.read("new.c").split("\nint ").skip(1).zip(symbols) {
        let (name, (list, body)) =
            function.split_once('(').map(|(name, rest)| (name, rest.split_once(')').unwrap())).unwrap();
        let word = |declaration: &str| declaration.rsplit([' ', '*']).next().unwrap().to_string();
        let (mut inputs, results): (Vec<&str>, Vec<&str>) =
            list.split(", ").filter(|one| !one.is_empty()).partition(|one| one.contains("po_in_"));
        let arguments = inputs
            .iter()
            .map(|input| word(input))
            .chain((0..results.len()).map(|slot| format!("(void *)(results + {slot})")));
        let arguments = Vec::from_iter(arguments).join(", ");
        // polyopt's own function takes them in the order in which the C binds them. It does not extend narrow ones.
        inputs.sort_by_key(|input| Regex::new(&format!(r"{}\b", word(input))).unwrap().find(body).unwrap().start());
        let declared = inputs
            .iter()
            .map(|input| input.replace("int8_t", "int").replace("int16_t", "int") + ", ")
            .collect::<String>();
        c += &format!(
            "_Bool through_c{number}({declared}int64_t *results) {{\n\
             int done = {name}({arguments});\n\
             if (done) fputs(\"polyopt: kernel: cpu\\n\", stderr);\n\
             return done;\n}}\n"
        );
        ir = ir.replace(&format!("call i1 {symbol}("), &format!("call i1 @through_c{number}("))
            + &format!("declare i1 @through_c{number}()\n");
    }
    folder.write("through_c.c", counting(&c.replace("#include <errno.h>", "#include <errno.h>\n#include <stdio.h>")));
    folder.write("counted.c", counting(&folder.read("program.c")));
    folder.write("through_c.ll", ir);
    true
}
