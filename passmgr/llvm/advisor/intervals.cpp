// What a policy can know of an interval, in the units that passmgr's own allocator has for it.

#include "advisor.h"

#include "llvm/CodeGen/CalcSpillWeights.h"
#include "llvm/CodeGen/TargetInstrInfo.h"

namespace passmgr {

double Usage::spillCost() const {
  return IsRematerializable ? 0.5 * Reads : 4 * (Reads + ReadWrites) + Writes + ReadWrites;
}

const Usage &Greedy::usage(const LiveInterval &Interval) {
  if (!Usages.contains(Interval.reg())) // an earlier round has assigned it
    measure(Interval);
  return Usages[Interval.reg()];
}

/// LLVM's is for each slot index, of which an instruction has 16.
double Greedy::weight(const LiveInterval &Interval) const {
  return Interval.isSpillable() ? double(Interval.weight()) * SlotIndex::InstrDist : 1e30;
}

bool Greedy::isLocal(const LiveInterval &Interval) const {
  return Interval.empty() || LIS->intervalIsInOneMBB(Interval);
}

/// Only one that can be split yields to a hint of its own weight.
bool Greedy::canSplit(const LiveInterval &Interval) const {
  return shouldEvict(Interval, /*IsHint=*/true, Interval, /*BreaksHint=*/false);
}

/// The stage shows in the tier of the queue that LLVM would give to a stand-in of the interval.
Progress Greedy::stageOf(const LiveInterval &Interval) {
  if (!canSplit(Interval))
    return Interval.isSpillable() ? ToSpill : MustHaveRegister;
  if (Interval.empty())
    return ToAssign;
  // A class of global priority has one tier for both of the first stages.
  const TargetRegisterClass *Own = MRI->getRegClass(Interval.reg());
  if (Own->GlobalPriority)
    MRI->setRegClass(Interval.reg(), *find_if(TRI->regclasses(), [&](auto *Other) {
                       return Other->isAllocatable() && !Other->GlobalPriority;
                     }));
  LiveInterval StandIn(Interval.reg(), 0);
  unsigned AsGlobal = Priorities.getPriority(StandIn) >> 24;
  SlotIndex Start = Interval.beginIndex();
  StandIn.segments.emplace_back(Start.getRegSlot(), Start.getDeadSlot(), nullptr);
  unsigned AsLocal = Priorities.getPriority(StandIn) >> 24;
  MRI->setRegClass(Interval.reg(), Own);
  return !AsGlobal ? ToSplit : AsLocal == AsGlobal ? ToIsolate : ToAssign;
}

void Greedy::measure(const LiveInterval &Interval) {
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  Usage Use;
  Use.Size = double(Interval.getSize()) / SlotIndex::InstrDist;
  Use.Stage = stageOf(Interval);
  // Of the whole value, as it was at first: later, an interval can be queued in the midst of an
  // edit.
  auto Original = Usages.find(VRM->getOriginal(Interval.reg()));
  Use.IsRematerializable = Original != Usages.end()
                               ? Original->second.IsRematerializable
                               : !Interval.empty() && VirtRegAuxInfo::isRematerializable(
                                                          Interval, *LIS, *VRM, *MRI, TII);
  ArrayRef<SlotIndex> Calls = LIS->getRegMaskSlots();
  Use.CrossesCall = any_of(Interval, [&](const LiveRange::Segment &Part) {
    auto Next = upper_bound(Calls, Part.start);
    return Next != Calls.end() && *Next < Part.end;
  });

  // In the order of the code: that of LLVM's list would differ with -g, and sums with it.
  SmallVector<std::pair<SlotIndex, const MachineInstr *>, 16> Mentions;
  for (const MachineInstr &MI : MRI->reg_nodbg_instructions(Interval.reg()))
    if (!LIS->isNotInMIMap(*getBundleStart(MI.getIterator())))
      Mentions.push_back({LIS->getInstructionIndex(MI), &MI});
  stable_sort(Mentions, less_first());
  Mentions.erase(unique(Mentions), Mentions.end());
  Use.Mentions = Mentions.size();
  bool IsLocal = isLocal(Interval);
  for (auto [Index, MI] : Mentions) {
    const MachineBasicBlock *Block = MI->getParent();
    double Frequency = Blocks.getBlockFreqRelativeToEntryBlock(Block);
    Use.First = Use.First ? Use.First : Frequency;
    Use.Last = Frequency;
    Use.Hottest = std::max(Use.Hottest, Frequency);
    Use.Copies += MI->isCopy() ? Frequency : 0;
    auto [Reads, Writes] = MI->readsWritesVirtualRegister(Interval.reg());
    (!Writes ? Use.Reads : Reads ? Use.ReadWrites : Use.Writes) += Frequency;
    auto IsBehind = [&](auto *Next) {
      return LIS->getMBBStartIdx(Next) <= LIS->getMBBStartIdx(Block);
    };
    if (Writes && !IsLocal && any_of(Block->successors(), IsBehind))
      Use.Inductions += Frequency;
  }
  Usages[Interval.reg()] = Use;
}

/// To count whenever an interval is queued would be quadratic.
void Greedy::countAssigned() {
  if (UntilCount--)
    return;
  unsigned Assigned = 0;
  for (auto &[Reg, Use] : Usages)
    Assigned += VRM->hasPhys(Reg);
  AssignedShare = double(Assigned) / Usages.size();
  UntilCount = MRI->getNumVirtRegs() / 64;
}

} // namespace passmgr
