// Tells where an interval is used and live. LLVM renumbers its slot indexes, but keeps their order.

#include "steering.h"

#include "llvm/CodeGen/TargetInstrInfo.h"

namespace passmgr {

void Places::start(Greedy &State) {
  Indexes.clear();
  BlockStarts.clear();
  for (const MachineBasicBlock &Block : State.MF) {
    BlockStarts.push_back(Indexes.size());
    Indexes.push_back(State.LIS->getMBBStartIdx(&Block));
    for (const MachineInstr &MI : Block)
      if (!State.LIS->isNotInMIMap(MI))
        Indexes.push_back(State.LIS->getInstructionIndex(MI));
  }
  BlockStarts.push_back(Indexes.size());
  Indexes.push_back(State.LIS->getMBBEndIdx(&State.MF.back()));
}

/// The block, and the share of it that lies before.
void Places::pack(Packer &Out, SlotIndex Index) const {
  Index = Index.getBaseIndex();
  size_t At = upper_bound(Indexes, Index) - Indexes.begin() - 1;
  size_t Block = upper_bound(drop_end(BlockStarts), At) - BlockStarts.begin() - 1;
  double Within = At - BlockStarts[Block];
  if (Index != Indexes[At])
    Within += double(Indexes[At].distance(Index)) / Indexes[At].distance(Indexes[At + 1]);
  Out.array(2);
  Out.integer(Block);
  Out.exactReal(Within / (BlockStarts[Block + 1] - BlockStarts[Block]));
}

void Places::packCourse(Packer &Out, Greedy &State, const LiveInterval &Interval) const {
  Register Reg = Interval.reg();
  SmallVector<std::pair<SlotIndex, const MachineInstr *>, 16> Uses;
  for (const MachineInstr &Part : State.MRI->reg_nodbg_instructions(Reg))
    if (const MachineInstr &MI = *getBundleStart(Part.getIterator()); !State.LIS->isNotInMIMap(MI))
      Uses.push_back({State.LIS->getInstructionIndex(MI), &MI});
  sort(Uses, less_first());
  Uses.erase(unique(Uses), Uses.end());
  Out.array(3);
  Out.integer(encodeRegister(State.VRM->getOriginal(Reg)));
  Out.array(Uses.size());
  for (auto [Index, MI] : Uses) {
    VirtRegInfo Effect = AnalyzeVirtRegInBundle(const_cast<MachineInstr &>(*MI), Reg);
    Out.array(4);
    pack(Out, Index);
    Out.text(State.MF.getSubtarget().getInstrInfo()->getName(MI->getOpcode()));
    Out.boolean(Effect.Reads);
    Out.boolean(Effect.Writes);
  }
  // LLVM starts a segment for each new value, though the last may reach up to it.
  SmallVector<std::pair<SlotIndex, SlotIndex>, 16> Segments;
  for (const LiveRange::Segment &Each : Interval)
    if (!Segments.empty() && Segments.back().second == Each.start)
      Segments.back().second = Each.end;
    else
      Segments.push_back({Each.start, Each.end});
  Out.array(Segments.size());
  for (auto [Start, End] : Segments) {
    Out.array(2);
    pack(Out, Start);
    pack(Out, End);
  }
}

} // namespace passmgr
