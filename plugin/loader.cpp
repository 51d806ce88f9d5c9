// The file that a compiler loads. It refers to nothing of LLVM's, so it loads into any version, and can say what is
// wrong where the pass beside it would not load.
#include <climits>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>

namespace {

using Registration = void(void *builder);

constexpr unsigned firstWithSecondInterface = 22;

/// 0 before LLVM 16, which cannot be asked.
unsigned versionOfHost() {
  using Query = void(unsigned *, unsigned *, unsigned *);
  unsigned major = 0, minor = 0, patch = 0;
  if (auto *query = reinterpret_cast<Query *>(dlsym(RTLD_DEFAULT, "LLVMGetVersion")))
    query(&major, &minor, &patch);
  return major;
}

void registerNothing(void *) {}

Registration *loadPass(unsigned host) {
  if (host != POLYOPT_LLVM) {
    std::fprintf(stderr, "polyopt: warning: the plugin needs LLVM %d, and this compiler has %s%u; it optimises nothing\n",
                 POLYOPT_LLVM, host ? "LLVM " : "an LLVM before ", host ? host : 16);
    return registerNothing;
  }
  Dl_info own{};
  dladdr(reinterpret_cast<void *>(loadPass), &own);
  char path[PATH_MAX];
  const char *slash = std::strrchr(own.dli_fname, '/');
  std::snprintf(path, sizeof path, "%.*spass.so", slash ? int(slash + 1 - own.dli_fname) : 0, own.dli_fname);
  void *pass = dlopen(path, RTLD_NOW);
  if (void *registration = pass ? dlsym(pass, "polyoptRegisterPasses") : nullptr)
    return reinterpret_cast<Registration *>(registration);
  std::fprintf(stderr, "polyopt: warning: %s; the plugin optimises nothing\n", dlerror());
  return registerNothing;
}

} // namespace

/// llvm::PassPluginLibraryInfo. It is built in the host's own storage, which has the last field only from the second
/// version of the interface on.
struct PluginInfo {
  unsigned interface;
  const char *name = "polyopt", *version = POLYOPT_VERSION;
  Registration *registration;
  void *beforeCodeGeneration;

  PluginInfo(const PluginInfo &) = delete;
  explicit PluginInfo(unsigned host) : interface(host < firstWithSecondInterface ? 1 : 2), registration(loadPass(host)) {
    if (interface > 1)
      beforeCodeGeneration = nullptr;
  }
};

#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
extern "C" __attribute__((visibility("default"))) PluginInfo llvmGetPassPluginInfo() {
  return PluginInfo(versionOfHost());
}
