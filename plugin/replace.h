// Gives the host's module other contents. The host holds on to the module itself.
#ifndef POLYOPT_REPLACE_H
#define POLYOPT_REPLACE_H

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace polyopt {

inline void clear(llvm::Module &module) {
  module.dropAllReferences();
  for (llvm::GlobalValue &global : llvm::make_early_inc_range(module.global_values())) {
    global.removeDeadConstantUsers();
    global.eraseFromParent();
  }
  for (llvm::NamedMDNode &node : llvm::make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);
}

/// Both are in one context. Unlike LLVM's linker, this keeps the order of the symbols, and those that are unused.
inline void replaceContents(llvm::Module &module, llvm::Module &source) {
  clear(module);
  for (llvm::GlobalObject &object : source.global_objects())
    if (llvm::Comdat *old = object.getComdat()) {
      object.setComdat(module.getOrInsertComdat(old->getName()));
      object.getComdat()->setSelectionKind(old->getSelectionKind());
    }
  for (llvm::GlobalVariable &variable : llvm::make_early_inc_range(source.globals())) {
    variable.removeFromParent();
    module.insertGlobalVariable(&variable);
  }
  module.getFunctionList().splice(module.end(), source.getFunctionList());
  for (llvm::GlobalAlias &alias : llvm::make_early_inc_range(source.aliases())) {
    alias.removeFromParent();
    module.insertAlias(&alias);
  }
  for (llvm::GlobalIFunc &resolved : llvm::make_early_inc_range(source.ifuncs())) {
    resolved.removeFromParent();
    module.insertIFunc(&resolved);
  }
  for (llvm::NamedMDNode &node : source.named_metadata())
    for (llvm::MDNode *operand : node.operands())
      module.getOrInsertNamedMetadata(node.getName())->addOperand(operand);
}

} // namespace polyopt

#endif
