// The pass that stands where LLVM's register allocator would: -regalloc=passmgr, or
// -run-pass=passmgr for a .mir file.

#include "bridge.h"

#include "llvm/CodeGen/RegAllocRegistry.h"

namespace passmgr {
namespace {

class Allocator : public MachineFunctionPass {
public:
  static char ID;
  Allocator() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
    Usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    for (MachineBasicBlock &MBB : MF)
      if (!MBB.empty() && MBB.front().isPHI())
        fail(MF.getName() + " still has PHI instructions. Make the .mir file with "
                            "`llc -stop-before=greedy`.");
    materializeDebugPhis(MF);
    auto &Frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
    std::vector<MachineInstr *> Originals = sendSnapshot(MF, "regalloc", Frequencies, Orders);
    MF.getRegInfo().leaveSSA();
    applyPatch(MF, std::move(Originals), receive());
    return true;
  }

private:
  RegisterClassInfo Orders;
};

char Allocator::ID;
RegisterPass<Allocator> AsPass("passmgr", "passmgr's pipeline");
RegisterRegAlloc AsAllocator("passmgr", "passmgr's pipeline",
                             []() -> FunctionPass * { return new Allocator(); });

} // namespace
} // namespace passmgr
