"""A source is compiled once, by the job of clang's own driver, and its log replays all the same."""

import json

import pytest

from benchmarks.support.toolchain import LLVM_VERSIONS
from passmgr.log.reader import LogReader
from tests.support.command import X86
from tests.support.tools import require_llvm

PLAIN = """
    static int counts[8], other[8];
    __thread int own;
    double scale(double a, double b, double c) {
    #pragma clang fp contract(off)
      double product = a * b;
      return product + c;
    }
    int count(_Atomic int *shared, int at) { return ++*shared + counts[at]++ + other[at]-- + own; }
"""


def compile_and_replay(shell, source, output, *options, flags=()):
    shell.passmgr("run", source, "-o", output, "--record", "x.pmlog", *options, "--", *flags)
    assert "the same bytes" in shell.passmgr("replay", "x.pmlog", "-o", f"again-{output}").stdout
    assert shell.same(output, f"again-{output}")
    return (shell / output).read_bytes()


@pytest.mark.parametrize(
    ("triple", "flags", "wanted"),
    [
        ("x86_64-linux-gnu", "-mfma -ffp-contract=fast", b"vfmadd"),
        ("thumbv6m-none-eabi", "-mthread-model single -w", b"adds"),
    ],
)
def test_options_of_the_language_reach_the_code_generator(shell, triple, flags, wanted):
    source = shell.write("x.c", PLAIN)
    text = compile_and_replay(shell, source, "x.s", "--target", triple, flags=flags.split())
    assert wanted in text
    assert b"__atomic" not in text


@pytest.mark.parametrize(
    ("triple", "flag", "instruction"),
    [
        ("aarch64-linux-gnu", "-march=armv8.1-a", "swp w1, w0, [x0]"),
        ("riscv64-linux-gnu", "-O2", "div a0, a0, a1"),
        ("x86_64-linux-gnu", "-masm=intel", "add eax, 7"),
    ],
)
def test_file_scope_assembly_has_the_targets_features(shell, triple, flag, instruction):
    source = shell.write("x.c", f'asm("mine: {instruction}");')
    compile_and_replay(shell, source, "x.o", "--target", triple, flags=[flag])
    assert instruction.split()[0] in shell.tool("llvm-objdump", "-d", "x.o")


def test_the_assembler_searches_the_users_folders_and_the_log_names_no_other(shell):
    shell.write("data/word", "sesame")
    shell.write("x.c", r'asm(".incbin \"word\"");')
    shell.passmgr("run", "x.c", "-o", "x.o", "--record", "x.pmlog", "--", "-Idata")
    shell.passmgr("replay", "x.pmlog", "-o", "y.o", "--trust-log")
    assert b"sesame" in (shell / "y.o").read_bytes()
    assert b"/usr/" not in (shell / "x.pmlog").read_bytes()


def test_a_message_of_code_generation_names_its_line(shell):
    shell.write("x.c", 'void f(void) {\n  asm("no_such_thing");\n}')
    assert "x.c:2:7: error: invalid instruction" in shell.attempt("run", "x.c", "-o", "x.o").stderr


@pytest.mark.parametrize("llvm", [LLVM_VERSIONS[0], LLVM_VERSIONS[-1]])
@pytest.mark.parametrize(
    ("triple", "flags"),
    [
        ("x86_64-pc-windows-msvc", "-fno-pic -g -gcodeview -mno-incremental-linker-compatible"),
        ("x86_64-w64-mingw32", "-g"),
        ("x86_64-linux-gnu", "-g -grecord-gcc-switches -frecord-command-line -gz -gdwarf-aranges"),
        (
            "x86_64-linux-gnu",
            "-mcmodel=medium -fbasic-block-sections=all -femulated-tls -Wa,--noexecstack",
        ),
        (
            "x86_64-linux-gnu",
            "-fsanitize=address -fstack-size-section -fno-addrsig -fembed-bitcode",
        ),
        ("arm64-apple-macos12", "-g -Oz"),
        ("aarch64-linux-gnu", "-mbranch-protection=bti -moutline -fveclib=SLEEF -mtls-size=32"),
        ("powerpc64le-linux-gnu", "-fno-pic -fdata-sections -fno-unique-section-names"),
        ("armv7-linux-gnueabi", "-mfloat-abi=softfp -mimplicit-it=always -mglobal-merge"),
        ("mips-linux-gnu", "-mno-check-zero-division"),
        ("hexagon", "-G0"),
    ],
)
def test_any_object_replays_without_being_trusted(shell, llvm, triple, flags):
    options = ("--target", triple, "--llvm", require_llvm(llvm))
    written = compile_and_replay(
        shell, shell.write("x.c", PLAIN), "x.o", *options, flags=flags.split()
    )
    assert b"bridge-" not in written or "-fembed-bitcode" in flags


