"""Builds tile kernels, runs them beside their scalar reference, and makes random ones."""

import re
import subprocess
from random import Random
from typing import NamedTuple

from tests.support.command import X86, Shell
from tests.support.tools import REPOSITORY, require_llvm_tool

SOURCES = REPOSITORY / "tests" / "plugins" / "x86_amx"
FLAGS = ("-mamx-tile", "-mamx-int8", "-mamx-bf16", f"-I{SOURCES}")
VERIFY = ("-mllvm", "-verify-machineinstrs")
ROUNDS = 4  # as in compare.c


class Outcome(NamedTuple):
    agrees: int
    configurations: int
    loads: int
    stores: int
    releases: int


class Kernels:
    """The kernels of one C file."""

    def __init__(self, shell: Shell, text: str):
        self.shell = shell
        self.names = re.findall(r"^KERNEL\((\w+)\)", text, re.MULTILINE)
        shell.write("kernels.c", text)
        shell.write("names.h", "".join(f"NAME({name})\n" for name in self.names))
        harness = (SOURCES / "compare.c", SOURCES / "emulator.c")
        shell.tool("clang", "-c", "-w", "-O1", "-I.", *FLAGS, *harness)
        shell.tool("clang", "-c", "-w", "-DREFERENCE", *FLAGS, "kernels.c", "-o", "reference.o")

    def with_passmgr(self, level: str, *options: str) -> dict[str, Outcome]:
        words = ("kernels.c", "-o", "ours.o", *X86, *options, "--", level, *FLAGS, *VERIFY)
        self.shell.passmgr("run", *words)
        return self.run("ours.o")

    def with_clang(self, level: str) -> dict[str, Outcome]:
        self.shell.tool("clang", "-c", "-fPIC", level, *FLAGS, "kernels.c", "-o", "stock.o")
        return self.run("stock.o")

    def alone_with_clang(self, name: str, text: str) -> Outcome | None:
        """One kernel at -O2. None if clang refuses it, or its code faults or is wrong."""
        self.shell.write("alone/kernel.c", text)
        self.shell.write("alone/names.h", f"NAME({name})")
        sources = ("alone/kernel.c", SOURCES / "compare.c", "reference.o", "emulator.o")
        build = [require_llvm_tool("clang"), "-O2", "-fPIC", "-w", "-Ialone", *FLAGS, *sources]
        for command in ([*build, "-o", "alone/run"], [self.shell / "alone/run"]):
            done = subprocess.run(command, cwd=self.shell.folder, capture_output=True, timeout=60)
            if done.returncode:
                return None
        outcome = Outcome(*map(int, done.stdout.split()[1:]))
        return outcome if outcome.agrees else None

    def run(self, object_file: str) -> dict[str, Outcome]:
        self.shell.tool("clang", object_file, "reference.o", "compare.o", "emulator.o", "-o", "run")
        lines = map(str.split, self.shell.execute(self.shell / "run").splitlines())
        return {name: Outcome(*map(int, counts)) for name, *counts in lines}


def random_kernels(seeds: range) -> str:
    return '#include "tiles.h"\n' + "".join(_RandomKernel(seed).text() for seed in seeds)


class _RandomKernel:
    """Loads, products, copies, stores and calls, in branches and loops."""

    def __init__(self, seed: int):
        self.seed = seed
        self.random = random = Random(seed)
        sizes = ["16", "8", "3", "1", *random.choice([[], ["m", "n", "k"], ["m", "late"]])]
        self.products = [
            [random.choice(sizes) for _ in range(3)] for _ in range(random.randint(1, 4))
        ]
        self.tiles = [
            shape
            for m, n, k in self.products
            for shape in [(m, k), (k, n), *[(m, n)] * random.randint(1, 3)]
        ]

    def text(self) -> str:
        lines = [f"KERNEL(random_{self.seed}) {{", "short m = d->m, n = d->n / 4, k = d->k / 4;"]
        has_late = False
        for number, (rows, columns) in enumerate(self.tiles):
            if "late" in (rows, columns) and not has_late:
                has_late = True
                lines += ["__tile_stored(d->out[15], 64, t0);"] if number else []
                lines.append("short late = 1 + d->out[15][0] % 16;")
            lines.append(f"LOADED(t{number}, {rows}, 4 * {columns}, d->in[{number % 16}]);")
        lines += self.statements(self.random.randint(3, 7), 0)
        kept = self.random.sample(range(len(self.tiles)), min(len(self.tiles), 9))
        lines += [f"__tile_stored(d->out[{at}], 64, t{tile});" for at, tile in enumerate(kept)]
        return "\n".join([*lines, "}\n"])

    def statements(self, count: int, depth: int) -> list[str]:
        return [self.statement(depth) for _ in range(count)]

    def statement(self, depth: int) -> str:
        random = self.random
        tile = random.randrange(len(self.tiles))
        kinds = ["product"] * 4 + ["load", "zero", "copy", "store", "call"]
        kind = random.choice(kinds + ["if", "for"] * 2 * (depth < 2))
        if kind == "product":
            m, n, k = random.choice(self.products)
            c, a, b = (self.shaped(shape) for shape in [(m, n), (m, k), (k, n)])
            return f"__tile_dpbssd(&t{c}, t{a}, t{b});"
        if kind in ("if", "for"):
            one, other = (
                " ".join(self.statements(random.randint(n, 3), depth + 1)) for n in (1, 0)
            )
            if kind == "for":
                return f'_Pragma("nounroll") for (int i = 0; i < d->count; i++) {{ {one} }}'
            return f"if (d->flag & {random.randint(1, 2)}) {{ {one} }} else {{ {other} }}"
        return {
            "load": f"__tile_loadd(&t{tile}, d->in[{random.randrange(16)}], 64);",
            "zero": f"__tile_zero(&t{tile});",
            "copy": f"t{tile}.tile = t{self.shaped(self.tiles[tile])}.tile;",
            "store": f"__tile_stored(d->out[{random.randrange(9, 15)}], 64, t{tile});",
            "call": "d->flag = callee(d->flag);",
        }[kind]

    def shaped(self, shape: tuple[str, str]) -> int:
        return self.random.choice([at for at, each in enumerate(self.tiles) if each == shape])
