// The pass that stands where LLVM's register allocator would: -regalloc=passmgr, or
// -run-pass=passmgr for a .mir file.

#include "bridge.h"

#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/LiveStacks.h"
#include "llvm/CodeGen/RegAllocRegistry.h"
#include "llvm/CodeGen/SlotIndexes.h"

namespace passmgr {
namespace {

/// Where LLVM has allocated some classes first, it shares their slots afterwards, by intervals
/// that point into its slot indexes. Computing those or its live intervals anew would drop them, so
/// both are kept in step with the patch.
class IndexKeeper : MachineFunction::Delegate {
public:
  IndexKeeper(MachineFunction &MF, LiveIntervals &Intervals)
      : MF(MF), Intervals(Intervals), Indexes(*Intervals.getSlotIndexes()) {
    MF.setDelegate(this);
  }
  ~IndexKeeper() override {
    MF.resetDelegate(this);
    for (MachineBasicBlock &MBB : MF)
      for (MachineInstr &MI : MBB)
        if (!MI.isDebugOrPseudoInstr() && !Indexes.hasIndex(MI))
          Indexes.insertMachineInstrInMaps(MI);
    Intervals.reanalyze(MF);
    // As after LLVM's rewriter: later passes do not keep the ranges of physical registers.
    const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
    for (unsigned Unit = 0; Unit < TRI.getNumRegUnits(); ++Unit)
      Intervals.removeRegUnit(MCRegUnit(Unit));
  }

private:
  void MF_HandleInsertion(MachineInstr &) override {}
  void MF_HandleRemoval(MachineInstr &MI) override { Indexes.removeMachineInstrFromMaps(MI, true); }

  MachineFunction &MF;
  LiveIntervals &Intervals;
  SlotIndexes &Indexes;
};

bool keepsIntervals(const Stage &Where) { return !Where.isInserted() && !isFirstContract(); }

} // namespace

void HandoverPass::getAnalysisUsage(AnalysisUsage &Usage) const {
  requireLentModule(Usage);
  Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
  Usage.setPreservesCFG();
  if (keepsIntervals(Where)) {
    Usage.addRequired<LiveIntervalsWrapperPass>();
    Usage.addPreserved<LiveIntervalsWrapperPass>();
    Usage.addPreserved<SlotIndexesWrapperPass>();
#if LLVM_VERSION_MAJOR >= 20
    Usage.addPreserved<LiveStacksWrapperLegacy>();
#else
    Usage.addPreserved<LiveStacks>();
#endif
  }
  MachineFunctionPass::getAnalysisUsage(Usage);
}

bool HandoverPass::runOnMachineFunction(MachineFunction &MF) {
  for (MachineBasicBlock &MBB : MF)
    if (!MBB.empty() && MBB.front().isPHI())
      fail(MF.getName() + " still has PHI instructions. Make the .mir file with "
                          "`llc -stop-before=greedy`.");
  forwardRemarks(MF.getFunction().getContext());
  std::optional<IndexKeeper> Keeper;
  if (keepsIntervals(Where)) {
    LiveIntervals &Intervals = getAnalysis<LiveIntervalsWrapperPass>().getLIS();
    Keeper.emplace(MF, Intervals);
    keepResumedValues(MF, Intervals);
  }
  materializeDebugPhis(MF);
  auto &Frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
  std::vector<MachineInstr *> Originals = sendSnapshot(MF, Where, Frequencies, Orders);
  MF.getRegInfo().leaveSSA();
  applyPatch(MF, Where, std::move(Originals), receive());
  if (Keeper)
    spellOutLongJumps(MF);
  return true;
}

namespace {

struct Allocator : HandoverPass {
  static char ID;
  Allocator() : HandoverPass(ID, Stage()) {}
};

char Allocator::ID;
RegisterPass<Allocator> AsPass("passmgr", "passmgr's pipeline");
RegisterRegAlloc AsAllocator("passmgr", "passmgr's pipeline",
                             []() -> FunctionPass * { return new Allocator(); });

} // namespace
} // namespace passmgr
