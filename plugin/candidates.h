// A quick look for functions that may hold a nest, so that most files never start the optimizer.
#ifndef POLYOPT_CANDIDATES_H
#define POLYOPT_CANDIDATES_H

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

namespace polyopt {

/// It may take too many functions, but must take all in which the optimizer could gain without options.
class Candidates {
public:
  bool has(llvm::Function &function) {
    if (function.isDeclaration() || function.hasAvailableExternallyLinkage() || !hasLoop(function))
      return false;
    llvm::LoopInfo loops((llvm::DominatorTree(function)));
    return llvm::any_of(loops.getLoopsInPreorder(), [&](llvm::Loop *loop) {
      Contents contents{!loop->isInnermost()};
      for (llvm::BasicBlock *block : loop->blocks())
        add(*block, contents);
      return contents.repeats && !contents.isOpaque;
    });
  }

private:
  struct Contents {
    /// It has a loop, or what the optimizer turns into one.
    bool repeats = false;
    /// It calls what no region can hold.
    bool isOpaque = false;
  };

  /// Calls that are followed. The optimizer inlines no deeper.
  static constexpr int maxDepth = 24;

  llvm::DenseMap<llvm::Function *, Contents> callees;
  int depth = 0;

  static bool hasLoop(llvm::Function &function) {
    llvm::SmallVector<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>> backEdges;
    llvm::FindFunctionBackedges(function, backEdges);
    return !backEdges.empty();
  }

  void add(llvm::BasicBlock &block, Contents &contents) {
    for (llvm::Instruction &instruction : block) {
      auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (contents.isOpaque)
        return;
      if (!call) {
        // A counter that is divided by a size stands for two.
        contents.repeats |= instruction.isIntDivRem() && !llvm::isa<llvm::Constant>(instruction.getOperand(1));
        contents.isOpaque |= instruction.isAtomic() || instruction.isVolatile();
      } else if (auto *fill = llvm::dyn_cast<llvm::MemIntrinsic>(call)) {
        auto *bytes = llvm::dyn_cast<llvm::ConstantInt>(fill->getLength());
        contents.repeats |= !bytes || bytes->uge(64);
      } else if (!llvm::isa<llvm::IntrinsicInst>(call)) {
        Contents callee = ofCallee(call->getCalledFunction());
        contents = {contents.repeats || callee.repeats, callee.isOpaque};
      }
    }
  }

  Contents ofCallee(llvm::Function *callee) {
    if (!callee || depth == maxDepth)
      return {false, true};
    // Math functions return numbers, and so do those for complex numbers, in pairs.
    if (callee->isDeclaration())
      return {false, callee->getReturnType()->isVoidTy() || callee->getReturnType()->isIntOrPtrTy()};
    // A function that calls itself finds this entry.
    auto [known, isNew] = callees.try_emplace(callee, Contents{false, true});
    if (!isNew)
      return known->second;
    Contents contents{hasLoop(*callee)};
    // What cannot return is a failed check.
    llvm::df_iterator_default_set<llvm::BasicBlock *> seen;
    depth++;
    for (llvm::BasicBlock &last : *callee)
      if (llvm::isa<llvm::ReturnInst>(last.getTerminator()))
        for (llvm::BasicBlock *block : llvm::inverse_depth_first_ext(&last, seen))
          add(*block, contents);
    depth--;
    return callees[callee] = contents;
  }
};

} // namespace polyopt

#endif
