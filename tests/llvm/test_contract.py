"""The duties of docs/bridge.md, each under advisors that do not avoid its trouble by luck."""

import re

import pytest

from benchmarks import unruly_advisors
from benchmarks.support.toolchain import LLVM_VERSIONS
from tests.support.command import X86
from tests.support.programs import FOLDER
from tests.support.tools import require_llvm, require_llvm_tool, require_tool

CONTRACT = FOLDER / "contract"
VERIFY = ("-mllvm", "-verify-machineinstrs")
UNOPTIMISED = ("-Xclang", "-disable-llvm-passes")

advisors = pytest.mark.parametrize("advisor", ["default", "worst", "spill-all"])


def build(shell, source, output, *options, advisor="default", flags=()):
    choice = ("--plugin", unruly_advisors.__file__, "--advisor", advisor)
    shell.passmgr("run", source, "-o", output, *choice, *options, "--", *VERIFY, *flags)
    return output if output.endswith(".o") else (shell / output).read_text()


def stock(shell, source, *flags):
    return shell.tool("clang", "-O2", "-fPIC", "-S", "-o", "-", source, *flags)


@advisors
def test_a_long_jump_keeps_the_frame_pointer_that_it_restores(shell, advisor):
    built = build(shell, CONTRACT / "long_jump.c", "x.o", advisor=advisor)
    assert shell.output_of(built) == "leaving\nback with 7\n"


def test_nothing_reads_the_stack_once_a_long_jump_has_left_it(shell):
    text = build(shell, CONTRACT / "long_jump.c", "x.s", *X86, advisor="spill-all")
    [jump] = re.findall(r"\), %rbp\n(?:.*\n)*?\tjmpq\t\*.*", text.partition("\nleave:")[2])[:1]
    assert "(%rsp)" not in jump


@advisors
def test_a_second_return_of_setjmp_finds_the_values_of_the_first(shell, advisor):
    built = build(shell, CONTRACT / "resumed_values.c", "x.o", advisor=advisor)
    assert shell.output_of(built) == f"{sum((1 + n) * 3 + 1 for n in range(10))}\n"


@advisors
def test_a_value_leaves_a_funclet_in_memory(shell, advisor):
    target = ("--target", "x86_64-pc-windows-msvc")
    text = build(
        shell, CONTRACT / "funclet.cpp", "x.s", *target, advisor=advisor, flags=["-fno-pic"]
    )
    after_call = text.rpartition("recover@@")[2].partition("retq")[0]
    assert re.search(r"movl\t%\w+, -?\d*\(%rbp\)", after_call)


@pytest.mark.parametrize(
    ("triple", "load", "store", "stack"),
    [
        ("aarch64-linux-gnu", r"\tlda?xr", r"\tstl?xr", r"\[(sp|x29)"),
        ("armv7-linux-gnueabihf", r"\tldrex", r"\tstrex", r"\[(sp|r11)"),
        ("powerpc64le-linux-gnu", r"\tlwarx", r"\tstwcx", r"\((1|31)\)"),
        ("hexagon", r"= memw_locked", r"\tmemw_locked", r"\(r(29|30)\+"),
    ],
)
@advisors
def test_no_spill_code_parts_an_exclusive_pair(shell, advisor, triple, load, store, stack):
    flags = ["-mno-outline-atomics"] * triple.startswith("aarch64")
    source = CONTRACT / "exclusives.c"
    text = build(shell, source, "x.s", "--target", triple, advisor=advisor, flags=flags)
    # Those in one block, or in two that follow each other.
    pairs = re.findall(rf"{load}(?:(?!{load}|\n\.L)[\s\S])*?{store}", text)
    assert len(pairs) >= 2
    assert re.search(stack, text)
    assert not [pair for pair in pairs if re.search(stack, pair)]


