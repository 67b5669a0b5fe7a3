// How a model's scores become answers. It must agree with passmgr.LearnedAdvisor to the last bit.

#include "advisor.h"

#include <cmath>
#include <numeric>

namespace passmgr {

double Scorer::score(const Row &Features, bool IsDefault) const {
  double Score = std::inner_product(Features.begin(), Features.end(), Weights.begin(), 0.0);
  return IsDefault ? Score + IfDefault : Score;
}

bool ModelPolicy::answers(Topic About) const {
  if (About == Topic::Cheaper)
    return Evict && ByWeight;
  return (About == Topic::Evict && Evict) || (About == Topic::Priority && Priority);
}

/// The move with the highest score. LLVM's own wins a tie.
int ModelPolicy::choose(Greedy &State, const Question &Asked) {
  // Greedy also sets a cost limit when it has found a spill cheaper than a callee-saved register.
  // The victim would only take that register, or be spilled at a higher cost.
  if (Asked.About == Topic::Cheaper)
    return State.usage(Asked.Interval).Stage == ToSpill ? -1 : Asked.Usual;
  auto Score = [&](int Place) {
    const Move *Taken = Place < 0 ? nullptr : &Asked.Moves[Place];
    return Evict->score(State.features(Asked.Interval, Taken), Place == Asked.Usual);
  };
  int Best = Asked.Usual, Count = Asked.Moves.size();
  double Highest = Score(Best);
  for (int Index = 0; Index <= Count; ++Index) {
    int Place = Index < Count ? Index : -1;
    if (double Value = Place == Asked.Usual ? Highest : Score(Place); Value > Highest)
      std::tie(Best, Highest) = std::pair(Place, Value);
  }
  return Best;
}

/// `boosted` and `by_weight` in advice/questions.py say how a score moves an interval.
double ModelPolicy::priority(Greedy &State, const LiveInterval &Interval, unsigned Usual) {
  Progress Stage = State.usage(Interval).Stage;
  if (State.isLocal(Interval) && (!ByWeight || Stage == ToAssign))
    return Usual; // the block's order colours them best
  constexpr unsigned Tier = 1 << 24, Hinted = 64, NotDeferred = 128;
  double Doublings = 2 * Priority->score(State.features(Interval, nullptr));
  if (!ByWeight) {
    double Rank = Usual % Tier * std::pow(2.0, std::clamp(Doublings, -64.0, 64.0));
    return Usual / Tier * Tier + std::min(Rank, Tier - 1.0);
  }
  unsigned Place = Usual / Tier & ~Hinted;
  if (Stage == ToSpill)
    Place = Place % Hinted + NotDeferred / 2;
  double Rank = Tier / 2 + (std::log2(State.weight(Interval) + 1e-9) + Doublings) * (1 << 16);
  return Place * Tier + std::clamp(Rank, 0.0, Tier - 1.0);
}

} // namespace passmgr
