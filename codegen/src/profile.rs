//! The timers that `--profile` puts around each nest, whether or not it has new code.

use crate::text::{ModuleText, global};
use crate::{Error, llvm};
use inkwell::builder::BuilderError;
use inkwell::module::{Linkage, Module};
use inkwell::values::InstructionOpcode;
use polyopt_scop::Bounds;

/// The words after the label in `struct nest_profile` of runtime/profile.c.
const COUNTER_WORDS: usize = 19;

/// A nest to time.
pub struct Timer<'ctx> {
    /// Unique in the module, and that of its region if it has one.
    pub number: usize,
    /// Its line of the table.
    pub label: String,
    pub bounds: Bounds<'ctx>,
}

/// The name of a nest's counters.
pub fn counters(number: usize) -> String {
    format!("polyopt.profile.{number}")
}

/// The counters of all, and for each the functions `.enter(ptr start)` and `.leave(ptr start)`.
pub fn define<'ctx>(program: &Module<'ctx>, timers: &[Timer]) -> Result<Module<'ctx>, Error> {
    let mut text = ModuleText::default();
    text.declare("i64 @polyopt_v1_nanoseconds()".into());
    text.declare("void @polyopt_v2_profile_leave(ptr, ptr)".into());
    for Timer { number, label, .. } in timers {
        let label = text.string(format!("{label}\n").as_bytes());
        let [own, enter, leave] = ["", ".enter", ".leave"].map(|role| global(&(counters(*number) + role)));
        let words = format!("[{COUNTER_WORDS} x i64]");
        text.define(&format!(
            "{own} = global {{ ptr, {words} }} {{ ptr {label}, {words} zeroinitializer }}, align 8
             define void {enter}(ptr %start) nounwind {{
               %now = call i64 @polyopt_v1_nanoseconds()
               store i64 %now, ptr %start
               ret void
             }}
             define void {leave}(ptr %start) nounwind {{
               call void @polyopt_v2_profile_leave(ptr {own}, ptr %start)
               ret void
             }}"
        ));
    }
    llvm::parse_for(program, &text)
}

impl<'ctx> Timer<'ctx> {
    /// `module` has what [`define`] made. Regions are spliced in afterwards.
    pub fn attach(&self, module: &Module<'ctx>) -> Result<(), BuilderError> {
        let (context, name) = (module.get_context(), counters(self.number));
        let (builder, Bounds { function, entry, exits }) = (context.create_builder(), &self.bounds);
        module.get_global(&name).inspect(|own| own.set_linkage(Linkage::Internal));
        function
            .get_first_basic_block()
            .and_then(|block| block.get_first_instruction())
            .inspect(|first| builder.position_before(first));
        let start = builder.build_alloca(context.i64_type(), "polyopt.start")?;
        builder.build_store(start, context.i64_type().const_zero())?;
        let is_header = |opcode| matches!(opcode, InstructionOpcode::Phi | InstructionOpcode::LandingPad);
        let firsts =
            exits.iter().map(|exit| (exit.get_instructions().find(|own| !is_header(own.get_opcode())), "leave"));
        for (place, role) in firsts.chain([(entry.get_terminator(), "enter")]) {
            let Some((place, callee)) = place.zip(module.get_function(&format!("{name}.{role}"))) else { continue };
            callee.set_linkage(Linkage::Internal);
            builder.position_before(&place);
            builder.build_call(callee, &[start.into()], "")?;
        }
        Ok(())
    }
}