@advisors
def test_thumb1_spills_a_high_register_through_a_low_one(shell, advisor):
    target = ("--target", "thumbv6m-none-eabi")
    flags = ["-fno-pic", "-fomit-frame-pointer"]
    build(shell, CONTRACT / "high_registers.c", "x.o", *target, advisor=advisor, flags=flags)
    shell.execute(require_llvm_tool("ld.lld"), "x.o", "-o", "x")
    assert shell.execute("sh", "-c", f"{require_tool('qemu-arm')} ./x; echo $?") == "42\n"


def test_a_hook_that_emits_nothing_refuses_the_function_by_name(shell):
    plugin = """
        import passmgr

        @passmgr.hookimpl
        def passmgr_passes():
            return [Reload]

        class Reload(passmgr.FunctionPass):
            name = "reload"

            def run_on_function(self, function):
                editor, entry = passmgr.Editor(function), function.blocks[0]
                high = function.registers.class_named("hgpr").id
                reg = editor.create_register(high)
                editor.insert_reload(reg, editor.create_slot(high, reg), entry, entry.first, "test")
                return True
    """
    shell.write("p.yaml", "passes: [reload]")
    options = ("--plugin", shell.write("p.py", plugin), "-p", "p.yaml", "--target", "thumbv6m-eabi")
    message = shell.error("run", shell.write("x.c", "void f(void) {}"), "-o", "x.mir", *options)
    assert "function 'f': LLVM's target has no code for a reload of class hgpr" in message


@advisors
def test_a_constant_is_computed_again_only_where_its_instruction_can(shell, advisor):
    source = "void g(long long, long long);\nvoid f(long long a) { g(a, 3); g(~a, 3); g(a, 3); }"
    options = ("--target", "avr")
    flags = ["-mmcu=atmega328p", "-fno-pic", "-w"]
    text = build(shell, shell.write("x.c", source), "x.s", *options, advisor=advisor, flags=flags)
    loaded = [int(number) for number in re.findall(r"ldi\tr(\d+)", text)]
    assert loaded
    assert min(loaded) >= 16


def stack_map_user(call, count, pointer="i64"):
    loads = "".join(f"  %v{n} = load volatile {pointer}, ptr %p\n" for n in range(count))
    operands = ", ".join(f"{pointer} %v{n}" for n in range(count))
    body = f"{loads}{call % operands}\n  ret void"
    return f'define void @f(ptr %p) gc "statepoint-example" {{\n{body}\n}}'


@pytest.mark.parametrize(
    "call",
    [
        "call void (i64, i32, ...) @llvm.experimental.stackmap(i64 1, i32 0, %s)",
        "call void (i64, i32, ptr, i32, ...) @llvm.experimental.patchpoint.void"
        "(i64 1, i32 16, ptr null, i32 0, %s)",
    ],
    ids=["stack map", "patch point"],
)
@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_a_stack_map_may_have_more_operands_than_there_are_registers(shell, triple, call):
    source = shell.write("x.ll", stack_map_user(call, 40))
    options = ("--target", triple, "--set", "greedy.folding=false")
    build(shell, source, "x.o", *options, flags=UNOPTIMISED)
    places = re.findall(
        r"#\d+: (Register|Indirect) (.*)", shell.tool("llvm-readobj", "--stackmap", "x.o")
    )
    assert len(set(places)) == 40


@advisors
def test_a_collector_may_move_more_pointers_than_calls_preserve(shell, advisor):
    pointer = "ptr addrspace(1)"
    call = (
        "%%t = call token (i64, i32, ptr, i32, i32, ...) @llvm.experimental.gc.statepoint.p0(i64 0,"
        ' i32 0, ptr elementtype(void ()) @g, i32 0, i32 0, i32 0, i32 0) ["gc-live"(%s)]'
    )
    for n in range(10):
        call += (
            f"\n  %%m{n} = call {pointer} @llvm.experimental.gc.relocate.p1(token %%t, i32 {n},"
            f" i32 {n})\n  store volatile {pointer} %%m{n}, ptr %%p"
        )
    source = shell.write("x.ll", "declare void @g()\n" + stack_map_user(call, 10, pointer))
    flags = [*UNOPTIMISED, "-mllvm", "-max-registers-for-gc-values=10"]
    build(shell, source, "x.o", *X86, advisor=advisor, flags=flags)
    places = re.findall(
        r"#\d+: (Register|Indirect) (.*)", shell.tool("llvm-readobj", "--stackmap", "x.o")
    )
    assert len(set(places)) == 10


