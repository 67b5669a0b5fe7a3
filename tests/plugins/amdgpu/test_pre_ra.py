"""The stage pre-ra inside LLVM, with LLVM's verifier on."""

import re

import pytest

from tests.support.command import Shell
from tests.support.tools import REPOSITORY, require_llvm, require_llvm_tool

SHARED = REPOSITORY.parent / "shared"
CASES = REPOSITORY / "tests" / "plugins" / "amdgpu" / "pre_ra_cases.mir"
VERIFY = ("--", "-mllvm", "-verify-machineinstrs")

SPLAT = """
    define amdgpu_kernel void @splat(ptr addrspace(1) %out) {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %place = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
      %sum = call <4 x float> @llvm.amdgcn.mfma.f32.4x4x1f32(
          float 1.0, float 2.0, <4 x float> splat (float 123.0), i32 0, i32 0, i32 0)
      store <4 x float> %sum, ptr addrspace(1) %place
      ret void
    }
"""
KERNEL = """
    typedef float Row __attribute__((ext_vector_type(4)));
    #define STEP(a, b, c) __builtin_amdgcn_mfma_f32_4x4x1f32(a, b, c, 0, 0, 0)

    kernel void branches(global Row *out, global float *in, global double *scaled, float start) {
        int id = __builtin_amdgcn_workitem_id_x();
        Row sum = start;
        for (int i = 0; i < id; i++)
            sum = STEP(in[i], in[i + id], sum);
        if (in[id] > 0)
            out[id + 64] = STEP(in[1], in[id + 1], (Row)77.f);
        out[id] = sum + STEP(2.f, in[5], (Row)77.f);
        scaled[id] *= 3.14159;
    }
"""
CONSTANTS = """
    ---
    name: constants
    tracksRegLiveness: true
    body: |
      bb.0:
        liveins: $sgpr0
        ; CHECK: sreg_64 = S_MOV_B64_IMM_PSEUDO 8589934591
        ; CHECK-NEXT: sgpr_64 = S_MOV_B64_IMM_PSEUDO -4294967291
        ; CHECK-NEXT: .sub0:sreg_64 = S_MOV_B32 1
        ; CHECK-NEXT: .sub1:sreg_64 = S_MOV_B32 2
        ; CHECK-NEXT: S_NOP
        ; CHECK-NEXT: .sub1:sreg_64 = COPY $sgpr0
        undef %0.sub0:sreg_64 = S_MOV_B32 -1
        %0.sub1:sreg_64 = S_MOV_B32 1
        undef %1.sub1:sgpr_64 = S_MOV_B32 -1
        %1.sub0:sgpr_64 = S_MOV_B32 5
        undef %2.sub0:sreg_64 = S_MOV_B32 1
        %2.sub1:sreg_64 = S_MOV_B32 2
        S_NOP 0, implicit %2
        %2.sub1:sreg_64 = COPY $sgpr0
        S_ENDPGM 0, implicit %0, implicit %1, implicit %2
    ...
"""
NAIVE_PASS = """
    import passmgr

    @passmgr.hookimpl
    def passmgr_passes():
        return [Naive]

    class Naive(passmgr.FunctionPass):
        name = "naive"

        def run_on_function(self, function):
            code = function.instructions
            write = next(i for i in code if "ACCVGPR_WRITE" in i.opcode and i.operands[1].reg)
            copy = [i for i in code if i.opcode == "COPY"][-1]
            passmgr.Editor(function).set_operand(copy, 1, write.operands[1], "the first write")
            return True
"""


@pytest.fixture
def shell(tmp_path):
    require_llvm(22)
    return Shell(tmp_path)


def gpu(name="gfx908"):
    return "--target", "amdgcn-amd-amdhsa", "--mcpu", name, "--llvm", "22"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"../shared/{name} is not beside the repository")
    return SHARED / name


def run_alone(shell, source, cpu="gfx908", *options):
    shell.passmgr(
        "run", source, *gpu(cpu), "-p", "amdgpu-pre-ra", "-o", "out.mir", *options, *VERIFY
    )
    return (shell / "out.mir").read_text()


def file_check(shell, source, *options):
    shell.execute(require_llvm_tool("FileCheck", 22), source, "--input-file=out.mir", *options)


def copies_to_agprs(mir):
    return re.findall(r":a(?:gpr|reg)_\w+ = COPY (?:killed )?(\S+)", mir)


