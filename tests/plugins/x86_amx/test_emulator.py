import subprocess

import pytest

from tests.support.tiles import FLAGS, SOURCES

PROGRAM = """
    #include "tiles.h"
    #include "emulator.h"
    int main(int count, char **words) {
      unsigned char descriptor[64] = {1, [16] = 8, [18] = 8, [20] = 8, [48] = 2, 2, 2};
      if (!amx_is_emulated) return 77;
      switch (words[1][0]) {
        case 'r': descriptor[5] = 1; break;
        case 'm': descriptor[50] = 3; break;
        case 'u': descriptor[0] = 0; break;
        case 'b': descriptor[48] = 17; break;
      }
      _tile_loadconfig(descriptor);
      _tile_dpbssd(0, 1, 2);
    }
"""


def test_the_emulator_faults_where_the_hardware_would(shell):
    shell.tool("clang", *FLAGS, shell.write("x.c", PROGRAM), SOURCES / "emulator.c", "-o", "x")
    for fault in ("reserved byte", "mismatched shapes", "unconfigured tile", "bad shape", "none"):
        done = subprocess.run([shell / "x", fault], capture_output=True, text=True, timeout=60)
        if done.returncode == 77:
            pytest.skip("this processor has the tile unit")
        expected = (0, "") if fault == "none" else (3, f"tile fault: {fault}\n")
        assert (done.returncode, done.stderr) == expected
