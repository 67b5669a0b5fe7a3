// The facts of a function: its processor, its attributes, and what the target would write of it
// into a .mir file's machineFunctionInfo. The bridge passes them on without knowing their meaning.

#include "function.h"

#include "llvm/CodeGen/MIRYamlMapping.h"

#include <map>

namespace passmgr {

static std::string targetInfoText(const MachineFunction &MF) {
  std::string Text;
  std::unique_ptr<yaml::MachineFunctionInfo> Info(MF.getTarget().convertFuncInfoToYAML(MF));
  raw_string_ostream Stream(Text);
  yaml::Output Out(Stream, nullptr, /*WrapColumn=*/0);
  Out.setWriteDefaultValues(true);
  if (Info)
    Out << Info;
  return Text;
}

void packFacts(Packer &Out, const MachineFunction &MF) {
  std::map<std::string, std::string> Facts;
  Facts["cpu"] = MF.getSubtarget().getCPU();
  Facts["features"] = MF.getSubtarget().getFeatureString();
  for (const Attribute &Each : MF.getFunction().getAttributes().getFnAttrs())
    if (Each.isStringAttribute() && !Each.getValueAsString().empty())
      Facts[("attribute." + Each.getKindAsString()).str()] = Each.getValueAsString();
  std::string Text = targetInfoText(MF);
  for (StringRef Line : split(Text, '\n')) {
    auto [Key, Value] = Line.split(':');
    if (!Value.trim().empty() && isAlpha(Key.front()))
      Facts[("info." + Key).str()] = Value.trim().trim('\'');
  }
  Out.map(Facts.size());
  for (auto &[Key, Value] : Facts) {
    Out.text(Key);
    Out.text(Value);
  }
}

} // namespace passmgr
