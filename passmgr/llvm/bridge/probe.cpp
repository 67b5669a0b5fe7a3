// Asks the target what it could fold or rematerialise. It only answers by doing it, so each
// question is put on a clone in a scratch function: probing in place changes the object, and the
// answer depends on more than the opcode.

#include "bridge.h"

#if LLVM_VERSION_MAJOR < 20
#include "llvm/CodeGen/MachineModuleInfo.h"
#endif

namespace passmgr {

// What these two allow only in an inserted stage would change the snapshots that logs hold of the
// others. It is the read of a lane mask, which each move makes anyway.

bool isPlainCopy(const MachineInstr &MI, const Stage &Where) {
  return MI.isCopy() && !MI.isBundled() &&
         all_of(drop_begin(MI.operands(), 2), [&](const MachineOperand &MO) {
           return Where.isInserted() && MO.isReg() && MO.isUse() && MO.getReg().isPhysical() &&
                  MI.getMF()->getRegInfo().isReserved(MO.getReg());
         });
}

bool isRematerializable(const MachineInstr &MI, const Stage &Where) {
  const MachineFunction &MF = *MI.getMF();
  if (MI.isBundled() || !MI.getNumOperands() || !MI.getOperand(0).isReg())
    return false;
  const MachineOperand &Def = MI.getOperand(0);
  if (!Def.isDef() || !Def.getReg().isVirtual() ||
      !MF.getSubtarget().getInstrInfo()->isTriviallyReMaterializable(MI))
    return false;
  return all_of(MI.operands(), [&](const MachineOperand &MO) {
    if (!MO.isReg() || !MO.getReg())
      return true;
    if (MO.getReg().isVirtual())
      return MO.getReg() == Def.getReg() && !MO.readsReg();
    if (MO.isDef())
      return MO.isDead();
    return MF.getRegInfo().isConstantPhysReg(MO.getReg()) ||
           (Where.isInserted() && MF.getSubtarget().getInstrInfo()->isIgnorableUse(MO));
  });
}

MachineInstr &rematerialize(MachineBasicBlock &MBB, MachineBasicBlock::iterator Before,
                            Register Reg, const MachineInstr &Origin) {
  const TargetSubtargetInfo &Subtarget = MBB.getParent()->getSubtarget();
#if LLVM_VERSION_MAJOR >= 22
  Subtarget.getInstrInfo()->reMaterialize(MBB, Before, Reg, 0, Origin);
#else
  Subtarget.getInstrInfo()->reMaterialize(MBB, Before, Reg, 0, Origin,
                                          *Subtarget.getRegisterInfo());
#endif
  return *std::prev(Before);
}

SmallVector<unsigned, 2> foldIndexes(const MachineInstr &MI, Register Reg) {
  bool FoldsSubRegisters = MI.getMF()->getSubtarget().getInstrInfo()->isSubregFoldable();
  SmallVector<unsigned, 2> Indexes;
  for (const MachineOperand &MO : MI.operands()) {
    if (!MO.isReg() || MO.getReg() != Reg)
      continue;
    if (MO.isImplicit() || (MO.isUse() && MO.isUndef()) || (MO.getSubReg() && !FoldsSubRegisters))
      return {};
    if (!MI.isRegTiedToDefOperand(MO.getOperandNo()))
      Indexes.push_back(MO.getOperandNo());
  }
  return Indexes;
}

Prober::Prober(MachineFunction &MF, const Stage &Where) : MF(MF), Where(Where) {
#if LLVM_VERSION_MAJOR >= 20
  Scratch = std::make_unique<MachineFunction>(MF.getFunction(), MF.getTarget(), MF.getSubtarget(),
                                              MF.getContext(), MF.getFunctionNumber());
#else
  Scratch = std::make_unique<MachineFunction>(MF.getFunction(), MF.getTarget(), MF.getSubtarget(),
                                              MF.getFunctionNumber(), MF.getMMI());
#endif
  Scratch->initTargetMachineFunctionInfo(MF.getSubtarget());
  Scratch->getRegInfo().leaveSSA();
  Block = Scratch->CreateMachineBasicBlock();
  Scratch->push_back(Block);

  // Clones name registers and stack objects by number, so the numbers must mean the same here.
  const MachineRegisterInfo &MRI = MF.getRegInfo();
  for (unsigned Index = 0; Index < MRI.getNumVirtRegs(); ++Index) {
    Register Reg = Scratch->getRegInfo().createIncompleteVirtualRegister();
    if (const TargetRegisterClass *RC = MRI.getRegClassOrNull(Reg))
      Scratch->getRegInfo().setRegClass(Reg, RC);
  }
  const MachineFrameInfo &Frame = MF.getFrameInfo();
  MachineFrameInfo &ScratchFrame = Scratch->getFrameInfo();
  for (int Index = -1; Index >= Frame.getObjectIndexBegin(); --Index) {
    ScratchFrame.CreateFixedObject(1, 0, Frame.isImmutableObjectIndex(Index));
    if (!Frame.isDeadObjectIndex(Index)) {
      ScratchFrame.setObjectSize(Index, Frame.getObjectSize(Index));
      ScratchFrame.setObjectAlignment(Index, Frame.getObjectAlign(Index));
    }
  }
  for (int Index = 0; Index < Frame.getObjectIndexEnd(); ++Index)
    ScratchFrame.CreateStackObject(1, Align(1), false);
}

Prober::~Prober() = default;

bool Prober::tryFold(const MachineInstr &MI, ArrayRef<unsigned> Indexes, const MachineInstr *Load) {
  const TargetSubtargetInfo &Subtarget = MF.getSubtarget();
  const TargetInstrInfo &TII = *Subtarget.getInstrInfo();
  MachineInstr *Clone = Scratch->CloneMachineInstr(&MI);
  Block->push_back(Clone);
  bool Folds;
  if (Load) {
    MachineInstr *LoadClone = Scratch->CloneMachineInstr(Load);
    Block->insert(Block->begin(), LoadClone);
    Folds = TII.foldMemoryOperand(*Clone, Indexes, *LoadClone);
  } else {
    const TargetRegisterInfo &TRI = *Subtarget.getRegisterInfo();
    const TargetRegisterClass *RC = MF.getRegInfo().getRegClass(MI.getOperand(Indexes[0]).getReg());
    auto [Slot, IsNew] = Slots.try_emplace(RC);
    if (IsNew) // A real slot is aligned at least this well.
      Slot->second = Scratch->getFrameInfo().CreateSpillStackObject(
          TRI.getSpillSize(*RC),
          std::min(TRI.getSpillAlign(*RC), Subtarget.getFrameLowering()->getStackAlign()));
    Folds = TII.foldMemoryOperand(*Clone, Indexes, Slot->second);
  }
  Block->erase(Block->begin(), Block->end());

  // A fold that narrows the class of another operand counts as none.
  for (const MachineOperand &MO : MI.operands()) {
    if (!MO.isReg() || !MO.getReg().isVirtual())
      continue;
    const TargetRegisterClass *RC = MF.getRegInfo().getRegClass(MO.getReg());
    if (Scratch->getRegInfo().getRegClass(MO.getReg()) != RC) {
      Scratch->getRegInfo().setRegClass(MO.getReg(), RC);
      Folds = false;
    }
  }
  return Folds;
}

/// A copy between virtual registers of one kind becomes a plain spill or reload.
bool Prober::foldsCopy(const MachineInstr &MI, Register Reg, const MachineOperand &Other) {
  if (!MI.isFullCopy() || !isPlainCopy(MI, Where) || Other.getReg() == Reg || Other.isUndef())
    return false;
  const TargetRegisterInfo &TRI = *MF.getSubtarget().getRegisterInfo();
  const TargetRegisterClass *RC = largestClass(MF, MF.getRegInfo().getRegClass(Reg));
  const TargetRegisterClass *OtherRC =
      largestClass(MF, MF.getRegInfo().getRegClass(Other.getReg()));
  return TRI.getCommonSubClass(RC, OtherRC) && TRI.getSpillSize(*RC) == TRI.getSpillSize(*OtherRC);
}

unsigned Prober::foldFlags(const MachineInstr &MI, Register Reg) {
  // The target may take any other pseudo-instruction for something that it is not.
  if (MI.isBundled() || (!isTargetSpecificOpcode(MI.getOpcode()) && !MI.isCopy()))
    return 0;
  SmallVector<unsigned, 2> Indexes = foldIndexes(MI, Reg);
  if (Indexes.empty())
    return 0;
  if (MI.isCopy()) {
    const MachineOperand &Other = MI.getOperand(Indexes[0] ? 0 : 1);
    if (Other.getReg().isVirtual())
      return foldsCopy(MI, Reg, Other) ? FoldsSlot : 0;
    if (Where.isInserted() && MF.getRegInfo().isReserved(Other.getReg()))
      return 0; // a target's spill code may itself need that register
    return MI.isFullCopy() && MI.getNumOperands() == 2 && tryFold(MI, Indexes, nullptr) ? FoldsSlot
                                                                                        : 0;
  }
  unsigned Flags = tryFold(MI, Indexes, nullptr) ? FoldsSlot : 0;
  const MachineInstr *Def = MF.getRegInfo().getUniqueVRegDef(Reg);
  if (Def && Def != &MI && Def->canFoldAsLoad() && !Def->getOperand(0).getSubReg() &&
      isRematerializable(*Def, Where) && tryFold(MI, Indexes, Def))
    Flags |= FoldsConstant;
  return Flags;
}

bool Prober::hasQuietForm(const MachineInstr &MI) {
  auto IsPhysical = [](const MachineOperand &MO) { return MO.getReg().isPhysical(); };
  if (none_of(MI.all_defs(), IsPhysical))
    return false;
  const TargetInstrInfo &TII = *MF.getSubtarget().getInstrInfo();
  MachineInstrBuilder Reader = BuildMI(Block, DebugLoc(), TII.get(TargetOpcode::KILL));
  for (const MachineOperand &MO : make_filter_range(MI.all_defs(), IsPhysical))
    Reader.addReg(MO.getReg(), RegState::Implicit);
  MachineInstr &Form = rematerialize(*Block, Block->begin(), MI.getOperand(0).getReg(), MI);
  bool IsQuiet = none_of(Form.all_defs(), IsPhysical);
  Block->erase(Block->begin(), Block->end());
  return IsQuiet;
}

} // namespace passmgr
