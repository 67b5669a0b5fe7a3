// Puts a policy in the place of the eviction and priority advisors of LLVM's greedy.
//
// The policy only chooses among moves that LLVM itself finds legal, so it can make code slow, but
// never wrong. Greedy has no installed header. All that is known of its state comes from asking
// LLVM's default advisors, whose private methods need -fno-access-control.

#ifndef PASSMGR_ADVISOR_H
#define PASSMGR_ADVISOR_H

#include "llvm/CodeGen/LiveIntervals.h"
#include "llvm/CodeGen/LiveRegMatrix.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/RegAllocEvictionAdvisor.h"
#include "llvm/CodeGen/RegAllocPriorityAdvisor.h"
#include "llvm/CodeGen/RegisterClassInfo.h"
#include "llvm/CodeGen/VirtRegMap.h"

#include <array>
#include <optional>

namespace passmgr {
using namespace llvm;

enum class Topic : unsigned { Evict, Cheaper, Hint, Priority };

/// How far an interval has come, by the numbers that the features have for it.
enum Progress { ToAssign, ToSplit, ToIsolate, ToSpill, MustHaveRegister = 5 };

/// What takes a walk over an interval. Like LLVM's weight, it dates from when it was last queued.
struct Usage {
  double Reads = 0, Writes = 0, ReadWrites = 0, Inductions = 0, Copies = 0; // by frequency
  double First = 0, Last = 0, Hottest = 0;                                  // blocks' frequencies
  double Size = 0;                                                          // in instructions
  unsigned Mentions = 0;
  bool IsRematerializable = false, CrossesCall = false;
  Progress Stage = ToAssign;

  double spillCost() const;
};

/// A register that an interval may have, once the victims are evicted.
struct Move {
  MCRegister Reg;
  bool IsHint;
  double BrokenHints; // as LLVM's default advisor counts them, in copies of the interval's class
  SmallVector<const LiveInterval *, 2> Victims;
};

struct Question {
  Topic About;
  const LiveInterval &Interval;
  unsigned CostLimit = 0;
  SmallVector<Move, 16> Moves;
  SmallVector<MCRegister, 16> Refused; // the registers that are no legal move
  int Usual = -1;                      // the place of LLVM's own choice, or -1 for none
};

class Greedy;

class Policy {
public:
  virtual ~Policy() = default;
  /// What it does not answer is left to LLVM, at no cost.
  virtual bool answers(Topic About) const = 0;
  /// Greedy starts on the function, or on one of the target's rounds.
  virtual void start(Greedy &) {}
  /// The place of a move, or -1 to evict nothing.
  virtual int choose(Greedy &State, const Question &Asked) = 0;
  virtual double priority(Greedy &State, const LiveInterval &Interval, unsigned Usual) = 0;
  /// `IsForced` if the interval must have a register, and the policy has given it none.
  virtual void willEvict(Greedy &, const Question &, const Move &, bool IsForced) {}
  /// Greedy is done with the function, or with one of the target's rounds.
  virtual void finish(Greedy &) {}
};

constexpr unsigned NumFeatures = 27;
/// Its columns are passmgr.FEATURE_NAMES.
using Row = std::array<double, NumFeatures>;

/// One run of greedy over one function.
class Greedy final : public DefaultEvictionAdvisor {
public:
  Greedy(const MachineFunction &MF, const RAGreedy &RA, const MachineBlockFrequencyInfo &Blocks,
         Policy &Chooser);
  ~Greedy() override { Chooser.finish(*this); }

  // greedy.cpp
  MCRegister tryFindEvictionCandidate(const LiveInterval &Interval, const AllocationOrder &Order,
                                      uint8_t CostLimit,
                                      const SmallVirtRegSet &Fixed) const override;
  bool canEvictHintInterference(const LiveInterval &Interval, MCRegister Hint,
                                const SmallVirtRegSet &Fixed) const override;
  unsigned enqueue(const LiveInterval &Interval);
  SmallVector<const LiveInterval *, 2> interferences(MCRegister Reg, const LiveInterval &Interval);

  // intervals.cpp
  const Usage &usage(const LiveInterval &Interval);
  double weight(const LiveInterval &Interval) const;
  bool isLocal(const LiveInterval &Interval) const;
  bool canSplit(const LiveInterval &Interval) const;

  // features.cpp
  /// With no move, the row of evicting nothing.
  Row features(const LiveInterval &Interval, const Move *Taken);

private:
  MCRegister ask(Question &Asked, MCRegister Usual);
  void listMoves(Question &Asked);
  void addMove(Question &Asked, MCRegister Reg, bool IsHint);
  void measure(const LiveInterval &Interval);
  Progress stageOf(const LiveInterval &Interval);
  void countAssigned();

  const MachineBlockFrequencyInfo &Blocks;
  Policy &Chooser;
  DefaultPriorityAdvisor Priorities;
  bool IsAsked = false;
  DenseMap<Register, Usage> Usages;
  DenseMap<std::pair<Register, Topic>, unsigned> TimesEvicted;
  unsigned UntilCount = 0;
  double AssignedShare = 0;
};

// greedy.cpp
/// The two analyses that greedy requires. Added before it, they take the place of LLVM's.
std::array<ImmutablePass *, 2> createAdvisors(std::shared_ptr<Policy> Chooser);

// saves.cpp
/// While one lives, greedy splits or spills an interval rather than be the first to use a
/// callee-saved register, if that takes fewer accesses than \p Cost. With 0 the target decides.
class SaveCost {
public:
  explicit SaveCost(double Cost);
  SaveCost(const SaveCost &) = delete;
  ~SaveCost();
};

// policy.cpp
/// One scorer of a linear model. It adds up in the order of the code that Python makes of a model.
struct Scorer {
  Row Weights;
  double IfDefault = 0; // for the move that LLVM would choose

  double score(const Row &Features, bool IsDefault = false) const;
};

/// Follows a model's scorers, as passmgr.LearnedAdvisor does. One that is missing costs nothing.
class ModelPolicy : public Policy {
public:
  std::optional<Scorer> Evict, Priority;
  bool ByWeight = true; // as in every rollout of training; an export sets it

  bool answers(Topic About) const override;
  int choose(Greedy &State, const Question &Asked) override;
  double priority(Greedy &State, const LiveInterval &Interval, unsigned Usual) override;
};

} // namespace passmgr

#endif