def test_symbols_that_code_generation_adds_get_the_same_numbers_in_a_replay(shell):
    source = """
        static int a, b, c;
        const char *pick(int n) { static int seen; seen += a++ + b++ + c++; return n ? "x" : "y"; }
        static char big[4096], more[4096], most[4096];
        int sum(int n) { return big[n]++ + more[n]++ + most[n]++; }
    """
    options = ("--target", "powerpc64le-linux-gnu")
    assert b"_MergedGlobals." in compile_and_replay(
        shell, shell.write("x.c", source), "x.s", *options
    )


@pytest.mark.parametrize(
    ("flags", "made"),
    [
        ("-g -gsplit-dwarf", "x.dwo"),
        ("-fstack-usage", "x.su"),
        ("-ftime-trace", "x.json"),
        ("-fsave-optimization-record", "x.opt.yaml"),
        ("@flags", "x.d"),
        ("--config ./flags", "x.d"),
    ],
)
def test_further_outputs_and_files_of_flags_work(shell, flags, made):
    shell.write("flags", "-MD")
    compile_and_replay(shell, "hello.c", "x.o", flags=flags.split())
    assert (shell / made).stat().st_size


def test_an_external_assembler_follows(shell):
    shell.passmgr("run", "hello.c", "-o", "x.o", "--", "-fno-integrated-as")
    shell.passmgr("run", "hello.c", "-o", "y.o")
    assert shell.output_of("x.o") == shell.output_of("y.o")


def test_one_clang_compiles(shell):
    shell.passmgr("doctor")
    messages = shell.passmgr("run", "hello.c", "-o", "x.o", "--record", "x.pmlog", "-vv").stderr
    assert messages.count("starting ") == messages.count(" -cc1 ") == 1


def test_a_flag_that_changes_the_triple_chooses_its_pipeline(shell):
    source = shell.write("x.c", "int f(int a) { return a; }")
    summary = json.loads(shell.passmgr("run", source, *X86, "--json", "--", "-m32").stdout)
    assert summary["allocator"] == "generic"


@pytest.mark.parametrize(
    ("first", "second"),
    [("arm64-linux-gnu", "aarch64-linux-gnu"), ("ppc32-linux-gnu", "powerpc-unknown-linux-gnu")],
)
def test_two_spellings_of_a_triple_are_one(shell, first, second):
    shell.write("x.c", "int f(int a) { return a + 1; }")
    for one, other in ((first, second), (second, first)):
        shell.tool("clang", f"--target={one}", "-O1", "-S", "-emit-llvm", "x.c")
        shell.passmgr(
            "run", "x.ll", "--target", other, "--record", "x.pmlog", "--", f"--target={one}"
        )
        shell.passmgr("run", "x.pmlog", "--target", one, "-o", "x.o")
    assert "not 'riscv64'" in shell.error("run", "x.ll", "--target", "riscv64")


def test_a_log_holds_no_path_that_the_object_lacks(shell):
    model = "--set", "advisor.training-log=t.pmtrain", "--advisor", "development"
    flags = ("-g", f"-ffile-prefix-map={shell.folder}=.")
    shell.passmgr(
        "run", shell / "hello.c", "-o", "x.o", "--record", "x.pmlog", *model, "--", *flags
    )
    shell.passmgr("replay", "x.pmlog", "-o", "x.ll")
    assert shell.folder.name.encode() not in (shell / "x.pmlog").read_bytes()
    assert shell.folder.name not in (shell / "x.ll").read_text()
    with LogReader(shell / "x.pmlog") as log:
        assert log.header.pipeline["advisor"]["options"]["training-log"] == "t.pmtrain"
