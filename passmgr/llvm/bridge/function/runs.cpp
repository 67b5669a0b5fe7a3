// Runs keep the description of a wide register file small: tens of thousands of tuples differ only
// in where they start. passmgr/machine/runs.py reads them.

#include "function.h"

namespace passmgr {

void packNumbers(Packer &Out, ArrayRef<int64_t> Numbers, bool InRuns) {
  Packer Items;
  size_t Count = 0;
  for (size_t At = 0; At < Numbers.size(); ++Count) {
    size_t End = At + 2;
    while (InRuns && End < Numbers.size() &&
           Numbers[End] - Numbers[End - 1] == Numbers[At + 1] - Numbers[At])
      ++End;
    if (End - At < 4) {
      Items.integer(Numbers[At++]);
      continue;
    }
    Items.integers(
        ArrayRef<int64_t>{Numbers[At], int64_t(End - At), Numbers[At + 1] - Numbers[At]});
    At = End;
  }
  Out.array(Count);
  Out.packed(Items.bytes());
}

namespace {

struct Description {
  std::string Name;
  SmallVector<std::pair<int64_t, LaneBitmask>> Units;
  SmallVector<std::pair<int64_t, int64_t>> Parts; // by sub-register index

  Description(const TargetRegisterInfo &TRI, unsigned Reg)
      : Name(Reg ? StringRef(TRI.getName(Reg)).lower() : "noreg") {
    if (!Reg)
      return;
    for (MCRegUnitMaskIterator Unit(Reg, &TRI); Unit.isValid(); ++Unit)
      Units.emplace_back(static_cast<unsigned>((*Unit).first), (*Unit).second);
    for (MCSubRegIndexIterator Sub(Reg, &TRI); Sub.isValid(); ++Sub)
      Parts.emplace_back(Sub.getSubRegIndex(), Sub.getSubReg().id());
  }

  /// Whether it is \p Last with one added to each part and to each number of the name.
  bool follows(const Description &Last, int64_t UnitStep) const {
    auto UnitFollows = [&](auto &Own, auto &Other) {
      return Own.first == Other.first + UnitStep && Own.second == Other.second;
    };
    auto PartFollows = [](auto &Own, auto &Other) {
      return Own.first == Other.first && Own.second == Other.second + 1;
    };
    return !Units.empty() &&
           std::equal(Units.begin(), Units.end(), Last.Units.begin(), Last.Units.end(),
                      UnitFollows) &&
           std::equal(Parts.begin(), Parts.end(), Last.Parts.begin(), Last.Parts.end(),
                      PartFollows) &&
           Name == Last.nextName();
  }

  std::string nextName() const {
    std::string Next;
    for (StringRef Rest = Name; !Rest.empty();) {
      uint64_t Number;
      if (isDigit(Rest.front()) && !Rest.consumeInteger(10, Number)) {
        Next += utostr(Number + 1);
      } else {
        Next += Rest.front();
        Rest = Rest.drop_front();
      }
    }
    return Next;
  }

  void pack(Packer &Out, int64_t Count, int64_t UnitStep) const {
    Out.array(Count > 1 ? 5 : 3);
    Out.text(Name);
    Out.array(2 * Units.size());
    for (auto [Unit, Lanes] : Units) {
      Out.integer(Unit);
      Out.lanes(Lanes.none() ? LaneBitmask::getAll() : Lanes);
    }
    Out.array(2 * Parts.size());
    for (auto [Index, Part] : Parts) {
      Out.integer(Index);
      Out.integer(Part);
    }
    if (Count > 1) {
      Out.integer(Count);
      Out.integer(UnitStep);
    }
  }
};

} // namespace

void packRegisters(Packer &Out, const TargetRegisterInfo &TRI, bool InRuns) {
  Packer Entries;
  size_t EntryCount = 0;
  for (unsigned First = 0, End; First < TRI.getNumRegs(); First = End, ++EntryCount) {
    Description Head(TRI, First), Last = Head;
    int64_t UnitStep = 0;
    for (End = First + 1; InRuns && !Head.Units.empty() && End < TRI.getNumRegs(); ++End) {
      Description Next(TRI, End);
      if (End == First + 1 && !Next.Units.empty())
        UnitStep = Next.Units[0].first - Head.Units[0].first;
      if (!Next.follows(Last, UnitStep))
        break;
      Last = std::move(Next);
    }
    Head.pack(Entries, End - First, UnitStep);
  }
  Out.array(EntryCount);
  Out.packed(Entries.bytes());
}

} // namespace passmgr
