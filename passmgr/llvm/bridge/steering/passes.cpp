// The passes around LLVM's greedy: a snapshot before it, and after it a tally of what it added.
// They change nothing, so with no answer of Python's the object is stock LLVM's.

#include "steering.h"

#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/PseudoSourceValue.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace passmgr {
namespace {

/// Marks the snapshot's instructions. Addresses are reused, but a clone never has this flag.
constexpr uint8_t SeenBefore = 1 << 7;

/// What the passes and advisors of one code generator share.
struct Steering {
  std::shared_ptr<RemotePolicy> Chooser = std::make_shared<RemotePolicy>();
  std::array<ImmutablePass *, 2> Advisors = createAdvisors(Chooser);
  DenseMap<const MachineBasicBlock *, unsigned> Blocks; // of the snapshot

  StringRef Mode = getenv("PASSMGR_BRIDGE_STEER");

  Steering() { Chooser->Steps.IsKept = Mode == "recorded"; }
  static Steering &current() { return OfThread ? *OfThread : renew(); }
  static Steering &renew() {
    ModuleMemory::forget();
    OfThread = std::make_unique<Steering>();
    return *OfThread;
  }

private:
  static inline thread_local std::unique_ptr<Steering> OfThread;
};

class BeforeAllocation : public MachineFunctionPass {
public:
  static inline char ID;
  BeforeAllocation() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    requireLentModule(Usage);
    Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    auto &Frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    Detail Shown = Shared.Mode == "scored" ? Detail::Outline : Detail::Whole;
    sendSnapshot(MF, Stage(), Shown, Frequencies, Orders);
    Shared.Blocks.clear();
    for (MachineBasicBlock &MBB : MF) {
      Shared.Blocks.try_emplace(&MBB, Shared.Blocks.size());
      for (MachineInstr &MI : MBB)
        MI.setAsmPrinterFlag(SeenBefore);
    }
    Shared.Chooser->begin(MF);
    return false;
  }

private:
  Steering &Shared = Steering::current();
  RegisterClassInfo Orders;
};

enum Added { Reloads, Spills, Copies, CheapRemats, CostlyRemats, KindsAdded };

struct Tally {
  std::vector<std::array<unsigned, KindsAdded>> Blocks;
  MapVector<std::pair<Register, unsigned>, std::array<unsigned, 2>> Values; // by owner and block
  std::vector<int64_t> Code;

  void count(const MachineInstr &MI, unsigned Block, const DenseMap<int, Register> &Owners) {
    const MachineFunction &MF = *MI.getMF();
    std::optional<int> Slots[2];
    for (const MachineMemOperand *Access : MI.memoperands()) {
      auto *Slot = dyn_cast_or_null<FixedStackPseudoSourceValue>(Access->getPseudoValue());
      if (Slot && MF.getFrameInfo().isSpillSlotObjectIndex(Slot->getFrameIndex()))
        for (Added Kind : {Reloads, Spills})
          if (Kind == Reloads ? Access->isLoad() : Access->isStore())
            Slots[Kind] = Slot->getFrameIndex();
    }
    for (Added Kind : {Reloads, Spills})
      if (Slots[Kind]) {
        ++Blocks[Block][Kind];
        if (Register Owner = Owners.lookup(*Slots[Kind]))
          ++Values[{Owner, Block}][Kind];
      }
    bool IsNew = !MI.isMetaInstruction() && !(MI.getAsmPrinterFlags() & SeenBefore);
    if (MI.isCopy())
      ++Blocks[Block][Copies];
    else if (IsNew && !Slots[Reloads] && !Slots[Spills])
      ++Blocks[Block]
              [MF.getSubtarget().getInstrInfo()->isAsCheapAsAMove(MI) ? CheapRemats : CostlyRemats];
  }

  /// All that allocation can change of it.
  void note(const MachineInstr &MI) {
    Code.push_back(~int64_t(MI.getOpcode()));
    for (const MachineOperand &MO : const_mi_bundle_ops(MI))
      Code.push_back(MO.isReg() ? MO.getReg().id() : MO.isFI() ? MO.getIndex() : 0);
  }
};

