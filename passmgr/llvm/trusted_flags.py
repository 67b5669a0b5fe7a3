"""What a stranger's log may hold: flags and assembly that touch no file and load no code.

A log keeps only LLVM's own options as flags. Logs of format 1, and those of .mir files, keep the
driver's. A pattern matches a flag and its value, joined by a space.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final

from passmgr.llvm.program import BITCODE, Program, disassemble
from passmgr.llvm.toolchain import Toolchain


def _any_of(patterns: str) -> str:
    return "(?:" + "|".join(patterns.split()) + ")"


_VALUE: Final = r"(?:=[\w.,+:=-]*)?"

_LLVM_OPTIONS: Final = _any_of(r"""
    verify-machineinstrs verify-regalloc mattr mcpu global-isel(?:-abort)? fast-isel
    enable-(?:post-)?misched enable-ipra enable-shrink-wrap enable-subreg-liveness
    enable-machine-outliner enable-tail-merge enable-local-reassign enable-deferred-spilling
    disable-(?:postra-)?machine-(?:licm|sink|cse) disable-(?:copyprop|ssc|block-placement)
    disable-spill-(?:fusing|hoist) split-spill-mode join-liveintervals stress-regalloc
    regalloc-(?:csr-first-time-cost|eviction-max-interference-cutoff) exhaustive-register-search
    greedy-(?:reverse-local-assignment|regclass-priority-trumps-globalness) lcr-max-(?:depth|interf)
    experimental-debug-variable-locations align-all-(?:functions|blocks) \w+-asm-syntax
    (?:inline|unroll)-threshold force-vector-(?:width|interleave)
    live-debug-variables \w+-stack-size
""")

# What clang's driver makes of its own flags.
_DRIVERS_LLVM_OPTIONS: Final = _any_of(r"""
    treat-scalable-fixed-error-as-warning generate-(?:arange-section|type-units) vector-library
    enable-(?:linkonceodr-outlining|matrix|memcpyopt-without-libcalls|constraint-elimination)
    (?:\w+-enable|\w+)-global-merge \w+-add-build-attributes \w+-mark-bti-property
    \w+-(?:default|implicit|restrict)-it \w+-align-branch(?:-boundary)? \w+-pad-max-prefix-size
    \w+-(?:autohvx|small-data-threshold|internalize-symbols|annotate-tablejump|compact-branches)
    \w+-(?:jalr-reloc|ssection-threshold) m(?:embedded-data|extern-sdata|local-sdata|gpopt|fix4300)
    mno-(?:check-zero-division|ldc1-sdc1) mhwmult disable-atexit-based-global-dtor-lowering
    (?:a|hwa|t|ty)san-(?:detect|guard|instrument|max|experimental|outline)[\w-]*
    machine-sink-split matrix-default-layout
    runtime-counter-relocation sample-profile-use-profi enable-fs-discriminator
    pgo-(?:function-entry-coverage|temporal-instrumentation) (?:debug-info|profile)-correlate
    enable-single-byte-coverage limited-coverage-experimental system-headers-coverage
""")

_F_FLAGS: Final = _any_of(r"""
    pic PIC pie PIE plt function-sections data-sections unique-section-names addrsig
    omit-frame-pointer optimize-sibling-calls exceptions cxx-exceptions asynchronous-unwind-tables
    unwind-tables stack-protector(?:-strong|-all)? stack-clash-protection stack-size-section
    cf-protection sanitize fast-math math-errno finite-math-only unsafe-math-optimizations
    associative-math reciprocal-math signed-zeros trapping-math rounding-math approx-func
    honor-(?:nans|infinities) fp-(?:contract|model|exception-behavior) denormal-fp-math
    excess-precision freestanding hosted jump-tables emulated-tls tls-model semantic-interposition
    direct-access-external-data zero-initialized-in-bss use-init-array align-(?:functions|loops)
    patchable-function-entry zero-call-used-regs fixed-\w+ call-saved-\w+ split-stack
    split-machine-functions standalone-debug limit-debug-info debug-(?:types-section|macro)
    debug-info-for-profiling eliminate-unused-debug-types verbose-asm global-isel
    debug-default-version
""")

_M_VALUES: Final = _any_of(r"""
    arch cpu tune abi cmodel fpmath fpu float-abi asm branch-protection prefer-vector-width
    stack-alignment stack-probe-size regparm tls-dialect tls-size harden-sls function-return
    sve-vector-bits large-data-threshold align-branch(?:-boundary)? code-object-version
    stack-protector-guard(?:-reg|-offset|-symbol)? sign-return-address
