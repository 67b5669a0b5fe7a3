"""What a run starts from: a file to compile, or a log."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from passmgr.core.errors import PassmgrError, UsageError
from passmgr.driver.files import LOG_SUFFIX
from passmgr.driver.request import RunRequest
from passmgr.llvm.flags import ClangFlags
from passmgr.llvm.program import (
    LANGUAGES,
    MIR,
    BitcodeEditor,
    Program,
    compile_to_bitcode,
    flag_for_cpu,
    triple_in,
)
from passmgr.llvm.toolchain import Toolchain, find_toolchain


@dataclass(frozen=True)
class Source:
    """A C, C++, IR or MIR file, with how to compile it."""

    name: str
    toolchain: Toolchain
    triple: str
    flags: ClangFlags
    as_text: bool = field(default=False, kw_only=True)  # how it reaches the IR stages

    @classmethod
    def of(cls, request: RunRequest) -> Source:
        path, flags = Path(request.input), ClangFlags.of_user(request.clang_flags)
        if path.suffix not in (*LANGUAGES, ".mir") and not flags.last(r"(-x).*"):
            raise PassmgrError(
                f"cannot tell what '{request.input}' holds. An input's name ends in .c, .cpp,"
                f" .ll, .bc, .mir or {LOG_SUFFIX}; or give its language as `-- -x c`."
            )
        toolchain = find_toolchain(request.llvm)
        triple = _triple(request, flags, toolchain)
        if request.cpu:
            cpu_flag = flag_for_cpu(toolchain, triple, request.cpu)
            if path.suffix == ".mir":
                cpu_flag = f"-mcpu={request.cpu}"  # llc has one spelling for all targets
            flags = ClangFlags.of_user([cpu_flag, *request.clang_flags])
        return cls(request.input, toolchain, triple, flags)

    @property
    def is_mir(self) -> bool:
        return self.name.endswith(".mir")

    def compile(
        self, final_output: Path | None, workspace: Path, early: BitcodeEditor | None = None
    ) -> Program:
        if self.is_mir:
            data = Path(self.name).read_bytes()
            return Program(MIR, data, self.triple, self.flags.for_code_generation())
        return compile_to_bitcode(
            self.toolchain,
            self.name,
            self.triple,
            self.flags,
            final_output,
            workspace,
            early,
            as_text=self.as_text,
        )


def _triple(request: RunRequest, flags: ClangFlags, toolchain: Toolchain) -> str:
    if request.triple and flags.triple and request.triple != flags.triple:
        raise UsageError(f"the target is both '{request.triple}' and '{flags.triple}'. Give one.")
    own = triple_in(toolchain, Path(request.input))
    chosen = request.triple or flags.triple
    if own and chosen and own.partition("-")[0] != chosen.partition("-")[0]:
        raise PassmgrError(f"{request.input} is for '{own}', not '{chosen}'. Leave out --target.")
    return chosen or own or toolchain.default_triple
