import pytest

from tests.support.command import X86
from tests.support.tiles import FLAGS, SOURCES

DECLARATIONS = """
    declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx)
    declare x86_amx @llvm.x86.tilezero.internal(i16, i16)
"""
PHI = """
    define void @f(ptr %mem, ptr %out, i1 %which, i16 %rows) {
    entry:
      br i1 %which, label %loading, label %zeroing
    loading:
      %a = load <256 x i32>, ptr %mem, align 64
      br label %join
    zeroing:
      %zero = call x86_amx @llvm.x86.tilezero.internal(i16 %rows, i16 32)
      %other = bitcast x86_amx %zero to <256 x i32>
      br label %join
    join:
      %b = phi <256 x i32> [ %a, %loading ], [ %other, %zeroing ]
      %c = bitcast <256 x i32> %b to x86_amx
      call void @llvm.x86.tilestored64.internal(i16 %rows, i16 32, ptr %out, i64 64, x86_amx %c)
      ret void
    }
"""
COMBINE, LOWER = "x86-combine-amx-casts", "x86-lower-amx-type"


def lower(shell, text, *options):
    """The function after the combine, and after the lowering. At -O0, LLVM combines nothing."""
    shell.write("x.ll", DECLARATIONS + text)
    stops = ("--print-after", COMBINE, "--stop-after", LOWER)
    done = shell.passmgr("run", "x.ll", "-o", "out.ll", *stops, *X86, *options, "--", "-O0")
    lowered = (shell / "out.ll").read_text().partition("define")[2].partition("}")[0]
    return done.stdout + done.stderr, lowered


def compile_without_llvms_lowering(shell):
    features = "-mattr=+amx-tile,+amx-int8,+amx-bf16"
    return shell.tool("llc", f"-start-after={LOWER}", features, "out.ll", "-o", "-")


@pytest.mark.parametrize("answer", ["prevent", "revert"])
def test_the_phi_of_a_load_ends_as_a_shaped_tile_load(shell, answer):
    combined, lowered = lower(shell, PHI, "--set", f"{COMBINE}.tile-loads={answer}")
    assert "phi x86_amx" in combined
    assert ("load x86_amx" in combined) == (answer == "revert")
    assert "tileloadd64.internal(i16 %rows, i16 32, ptr %mem, i64 64)" in lowered
    assert "<256 x i32>" not in lowered
    assert "tileloadd" in compile_without_llvms_lowering(shell)


def test_a_tile_load_in_the_input_is_reverted(shell):
    text = PHI.replace("<256 x i32>", "x86_amx")
    _, lowered = lower(shell, text.replace("%other,", "%zero,").replace("x86_amx %c", "x86_amx %b"))
    assert "tileloadd64.internal(i16 %rows, i16 32, ptr %mem, i64 64)" in lowered
    assert "load x86_amx" not in lowered


def test_a_shape_that_cannot_be_deduced_names_the_value(shell):
    body = "%lost = load x86_amx, ptr %p\n store x86_amx %lost, ptr %q\n ret void"
    shell.write("x.ll", f"define void @f(ptr %p, ptr %q) {{\n{body}\n}}")
    message = shell.error("run", "x.ll", *X86)
    assert message.startswith("in function 'f', `%lost = load x86_amx, ptr %p")
    assert "shape cannot be deduced" in message


def test_lowered_kernels_need_none_of_llvms_lowering(shell):
    shell.passmgr("run", SOURCES / "kernels.c", "-o", "out.ll", *X86, "--", *FLAGS)
    lowered = (shell / "out.ll").read_text().splitlines()
    assert [line for line in lowered if "x86.cast" in line and "call" in line] == []
    assert "tdpbusd" in compile_without_llvms_lowering(shell)
