// Lends the module to Python in the middle of LLVM's optimiser, when clang has the bridge as its
// -fpass-plugin. The vectoriser's own extension point sees one function at a time, with earlier
// ones already vectorised, so this uses the last point before it that has the whole module.

#include "bridge.h"

#include "llvm/Analysis/GlobalsModRef.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace passmgr {

static void emptyModule(Module &M) {
  // Names are unique in a context, and the module that comes back needs these.
  for (StructType *Type : M.getIdentifiedStructTypes())
    Type->setName("");
  M.dropAllReferences();
  SmallVector<GlobalValue *> Globals(make_pointer_range(M.global_values()));
  for (GlobalValue *Global : Globals) {
    Global->removeDeadConstantUsers();
    if (!Global->use_empty())
      Global->replaceAllUsesWith(PoisonValue::get(Global->getType()));
    Global->eraseFromParent();
  }
  for (NamedMDNode &Node : make_early_inc_range(M.named_metadata()))
    M.eraseNamedMetadata(&Node);
  M.getComdatSymbolTable().clear();
}

static void moveContents(Module &From, Module &To) {
  for (GlobalObject &Object : From.global_objects())
    if (const Comdat *Old = Object.getComdat()) {
      Comdat *New = To.getOrInsertComdat(Old->getName());
      New->setSelectionKind(Old->getSelectionKind());
      Object.setComdat(New);
    }
  for (GlobalVariable &Variable : make_early_inc_range(From.globals())) {
    Variable.removeFromParent();
    To.insertGlobalVariable(&Variable);
  }
  To.getFunctionList().splice(To.end(), From.getFunctionList());
  for (GlobalAlias &Alias : make_early_inc_range(From.aliases())) {
    Alias.removeFromParent();
    To.insertAlias(&Alias);
  }
  for (GlobalIFunc &Resolved : make_early_inc_range(From.ifuncs())) {
    Resolved.removeFromParent();
    To.insertIFunc(&Resolved);
  }
  for (NamedMDNode &Node : From.named_metadata()) {
    NamedMDNode *Copy = To.getOrInsertNamedMetadata(Node.getName());
    for (MDNode *Operand : Node.operands())
      Copy->addOperand(Operand);
  }
  To.setModuleInlineAsm(From.getModuleInlineAsm());
}

/// Clang keeps its pointer to the module, so the edited one must move into it.
static void replaceModule(Module &M, StringRef Bitcode) {
  emptyModule(M);
  auto Edited = parseBitcodeFile(MemoryBufferRef(Bitcode, M.getName()), M.getContext());
  if (!Edited)
    fail("LLVM cannot read the edited module: " + toString(Edited.takeError()));
#if LLVM_VERSION_MAJOR < 21
  (*Edited)->setIsNewDbgInfoFormat(M.IsNewDbgInfoFormat);
#endif
  moveContents(**Edited, M);
}

struct LendModule : PassInfoMixin<LendModule> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) {
    SmallString<0> Bitcode;
    raw_svector_ostream Stream(Bitcode);
    WriteBitcodeToFile(M, Stream);
    Packer Body;
    Body.binary(Bitcode);
    send("module", Body);
    std::string Edited = receive();
    if (Edited.empty())
      return PreservedAnalyses::all();
    Analyses.invalidate(M, PreservedAnalyses::none());
    replaceModule(M, Edited);
    // This result outlives invalidation, and the vectoriser's alias queries rely on it.
    RecomputeGlobalsAAPass().run(M, Analyses);
    return PreservedAnalyses::none();
  }
};

} // namespace passmgr

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "passmgr", "1", [](llvm::PassBuilder &Builder) {
            Builder.registerOptimizerEarlyEPCallback([](llvm::ModulePassManager &Passes, auto...) {
              Passes.addPass(passmgr::LendModule());
            });
          }};
}
