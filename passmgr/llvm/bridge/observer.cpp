// Watches LLVM's own allocator without changing the object: a snapshot before it, and after it a
// tally of what it added. Enabled by PASSMGR_BRIDGE_OBSERVE, from LLVM 22 on.

#include "bridge.h"

#if LLVM_VERSION_MAJOR >= 22

#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace passmgr {
namespace {

/// Marks the snapshot's instructions. Addresses are reused, but a clone never has this flag.
constexpr uint8_t SeenBefore = 1 << 7;

class BeforeAllocation : public MachineFunctionPass {
public:
  static char ID;
  BeforeAllocation() : MachineFunctionPass(ID) {}
  StringRef getPassName() const override { return "passmgr's snapshot"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    requireLentModule(Usage);
    Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    auto &Frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    for (MachineInstr *MI : sendSnapshot(MF, Stage(), Frequencies, Orders))
      MI->setAsmPrinterFlag(SeenBefore);
    return false;
  }

private:
  RegisterClassInfo Orders;
};

struct Tally {
  unsigned Reloads = 0, Spills = 0, Copies = 0, CheapRemats = 0, CostlyRemats = 0;

  void count(const MachineInstr &MI) {
    const MachineFunction &MF = *MI.getMF();
    bool Loads = false, Stores = false;
    for (const MachineMemOperand *Access : MI.memoperands()) {
      auto *Slot = dyn_cast_or_null<FixedStackPseudoSourceValue>(Access->getPseudoValue());
      if (Slot && MF.getFrameInfo().isSpillSlotObjectIndex(Slot->getFrameIndex())) {
        Loads |= Access->isLoad();
        Stores |= Access->isStore();
      }
    }
    Reloads += Loads;
    Spills += Stores;
    if (MI.isCopy())
      ++Copies;
    else if (!Loads && !Stores && !MI.isMetaInstruction() &&
             !(MI.getAsmPrinterFlags() & SeenBefore))
      ++(MF.getSubtarget().getInstrInfo()->isAsCheapAsAMove(MI) ? CheapRemats : CostlyRemats);
  }
};

class AfterAllocation : public MachineFunctionPass {
public:
  static char ID;
  AfterAllocation() : MachineFunctionPass(ID) {}
  StringRef getPassName() const override { return "passmgr's tally"; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    if (MF.getRegInfo().getNumVirtRegs()) // a target that allocates in rounds has more to come
      return false;
    Packer Out;
    Out.map(2);
    Out.key("blocks").array(MF.size());
    for (MachineBasicBlock &MBB : MF) {
      Tally Sum;
      for (MachineInstr &MI : MBB) {
        Sum.count(MI);
        uint8_t Others = MI.getAsmPrinterFlags() & ~SeenBefore;
        MI.clearAsmPrinterFlags();
        MI.setAsmPrinterFlag(Others);
      }
      Out.integers(ArrayRef<unsigned>{Sum.Reloads, Sum.Spills, Sum.Copies, Sum.CheapRemats,
                                      Sum.CostlyRemats});
    }
    const MachineRegisterInfo &MRI = MF.getRegInfo();
    SmallVector<unsigned> Saved;
    for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); Reg && *Reg; ++Reg)
      for (MCRegAliasIterator Alias(*Reg, MRI.getTargetRegisterInfo(), true); Alias.isValid();
           ++Alias)
        if (!MRI.def_empty(*Alias) && !MRI.isReserved(*Reg) && !is_contained(Saved, *Reg))
          Saved.push_back(*Reg);
    Out.key("callee_saved").integers(Saved);
    send("tally", Out);
    return false;
  }
};

char BeforeAllocation::ID, AfterAllocation::ID;
RegisterPass<BeforeAllocation> Before("passmgr-snapshot", "passmgr's snapshot");
RegisterPass<AfterAllocation> After("passmgr-tally", "passmgr's tally");

RegisterTargetPassConfigCallback Observe([](TargetMachine &, PassManagerBase &,
                                            TargetPassConfig *Config) {
  if (!getenv("PASSMGR_BRIDGE_OBSERVE"))
    return;
  Config->insertPass(&MachineSchedulerID, &BeforeAllocation::ID);
  Config->insertPass(&VirtRegRewriterID, &AfterAllocation::ID);
});

} // namespace
} // namespace passmgr

#endif
