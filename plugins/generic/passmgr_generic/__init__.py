"""The targets that need no pass of their own, and their pipelines."""

from __future__ import annotations

from importlib.resources import files

from passmgr import Target, hookimpl

# Those for which LLVM runs one allocator, once. It is a list of what works, so that a target that
# allocates in rounds (AMDGPU) or not at all (NVPTX, SPIR-V, WebAssembly) is never taken by mistake.
_ORDINARY = (
    *("aarch64_*", "arm*", "avr", "bpf*", "hexagon", "i[3-6]86", "loongarch*", "m68k"),
    *("mips*", "msp430", "s390x", "sparc*", "systemz", "thumb*", "xcore", "xtensa"),
)


@hookimpl
def passmgr_targets() -> list[Target]:
    return [
        Target("generic", architectures=_ORDINARY, pipeline="generic", fallback=True),
        Target("powerpc", architectures=("powerpc*", "ppc*"), pipeline="powerpc", fallback=True),
        Target(
            "riscv64",
            architectures=("riscv64", "riscv32"),
            pipeline="riscv64",
            fallback=True,
            left_to_llvm=("vector registers (VR)",),
        ),
    ]


@hookimpl
def passmgr_pipelines() -> list[str]:
    folder = files("passmgr_pipelines")
    return [str(folder / f"{name}.yaml") for name in ("generic", "powerpc", "riscv64")]