""")

_LLVM_OPTION: Final = (
    rf"(?:-mllvm|-Xclang -mllvm -Xclang) --?(?:{_LLVM_OPTIONS}|{_DRIVERS_LLVM_OPTIONS}){_VALUE}"
)

_DRIVER_FLAG: Final = "|".join(
    (
        r"-O(?:\d*|[gsz]|fast)|-g(?!en-|cc-|split-dwarf)[a-z0-9-]*|-gz=\w+|-pg|-nogpu(?:lib|inc)",
        rf"-f(?:no-)?{_F_FLAGS}{_VALUE}|-fintegrated-as",
        rf"-m{_M_VALUES}{_VALUE}|-m(?!llvm|mlir|odule|ulti|igrate)[a-z0-9][\w.-]*",
        rf"-m(?:eabi|thread-model) \w+|{_LLVM_OPTION}",
        r"-Xclang -target-(?:cpu|feature) -Xclang [\w.+-]+",
        # The first is only a name in the object.
        r"-Xclang -split-dwarf-(?:file -Xclang [^@].*|output -Xclang /dev/null)",
        r"-Wa,(?:--noexecstack|-mrelax-relocations=\w+|-march=[\w.+-]+)",
    )
)

_TAKES_A_VALUE: Final = ("-mllvm", "-Xclang", "-meabi", "-mthread-model")
_PASSED_ON_WITH_A_VALUE: Final = r"-mllvm|-split-dwarf-(?:file|output)|-target-(?:cpu|feature)"


def untrusted_among(words: Sequence[str], *, for_driver: bool) -> list[str]:
    pattern = _DRIVER_FLAG if for_driver else _LLVM_OPTION
    return [flag for flag in _with_values(words) if not re.fullmatch(pattern, flag)]


def _with_values(words: Sequence[str]) -> list[str]:
    flags, at = [], 0
    while at < len(words):
        length = 2 if words[at] in _TAKES_A_VALUE else 1
        passed_on = "".join(words[at + 1 : at + 2]) if words[at] == "-Xclang" else ""
        if re.fullmatch(_PASSED_ON_WITH_A_VALUE, passed_on):
            length = 4
        flag = words[at : at + length]
        # A space in the flag itself could make one word pass for two.
        flags.append(repr(flag) if " " in "".join(flag[:-1] or flag) else " ".join(flag))
        at += length
    return flags


_READERS: Final = (".include", ".incbin")
_MACROS: Final = (".macro", ".irp", ".irpc", ".altmacro")  # can spell a reader from pieces

_STRING: Final = r'"([^"]*)"'
_ASSEMBLY: Final = re.compile(rf"\basm(?: [a-z]+)* {_STRING}")
# Inline assembly can print a symbol's name in a directive's place.
_SYMBOL: Final = re.compile(rf"@(?:{_STRING}|(\.[\w.$-]+))")


def hazards_of(toolchain: Toolchain, program: Program, origin: str) -> list[str]:
    """Each as words for a message."""
    untrusted = untrusted_among(program.flags, for_driver=not program.settings)
    flags = [f"the flag '{flag}'" for flag in untrusted]
    if program.format == BITCODE:
        text = disassemble(toolchain, program.data, origin).decode("latin-1")
        names = [quoted or bare for quoted, bare in _SYMBOL.findall(text)]
        assembly = "\n".join([*_ASSEMBLY.findall(text), *names])
    else:
        assembly = program.data.decode("latin-1")
    directives = _directives_in(_unescaped(assembly))
    return flags + [f"the assembler directive '{directive}'" for directive in directives]


def _unescaped(text: str) -> str:
    return re.sub(r"\\x?([0-9A-Fa-f]{2})", lambda match: chr(int(match.group(1), 16)), text)


def _directives_in(assembly: str) -> list[str]:
    found: dict[str, None] = {}
    for word, substitution in re.findall(r"(\.[a-z]*)(\$|\b)", assembly.lower()):
        if word in _READERS + _MACROS:
            found[word] = None
        elif substitution and word != "." and any(d.startswith(word) for d in _READERS + _MACROS):
            found[f"{word}$"] = None  # an operand supplies the rest of the name
    return list(found)