def test_inline_assembly_gets_a_slot_where_its_operand_may_be_in_memory(shell):
    operands = ", ".join(f'"r"(cells[{n}])' for n in range(17))
    shell.write(
        "x.c", f'void f(volatile long *cells) {{ asm volatile("# %0 %16" :: {operands}); }}'
    )
    shell.passmgr("run", "x.c", "-o", "x.mir", "--stop-before", "greedy", *X86)
    assert "needs more registers" in shell.error("run", "x.mir", "-o", "y.mir")
    # Clang does not yet mark any operand as foldable, which is this bit.
    marked = re.sub(
        r"(\d+)( /\* reguse:GR64)",
        lambda m: f"{int(m[1]) | 1 << 30}{m[2]}",
        (shell / "x.mir").read_text(),
    )
    text = build(shell, shell.write("marked.mir", marked), "y.mir")
    assert len(re.findall(r"mem:m \*/, %stack", text)) == 2


@advisors
def test_the_counter_of_a_low_overhead_loop_is_not_spilled(shell, advisor):
    loads = " ".join(f"unsigned v{n} = cells[{n}];" for n in range(16))
    steps = " ".join(f"v{n} += cells[{n}] ^ v{(n + 1) % 16};" for n in range(16))
    total = " + ".join(f"v{n}" for n in range(16))
    body = f"{loads} while (n--) {{ {steps} }} return {total};"
    source = f"unsigned f(volatile unsigned *cells, int n) {{ {body} }}"
    options = ("--target", "thumbv8.1m.main-none-eabi", "--mcpu", "cortex-m55")
    flags = ["-fno-unroll-loops"]
    text = build(shell, shell.write("x.c", source), "x.s", *options, advisor=advisor, flags=flags)
    [loop] = re.findall(r"(\.LBB\w+):[^:]*(?::[^:]*)?\tle\tlr, \1", text)
    body = text.partition(f"{loop}:")[2].partition("\tle\t")[0]
    assert "[sp" in body
    assert not re.search(r"\blr\b", body)


def test_a_tuple_of_all_64_lanes_may_have_some_that_are_never_written(shell):
    require_llvm(22)
    source = """
        typedef int Wide __attribute__((ext_vector_type(32)));
        kernel void pick(global int *cells, int at, int count) {
          Wide table;
          global int *own = cells + __builtin_amdgcn_workitem_id_x();
        #pragma unroll
          for (int n = 0; n < 29; n++) table[n] = own[n * 64];
          for (int n = 0; n < count; n++) { Wide v = table; v[n] = own[n]; cells[n] = v[at]; }
        }
    """
    options = ("--target", "amdgcn-amd-amdhsa", "--mcpu", "gfx90a", "--record", "x.pmlog")
    build(shell, shell.write("x.cl", source), "x.o", *options)
    assert "proved" in shell.passmgr("check", "x.pmlog").stdout


@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "aarch64-linux-gnu", "s390x-linux-gnu"])
def test_slots_are_shared_across_classes(shell, triple):
    def frame_of(text):
        return max(map(int, re.findall(r"\.cfi_def_cfa_offset\s(\d+)", text)))

    flags = [
        "-fomit-frame-pointer",
        "-funwind-tables",
        *["-march=z13"] * triple.startswith("s390x"),
    ]
    text = build(shell, CONTRACT / "phases.c", "x.s", "--target", triple, flags=flags)
    theirs = stock(shell, CONTRACT / "phases.c", f"--target={triple}", *flags)
    assert 32 * 16 <= frame_of(text) <= frame_of(theirs) + 16


