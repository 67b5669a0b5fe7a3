import pytest

from benchmarks.support.toolchain import LLVM_VERSIONS
from passmgr.log.reader import LogReader
from tests.support.command import X86
from tests.support.tools import require_llvm

PLUGIN = """
    import ctypes, passmgr
    from ctypes import c_char_p, c_size_t, c_void_p

    @passmgr.hookimpl
    def passmgr_passes():
        return [Rename]

    class Rename(passmgr.ModulePass):
        name = "rename"

        def run_on_module(self, module):
            module.note("vectorised" if "<4 x i32>" in str(module) else "scalar")
            rename = module.api("LLVMSetValueName2", None, c_void_p, c_char_p, c_size_t)
            found = [function for function in module.functions if function.name == "before"]
            for function in found:
                rename(function.handle, b"after", 5)
            return bool(found)
"""

# Each kind of thing that a module holds has to survive being put back into clang.
PROGRAM = """
    extern "C" int printf(const char *, ...);
    struct Counter { int count = printf("made "); };
    inline Counter shared;
    asm(".globl in_assembly; in_assembly: movl $5, %eax; ret");
    extern "C" {
    int in_assembly();
    __attribute__((noinline)) void before(int *x, int n) { for (int i = 0; i < n; i++) x[i] *= 3; }
    int seven() { return 7; }
    int aliased() __attribute__((alias("seven")));
    void *choose() { return (void *)seven; }
    int chosen() __attribute__((ifunc("choose")));
    }
    int main(int count, char **) {
      static void *places[] = {&&none, &&one};
      int x[40] = {1, 2};
      before(x, 39 + count);
      goto *places[count];
    none:
      return 1;
    one:
      printf("%d %d %d %d %d", shared.count, in_assembly(), aliased(), chosen(), x[1]);
    }
"""


@pytest.fixture
def renaming(shell):
    shell.write("early.yaml", "extends: x86_64\nstages: {ir-before-vectorize: [rename]}")
    return ["--plugin", shell.write("rename.py", PLUGIN), "-p", "early.yaml", *X86]


@pytest.mark.parametrize("llvm", [LLVM_VERSIONS[0], LLVM_VERSIONS[-1]])
def test_edit_reaches_the_vectoriser_and_the_rest_of_the_module_survives(shell, renaming, llvm):
    words = ("-o", "x.o", "--record", "x.pmlog", "--llvm", require_llvm(llvm), "--", "-g")
    shell.passmgr(
        "run", shell.write("x.cpp", PROGRAM), *renaming, *words, "-fno-threadsafe-statics"
    )

    assert shell.output_of("x.o") == "made 5 5 7 7 6"
    code = shell.tool("llvm-objdump", "--disassemble-symbols=after", "--line-numbers", "x.o")
    assert "paddd" in code and "x.cpp:8" in code
    assert 'DW_AT_name\t("i")' in shell.tool("llvm-dwarfdump", "x.o")
    with LogReader(shell / "x.pmlog") as log:
        assert [(n.stage, n.text) for n in log.notes()] == [("ir-before-vectorize", "scalar")]


def test_stage_that_changes_nothing_leaves_the_object_as_it_is(shell, renaming):
    shell.passmgr("run", "hello.c", "-o", "with.o", *renaming)
    shell.passmgr("run", "hello.c", "-o", "without.o", *X86)
    assert shell.same("with.o", "without.o")


@pytest.mark.parametrize("flags", ["-O0", "-Xclang -disable-llvm-passes"])
def test_stage_runs_without_the_optimiser_too(shell, renaming, flags):
    source = shell.write("x.c", "void before(void) {}")
    shell.passmgr("run", source, "-o", "x.ll", *renaming, "--", *flags.split())
    assert "@after()" in (shell / "x.ll").read_text()
