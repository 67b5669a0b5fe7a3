// The library that clang or lld loads. It loads the plugin beside it only into the LLVM that the
// plugin was built for: in another, that would fail over some symbol, or misread LLVM's objects.
//
// The build defines PLUGIN_FILE, KIND_IS_LOADED, BUILT_FOR_MAJOR and BUILT_FOR_MINOR.

#include <cstdio>
#include <dlfcn.h>
#include <string>
#include <unistd.h>
#include <utility>

/// All loaders of one kind of export share the first one's.
bool KIND_IS_LOADED;

namespace {

[[noreturn]] void refuse(const std::string &Folder, const std::string &Why) {
  fprintf(stderr, "passmgr: error: the export in %s %s\n", Folder.c_str(), Why.c_str());
  _exit(1);
}

std::string version(unsigned Major, unsigned Minor) {
  return "LLVM " + std::to_string(Major) + "." + std::to_string(Minor);
}

__attribute__((constructor)) void loadPlugin() {
  Dl_info Self;
  dladdr(reinterpret_cast<void *>(&loadPlugin), &Self);
  std::string Folder = Self.dli_fname;
  Folder.erase(Folder.rfind('/') + 1);

  unsigned Major = 0, Minor = 0, Patch = 0;
  using Getter = void (*)(unsigned *, unsigned *, unsigned *);
  if (auto GetVersion = reinterpret_cast<Getter>(dlsym(RTLD_DEFAULT, "LLVMGetVersion")))
    GetVersion(&Major, &Minor, &Patch);
  std::string Wanted = version(BUILT_FOR_MAJOR, BUILT_FOR_MINOR);
  if (Major != BUILT_FOR_MAJOR || Minor != BUILT_FOR_MINOR)
    refuse(Folder, "is for " + Wanted + ", and this is " +
                       (Major ? version(Major, Minor) : "another compiler") +
                       ". Compile with that LLVM, or leave out the export's flags.");
  if (std::exchange(KIND_IS_LOADED, true))
    refuse(Folder, "is the second of its kind in this command. Leave out the flags of one.");
  if (!dlopen((Folder + PLUGIN_FILE).c_str(), RTLD_NOW | RTLD_NODELETE))
    refuse(Folder, "cannot be loaded into this build of " + Wanted + ": " + dlerror() +
                       ". Export it again, with --llvm and this compiler's folder.");
}

} // namespace
