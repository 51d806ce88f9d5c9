//! The compile time of each stage, and how the whole grows with the size of a module.

use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};
use inkwell::context::Context;
use inkwell::module::Module;
use polyopt_codegen::{Instruments, Region, Target};
use polyopt_model::Scop;

fn parse<'ctx>(context: &'ctx Context, text: &str) -> Module<'ctx> {
    polyopt_codegen::parse(context, text.as_bytes()).expect("the benchmark's own IR")
}

fn detect(module: &Module) -> Vec<Scop> {
    let mut searches = polyopt_scop::detect::<()>(
        module,
        |function| function.get_name() == c"kernel_lu",
        &[],
        polyopt_scop::Forms::All,
    );
    searches.iter_mut().filter_map(|search| Some(search.next_candidate()?.scop)).collect()
}

fn stages(criterion: &mut Criterion) {
    let (context, target) = (Context::create(), Target::native());
    let module = parse(&context, include_str!("../examples/lu.ll"));
    let (scop, machine, options) =
        (detect(&module).remove(0), target.machine().expect("a supported host"), Default::default());
    let schedule = || polyopt_schedule::plan(&scop, &machine, &options).expect("LU has a schedule").plan;
    let region = Region {
        with_avx2: None,
        number: 0,
        function: "kernel_lu",
        plan: &schedule(),
        target: &target,
        machine: &machine,
        amd_architectures: &[],
    };
    let mut group = criterion.benchmark_group("lu");
    group.sample_size(10).bench_function("detect", |timer| timer.iter(|| detect(&module)));
    group.bench_function("schedule", |timer| timer.iter(schedule));
    group.bench_function("generate", |timer| {
        timer.iter(|| polyopt_codegen::generate(&module, &region, Instruments::default()))
    });
}

fn many_functions(criterion: &mut Criterion) {
    let function = |number: usize| {
        format!(
            "define void @clear{number}(ptr %a, i64 %n) {{
            entry:
              br label %loop
            loop:
              %i = phi i64 [0, %entry], [%next, %loop]
              %element = getelementptr double, ptr %a, i64 %i
              store double 1.0, ptr %element
              %next = add nsw i64 %i, 1
              %again = icmp slt i64 %next, %n
              br i1 %again, label %loop, label %done
            done:
              ret void
            }}\n"
        )
    };
    let mut options = polyopt::Options::default();
    options.force = true;
    let mut group = criterion.benchmark_group("functions");
    for count in [100, 1000] {
        let context = Context::create();
        let module = parse(&context, &(0..count).map(function).collect::<String>());
        group.sample_size(10).bench_function(BenchmarkId::from_parameter(count), |timer| {
            timer.iter(|| polyopt::optimize(&module, &options))
        });
    }
}

criterion_group!(benches, stages, many_functions);
criterion_main!(benches);
