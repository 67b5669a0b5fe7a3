// Checks what a target's hooks emitted against what the patch asked for. In a release build of
// LLVM a hook that is asked for too much may emit nothing, or something else, without a word.

#include "function.h"

namespace passmgr {

void refuse(const MachineFunction &MF, const Twine &Cause) {
  fail("cannot emit function '" + MF.getName() + "': " + Cause + ".");
}

std::string className(const MachineFunction &MF, const TargetRegisterClass &RC) {
  return StringRef(MF.getSubtarget().getRegisterInfo()->getRegClassName(&RC)).lower();
}

std::string registerName(const MachineFunction &MF, MCRegister Reg) {
  return "$" + StringRef(MF.getSubtarget().getRegisterInfo()->getName(Reg)).lower();
}

Request Request::replacing(const MachineInstr &Old, Register Folded) {
  Request Asked;
  for (const MachineOperand &MO : Old.operands()) {
    if (!MO.isReg() || !MO.getReg() || MO.getReg() == Folded)
      continue;
    if (MO.isDef())
      Asked.Writes.push_back(MO.getReg());
    else if (MO.getReg().isVirtual() && MO.readsReg())
      Asked.Reads.push_back(MO.getReg());
  }
  return Asked;
}

static void verifyClasses(const MachineInstr &MI, const Assignment &Assigned) {
  const MachineFunction &MF = *MI.getMF();
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  for (const MachineOperand &MO : MI.explicit_operands()) {
    MCRegister Reg = MO.isReg() ? Assigned.lookup(MO.getReg()) : MCRegister();
    if (!Reg)
      continue;
    MCRegister Part = MO.getSubReg() ? TRI.getSubReg(Reg, MO.getSubReg()) : Reg;
    const TargetRegisterClass *RC = MI.getRegClassConstraint(MO.getOperandNo(), &TII, &TRI);
    // A target may name a wider class where it moves the whole of a register.
    auto Fits = [&](MCPhysReg Each) { return RC->contains(Each); };
    if (RC && none_of(TRI.superregs_inclusive(Part), Fits))
      refuse(MF, "LLVM makes a " + TII.getName(MI.getOpcode()) + " of class " + className(MF, *RC) +
                     " for " + registerName(MF, Reg));
  }
}

/// Whether a fixed register is read from here on, before it is written.
static bool isReadLater(MCRegister Reg, MachineBasicBlock &MBB, MachineBasicBlock::iterator From) {
  const TargetRegisterInfo *TRI = MBB.getParent()->getSubtarget().getRegisterInfo();
  return MBB.computeRegisterLiveness(TRI, Reg, From, ~0u) != MachineBasicBlock::LQR_Dead;
}

void verifyEmitted(MachineBasicBlock &MBB, MachineBasicBlock::iterator Begin,
                   MachineBasicBlock::iterator End, const Request &Asked, const Twine &What,
                   const Assignment &Assigned) {
  const MachineFunction &MF = *MBB.getParent();
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  const TargetRegisterInfo *TRI = MF.getSubtarget().getRegisterInfo();
  auto Code = make_range(Begin, End);
  auto Require = [&](auto Holds) {
    if (none_of(Code, Holds))
      refuse(MF, "LLVM's target has no code for " + What);
  };
  for (Register Reg : Asked.Reads)
    Require([&](MachineInstr &MI) { return MI.readsRegister(Reg, TRI); });
  for (Register Reg : Asked.Writes)
    if (Reg.isVirtual() || (!MRI.isReserved(Reg) && isReadLater(Reg, MBB, End)))
      Require([&](MachineInstr &MI) { return MI.modifiesRegister(Reg, TRI); });
  if (Asked.Object)
    Require([&](MachineInstr &MI) {
      return any_of(MI.operands(),
                    [&](MachineOperand &MO) { return MO.isFI() && MO.getIndex() == Asked.Object; });
    });

  for (MachineInstr &MI : Code) {
    verifyClasses(MI, Assigned);
    for (const MachineOperand &MO : MI.all_defs()) {
      Register Reg = MO.getReg();
      auto IsAsked = [&](Register Each) { return TRI->regsOverlap(Each, Reg); };
      if (!Reg.isPhysical() || MRI.isReserved(Reg) || any_of(Asked.Writes, IsAsked))
        continue;
      if (MRI.isAllocatable(Reg) || isReadLater(Reg, MBB, End))
        refuse(MF, What + " would overwrite " + registerName(MF, Reg));
    }
  }
}

} // namespace passmgr
