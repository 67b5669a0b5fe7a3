"""A .mir file must still have its allocation before it."""

import os

import pytest

from benchmarks.gpu import TRIPLE
from benchmarks.support.toolchain import LLVM_VERSIONS
from passmgr.core.passes.target import InsertedStage
from passmgr.llvm import codegen
from passmgr.llvm.program import BITCODE, MIR, Program
from passmgr.llvm.stages import InsertedStages
from passmgr.llvm.toolchain import find_toolchain
from passmgr.machine.editor import Editor
from passmgr.machine.snapshot import function_from_snapshot
from tests.support import logs, toy
from tests.support.command import X86, Shell
from tests.support.tools import require_llvm

# The first three have no virtual register in any instruction, even before allocation.
SOURCE = """
    void other(void);
    void empty(void) {}
    void twice(void) { other(); other(); }
    int zero(void) { return 0; }
    int sum(int a, int b) { return a + b; }
"""


@pytest.mark.parametrize("llvm", [LLVM_VERSIONS[0], LLVM_VERSIONS[-1]])
def test_only_mir_from_before_allocation_is_taken(shell, llvm):
    options = (*X86, "--llvm", require_llvm(llvm))
    shell.passmgr(
        "run", shell.write("x.c", SOURCE), *options, "--stop-before=greedy", "-o", "x.mir"
    )
    shell.passmgr("run", "x.mir", *options, "-o", "done.mir", "--record", "x.pmlog")
    assert "4 functions proved" in shell.passmgr("check", "x.pmlog").stdout
    message = shell.error("run", "done.mir", *options, "--record", "done.pmlog")
    assert "done.mir: function 'zero' is already allocated" in message
    assert not (shell / "done.pmlog").exists()


def test_a_gpu_kernel_is_refused_from_its_first_allocated_class_on(shell):
    require_llvm(22)
    source = "kernel void k(global int *p) { *p = 1; }\nkernel void idle(void) {}"
    gpu = ("--target", TRIPLE, "--mcpu", "gfx900")
    shell.passmgr("run", shell.write("k.cl", source), *gpu, "-o", "k.ll")
    shell.tool("llc", "-stop-before=greedy", "k.ll", "-o", "before.mir")
    shell.tool("llc", "-stop-after=virtregrewriter", "k.ll", "-o", "scalars.mir")
    shell.passmgr("run", "before.mir", *gpu, "--record", "k.pmlog")
    assert "functions proved" in shell.passmgr("check", "k.pmlog").stdout
    assert "is already allocated" in shell.error("run", "scalars.mir", *gpu)


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_log_that_holds_allocated_mir_is_refused(tmp_path, command):
    snapshot = toy.snapshot("$r0 = OP\nUSE $r0\nRET", name="f")
    function = function_from_snapshot(snapshot, toy.convention())
    editor = Editor(function)
    editor.begin_allocation()
    editor.rewrite([[]])
    logs.write_log(tmp_path / "a.pmlog", (snapshot, function), input="a.mir")
    assert "function 'f' is already allocated" in Shell(tmp_path).error(command, "a.pmlog")


@pytest.mark.parametrize(
    ("kind", "stages", "flags"),
    [
        (MIR, (), ()),
        (MIR, (InsertedStage("all", "greedy", "*"),), ()),
        (BITCODE, (), ("-Xclang", "-split-dwarf-output", "-Xclang", os.devnull)),
    ],
)
def test_no_tool_is_given_a_device_to_write(tmp_path, monkeypatch, kind, stages, flags):
    def refuse_to_start(command, *_, **__):
        raise LookupError(command)

    monkeypatch.setattr(codegen, "ToolProcess", refuse_to_start)
    toolchain = find_toolchain(str(require_llvm()))
    generator = codegen.CodeGenerator(toolchain, tmp_path, None, InsertedStages(stages))
    with pytest.raises(LookupError) as start, generator.on_program(Program(kind, b"", "", flags)):
        pass
    assert "-o" in start.value.args[0]
    assert os.devnull not in start.value.args[0]
