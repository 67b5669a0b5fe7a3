// Keeps debug information in step with the code.

#include "function.h"

namespace passmgr {

/// LLVM keeps the variables' phis in a side table of virtual registers. As instructions they get
/// their locations like any other debug value.
void materializeDebugPhis(MachineFunction &MF) {
  SmallVector<unsigned> Numbers(make_first_range(MF.DebugPHIPositions));
  sort(Numbers);
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  for (unsigned Number : Numbers) {
    const auto &Phi = MF.DebugPHIPositions.find(Number)->second;
    BuildMI(*Phi.MBB, Phi.MBB->begin(), DebugLoc(), TII.get(TargetOpcode::DBG_PHI))
        .add(MachineOperand::CreateReg(Phi.Reg, false, false, false, false, false, false,
                                       Phi.SubReg, /*isDebug=*/true))
        .addImm(Number);
  }
  MF.DebugPHIPositions.clear();
}

void moveDebugOperandToSlot(MachineInstr &MI, unsigned Index, int FrameIndex,
                            const TargetRegisterClass &RC, unsigned SubIndex) {
  MachineFunction &MF = *MI.getMF();
  MachineOperand &MO = MI.getOperand(Index);
  unsigned Size = 0, Offset = 0;
  MO.setSubReg(0);
  if (!MF.getSubtarget().getInstrInfo()->getStackSlotRange(&RC, SubIndex, Size, Offset, MF) ||
      Offset) {
    MO.setReg(Register());
  } else if (MI.isDebugPHI()) {
    MO.ChangeToFrameIndex(FrameIndex);
    MI.addOperand(MF, MachineOperand::CreateImm(8 * Size));
  } else {
    // A register of its own singles this operand out from the others of a list.
    MO.setReg(MF.getRegInfo().createVirtualRegister(&RC));
    updateDbgValueForSpill(MI, FrameIndex, MO.getReg());
  }
}

void carryDebugNumber(MachineInstr &Old, MachineInstr &Folded, ArrayRef<unsigned> Indexes) {
  MachineFunction &MF = *Old.getMF();
  if (!Old.peekDebugInstrNum())
    return;
  if (Indexes[0] != 0)
    MF.substituteDebugValuesForInst(Old, Folded, Indexes[0]);
  else if (Old.getOperand(0).isDef())
    MF.makeDebugValueSubstitution(
        {Old.getDebugInstrNum(), 0},
        {Folded.getDebugInstrNum(), MachineFunction::DebugOperandMemNumber});
}

} // namespace passmgr
