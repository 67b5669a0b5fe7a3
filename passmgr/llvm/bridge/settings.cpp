// The settings of the code generator, which with the module are all that an object depends on.
// Clang derives them from the language and from flags, and cannot do so again for bitcode. So a
// log keeps the settings themselves, under LLVM's names, and a replay builds its own generator.

#include "bridge.h"

#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueSymbolTable.h"
#include "llvm/MC/TargetRegistry.h"

namespace passmgr {
namespace {

using msgpack::DocNode;

template <typename Action> void ifItCompiles(Action Act, TargetOptions &A, TargetOptions &B) {
  if constexpr (std::is_invocable_v<Action, TargetOptions &, TargetOptions &>)
    Act(A, B);
}

/// Sets each option to `Visit(name, value, default)`. One that this LLVM lacks is skipped. Those
/// that name a file to write are not among them.
template <typename Visitor> void visitOptions(TargetOptions &Options, Visitor Visit) {
  TargetOptions Defaults;
#define OPTION(Field)                                                                              \
  ifItCompiles(                                                                                    \
      [&](auto &Own, auto &Usual) -> decltype(void(Own.Field)) {                                   \
        Own.Field = Visit(#Field, Own.Field, Usual.Field);                                         \
      },                                                                                           \
      Options, Defaults);
  // clang-format off
  OPTION(AllowFPOpFusion) OPTION(ApproxFuncFPMath) OPTION(BBAddrMap) OPTION(BBSections)
  OPTION(BBSectionsFuncListBuf) OPTION(BinutilsVersion.first) OPTION(BinutilsVersion.second)
  OPTION(DataSections) OPTION(DebugStrictDwarf) OPTION(DebuggerTuning) OPTION(DisableIntegratedAS)
  OPTION(EABIVersion) OPTION(EmitAddrsig) OPTION(EmitCallGraphSection) OPTION(EmitCallSiteInfo)
  OPTION(EmitStackSizeSection) OPTION(EmulatedTLS) OPTION(EnableAIXExtendedAltivecABI)
  OPTION(EnableCFIFixup) OPTION(EnableDebugEntryValues) OPTION(EnableFastISel)
  OPTION(EnableGlobalISel) OPTION(EnableIPRA) OPTION(EnableMachineFunctionSplitter)
  OPTION(EnableMachineOutliner) OPTION(EnableStaticDataPartitioning) OPTION(EnableTLSDESC)
  OPTION(ExceptionModel) OPTION(FloatABIType) OPTION(ForceDwarfFrameSection)
  OPTION(FunctionSections) OPTION(GlobalISelAbort) OPTION(GuaranteedTailCallOpt)
  OPTION(HonorSignDependentRoundingFPMathOption) OPTION(Hotpatch) OPTION(IgnoreXCOFFVisibility)
  OPTION(JMCInstrument) OPTION(LoopAlignment) OPTION(NoInfsFPMath) OPTION(NoNaNsFPMath)
  OPTION(NoSignedZerosFPMath) OPTION(NoTrapAfterNoreturn) OPTION(NoTrappingFPMath)
  OPTION(NoZerosInBSS) OPTION(ObjectFilenameForDebug) OPTION(PPCGenScalarMASSEntries)
  OPTION(SeparateNamedSections) OPTION(StackSymbolOrdering) OPTION(SupportsDebugEntryValues)
  OPTION(SupportsDefaultOutlining) OPTION(SwiftAsyncFramePointer) OPTION(TLSSize)
  OPTION(ThreadModel) OPTION(TrapUnreachable) OPTION(UniqueBasicBlockSectionNames)
  OPTION(UniqueSectionNames) OPTION(UnsafeFPMath) OPTION(UseInitArray)
  OPTION(ValueTrackingVariableLocations) OPTION(VecLib) OPTION(VerifyArgABICompliance)
  OPTION(XCOFFReadOnlyPointers) OPTION(XCOFFTracebackTable) OPTION(XRayFunctionIndex)

  OPTION(MCOptions.ABIName) OPTION(MCOptions.Argv0) OPTION(MCOptions.AsmVerbose)
  OPTION(MCOptions.AssemblyLanguage) OPTION(MCOptions.CommandLineArgs)
  OPTION(MCOptions.CommandlineArgs) OPTION(MCOptions.CompressDebugSections) OPTION(MCOptions.Crel)
  OPTION(MCOptions.Dwarf64) OPTION(MCOptions.DwarfVersion)
  OPTION(MCOptions.EmitCompactUnwindNonCanonical) OPTION(MCOptions.EmitDwarfUnwind)
  OPTION(MCOptions.EmitSFrameUnwind) OPTION(MCOptions.FDPIC) OPTION(MCOptions.IASSearchPaths)
  OPTION(MCOptions.ImplicitMapSyms) OPTION(MCOptions.InstPrinterOptions)
  OPTION(MCOptions.MCIncrementalLinkerCompatible) OPTION(MCOptions.MCNoExecStack)
  OPTION(MCOptions.MCNoTypeCheck) OPTION(MCOptions.MCRelaxAll) OPTION(MCOptions.MCSaveTempLabels)
  OPTION(MCOptions.MCUseDwarfDirectory) OPTION(MCOptions.OutputAsmVariant)
  OPTION(MCOptions.PPCUseFullRegisterNames) OPTION(MCOptions.PreserveAsmComments)
  OPTION(MCOptions.ShowMCEncoding) OPTION(MCOptions.ShowMCInst) OPTION(MCOptions.SplitDwarfFile)
  OPTION(MCOptions.X86RelaxRelocations) OPTION(MCOptions.X86Sse2Avx)
  // clang-format on
#undef OPTION
}

// A value is a number, bytes, or an array of bytes: a path need not be UTF-8.

template <typename T> constexpr bool IsNumber = std::is_integral_v<T> || std::is_enum_v<T>;

template <typename T> std::enable_if_t<IsNumber<T>> packValue(Packer &Out, T Value) {
  Out.integer(int64_t(Value));
}
void packValue(Packer &Out, std::optional<unsigned> Value) { Out.integer(Value.value_or(0)); }
void packValue(Packer &Out, StringRef Value) { Out.binary(Value); }
void packValue(Packer &Out, const std::string &Value) { Out.binary(Value); }
void packValue(Packer &Out, const char *Value) { Out.binary(Value); }
void packValue(Packer &Out, const std::shared_ptr<MemoryBuffer> &Value) {
  Out.binary(Value->getBuffer());
}
void packValue(Packer &Out, ArrayRef<std::string> Values) {
  Out.array(Values.size());
  for (const std::string &Value : Values)
    Out.binary(Value);
}

void expect(bool Holds) {
  if (!Holds)
    fail("the recorded settings of the code generator are malformed");
}

template <typename T> std::enable_if_t<IsNumber<T>> readValue(DocNode Node, T &Value) {
  expect(Node.getKind() == msgpack::Type::Int || Node.getKind() == msgpack::Type::UInt);
  Value = T(Node.getKind() == msgpack::Type::Int ? Node.getInt() : Node.getUInt());
}
void readValue(DocNode Node, std::optional<unsigned> &Value) { readValue(Node, Value.emplace()); }
void readValue(DocNode Node, std::string &Value) {
  expect(Node.getKind() == msgpack::Type::Binary);
  Value = Node.getBinary().getBuffer();
}
void readValue(DocNode Node, std::vector<std::string> &Values) {
  expect(Node.isArray());
  for (DocNode Item : Node.getArray())
    readValue(Item, Values.emplace_back());
}
void readValue(DocNode Node, std::shared_ptr<MemoryBuffer> &Value) {
  std::string Text;
  readValue(Node, Text);
  Value = MemoryBuffer::getMemBufferCopy(Text);
}
// LLVM 19 does not own these two, and they are needed until the process ends.
void readValue(DocNode Node, const char *&Value) {
  auto *Text = new std::string;
  readValue(Node, *Text);
  Value = Text->c_str();
}
void readValue(DocNode Node, ArrayRef<std::string> &Values) {
  auto *Texts = new std::vector<std::string>;
  readValue(Node, *Texts);
  Values = *Texts;
}

template <typename T> T setting(msgpack::MapDocNode &Settings, StringRef Name, T Value = T()) {
  if (auto Found = Settings.find(Name); Found != Settings.end())
    readValue(Found->second, Value);
  return Value;
}

bool mayIncludeFiles(const Module &M) {
  auto Includes = [](StringRef Assembly) { return Assembly.contains_insensitive(".inc"); };
  for (const Function &F : M)
    for (const BasicBlock &Block : F)
      for (const Instruction &I : Block)
        if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isInlineAsm())
          if (Includes(cast<InlineAsm>(Call->getCalledOperand())->getAsmString()))
            return true;
  return Includes(M.getModuleInlineAsm());
}

/// A log holds no path that the object does not depend on.
void dropUnusedPaths(TargetOptions &Options, const Module &M) {
  if (!mayIncludeFiles(M))
    Options.MCOptions.IASSearchPaths.clear();
  if (M.getCodeViewFlag())
    return;
  Options.ObjectFilenameForDebug.clear();
  Options.MCOptions.Argv0 = {};
#if LLVM_VERSION_MAJOR >= 20
  Options.MCOptions.CommandlineArgs = {};
#else
  Options.MCOptions.CommandLineArgs = {};
#endif
}

} // namespace

void hideOwnArguments(MCTargetOptions &Options) {
#if LLVM_VERSION_MAJOR >= 20
  Options.CommandlineArgs = StringRef(Options.CommandlineArgs).rsplit(" \"-load\" ").first.str();
#else
  ArrayRef<std::string> &Words = Options.CommandLineArgs;
  if (auto Last = find(reverse(Words), "-load"); Last != Words.rend())
    Words = Words.drop_back(Last - Words.rbegin() + 1);
#endif
}

void packSettings(Packer &Out, const TargetMachine &TM, const Module &M) {
  Packer Entries;
  size_t Count = 0;
  auto Add = [&](StringRef Name, const auto &Value) {
    packValue(Entries.key(Name), Value);
    ++Count;
  };
  Add("CPU", TM.getTargetCPU());
  Add("Features", TM.getTargetFeatureString());
  Add("RelocationModel", TM.getRelocationModel());
  Add("CodeModel", TM.getCodeModel());
  Add("OptLevel", TM.getOptLevel());
  Add("LargeDataThreshold", TM.LargeDataThreshold);
  Add("LastUnique", M.getValueSymbolTable().LastUnique); // the next name that clashes counts on
  Add("DiscardValueNames", M.getContext().shouldDiscardValueNames());
  TargetOptions Options = TM.Options;
  dropUnusedPaths(Options, M);
  visitOptions(Options, [&](StringRef Name, auto Value, auto Default) {
    if (Value != Default)
      Add(Name, Value);
    return Value;
  });
  Out.map(Count);
  Out.packed(Entries.bytes());
}

std::unique_ptr<TargetMachine> restoreSettings(msgpack::MapDocNode &Settings, Module &M) {
  std::string Problem;
  const Target *Backend = TargetRegistry::lookupTarget(M.getTargetTriple(), Problem);
  if (!Backend)
    fail(Problem);
  TargetOptions Options;
  visitOptions(Options, [&](StringRef Name, auto, auto Default) {
    return setting(Settings, Name, Default);
  });
  std::unique_ptr<TargetMachine> TM(
      Backend->createTargetMachine(M.getTargetTriple(), setting<std::string>(Settings, "CPU"),
                                   setting<std::string>(Settings, "Features"), Options,
                                   setting<Reloc::Model>(Settings, "RelocationModel"),
                                   setting<CodeModel::Model>(Settings, "CodeModel"),
                                   setting<CodeGenOptLevel>(Settings, "OptLevel")));
  TM->setLargeDataThreshold(setting<uint64_t>(Settings, "LargeDataThreshold"));
  M.getContext().setDiscardValueNames(setting<bool>(Settings, "DiscardValueNames"));
  M.getValueSymbolTable().LastUnique = setting<uint32_t>(Settings, "LastUnique");
  return TM;
}

} // namespace passmgr
