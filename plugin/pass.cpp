// The pass, and its places in LLVM's pipelines.
#include "candidates.h"
#include "optimizer.h"
#include "replace.h"

#include "llvm/Analysis/GlobalsModRef.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

#include <mutex>

using namespace llvm;

namespace {

constexpr const char *passName = "polyopt";

/// What the host does to the module afterwards.
struct Sequel {
  /// Its pipeline goes on. Without a level, the pass was named by itself.
  std::optional<OptimizationLevel> level;
  bool linksLater = false, countsExecutions = false;
};

/// Of the first instruction on a line, or else of the function.
DiagnosticLocation placeOf(const Function &function, StringRef place) {
  for (const Instruction &instruction : instructions(function))
    for (DILocation *own = instruction.getDebugLoc(); own; own = own->getInlinedAt())
      if (place == (own->getFilename() + ":" + Twine(own->getLine())).str())
        return DebugLoc(own);
  return function.getSubprogram();
}

void remark(Module &module, const json::Object &about) {
  Function *function = module.getFunction(about.getString("function").value_or(""));
  if (!function || function->isDeclaration())
    return;
  auto emit = [&](auto remark) {
    remark << about.getString("text").value_or("");
    OptimizationRemarkEmitter(function).emit(remark);
  };
  DiagnosticLocation place = placeOf(*function, about.getString("location").value_or(""));
  if (about.getBoolean("is_optimized").value_or(false))
    emit(OptimizationRemark(passName, "Optimized", place, &function->front()));
  else
    emit(OptimizationRemarkMissed(passName, "LeftAlone", place, &function->front()));
}

/// Null if nothing was optimised.
Expected<std::unique_ptr<Module>> optimizedCopy(Module &module, const Sequel &sequel) {
  LLVMContext &context = module.getContext();
  const char *flags = std::getenv("POLYOPT_FLAGS");
  bool wantsAll = (flags && *flags) || OptimizationRemarkEmitter::allowExtraAnalysis(context, passName);
  OptimizationLevel level = sequel.level.value_or(OptimizationLevel::O3);
  unsigned speed = level.isOptimizingForSize() ? 0 : level.getSpeedupLevel();
  json::Array functions;
  polyopt::Candidates candidates;
  for (Function &function : module)
    if (!wantsAll && speed > 0 && candidates.has(function) && json::isUTF8(function.getName()))
      functions.push_back(function.getName());
  if (!wantsAll && functions.empty())
    return nullptr;

  auto answer = polyopt::ask(json::Object{{"level", speed},
                                          {"is_in_pipeline", sequel.level.has_value()},
                                          {"links_later", sequel.linksLater},
                                          {"counts_executions", sequel.countsExecutions},
                                          {"functions", std::move(functions)}},
                             module);
  if (!answer)
    return answer.takeError();
  auto [line, bitcode] = (*answer)->getBuffer().split('\n');
  Expected<json::Value> head = json::parse(line);
  if (!head)
    return head.takeError();
  const json::Object &fields = *head->getAsObject();
  if (std::optional<StringRef> error = fields.getString("error"))
    context.emitError("polyopt: " + *error);
  for (const json::Value &about : *fields.getArray("remarks"))
    remark(module, *about.getAsObject());
  if (bitcode.empty())
    return nullptr;
  return parseBitcodeFile({bitcode, module.getModuleIdentifier()}, context);
}

struct Optimize : PassInfoMixin<Optimize> {
  /// A pipeline tells some of it only after this pass has been added.
  std::shared_ptr<Sequel> sequel;
  /// For a module that has changed.
  ModulePassManager cleanUp;

  explicit Optimize(std::shared_ptr<Sequel> sequel, ModulePassManager cleanUp = ModulePassManager())
      : sequel(std::move(sequel)), cleanUp(std::move(cleanUp)) {}

  static StringRef name() { return passName; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    Expected<std::unique_ptr<Module>> optimized = optimizedCopy(module, *sequel);
    if (!optimized) {
      // Not a diagnostic of the host's, which -Werror would make fatal.
      errs() << "polyopt: warning: " + module.getSourceFileName() + ": " + toString(optimized.takeError()) +
                    "; the file is compiled without polyopt\n"
                    "  hint: if this is a fault in polyopt, please report it, with the file and the command\n";
      return PreservedAnalyses::all();
    }
    if (!*optimized)
      return PreservedAnalyses::all();
    // Results of analyses point into the functions, and must go before those do.
    PreservedAnalyses none = PreservedAnalyses::none();
    none.abandon<GlobalsAA>();
    analyses.invalidate(module, none);
    polyopt::replaceContents(module, **optimized);
    // The runtime has inline assembly, which flang is not prepared for.
    static std::once_flag once;
    std::call_once(once, InitializeAllAsmParsers);
    cleanUp.run(module, analyses);
    return PreservedAnalyses::none();
  }
};

/// New code that is in vectors already passes the host's optimiser as `optnone`. Its back end must not see that.
struct Unshield : PassInfoMixin<Unshield> {
  static StringRef name() { return "polyopt-unshield"; }
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    for (Function &function : module)
      if (function.hasFnAttribute("polyopt-vectorized"))
        function.removeFnAttr(Attribute::OptimizeNone);
    return PreservedAnalyses::all();
  }
};

// A builder keeps its profile's options private, but an explicit instantiation may name any member.
const std::optional<PGOOptions> &profileOf(const PassBuilder &builder);
template <auto member> struct Reveal {
  friend const std::optional<PGOOptions> &profileOf(const PassBuilder &builder) { return builder.*member; }
};
template struct Reveal<&PassBuilder::PGOOpt>;

} // namespace

extern "C" __attribute__((visibility("default"))) void polyoptRegisterPasses(PassBuilder &builder) {
  using Phase = ThinOrFullLTOPhase;
  const std::optional<PGOOptions> &profile = profileOf(builder);
  bool hasProfile = profile && profile->Action != PGOOptions::NoAction;
  auto sequel = std::make_shared<Sequel>();
  sequel->countsExecutions = profile && (profile->Action == PGOOptions::IRInstr || profile->CSAction == PGOOptions::CSIRInstr);

  // Loops are plainest before any pass has touched them. A profile, though, fits only the functions as they were, and
  // a linker's pipelines have no such moment.
  builder.registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel level) {
    sequel->level = level;
    if (!hasProfile)
      passes.addPass(Optimize(sequel));
  });
  builder.registerOptimizerEarlyEPCallback([=, &builder](ModulePassManager &passes, OptimizationLevel level, Phase phase) {
    sequel->level = level;
    sequel->linksLater = phase == Phase::ThinLTOPreLink || phase == Phase::FullLTOPreLink;
    if (level == OptimizationLevel::O0 || !(hasProfile || phase == Phase::ThinLTOPostLink))
      return;
    ModulePassManager inlineNewCode;
    inlineNewCode.addPass(builder.buildInlinerPipeline(level, phase));
    passes.addPass(Optimize(sequel, std::move(inlineNewCode)));
  });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback([=](ModulePassManager &passes, OptimizationLevel level) {
    sequel->level = level;
    passes.addPass(Optimize(sequel));
  });

  builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, OptimizationLevel, Phase) { passes.addPass(Unshield()); });
  builder.registerFullLinkTimeOptimizationLastEPCallback([](ModulePassManager &passes, OptimizationLevel) { passes.addPass(Unshield()); });
  builder.registerPipelineParsingCallback([](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
    if (name == passName)
      passes.addPass(Optimize(std::make_shared<Sequel>()));
    return name == passName;
  });
}
