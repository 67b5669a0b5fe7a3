// Keeps the values that a long jump comes back to.
//
// No edge shows that way back, so coalescing may give a register a new value on a path where the
// old one seems dead. If it is spilled, the jump then finds the new value in its slot. So across
// each place that can be resumed, such a value is held in a register that nothing else defines.

#include "bridge.h"

#include "llvm/CodeGen/LiveIntervals.h"

namespace passmgr {

const MachineBasicBlock *calledBlock(const MachineInstr &MI) {
  auto Found = find_if(MI.operands(), [](const MachineOperand &MO) { return MO.isMBB(); });
  return MI.isCall() && !MI.isTerminator() && Found != MI.operands_end() ? Found->getMBB()
                                                                         : nullptr;
}

bool setsUpLongJump(const MachineInstr &MI) {
  if (any_of(MI.operands(), [](const MachineOperand &MO) { return MO.isRegMask(); }))
    return MI.isCall() ? calledBlock(MI) != nullptr : MI.isTerminator();
  const TargetInstrInfo &TII = *MI.getMF()->getSubtarget().getInstrInfo();
  return MI.hasUnmodeledSideEffects() && TII.getName(MI.getOpcode()).contains("sjlj_setjmp");
}

static bool mayReturnTwice(const MachineInstr &MI) {
  if (!MI.isCall() || MI.isTerminator() || !MI.getMF()->exposesReturnsTwice())
    return false;
  for (const MachineOperand &MO : MI.operands()) {
    if (MO.isSymbol()) // the code generator's own call of its library
      return false;
    if (auto *Callee = MO.isGlobal() ? dyn_cast<Function>(MO.getGlobal()) : nullptr)
      return Callee->hasFnAttribute(Attribute::ReturnsTwice);
  }
  return true;
}

void keepResumedValues(MachineFunction &MF, LiveIntervals &Intervals) {
  MachineRegisterInfo &MRI = MF.getRegInfo();
  struct Held {
    MachineInstr *Across;
    Register Reg;
  };
  SmallVector<Held> Values;
  for (MachineBasicBlock &MBB : MF)
    for (MachineInstr &MI : MBB) {
      if (!setsUpLongJump(MI) && !mayReturnTwice(MI))
        continue;
      SlotIndex Index = Intervals.getInstructionIndex(MI);
      for (unsigned Number = 0; Number < MRI.getNumVirtRegs(); ++Number) {
        Register Reg = Register::index2VirtReg(Number);
        if (MRI.reg_nodbg_empty(Reg) || MRI.hasOneDef(Reg) || MI.definesRegister(Reg, nullptr))
          continue;
        const LiveInterval &Life = Intervals.getInterval(Reg);
        if (Life.liveAt(Index) && Life.liveAt(Index.getDeadSlot()))
          Values.push_back({&MI, Reg});
      }
    }

  const MCInstrDesc &Copy = MF.getSubtarget().getInstrInfo()->get(TargetOpcode::COPY);
  for (auto [MI, Reg] : Values) {
    MachineBasicBlock &MBB = *MI->getParent();
    Register Keeper = MRI.cloneVirtualRegister(Reg);
    auto Before = MI->isTerminator() ? MBB.getFirstTerminator() : MI->getIterator();
    BuildMI(MBB, MachineBasicBlock::iterator(Before), DebugLoc(), Copy, Keeper).addReg(Reg);
    if (!MI->isTerminator()) {
      BuildMI(MBB, std::next(MachineBasicBlock::iterator(MI)), DebugLoc(), Copy, Reg)
          .addReg(Keeper);
      continue;
    }
    for (MachineBasicBlock *Next : MBB.successors())
      if (Next->pred_size() == 1 && Intervals.isLiveInToMBB(Intervals.getInterval(Reg), Next))
        BuildMI(*Next, Next->SkipPHIsAndLabels(Next->begin()), DebugLoc(), Copy, Reg)
            .addReg(Keeper);
  }
}

} // namespace passmgr