SmallVector<unsigned> savedRegisters(const MachineRegisterInfo &MRI) {
  SmallVector<unsigned> Saved;
  for (const MCPhysReg *Reg = MRI.getCalleeSavedRegs(); Reg && *Reg; ++Reg)
    for (MCRegAliasIterator Alias(*Reg, MRI.getTargetRegisterInfo(), true); Alias.isValid();
         ++Alias)
      if (!MRI.def_empty(*Alias) && !MRI.isReserved(*Reg) && !is_contained(Saved, *Reg))
        Saved.push_back(*Reg);
  return Saved;
}

class AfterAllocation : public MachineFunctionPass {
public:
  static inline char ID;
  AfterAllocation() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    // A target that allocates in rounds has more to come, or had nothing for them to do.
    if (MF.getRegInfo().getNumVirtRegs() || Shared.Blocks.empty())
      return false;
    Journal &Steps = Shared.Chooser->Steps;
    Tally Sum;
    Sum.Blocks.resize(Shared.Blocks.size());
    unsigned Block = 0; // a new one is a part of the one before it
    for (MachineBasicBlock &MBB : MF) {
      Block = Shared.Blocks.lookup_or(&MBB, Block);
      for (MachineInstr &MI : MBB) {
        Sum.count(MI, Block, Steps.SlotOwners);
        if (!MI.isDebugInstr())
          Sum.note(MI);
        uint8_t Others = MI.getAsmPrinterFlags() & ~SeenBefore;
        MI.clearAsmPrinterFlags();
        MI.setAsmPrinterFlag(Others);
      }
    }
    Shared.Blocks.clear();

    Packer Out;
    Out.array(2);
    Steps.flushTo(Out);
    Out.array(5);
    Out.key("llvm_tally").array(Sum.Blocks.size());
    for (auto &Counts : Sum.Blocks)
      Out.integers(Counts);
    Out.integers(savedRegisters(MF.getRegInfo()));
    Out.array(Sum.Values.size());
    for (auto &[Place, Counts] : Sum.Values)
      Out.integers(
          ArrayRef<int64_t>{encodeRegister(Place.first), Place.second, Counts[0], Counts[1]});
    Out.text(utohexstr(xxh3_64bits(ArrayRef(reinterpret_cast<uint8_t *>(Sum.Code.data()),
                                            Sum.Code.size() * sizeof(int64_t)))));
    send("tally", Out);
    Shared.Chooser->end();
    return false;
  }

private:
  Steering &Shared = Steering::current();
};

/// Gives an advisor a name, by which llc's -run-pass can add it.
template <unsigned Number> struct NamedAdvisor : PassInfo {
  static inline char ID;
  explicit NamedAdvisor(StringRef Name)
      : PassInfo(
            Name, Name, &ID, []() -> Pass * { return Steering::current().Advisors[Number]; }, false,
            false) {
    PassRegistry::getPassRegistry()->registerPass(*this);
  }
};

NamedAdvisor<0> Evictions("passmgr-evictions");
NamedAdvisor<1> Priorities("passmgr-priorities");
RegisterPass<BeforeAllocation> Before("passmgr-snapshot", "passmgr's snapshot");
RegisterPass<AfterAllocation> After("passmgr-tally", "passmgr's tally");

RegisterTargetPassConfigCallback Steer([](TargetMachine &TM, PassManagerBase &Passes,
                                          TargetPassConfig *Config) {
  if (!getenv("PASSMGR_BRIDGE_STEER"))
    return;
  if (TM.getOptLevel() == CodeGenOptLevel::None) // there is no greedy, but a log all the same
    return addLentModule(Passes);
  for (ImmutablePass *Advisor : Steering::renew().Advisors)
    Passes.add(Advisor);
  Config->insertPass(&MachineSchedulerID, &BeforeAllocation::ID);
  Config->insertPass(&VirtRegRewriterID, &AfterAllocation::ID);
});

} // namespace
} // namespace passmgr
