// Reads a module, and prints LLVM's register type, count and class for each function's parameters.

#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <csetjmp>

using namespace llvm;

static std::jmp_buf NoAnswer;

int main(int, char **Arguments) {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  install_fatal_error_handler([](void *, const char *, bool) { std::longjmp(NoAnswer, 1); });
  LLVMContext Context;
  SMDiagnostic Problem;
  auto M = parseIRFile(Arguments[1], Problem, Context);
  if (!M) {
    Problem.print(Arguments[0], errs());
    return 1;
  }
  std::string Error;
  TargetMachine *Machine = TargetRegistry::lookupTarget(M->getTargetTriple(), Error)
                               ->createTargetMachine(M->getTargetTriple(), "", "", {}, {});
  for (Function &F : *M) {
    const TargetSubtargetInfo &Subtarget = *Machine->getSubtargetImpl(F);
    const TargetLowering &Lowering = *Subtarget.getTargetLowering();
    for (Argument &Parameter : F.args()) {
      if (setjmp(NoAnswer)) {
        outs() << "none\n";
        continue;
      }
      EVT Value = Lowering.getValueType(Machine->createDataLayout(), Parameter.getType());
      MVT Part = Lowering.getRegisterType(Context, Value);
      outs() << EVT(Part).getEVTString() << " " << Lowering.getNumRegisters(Context, Value) << " "
             << Subtarget.getRegisterInfo()->getRegClassName(Lowering.getRegClassFor(Part)) << "\n";
    }
  }
}
