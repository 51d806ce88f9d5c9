// Runs the optimizer in a process of its own, so that a crash there costs only the optimisation.
//
// Request and answer are each a line of JSON and then bitcode; src/plugin/serve.rs has their fields.
#ifndef POLYOPT_OPTIMIZER_H
#define POLYOPT_OPTIMIZER_H

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <dlfcn.h>

namespace polyopt {

/// A link beside the plugin.
inline llvm::SmallString<128> executable() {
  Dl_info own{};
  dladdr(reinterpret_cast<void *>(executable), &own);
  llvm::SmallString<128> path = llvm::sys::path::parent_path(own.dli_fname);
  llvm::sys::path::append(path, "polyopt");
  return path;
}

inline llvm::Expected<llvm::sys::fs::TempFile> temporaryFile() {
  llvm::SmallString<128> pattern;
  llvm::sys::path::system_temp_directory(true, pattern);
  llvm::sys::path::append(pattern, "polyopt-%%%%%%%%%%%%");
  return llvm::sys::fs::TempFile::create(pattern, llvm::sys::fs::owner_read | llvm::sys::fs::owner_write);
}

inline llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> ask(llvm::json::Object request, const llvm::Module &module) {
  auto input = temporaryFile();
  if (!input)
    return input.takeError();
  llvm::scope_exit removeInput([&] { llvm::consumeError(input->discard()); });
  auto output = temporaryFile();
  if (!output)
    return output.takeError();
  llvm::scope_exit removeOutput([&] { llvm::consumeError(output->discard()); });

  // Offsets in bitcode count from the start of its stream. Passes visit a value's uses in order, so that is kept.
  llvm::SmallString<0> bitcode;
  llvm::raw_svector_ostream toBitcode(bitcode);
  llvm::WriteBitcodeToFile(module, toBitcode, true);
  llvm::raw_fd_ostream stream(input->FD, false);
  stream << llvm::json::Value(std::move(request)) << '\n' << bitcode;
  stream.flush();
  if (std::error_code error = stream.error()) {
    stream.clear_error();
    return llvm::createFileError(input->TmpName, error);
  }

  std::string failure;
  int status = llvm::sys::ExecuteAndWait(executable(), {"polyopt", "serve-plugin"}, std::nullopt,
                                         {input->TmpName, output->TmpName, std::nullopt}, 0, 0, &failure);
  if (status != 0)
    return llvm::createStringError("the optimizer failed (" + (failure.empty() ? "status " + llvm::Twine(status) : failure) + ")");
  return llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(output->TmpName));
}

} // namespace polyopt

#endif
