// What the plugins of a pack and of a model share: each says so where it cannot reach the code.
//
// Only the link can load a plugin into the linker. So a compile for link-time optimisation leaves a
// mark in its bitcode: a function that makes any code generator speak. The plugin removes it.
//
// A pack and a model can be in one process. Each defines EXPORT_KIND, which keeps their names
// apart.

#ifndef PASSMGR_REACH_H
#define PASSMGR_REACH_H

#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Signals.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

#include <unistd.h>

namespace passmgr {
using namespace llvm;
namespace {

/// What an export's flags say. The linker always gets one of them: lld goes on without a plugin
/// that it cannot load, but stops at an option that it does not know.
enum Use { Strict, Linked, InLinker };
cl::bits<Use> Uses("passmgr-" EXPORT_KIND "-use", cl::desc("How the export is used"),
                   cl::values(clEnumValN(Strict, "strict", "Fail where it does not apply"),
                              clEnumValN(Linked, "linked", "These are the link's flags"),
                              clEnumValN(InLinker, "in-linker", "This is the linker")));

/// By an option of the user's, which the export's flags for the link know nothing of.
bool IsMadeStrict = false;

bool isStrict() { return IsMadeStrict || Uses.isSet(Strict); }

[[noreturn]] void stopWith(const Twine &Message) {
  errs() << "passmgr: error: " + Message.str() + "\n";
  sys::RunInterruptHandlers(); // removes the unfinished output
  _exit(1);
}

constexpr StringRef AnyMark = "passmgr.unapplied.";
constexpr StringRef WarningMark = "passmgr.unapplied." EXPORT_KIND;
constexpr StringRef StrictMark = "passmgr.unapplied." EXPORT_KIND ".strict";
constexpr StringRef NeverDefined = "passmgr.unapplied." EXPORT_KIND ".needs.link-flags";

/// ThinLTO names shared locals by the hash of their module, so a mark changes the program's
/// symbols. With the link's own flags that is worth it only for a strict build.
bool needsMark(ThinOrFullLTOPhase Phase) {
  if (Phase == ThinOrFullLTOPhase::ThinLTOPreLink)
    return isStrict() || !Uses.isSet(Linked);
  return Phase == ThinOrFullLTOPhase::FullLTOPreLink;
}

struct MarkBitcode : PassInfoMixin<MarkBitcode> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    StringRef Name = isStrict() ? StrictMark : WarningMark;
    if (M.getFunction(Name) || all_of(M, [](Function &F) { return F.isDeclarationForLinker(); }))
      return PreservedAnalyses::all();
    // Weak, so that a link speaks once. A local one would keep ThinLTO from importing inline asm.
    Function *Mark = declare(M, Name, GlobalValue::WeakODRLinkage);
    // ThinLTO caches even the object of a back end that has failed. That one must not link.
    Function *Callee = isStrict() ? declare(M, NeverDefined, GlobalValue::ExternalLinkage) : Mark;
    Callee->addFnAttr(isStrict() ? "dontcall-error" : "dontcall-warn",
                      "passmgr: with link-time optimisation the linker allocates, and this link "
                      "lacks the exported " EXPORT_KIND ". Give the link the export's link-flags");
    IRBuilder<> Body(BasicBlock::Create(M.getContext(), "", Mark));
    Body.CreateCall(Callee);
    Body.CreateRetVoid();
    appendToUsed(M, Mark);
    return PreservedAnalyses::none();
  }

  static Function *declare(Module &M, StringRef Name, GlobalValue::LinkageTypes Linkage) {
    auto *Signature = FunctionType::get(Type::getVoidTy(M.getContext()), false);
    Function *New = Function::Create(Signature, Linkage, Name, M);
    New->setVisibility(GlobalValue::HiddenVisibility);
    for (auto Each :
         {Attribute::NoInline, Attribute::OptimizeNone, Attribute::NoUnwind, Attribute::NoProfile,
          Attribute::NoSanitizeCoverage, Attribute::DisableSanitizerInstrumentation})
      New->addFnAttr(Each);
    return New;
  }
};

/// Stands in for the pass manager while a target adds its passes, to see whether greedy is one.
/// Before they run, it removes the mark.
struct Reach : ImmutablePass, legacy::PassManagerBase {
  Reach(char &ID, TargetPassConfig &Config) : ImmutablePass(ID), Passes(*Config.PM) {
    Config.PM = this;
  }

  void add(Pass *Next) override {
    HasGreedy |= Next->getPassID() == &RAGreedyLegacyID;
    Passes.add(Next);
  }

  bool doInitialization(Module &M) override {
    MustApply = isStrict() || M.getFunction(StrictMark);
    bool HadMark = false;
    for (StringRef Name : {WarningMark, StrictMark, NeverDefined})
      if (Function *Mark = M.getFunction(Name)) {
        removeFromUsedLists(M, [&](Constant *Each) { return Each == Mark; });
        Mark->deleteBody();
        Mark->removeDeadConstantUsers();
        Mark->eraseFromParent();
        HadMark = true;
      }
    if (!HasGreedy && any_of(M, isUsers))
      missGreedy(M);
    return HadMark;
  }

  virtual void missGreedy(Module &M) {
    report(M, "the exported " EXPORT_KIND " does not apply to " + M.getSourceFileName() +
                  "; it needs greedy, and so -O1 or more");
  }

  /// Whether it has code, and is not the mark of the other kind of export.
  static bool isUsers(const Function &F) {
    return !F.isDeclarationForLinker() && !F.getName().starts_with(AnyMark);
  }

  void report(Module &M, const Twine &Message) const {
    if (MustApply && Uses.isSet(InLinker))
      stopWith(Message); // or ThinLTO would cache the object, and the next link succeed
    std::string Text = "passmgr: " + Message.str();
    M.getContext().diagnose(DiagnosticInfoGeneric(Text, MustApply ? DS_Error : DS_Warning));
  }

  legacy::PassManagerBase &Passes;
  bool HasGreedy = false, MustApply = false;
};

} // namespace
} // namespace passmgr

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  using namespace passmgr;
  return {LLVM_PLUGIN_API_VERSION, "passmgr-export", "1", [](PassBuilder &Builder) {
            Builder.registerOptimizerLastEPCallback(
                [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase Phase) {
                  if (needsMark(Phase))
                    Passes.addPass(MarkBitcode());
                });
          }};
}

#endif
