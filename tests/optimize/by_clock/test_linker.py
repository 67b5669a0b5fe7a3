import subprocess

import pytest

from benchmarks.figures.executed import shuffling
from passmgr.optimize.by_clock.building.commands import Commands
from passmgr.optimize.by_clock.building.linker import SHIFTS, Linker
from tests.support.tools import require_llvm_tool

# The directives are what clang writes for calls that a profile has counted.
PROGRAM = r"""
#define APART __attribute__((noinline))
APART int inner(int value) { return value * value; }
APART int outer(int value) { return inner(value) + 1; }
APART int other(int value) { return inner(value) + 2; }
int main(int count, char **words) { return outer(count) + other(count) != 5; }
#ifdef PROFILED
__asm__(".cg_profile outer, inner, 90000000000\n.cg_profile main, outer, 70000\n"
        ".cg_profile other, inner, 500");
#endif
"""
LINKS = [
    "-fuse-ld=bfd",
    "-fuse-ld=bfd -Wl,--gc-sections",
    "-fuse-ld=lld",
    "-fuse-ld=lld -Wl,--gc-sections,--icf=all",
    "-fuse-ld=lld -Wl,--call-graph-profile-sort=hfsort",
    "-fuse-ld=lld -Wl,--shuffle-sections=.text*=7",
]


def addresses_by_layout(folder, link_flags, compile_flags, count):
    clang, nm = require_llvm_tool("clang"), require_llvm_tool("llvm-nm")
    require_llvm_tool("ld.lld")
    commands = Commands(f"{clang} {link_flags} {{objects}} -o {{program}}", "{program}")
    linker, made = Linker(commands, [clang], folder, 60), folder / "program.o"
    linker.compile(PROGRAM, ["-x", "c", "-O2", "-ffunction-sections", *compile_flags], made)
    build = linker.new_build({}, [made])
    linker.link(build, [linker.new_layout(number + 1) for number in range(count)])
    found = []
    for program in map(build.program, build.layouts):
        subprocess.run([program], check=True)
        rows = subprocess.check_output([nm, "--defined-only", program], text=True).splitlines()
        found.append({name: int(start, 16) for start, _, name in map(str.split, rows)})
    return found


@pytest.mark.parametrize("profile", ["-DPROFILED", "-UPROFILED"])
@pytest.mark.parametrize("link_flags", LINKS)
def test_four_layouts_put_a_hot_function_at_four_places_in_a_line(tmp_path, link_flags, profile):
    layouts = addresses_by_layout(tmp_path, link_flags, [profile], SHIFTS)
    for name in ("inner", "outer"):
        assert {each[name] % 64 // 16 for each in layouts} == {0, 1, 2, 3}


def test_the_benchmarks_shuffle_the_functions_that_a_profile_saw(tmp_path):
    layouts = addresses_by_layout(tmp_path, " ".join(shuffling("{layout}")), ["-DPROFILED"], 8)
    assert len({each["inner"] - each["outer"] for each in layouts}) > 1
