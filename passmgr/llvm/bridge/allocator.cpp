// The pass that stands where LLVM's register allocator would: -regalloc=passmgr, or
// -run-pass=passmgr for a .mir file.

#include "bridge.h"

#include "llvm/CodeGen/RegAllocRegistry.h"

namespace passmgr {

void HandoverPass::getAnalysisUsage(AnalysisUsage &Usage) const {
  Usage.addRequired<MachineBlockFrequencyInfoWrapperPass>();
  Usage.setPreservesCFG();
  MachineFunctionPass::getAnalysisUsage(Usage);
}

bool HandoverPass::runOnMachineFunction(MachineFunction &MF) {
  for (MachineBasicBlock &MBB : MF)
    if (!MBB.empty() && MBB.front().isPHI())
      fail(MF.getName() + " still has PHI instructions. Make the .mir file with "
                          "`llc -stop-before=greedy`.");
  forwardRemarks(MF.getFunction().getContext());
  materializeDebugPhis(MF);
  auto &Frequencies = getAnalysis<MachineBlockFrequencyInfoWrapperPass>().getMBFI();
  std::vector<MachineInstr *> Originals = sendSnapshot(MF, Where, Frequencies, Orders);
  MF.getRegInfo().leaveSSA();
  applyPatch(MF, Where, std::move(Originals), receive());
  return true;
}

namespace {

struct Allocator : HandoverPass {
  static char ID;
  Allocator() : HandoverPass(ID, Stage()) {}
};

char Allocator::ID;
RegisterPass<Allocator> AsPass("passmgr", "passmgr's pipeline");
RegisterRegAlloc AsAllocator("passmgr", "passmgr's pipeline",
                             []() -> FunctionPass * { return new Allocator(); });

} // namespace
} // namespace passmgr
