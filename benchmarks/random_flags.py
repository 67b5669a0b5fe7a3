"""A random optimisation level and target flags, the same for the same seed."""

from __future__ import annotations

import random

from benchmarks.toolchain import AARCH64, X86_64, Target

_LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-Og")
_PROCESSORS = {
    X86_64: (
        *("-march=x86-64", "-march=x86-64-v2", "-march=x86-64-v3", "-march=native"),
        *("-mtune=atom", "-mtune=znver3"),
    ),
    AARCH64: (
        *("-march=armv8-a", "-march=armv8.2-a+sve", "-march=armv9-a"),
        *("-mcpu=cortex-a53", "-mcpu=neoverse-v1", "-mcpu=apple-m1"),
    ),
}
_SWITCHES = {
    X86_64: ("-mno-red-zone", "-mstackrealign", "-mcmodel=large", "-fcf-protection", "-fno-plt"),
    AARCH64: ("-mstrict-align", "-ffixed-x20", "-mbranch-protection=standard", "-moutline"),
}
_COMMON_SWITCHES = ("-g", "-fPIE", "-fno-omit-frame-pointer", "-fstack-protector-all")


def random_flags(seed: int, target: Target) -> tuple[str, ...]:
    chance = random.Random(seed)
    switches = [each for each in (*_SWITCHES[target], *_COMMON_SWITCHES) if chance.random() < 0.25]
    return chance.choice(_LEVELS), chance.choice(_PROCESSORS[target]), *switches
