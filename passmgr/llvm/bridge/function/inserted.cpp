// Checks an instruction that a pass has inserted against the target's description of its opcode.
// A release build of LLVM does not, and crashes on a wrong one or encodes something else.

#include "function.h"

namespace passmgr {

/// Why no pass can insert such an instruction, whatever its operands; or nothing.
static StringRef obstacleTo(const MachineInstr &MI) {
  if (!isTargetSpecificOpcode(MI.getOpcode()) && !MI.isImplicitDef() && !MI.isKill())
    return "only LLVM itself can make one";
  // What can be rematerialised is sure to be expanded later too.
  if (MI.isPseudo() && MI.usesCustomInsertionHook() && !MI.getDesc().isRematerializable())
    return "LLVM expands it only during instruction selection";
  if (MI.isCall() || MI.isReturn() || MI.isBranch() || MI.isBarrier())
    return "a pass cannot add calls or control flow";
  if (MI.getMF()->getSubtarget().getInstrInfo()->isFrameInstr(MI))
    return "a pass cannot add to a call sequence";
  return "";
}

/// LLVM turns a frame index into a base register, and adds the offset to an operand that follows.
static bool takesFrameIndex(const MachineInstr &MI, unsigned Index) {
  const MCInstrDesc &Kind = MI.getDesc();
  StringRef Name = MI.getMF()->getSubtarget().getInstrInfo()->getName(MI.getOpcode());
  bool IsAddress = Kind.mayLoad() || Kind.mayStore() || Name.contains("ADD") ||
                   Name.contains("LEA") || Name.starts_with("LA") || Name.starts_with("PS_fi");
  bool IsInRegisterForm = Kind.operands()[Index].OperandType == MCOI::OPERAND_REGISTER;
  bool HasOffset = Index + 1 < MI.getNumOperands() && MI.getOperand(Index + 1).isImm();
  return IsAddress && (HasOffset || !IsInRegisterForm) && Index >= Kind.getNumDefs() &&
         Kind.getOperandConstraint(Index, MCOI::TIED_TO) < 0;
}

/// What is wrong with an explicit operand; or nothing.
static std::string faultOf(const MachineInstr &MI, unsigned Index, const Assignment &Assigned) {
  const MachineFunction &MF = *MI.getMF();
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  const MCInstrDesc &Kind = MI.getDesc();
  const MachineOperand &MO = MI.getOperand(Index);
  const TargetRegisterClass *RC =
      MI.getRegClassConstraint(Index, MF.getSubtarget().getInstrInfo(), &TRI);
  unsigned Type = Kind.operands()[Index].OperandType;
  if (MO.isFI()) {
    const MachineFrameInfo &Frame = MF.getFrameInfo();
    if (MO.getIndex() < Frame.getObjectIndexBegin() || MO.getIndex() >= Frame.getObjectIndexEnd() ||
        Frame.isDeadObjectIndex(MO.getIndex()))
      return "is no object of the frame";
    return takesFrameIndex(MI, Index) ? "" : "cannot be a slot or a frame index";
  }
  // A type of the target's own may take either.
  if (MO.isImm())
    return RC && Type < MCOI::OPERAND_FIRST_TARGET ? "must be a register" : "";
  if (!RC && (Type == MCOI::OPERAND_IMMEDIATE || (Type == MCOI::OPERAND_MEMORY && MO.getReg())))
    return "must be an immediate";
  if (MO.isDef() != (Index < Kind.getNumDefs()) && !Kind.operands()[Index].isOptionalDef())
    return MO.isDef() ? "must be a use" : "must be a definition";
  if (!MO.getReg())
    return Type == MCOI::OPERAND_REGISTER ? "must be a register" : "";

  Register Physical = physicalRegister(MO, Assigned);
  if (RC && Physical.isPhysical() && !RC->contains(Physical))
    return "must be of class " + className(MF, *RC) + ", and is " + registerName(MF, Physical);
  int Tied = Kind.getOperandConstraint(Index, MCOI::TIED_TO);
  if (Tied >= 0 && physicalRegister(MI.getOperand(Tied), Assigned) != Physical)
    return "is tied, so it must be the same register as operand " + itostr(Tied);
  bool IsEarlyClobber = Kind.getOperandConstraint(Index, MCOI::EARLY_CLOBBER) >= 0;
  for (const MachineOperand &Use : MI.all_uses())
    if (IsEarlyClobber && Use.getReg() && !Use.isTied() &&
        TRI.regsOverlap(physicalRegister(Use, Assigned), Physical))
      return "is written early, so it needs the flag EARLY_CLOBBER";
  return "";
}

static std::string faultOfCopy(const MachineInstr &Copy, const Assignment &Assigned) {
  if (!Copy.getOperand(0).isReg() || !Copy.getOperand(1).isReg() || !Copy.getOperand(0).getReg() ||
      !Copy.getOperand(1).getReg())
    return "it copies only between registers and slots";
  const MachineFunction &MF = *Copy.getMF();
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  Register To = physicalRegister(Copy.getOperand(0), Assigned);
  Register From = physicalRegister(Copy.getOperand(1), Assigned);
  if (To.isVirtual() || From.isVirtual())
    return "";
  // The usual copy is between two of one class, and needs no search.
  const TargetRegisterClass *Own = Copy.getOperand(0).getReg().isVirtual()
                                       ? MF.getRegInfo().getRegClass(Copy.getOperand(0).getReg())
                                       : nullptr;
  if (Own && Own->contains(To, From))
    return "";
  // A register can be copied to another of its width, unless it holds the conditions.
  auto Has = [&](const TargetRegisterClass *RC, Register Reg) {
    return RC->contains(Reg) && (RC->isAllocatable() || int8_t(RC->getCopyCost()) >= 0 ||
                                 MF.getRegInfo().isReserved(Reg));
  };
  for (const TargetRegisterClass *Written : TRI.regclasses())
    if (Has(Written, To))
      for (const TargetRegisterClass *Read : TRI.regclasses())
        if (Has(Read, From) && TRI.getRegSizeInBits(*Read) == TRI.getRegSizeInBits(*Written))
          return "";
  return "no target can copy " + registerName(MF, From) + " to " + registerName(MF, To);
}

static std::string faultOf(const MachineInstr &MI, const Assignment &Assigned) {
  if (MI.isCopy())
    return faultOfCopy(MI, Assigned);
  if (StringRef Obstacle = obstacleTo(MI); !Obstacle.empty())
    return Obstacle.str();
  for (unsigned Index = 0; Index < MI.getDesc().getNumOperands(); ++Index)
    if (std::string Fault = faultOf(MI, Index, Assigned); !Fault.empty())
      return "its operand " + utostr(Index) + " " + Fault;
  const MachineFunction &MF = *MI.getMF();
  for (MCPhysReg Reg : MI.getDesc().implicit_uses()) {
    auto Names = [&](const MachineOperand &MO) { return MO.getReg() == Reg; };
    if (!MF.getRegInfo().isReserved(Reg) && none_of(MI.all_uses(), Names))
      return "it reads " + registerName(MF, Reg) + ", so it must list that implicit operand";
  }
  return "";
}

void verifyInserted(const MachineInstr &MI, const Assignment &Assigned) {
  const MachineFunction &MF = *MI.getMF();
  if (std::string Fault = faultOf(MI, Assigned); !Fault.empty())
    refuse(MF, "a pass inserts a " + MF.getSubtarget().getInstrInfo()->getName(MI.getOpcode()) +
                   ", but " + Fault);
}

} // namespace passmgr