def test_a_scalable_vector_shares_no_slot_with_a_fixed_one(shell):
    source = """
        #include <arm_sve.h>
        typedef int Fixed __attribute__((vector_size(16)));
        void elsewhere(void);
        void f(volatile Fixed *fixed, int *scalable) {
          Fixed a = *fixed; elsewhere(); *fixed = a;
          svint32_t b = svld1(svptrue_b32(), scalable); elsewhere();
          svst1(svptrue_b32(), scalable, b);
        }
    """
    options = ("--target", "aarch64-linux-gnu")
    flags = ["-march=armv8.2-a+sve", "-ffreestanding"]
    text = build(shell, shell.write("x.c", source), "x.mir", *options, flags=flags)
    stacks = re.findall(r"type: spill-slot.*\s*stack-id: ([\w-]+)", text)
    assert sorted(stacks) == ["default", "scalable-vector"]


RISCV_VECTORS = """
    #include <riscv_vector.h>
    void elsewhere(void);
    #define ROUND(n) { vint8m4_t v = __riscv_vle8_v_i8m4(p + n, size); elsewhere(); \\
      __riscv_vse8_v_i8m4(p - n, v, size); elsewhere(); }
    long f(signed char *p, long size) { ROUND(1) ROUND(2) ROUND(3) return size * 2; }
"""


@pytest.mark.parametrize("llvm", [LLVM_VERSIONS[0], LLVM_VERSIONS[-1]])
def test_llvm_still_shares_the_slots_and_locates_the_variables_of_what_it_allocates(shell, llvm):
    options = ("--target", "riscv64-linux-gnu", "--llvm", require_llvm(llvm), "--record", "x.pmlog")
    source = shell.write("x.c", RISCV_VECTORS)
    text = build(shell, source, "x.s", *options, flags=["-march=rv64gcv", "-g"])
    assert "+ 4 * vlenb" in text
    assert "12 * vlenb" not in text
    assert re.search(r"DEBUG_VALUE: f:size <- \$x(8|9|1[89]|2\d)\b", text)
    assert "the same bytes" in shell.passmgr("replay", "x.pmlog", "-o", "y.s").stdout


def test_a_powerpc_function_saves_its_conditions_apart_from_r31(shell):
    source = shell.write("x.c", "int g(int); int f(int a, int b) { return a < b ? g(a) + 1 : 7; }")
    options, flags = ("--target", "powerpc-linux-gnu"), ["-O0", "-fno-pic"]
    text = build(shell, source, "x.s", *options, advisor="worst", flags=flags)
    assert "mfcr 12" in text
    saves = dict(re.findall(r"stw (12|31), (\d+)\(3?1\)", text))
    assert saves["12"] != saves["31"]
    unguarded = ("-p", "generic", "--plugin", unruly_advisors.__file__, "--advisor", "worst")
    assert "powerpc-claim-cr2" in shell.error("run", source, *options, *unguarded, "--", *flags)


@advisors
@pytest.mark.parametrize("triple", ["armv7a-linux-gnueabihf", "thumbv7a-linux-gnueabihf"])
def test_an_arm_long_jump_has_its_operands_where_it_does_not_overwrite_them(shell, advisor, triple):
    source = shell.write("x.c", "void *at[5]; void f(void) { __builtin_longjmp(at, 1); }")
    text = build(shell, source, "x.s", "--target", triple, advisor=advisor)
    assert re.search(r"ldr\tr11, \[r[01]\]\n\tbx\tr[01]\n", text)


def test_systemz_branches_to_the_first_return_of_setjmp(shell):
    program = "void *at[5]; int g(int); int f(int x) { return g(__builtin_setjmp(at) ? x : 2); }"
    text = build(shell, shell.write("x.c", program), "x.s", "--target", "s390x-linux-gnu")
    [first] = re.findall(r"stg\t%r15, 24.*\n(?:\t.*\n)*?\tj\t(\S+)\n", text)
    assert not re.search(rf"{first}:.*address taken", text)


