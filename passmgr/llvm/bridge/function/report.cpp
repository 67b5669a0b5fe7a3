// The remarks of LLVM's greedy, for -Rpass-missed=regalloc and -fsave-optimization-record: spills,
// reloads and copies in each loop, inner loops included, and in the function. Tools read their
// names, keys and words, so those are greedy's.

#include "function.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/CodeGen/MachineDominators.h"
#include "llvm/CodeGen/MachineLoopInfo.h"
#include "llvm/CodeGen/MachineOptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace passmgr {
namespace {

constexpr char RemarkPass[] = "regalloc";

enum class Overhead { Spill, FoldedSpill, Reload, FoldedReload, FreeReload, Copy };
constexpr unsigned OverheadKinds = 6;

struct Wording {
  const char *CountKey, *Counted, *CostKey, *Costed;
};

constexpr Wording Wordings[OverheadKinds] = {
    {"NumSpills", "spills", "TotalSpillsCost", "spills"},
    {"NumFoldedSpills", "folded spills", "TotalFoldedSpillsCost", "folded spills"},
    {"NumReloads", "reloads", "TotalReloadsCost", "reloads"},
    {"NumFoldedReloads", "folded reloads", "TotalFoldedReloadsCost", "folded reloads"},
    {"NumZeroCostFoldedReloads", "zero cost folded reloads", nullptr, nullptr},
    {"NumVRCopies", "virtual registers copies", "TotalCopiesCost", "copies"},
};

/// A cost is a count weighted by block frequency.
struct Overheads {
  unsigned Counts[OverheadKinds] = {};
  float Costs[OverheadKinds] = {};

  void add(Overhead Kind, unsigned Count, float Frequency) {
    Counts[unsigned(Kind)] += Count;
    Costs[unsigned(Kind)] += Count * Frequency;
  }
};

} // namespace

/// What the instruction adds to the code, and how many times.
static std::pair<Overhead, unsigned> overheadOf(const MachineInstr &MI,
                                                const Assignment &Assigned) {
  const MachineFunction &MF = *MI.getMF();
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  if (auto Move = TII.isCopyInstr(MI)) {
    const MachineOperand &To = *Move->Destination, &From = *Move->Source;
    bool WasVirtual = Assigned.contains(To.getReg()) || Assigned.contains(From.getReg());
    return {Overhead::Copy,
            WasVirtual && physicalRegister(To, Assigned) != physicalRegister(From, Assigned)};
  }
  unsigned Slots = count_if(MI.operands(), [&](const MachineOperand &MO) {
    return MO.isFI() && MF.getFrameInfo().isSpillSlotObjectIndex(MO.getIndex());
  });
  int Object;
  if (!Slots || MI.isDebugInstr())
    return {Overhead::Copy, 0};
  if (isStackMap(MI))
    return {Overhead::FreeReload, Slots};
  if (TII.isLoadFromStackSlot(MI, Object))
    return {Overhead::Reload, 1};
  if (TII.isStoreToStackSlot(MI, Object))
    return {Overhead::Spill, 1};
  SmallVector<const MachineMemOperand *> Loads;
  return {TII.hasLoadFromStackSlot(MI, Loads) ? Overhead::FoldedReload : Overhead::FoldedSpill, 1};
}

static void emitRemark(const Overheads &Found, StringRef Name, const DiagnosticLocation &Location,
                       const MachineBasicBlock &Header, StringRef Ending) {
  if (none_of(Found.Counts, [](unsigned Count) { return Count; }))
    return;
  using Argument = DiagnosticInfoOptimizationBase::Argument;
  MachineOptimizationRemarkMissed Remark(RemarkPass, Name, Location, &Header);
  for (auto [Words, Count, Cost] : zip(Wordings, Found.Counts, Found.Costs)) {
    if (Count)
      Remark << Argument(Words.CountKey, Count) << (Twine(" ") + Words.Counted + " ").str();
    if (Count && Words.CostKey)
      Remark << Argument(Words.CostKey, Cost) << (Twine(" total ") + Words.Costed + " cost ").str();
  }
  Remark << Ending;
  MachineOptimizationRemarkEmitter(const_cast<MachineFunction &>(*Header.getParent()), nullptr)
      .emit(Remark);
}

void reportOverheads(MachineFunction &MF, const Assignment &Assigned,
                     const MachineBlockFrequencyInfo &Frequencies) {
  if (!MachineOptimizationRemarkEmitter(MF, nullptr).allowExtraAnalysis(RemarkPass))
    return;
  MachineDominatorTree Dominators(MF);
  MachineLoopInfo Loops(Dominators);
  DenseMap<const MachineLoop *, Overheads> ByLoop; // the function's are under no loop
  for (const MachineBasicBlock &MBB : MF) {
    float Frequency = Frequencies.getBlockFreqRelativeToEntryBlock(&MBB);
    for (const MachineInstr &MI : MBB) {
      auto [Kind, Count] = overheadOf(MI, Assigned);
      ByLoop[nullptr].add(Kind, Count, Frequency);
      for (auto *Loop = Loops.getLoopFor(&MBB); Count && Loop; Loop = Loop->getParentLoop())
        ByLoop[Loop].add(Kind, Count, Frequency);
    }
  }
  for (const MachineLoop *Outermost : Loops)
    for (const MachineLoop *Loop : post_order(Outermost))
      emitRemark(ByLoop[Loop], "LoopSpillReloadCopies", Loop->getStartLoc(), *Loop->getHeader(),
                 "generated in loop");
  DebugLoc Start;
  if (DISubprogram *Source = MF.getFunction().getSubprogram())
    Start = DILocation::get(Source->getContext(), Source->getLine(), 1, Source);
  emitRemark(ByLoop[nullptr], "SpillReloadCopies", Start, MF.front(), "generated in function");
}

} // namespace passmgr
