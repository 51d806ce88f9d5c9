//! Runs the tests in `schedule/file-tests/`: C in, one stage's text out. `scripts/update-file-tests` rewrites them.
//!
//! Each is a line `test STAGE`, the body of a function, a line `---`, and the text that is expected.

use crate::explain::listing::Listing;
use crate::planner::Planner;
use crate::transform::Attempt;
use crate::tree::{Dimension, Tree};
use crate::{Options, explain, plan, tree_text};
use inkwell::context::Context;
use polyopt_model::{Index, Machine, Notation, Scop, Var};
use std::process::Command;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/file-tests");
const HEAD: &str = "#define FOR(i, first, end) for (long i = first; i < end; i++)
    void kernel(long n, long m, double (*restrict a)[n], double (*restrict b)[n], double (*restrict c)[n], void *p) {";
const MACHINE: Machine = Machine {
    vector_bytes: 32,
    vector_registers: 16,
    fuses_multiply_add: true,
    byte_sums: &[],
    l1_bytes: 32 << 10,
    l2_bytes: 512 << 10,
};

#[test]
fn each_stage_writes_what_its_files_expect() {
    let (updates, mut count) = (std::env::var_os("UPDATE_FILE_TESTS").is_some(), 0);
    for path in std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path()) {
        let mut rewritten = Vec::new();
        for test in format!("\n{}", std::fs::read_to_string(&path).unwrap()).split("\ntest ").skip(1) {
            let (input, expected) = test.split_once("\n---").unwrap();
            let (stage, body) = input.split_once('\n').unwrap();
            let actual = run(stage, body);
            let (expected, actual) = (expected.trim(), actual.trim());
            assert!(
                updates || actual == expected,
                "{}: test {input}\n--- expected\n{expected}\n--- got\n{actual}",
                path.display()
            );
            rewritten.push(format!("test {input}\n---\n{actual}\n"));
            count += 1;
        }
        if updates {
            std::fs::write(path, rewritten.join("\n")).unwrap();
        }
    }
    assert!(count > 0);
}

fn run(stage: &str, body: &str) -> String {
    let scop = match first_region(body) {
        Ok(scop) => scop,
        Err(reason) => return format!("rejected: {reason}"),
    };
    let (usual, forced) = (Options::default(), Options { force: true, ..Options::default() });
    let text = match stage.split_once(' ').unwrap_or((stage, "")) {
        ("scop", _) => Ok(scop.to_string()),
        ("transform", steps) => Ok(transformed(&scop, steps).unwrap_or_else(|refusal| format!("refused: {refusal}"))),
        ("tree", _) => tree_text(&scop, &MACHINE, &usual),
        ("cost", _) => explain(&scop, &MACHINE, &usual, false).map(|explanation| {
            explanation.costs.iter().map(|cost| format!("{}: {}\n", cost.sizes, cost.winner)).collect()
        }),
        ("plan", _) => plan(&scop, &MACHINE, &forced).map(|planned| planned.plan.to_string()),
        _ => panic!("there is no stage `{stage}`"),
    };
    text.unwrap_or_else(|declined| format!("declined: {declined}"))
}

fn first_region(body: &str) -> Result<Scop, String> {
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&source, format!("{HEAD}\n{body}\n}}")).unwrap();
    let flags =
        "--target=x86_64-linux-gnu -O1 -Xclang -disable-llvm-passes -fno-discard-value-names -c -emit-llvm -o -";
    let output = Command::new("clang-22").args(flags.split(' ')).arg(source.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let context = Context::create();
    let module = polyopt_codegen::parse(&context, &output.stdout).unwrap();
    let mut search = polyopt_scop::detect::<()>(&module, |_| true, &[], polyopt_scop::Forms::All).remove(0);
    let candidate = search.next_candidate();
    candidate.map(|own| own.scop).ok_or_else(|| search.finish().remove(0).outcome.err().unwrap().to_string())
}

/// Steps are written as in `tile(i,8) iterate(i+j)`. What they leave open runs in the source's order.
fn transformed(scop: &Scop, steps: &str) -> Attempt<String> {
    let options = Options::default();
    let planner = Planner::new(scop, &MACHINE, &options).unwrap();
    let (scop, mut tree) = (&planner.scop, Tree::open(&planner.whole));
    for step in steps.split(' ') {
        let (name, arguments) = step.trim_end_matches(')').split_once('(').unwrap_or((step, ""));
        let (position, size) =
            arguments.split_once(',').map_or((arguments, 1), |(at, size)| (at, size.parse().unwrap()));
        let dim = || dimension(&planner, position);
        tree = match name {
            "iterate" => tree.iterate(&dim()),
            "tile" => tree.tile(&dim(), size),
            "parallelize" => tree.parallelize(&dim(), size),
            "pipeline" => tree.pipeline(&dim(), size),
            "stage" => tree.stage(&dim(), size),
            "unroll_and_jam" => tree.unroll_and_jam(&dim(), size),
            "vectorize" => tree.vectorize(&dim()),
            "map_to_blocks" => tree.map_to_blocks(&dim(), size, 0),
            "split" => tree.split_at_iteration(1, arguments.parse().unwrap(), &[]),
            "distribute" if arguments.is_empty() => tree.distribute_fully(),
            "distribute" => tree.distribute(&Vec::from_iter(arguments.split(';').map(|at| vec![at.parse().unwrap()]))),
            "reassociate" => tree.reassociate(scop, false),
            "pack" => tree.pack(scop, None),
            _ => panic!("there is no transformation `{name}`"),
        }?;
    }
    Ok(Listing::of(scop, &tree.in_source_order(scop)?)?.tree)
}

/// A sum of counters and numbers, for all statements or for each in turn, as in `i-j;i+1`.
fn dimension(planner: &Planner, text: &str) -> Dimension {
    let position = |(statement, sum): (_, &str)| {
        let counters = Notation::at(&planner.scop, statement).counters;
        let value = |word: &str| match counters.iter().position(|name| name == word) {
            Some(depth) => Index::from(Var::Counter(depth)),
            None => word.parse::<i64>().unwrap().into(),
        };
        let sum = sum.replace('-', "+-");
        let terms = sum.split('+').filter(|term| !term.is_empty());
        terms.map(|term| term.strip_prefix('-').map_or_else(|| value(term), |word| -value(word))).sum()
    };
    planner.scop.statements.iter().zip(text.split(';').cycle()).map(position).collect()
}