def test_copies_are_propagated_on_gfx908(shell):
    run_alone(shell, CASES)
    file_check(shell, CASES)


def test_gfx90a_keeps_its_copies(shell):
    aligned = re.sub(r"([av]reg_\d+)", r"\1_align2", CASES.read_text())
    mir = run_alone(shell, shell.write("in.mir", aligned), "gfx90a")
    assert copies_to_agprs(mir) == ["%1.sub0", "%1.sub0", "%1.sub1", "%1", "%2", "%3.sub2_sub3"]


@pytest.mark.parametrize("cpu", ["gfx900", "gfx1030"])
def test_constants_are_joined_unless_a_copy_defines_them_too(shell, cpu):
    run_alone(shell, shell.write("in.mir", CONSTANTS), cpu)
    file_check(shell, "in.mir")


def test_the_tests_of_llvms_review_pass(shell):
    review = shared("background/agpr-copy-propagation.txt").read_text()
    patch = review.partition("agpr-to-agpr-copy.mir\n")[2].partition("\nllvm/test/")[0]
    tests = re.sub(r"(?m)^\+", "", patch).replace("sreg_64_xexec", "sreg_64_xexec_xnull")
    assert tests.count("GFX908-LABEL") == 2
    run_alone(shell, shell.write("in.mir", tests))
    file_check(shell, "in.mir", "--check-prefix=GFX908")


def test_what_llvm_propagates_wrongly_is_left(shell):
    cases = [path.read_text() for path in sorted(shared("cases/agpr-copy").glob("*.mir"))]
    functions = run_alone(shell, shell.write("in.mir", "".join(cases))).split("\nname:")[1:]
    assert len(functions) == len(cases) > 0
    for function in functions:
        [copied] = copies_to_agprs(function)
        assert re.search(rf"{copied.partition('.')[0]}:a(gpr|reg)_", function), function


def test_a_plugin_that_propagates_wrongly_is_stopped_and_its_log_fails_the_check(shell):
    shell.write("naive.py", NAIVE_PASS)
    shell.write("naive.yaml", "version: 1\nstages: {pre-ra: [naive, regalloc-check]}\n")
    run = "run", shell.write("in.mir", CASES.read_text().partition("...")[0]), *gpu()
    run += "--plugin", "naive.py", "-p", "naive.yaml", "-o", "wrong.mir"
    assert "in a thread that runs the copy" in shell.error(*run)
    shell.passmgr(*run, "--no-check", "--record", "wrong.pmlog")
    assert "in a thread that runs the copy" in shell.error("check", "wrong.pmlog")


def test_a_splat_reads_no_agpr_before_the_matrix_instruction(shell):
    shell.passmgr(
        "run", shell.write("splat.ll", SPLAT), *gpu(), "-o", "splat.s", *VERIFY, "-nogpulib"
    )
    before, matrix, _ = (shell / "splat.s").read_text().partition("v_mfma")
    assert matrix
    assert "v_accvgpr_read" not in before
    sources = re.findall(r"v_accvgpr_write_b32 a\d+, (v\d+)", before)
    assert sources == [sources[0]] * 4


def test_a_real_kernel_gets_what_llvms_pass_gives_it(shell):
    def stop(when):
        llc = require_llvm_tool("llc", 22)
        shell.execute(llc, "-mcpu=gfx908", f"-stop-{when}", "kernel.ll", "-o", "in.mir")
        return (shell / "in.mir").read_text()

    def gains(mir):
        agprs = r"(%\d+)\.sub\d+:areg_\d+ = COPY \1\b"
        return len(re.findall(agprs, mir)), mir.count("S_MOV_B64_IMM_PSEUDO")

    shell.write("kernel.cl", KERNEL)
    flags = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx908", "-nogpulib", "-O2", "-S", "-emit-llvm"]
    shell.execute(require_llvm_tool("clang", 22), *flags, "kernel.cl")
    llvms = gains(stop("after=amdgpu-pre-ra-optimizations"))
    untouched = gains(stop("before=amdgpu-pre-ra-optimizations"))
    assert untouched[0] > llvms[0] and untouched[1] < llvms[1]
    assert gains(run_alone(shell, "in.mir", "gfx908", "--record", "run.pmlog")) == llvms

    shell.passmgr("check", "run.pmlog")
    shell.passmgr("replay", "run.pmlog", "-o", "again.mir")
    assert shell.same("out.mir", "again.mir")

    stop("before=greedy")
    assert gains(run_alone(shell, "in.mir")) == llvms