def test_a_sparc_function_keeps_its_window_under_any_advisor(shell):
    source = shell.write("x.c", "int f(int a, int b) { return (a * b) ^ (a + 7) ^ (b - a); }")
    options = ("--target", "sparcv9-linux-gnu")
    assert "save" not in build(shell, source, "x.s", *options, flags=["-fomit-frame-pointer"])
    assert "save" in build(
        shell, source, "x.s", *options, advisor="worst", flags=["-fomit-frame-pointer"]
    )
    unguarded = ("-p", "generic", "--plugin", unruly_advisors.__file__, "--advisor", "worst")
    assert "sparc-claim-window" in shell.error("run", source, *options, *unguarded)


def test_a_variable_may_be_in_a_byte_that_32_bit_code_cannot_name(shell):
    # Of the registers that survive a call, only %ebx has a byte, so a piece gets a wider class.
    source = shell.write(
        "x.c",
        """
        int h(void); volatile char out;
        int f(void) {
          int x = h(), y = h(), z = h();
          out = x; out = y; out = z;
          h();
          return x + y * z;
        }
        """,
    )
    target = ("--target", "i686-linux-gnu")
    early = ("-o", "x.mir", "--stop-before", "greedy", "--", "-g", "-fno-pic")
    shell.passmgr("run", source, *target, *early)
    text, count = re.subn(r"(DBG_VALUE %\d+)", r"\1.sub_8bit", (shell / "x.mir").read_text())
    shell.write("y.mir", text)
    shell.passmgr("run", "y.mir", *target, "-o", "z.mir", "--", *VERIFY)
    assert count and "DBG_VALUE $sil" in (shell / "z.mir").read_text()


def test_what_a_global_register_went_into_is_not_computed_again_after_a_call(shell):
    target, flags = ("--target", "aarch64-linux-gnu"), ["-ffixed-x20"]
    text = build(shell, CONTRACT / "global_register.c", "x.s", *target, flags=flags)
    before, _, after = text.partition("bl\trebase")
    assert (before.count("x20"), after.count("x20")) == (7, 0)


@pytest.mark.parametrize("llvm", sorted({LLVM_VERSIONS[0], LLVM_VERSIONS[-1]}))
def test_only_loads_and_stores_touch_vectors_in_the_other_streaming_mode(shell, llvm):
    options = ("--target", "aarch64-linux-gnu", "--llvm", require_llvm(llvm))
    text = build(shell, CONTRACT / "streaming.c", "x.s", *options, flags=["-march=armv9-a+sme"])
    stretches = re.findall(r"(?s)\tsm(?:start|stop)\tsm\n((?:(?!\tsms).)*?)\tbl\t\w+_mode", text)
    opcodes = [set(re.findall(r"(?m)^\t([a-z]\w+)", each)) for each in stretches]
    assert len(opcodes) == 2
    assert all(each and each <= {"ldr", "ldp", "ldur", "str", "stp", "stur"} for each in opcodes)


def test_a_spilled_sign_extension_still_extends(shell):
    target, flags = ("--target", "mips64el-linux-gnuabi64"), ["-fno-pic", "-mno-abicalls"]
    text = build(shell, CONTRACT / "extension.c", "x.s", *target, flags=flags)
    assert "Spill" in text
    assert len(re.findall(r"\tsll\t.*, 0\n", text)) == 14


@advisors
def test_values_that_a_loop_defines_once_are_proved_to_outlast_a_long_jump(shell, advisor):
    assert "Spill" in build(shell, CONTRACT / "retried_values.c", "x.s", advisor=advisor)


@advisors
def test_a_function_that_preserves_all_saves_no_more_than_llvm_can_address(shell, advisor):
    loads = "".join(f"long x{n} = p[{n}]; double y{n} = p[{n}];" for n in range(30))
    stores = "".join(f"p[{n}] = x{n} + y{n};" for n in range(30))
    body = f"(volatile long *p, void g(void)) {{ {loads} g(); {stores} }}"
    source = shell.write("x.c", f"__attribute__((preserve_all)) void f{body}")
    text = build(shell, source, "x.s", "--target", "aarch64-linux-gnu", advisor=advisor)
    assert max(map(int, re.findall(r"\tstp\tx\d+, x\d+, \[sp, #(\d+)\].*Spill", text))) <= 504
