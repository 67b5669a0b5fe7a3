"""What code generation starts from, and how each kind of input file gets there."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import msgpack

from passmgr.core.errors import PassmgrError, UsageError
from passmgr.llvm.bridge_cache import ensure_bridge
from passmgr.llvm.flags import ClangFlags
from passmgr.llvm.process import ToolProcess
from passmgr.llvm.stages import InsertedStages
from passmgr.llvm.toolchain import Toolchain

BITCODE: Final = "bitcode"
MIR: Final = "mir"
BITCODE_MAGIC: Final = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")  # bare, and in a wrapper

# Clang refuses a GPU target without its library. A later --offloadlib undoes this.
NO_DEVICE_LIBRARY: Final = "-nogpulib"

# By suffix, as clang's -x names them.
LANGUAGES: Final = {
    **dict.fromkeys((".cc", ".cpp", ".cxx", ".c++", ".C", ".ii"), "c++"),
    **{".c": "c", ".i": "c", ".cl": "cl", ".ll": "ir", ".bc": "ir"},
}

BitcodeEditor = Callable[[bytes], bytes | None]  # None leaves the module as it is

_TRIPLE: Final = re.compile(rb'^\s*target\s+triple\s*=\s*"([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Program:
    """A module with all that its object depends on."""

    format: str  # BITCODE or MIR
    data: bytes
    triple: str
    flags: ClangFlags
    inserted: InsertedStages = field(default_factory=InsertedStages)


def triple_in(toolchain: Toolchain, source: Path) -> str | None:
    """The triple that an IR or MIR file names."""
    if source.suffix not in (".ll", ".bc", ".mir"):
        return None
    text = source.read_bytes()
    if source.suffix == ".bc":
        text = disassemble(toolchain, text, str(source))
    found = _TRIPLE.search(text)
    return found.group(1).decode(errors="replace") if found else None


def disassemble(toolchain: Toolchain, bitcode: bytes, origin: str) -> bytes:
    done = subprocess.run([toolchain.tool("llvm-dis")], input=bitcode, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").partition("\n")[0].rpartition("error: ")[2]
        raise PassmgrError(
            f"{origin}: LLVM {toolchain.major} cannot read the bitcode: {cause}."
            " It is cut short, foreign, or from a newer LLVM."
        )
    return done.stdout


def ir_text(toolchain: Toolchain, program: Program, origin: str) -> bytes:
    if program.format == MIR:
        raise UsageError(f"{origin} holds machine code, from which no .ll file can be written.")
    return disassemble(toolchain, program.data, origin)


def flag_for_cpu(toolchain: Toolchain, triple: str, cpu: str) -> str:
    """Clang spells the choice of a processor differently for different targets."""
    trial = [toolchain.tool("clang"), f"--target={triple}", "-Werror", NO_DEVICE_LIBRARY]

    def accepts(flag: str) -> bool:
        command = [*trial, flag, "-fsyntax-only", "-x", "c", os.devnull]
        return subprocess.run(command, capture_output=True).returncode == 0

    if accepts(f"-mcpu={cpu}"):
        return f"-mcpu={cpu}"
    if accepts(f"-march={cpu}") and not accepts("-march=no-such-cpu"):  # some targets ignore it
        return f"-march={cpu}"
    raise PassmgrError(
        f"LLVM {toolchain.major} knows no CPU '{cpu}' for '{triple}'."
        f" `{toolchain.tool('clang')} --target={triple} --print-supported-cpus` lists them."
    )


def compile_to_bitcode(
    toolchain: Toolchain,
    source: str,
    triple: str,
    flags: ClangFlags,
    final_output: Path | None,
    workspace: Path,
    before_vectorize: BitcodeEditor | None = None,
    as_text: bool = False,
) -> Program:
    """Run clang's front end and optimiser. Text is for the IR stage, which makes bitcode of it."""
    bridge = ensure_bridge(toolchain)
    bitcode = workspace / "optimised.bc"
    input_words, stdin = _as_input(source)
    command = [
        *(toolchain.tool("clang"), f"--target={triple}", NO_DEVICE_LIBRARY, *flags.words()),
        *_side_file_names(flags, final_output or Path(Path(source).name).with_suffix(".o")),
        f"-fplugin={bridge}",  # even when idle, it ends clang if we die
        *([f"-fpass-plugin={bridge}"] if before_vectorize else []),
        # Flags for the other step, the defaults among them, are no fault of the user's.
        "-Qunused-arguments",
        *("-Wno-override-module", "-emit-llvm", "-S" if as_text else "-c", "-o", str(bitcode)),
        *input_words,
    ]
    data = optimised_bitcode(command, source, stdin, bitcode, before_vectorize)
    return Program(BITCODE, data, triple, flags.for_code_generation())


def optimised_bitcode(
    command: list[str],
    source: str,
    stdin: Path | None,
    bitcode: Path,
    before_vectorize: BitcodeEditor | None,
) -> bytes:
    """Run a command that writes `bitcode`, and serve its bridge."""
    with ToolProcess(command, f"on '{source}'", stdin=stdin) as clang:
        for _, body in clang.messages():
            edited = before_vectorize(msgpack.unpackb(body)) if before_vectorize else None
            clang.answer(edited or b"")
            before_vectorize = None
    data = bitcode.read_bytes()
    if before_vectorize:  # the optimiser is turned off, so the module is still not vectorised
        data = before_vectorize(data) or data
    return data


def _as_input(source: str) -> tuple[list[str], Path | None]:
    """Clang takes a word that starts with - for a flag, and one with @ for a file of flags."""
    path = Path(source)
    if path.name.startswith("@") and os.path.exists(path.name[1:]):
        # No folder in front helps: the driver repeats the bare name to the compiler proper.
        folder = str(path.absolute().parent)
        return ["-iquote", folder, "-x", LANGUAGES.get(path.suffix, "c"), "-"], path
    return [os.path.join(os.curdir, source) if source.startswith(("-", "@")) else source], None


def _side_file_names(flags: ClangFlags, output: Path) -> list[str]:
    """Clang names some files after its output, which here is only a temporary one."""
    words: list[str] = []
    if flags.last(r"(-MM?D)"):
        if not flags.last(r"(-MF).*"):
            words += ["-MF", str(output.absolute().with_suffix(".d"))]
        if not flags.last(r"(-M[TQ]).*"):
            words += ["-MQ", str(output)]
    stem = output.absolute().with_suffix("")
    if flags.last(r"(--?coverage|-ftest-coverage)"):
        words += ["-Xclang", f"-coverage-notes-file={stem}.gcno"]
    if flags.last(r"(--?coverage|-fprofile-arcs)"):
        words += ["-Xclang", f"-coverage-data-file={stem}.gcda"]
    return words
