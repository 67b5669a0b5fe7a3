"""The table of GPUs, against what LLVM says of each."""

import re
import subprocess

import pytest
from passmgr_amdgpu.gpus import Occupancy

from tests.support.tools import require_llvm_tool

VGPRS = (8, 24, 33, 49, 65, 73, 85, 97, 121, 129, 145, 169, 193, 241, 256)
SGPRS = (20, 50, 60, 70, 80, 90)


def gpus_of_llvm():
    command = [require_llvm_tool("llc", 22), "-mtriple=amdgcn", "-mcpu=help"]
    listing = subprocess.run(command, input="", capture_output=True, text=True).stderr
    processors = listing.partition("Available features")[0]
    return re.findall(r"^ +(gfx(?!125|13)[\w-]+) ", processors, re.MULTILINE)


@pytest.mark.parametrize("wave", [32, 64])
def test_each_gpu_has_the_occupancy_that_llvm_computes(wave):
    used = [f"v{count - 1}" for count in VGPRS] + [f"s{count - 1}" for count in SGPRS]
    module = "".join(
        f'define amdgpu_kernel void @{name}() "amdgpu-flat-work-group-size"="1,64" {{\n'
        f'  call void asm sideeffect "", "~{{{name}}}"()\n  ret void\n}}\n'
        for name in used
    )
    gpus = [gpu for gpu in gpus_of_llvm() if wave == 64 or gpu.startswith("gfx1")]
    assert "gfx12-generic" in gpus
    for gpu in gpus:
        features = f"+wavefrontsize{wave}"
        command = [require_llvm_tool("llc", 22), "-mtriple=amdgcn--amdpal", f"-mcpu={gpu}"]
        text = subprocess.check_output([*command, f"-mattr={features}"], input=module, text=True)
        told = [
            re.findall(rf"; {key}: (\d+)", text)
            for key in ("TotalNumSgprs", "NumVgprs", "Occupancy")
        ]
        occupancy = Occupancy({"cpu": gpu, "features": features})
        ours = [occupancy.waves_with(int(s), int(v), 0) for s, v, _ in zip(*told, strict=True)]
        assert (gpu, ours) == (gpu, list(map(int, told[2])))
        assert len(ours) == len(used)
