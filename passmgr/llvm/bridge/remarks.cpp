// Some figures are final only when LLVM emits a function, and it tells them as remarks.
// And a replay can be asked for the allocator's remarks, as a file.

#include "bridge.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LLVMRemarkStreamer.h"
#include "llvm/Remarks/RemarkStreamer.h"

namespace passmgr {
namespace {

/// Stands in front of the compiler's own handler, which gets all that it would have got.
class RemarkForwarder : public DiagnosticHandler {
public:
  RemarkForwarder(StringRef Wanted, std::unique_ptr<DiagnosticHandler> Next)
      : DiagnosticHandler(Next->DiagnosticContext), Wanted(Wanted), Next(std::move(Next)) {}

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (Remark && Remark->getPassName() == Wanted) {
      for (const auto &Argument : Remark->getArgs())
        forward(Remark->getFunction().getName(), Argument.Key, Argument.Val);
      if (!Next->isAnalysisRemarkEnabled(Wanted))
        return true;
    }
    Next->HasErrors |= HasErrors;
    return Next->handleDiagnostics(Info);
  }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Pass == Wanted || Next->isAnalysisRemarkEnabled(Pass);
  }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return Next->isMissedOptRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return Next->isPassedOptRemarkEnabled(Pass);
  }
  bool isAnyRemarkEnabled() const override { return true; }

private:
  static void forward(StringRef Function, StringRef Key, StringRef Value) {
    Packer Body;
    Body.array(3);
    for (StringRef Text : {Function, Key, Value})
      Body.text(Text);
    send("remark", Body);
  }

  StringRef Wanted;
  std::unique_ptr<DiagnosticHandler> Next;
};

} // namespace

static void saveAllocatorsRemarks(LLVMContext &Context, StringRef Path) {
  std::error_code Failure;
  auto *File = new raw_fd_ostream(Path, Failure); // the process may end without unwinding
  if (Failure)
    fail("cannot write " + Path + ": " + Failure.message());
  File->SetUnbuffered();
  cantFail(setupLLVMOptimizationRemarks(Context, *File, "^regalloc$", "yaml", false));
}

void forwardRemarks(LLVMContext &Context) {
  if (std::exchange(ModuleMemory::current().ForwardsRemarks, true))
    return;
  if (StringRef Wanted = getenv("PASSMGR_BRIDGE_REMARKS"); !Wanted.empty())
    Context.setDiagnosticHandler(
        std::make_unique<RemarkForwarder>(Wanted, Context.getDiagnosticHandler()));
  if (StringRef Path = getenv("PASSMGR_BRIDGE_REMARKS_FILE"); !Path.empty())
    saveAllocatorsRemarks(Context, Path);
}

} // namespace passmgr
