//! A polyhedral loop optimizer for LLVM IR.
//!
//! [`optimize`] takes an [`inkwell`] module and returns a copy in which the affine loop nests are tiled, vectorised and
//! run on threads or a GPU, with a [`Report`] on each nest. The copy computes the same bits as the original.
//!
//! # In a JIT
//!
//! ```
//! use inkwell::{OptimizationLevel, context::Context, memory_buffer::MemoryBuffer};
//! use polyopt::{Options, Status, Threads};
//!
//! // c += a * b, for n by n matrices, as a front end might write it.
//! const IR: &str = "
//!     define void @product(i64 %n, ptr %c, ptr %a, ptr %b) {
//!     entry:
//!       br label %rows
//!     rows:
//!       %i = phi i64 [0, %entry], [%i.next, %row.done]
//!       %row = mul i64 %i, %n
//!       br label %columns
//!     columns:
//!       %j = phi i64 [0, %rows], [%j.next, %column.done]
//!       %ij = add i64 %row, %j
//!       %c.ij = getelementptr double, ptr %c, i64 %ij
//!       br label %terms
//!     terms:
//!       %k = phi i64 [0, %columns], [%k.next, %terms]
//!       %ik = add i64 %row, %k
//!       %a.ik = getelementptr double, ptr %a, i64 %ik
//!       %kn = mul i64 %k, %n
//!       %kj = add i64 %kn, %j
//!       %b.kj = getelementptr double, ptr %b, i64 %kj
//!       %x = load double, ptr %a.ik
//!       %y = load double, ptr %b.kj
//!       %old = load double, ptr %c.ij
//!       %term = fmul double %x, %y
//!       %new = fadd double %old, %term
//!       store double %new, ptr %c.ij
//!       %k.next = add i64 %k, 1
//!       %more.terms = icmp slt i64 %k.next, %n
//!       br i1 %more.terms, label %terms, label %column.done
//!     column.done:
//!       %j.next = add i64 %j, 1
//!       %more.columns = icmp slt i64 %j.next, %n
//!       br i1 %more.columns, label %columns, label %row.done
//!     row.done:
//!       %i.next = add i64 %i, 1
//!       %more.rows = icmp slt i64 %i.next, %n
//!       br i1 %more.rows, label %rows, label %done
//!     done:
//!       ret void
//!     }\0";
//!
//! let context = Context::create();
//! let module = context.create_module_from_ir(MemoryBuffer::create_from_memory_range_copy(IR.as_bytes(), "product"))?;
//!
//! let mut options = Options::default();
//! options.threads = Threads::Off;
//! let (optimized, report) = polyopt::optimize(&module, &options)?;
//! assert_eq!(report.scops[0].status, Status::Optimized, "{report}");
//!
//! let n = 100;
//! let a: Vec<f64> = (1..=n * n).map(|x| 1.0 / x as f64).collect();
//! let mut results = Vec::new();
//! for module in [module, optimized] {
//!     type Product = unsafe extern "C" fn(usize, *mut f64, *const f64, *const f64);
//!     let engine = module.create_jit_execution_engine(OptimizationLevel::Aggressive)?;
//!     let mut c = vec![0.0; n * n];
//!     // SAFETY: this is the function's signature, and each matrix has n * n elements.
//!     unsafe { engine.get_function::<Product>("product")?.call(n, c.as_mut_ptr(), a.as_ptr(), a.as_ptr()) };
//!     results.push(c);
//! }
//! assert!(results[0] == results[1] && results[0][0] > 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # What the host provides
//!
//! - **The target.** A module without a triple is optimised for this machine and its CPU. With a triple, each
//!   function's `target-cpu` and `target-features` decide the vectors, and without them the baseline CPU does.
//! - **LLVM's own passes.** The new code is already optimised. Other functions come back as they were.
//! - **Symbols.** The new code calls the C library and nothing else.
//! - **One inkwell.** Depend on inkwell 0.11 with the feature `llvm22-1-prefer-dynamic`.
//! - **A link argument,** if the program also runs Polly. libLLVM holds Polly's copy of isl under the same names as
//!   polyopt's, and `-Wl,--exclude-libs,ALL` keeps the two apart.

#![warn(clippy::print_stderr, clippy::print_stdout, reason = "they panic on a closed pipe")]

mod cli;
mod directives;
mod error;
mod names;
mod options;
mod pipeline;
mod plugin;
mod report;
mod scheduler;
mod stand_ins;
mod tools;

#[doc(hidden)]
pub use cli::command_line;
pub use error::Error;
pub use options::{Gpu, Options, Threads};
pub use report::{GpuEstimate, Kernel, Nest, Report, Status};

use inkwell::module::Module;

/// Returns an optimised copy of a module, for the module's own target or for this machine if it names none.
pub fn optimize<'ctx>(module: &Module<'ctx>, options: &Options) -> Result<(Module<'ctx>, Report), Error> {
    module.verify().map_err(|message| Error::Input(message.to_string()))?;
    if options.tile.contains(&0) {
        return Err(Error::Input("a tile size must be at least 1".into()));
    }
    let (module, mut target) = (module.clone(), polyopt_codegen::Target::of_module(module));
    if target.triple.is_empty() {
        target = polyopt_codegen::Target::native();
        polyopt_codegen::retarget(&module, &target).map_err(pipeline::convert)?;
    }
    let mut analysis = pipeline::Analysis::of(&module, &target, options)?;
    let optimized = analysis.build(options.instruments(), true)?;
    Ok((optimized, analysis.report))
}
