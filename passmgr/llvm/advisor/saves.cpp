// Greedy asks no advisor about callee-saved registers. It reads their cost from an option, anew for
// each function. That is one for the whole process, so a linker's threads take turns if they
// differ.

#include "advisor.h"

#include "llvm/Support/CommandLine.h"

#include <condition_variable>
#include <mutex>

namespace passmgr {
namespace {

constexpr double EntryFrequency = 1 << 14, MaxSaveCost = 1000;

struct SaveCostOption {
  static constexpr StringRef Name = "regalloc-csr-first-time-cost";
  cl::Option &Option = *cl::getRegisteredOptions().lookup(Name);
  const bool IsUsers = Option.getNumOccurrences(); // then it stays
  unsigned Value = 0, Holders = 0;
  std::mutex Lock;
  std::condition_variable Released;

  static SaveCostOption &get() {
    static auto *Only = new SaveCostOption;
    return *Only;
  }
};

} // namespace

SaveCost::SaveCost(double Cost) {
  unsigned Wanted = std::clamp(Cost, 0.0, MaxSaveCost) * EntryFrequency;
  SaveCostOption &Shared = SaveCostOption::get();
  std::unique_lock Guard(Shared.Lock);
  Shared.Released.wait(Guard, [&] { return !Shared.Holders || Shared.Value == Wanted; });
  ++Shared.Holders;
  if (std::exchange(Shared.Value, Wanted) == Wanted || Shared.IsUsers)
    return;
  Shared.Option.reset();
  if (Wanted)
    Shared.Option.addOccurrence(0, Shared.Name, std::to_string(Wanted));
}

SaveCost::~SaveCost() {
  SaveCostOption &Shared = SaveCostOption::get();
  std::lock_guard Guard(Shared.Lock);
  if (!--Shared.Holders)
    Shared.Released.notify_all();
}

} // namespace passmgr
