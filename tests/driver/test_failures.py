import os
import signal

import pytest

from tests.support.command import TIME_LIMIT, X86, with_pass
from tests.support.tools import require_llvm


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("absent.c", 1, "cannot read absent.c: No such file"),
        ("notes.txt", 1, "cannot tell what 'notes.txt' holds"),
        ("cut.bc", 1, "cannot read the bitcode"),
        ("bad.c", 1, "clang failed on 'bad.c'"),
        ("bad.ll", 1, "clang failed on 'bad.ll'"),
        ("bad.mir --allow-mir", 1, "llc failed"),
        ("bad.pmlog", 1, "bad.pmlog is not a passmgr log"),
        ("bad.c --record absent/x.pmlog", 1, "cannot write absent/x.pmlog"),
        ("hello.c --record ./hello.c", 2, "both the input and the log"),
        ("hello.c --record x.o", 2, "both the output and the log"),
        ("hello.c -o x.exe", 2, "cannot tell what to write"),
        ("hello.c --target x86-64", 1, "Did you mean 'x86_64'?"),
        ("hello.c --mcpu quantum", 1, "knows no CPU 'quantum'"),
        ("hello.c --stop-after greedy", 2, "stops early cannot write 'x.o'"),
        ("hello.c -p empty.yaml", 1, "leaves virtual registers in function 'hash'"),
        ("hello.c --allocator gcc", 2, "there is no allocator 'gcc'"),
        ("hello.c -- -flto", 2, "the linker would allocate"),
        ("hello.c -- -mllvm -regalloc=greedy", 2, "LLVM's allocator in place"),
        ("hello.c -- -Xclang -mllvm -Xclang -stop-after=greedy", 2, "cut LLVM's pipeline short"),
        ("hello.c -- -o y.o", 2, "own -o chooses"),
        ("hello.c -- -S", 2, "own -o chooses"),
        ("hello.c -- -E", 2, "generates no code"),
        ("hello.c -- --no-such-flag", 1, "clang failed on 'hello.c'"),
        ("hello.c -- f.c", 1, "clang failed on 'hello.c'"),
        ("f.c --target wasm32 -p aarch64", 1, "handed over no function"),
    ],
)
def test_bad_input_gives_one_error_and_spares_the_output(shell, words, status, message):
    for name in ("notes.txt", "bad.c", "bad.ll", "bad.mir", "bad.pmlog", "x.o"):
        shell.write(name, "precious")
    shell.write("f.c", "int f(int a) { return a; }")
    shell.write("empty.yaml", "passes: []")
    shell.tool("clang", "-emit-llvm", "-c", "f.c")
    (shell / "cut.bc").write_bytes((shell / "f.bc").read_bytes()[:900])
    before = set(shell.folder.iterdir())

    assert message in shell.error("run", "-o", "x.o", *words.split(), status=status)
    assert (shell / "x.o").read_text() == "precious"
    assert set(shell.folder.iterdir()) == before


def test_llvms_greedy_is_steered_only_where_it_can_be(shell):
    steering = ("run", "hello.c", "--allocator", "llvm", "--llvm")
    assert "-O0" in shell.error(*steering, require_llvm(22), "--", "-O0", status=2)
    assert "needs LLVM 22" in shell.error(*steering, require_llvm(19), status=2)


def test_inline_assembly_that_needs_too_many_registers_names_its_function(shell):
    operands = ", ".join(f'"r"(values[{index}])' for index in range(20))
    shell.write("asm.c", f'void greedy_asm(long *values) {{ asm volatile("" :: {operands}); }}')
    message = shell.error("run", "asm.c", "-o", "x.o", *X86)
    assert "greedy_asm" in message
    assert "inline assembly" in message


def test_the_log_of_a_failed_run_is_kept_beside_an_older_one(shell):
    options = with_pass(shell, "assert function.name != 'main', 'not main'; return False")
    shell.write("x.pmlog", "older")
    message = shell.error("run", "hello.c", "--record", "x.pmlog", *options)

    assert "pass 'mine'" in message
    assert message.endswith("x.pmlog.partial.\n")
    assert (shell / "x.pmlog").read_text() == "older"
    assert "a run that failed" in shell.error("replay", "x.pmlog.partial")
    assert "replayed 2 functions" in shell.passmgr("replay", "x.pmlog.partial", "--partial").stdout


STALL = """
    print(open(f"/proc/self/task/{os.getpid()}/children").read(), flush=True)
    while not os.path.exists("go"):
        os.sched_yield()
    return False
"""


@pytest.fixture
def stalled(shell):
    """A run that waits in its first function for a file `go`, and the process id of its clang."""
    shell.passmgr("doctor")
    options = ("-o", "x.o", "--record", "x.pmlog", *with_pass(shell, STALL))
    with shell.start("run", "hello.c", *options, TMPDIR=str(shell.folder)) as run:
        yield run, int(run.stderr.readline())
        run.kill()
    assert not (shell / "x.o").exists()


def last_words(run):
    """Standard error closes only when clang, which shares it, has ended too."""
    return run.communicate(timeout=TIME_LIMIT)[1]


@pytest.mark.parametrize(
    ("number", "word"), [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated")]
)
def test_an_interrupt_ends_both_sides_and_keeps_the_log(shell, stalled, number, word):
    run, _ = stalled
    run.send_signal(number)
    assert (
        last_words(run) == f"passmgr: error: {word}\nThe log so far is kept in x.pmlog.partial.\n"
    )
    assert run.returncode == 128 + number
    assert not list(shell.folder.glob("passmgr-*"))


def test_clang_ends_when_python_dies(stalled):
    run, _ = stalled
    run.kill()
    assert "the passmgr process has ended" in last_words(run)


def test_python_ends_when_clang_dies(shell, stalled):
    run, clang = stalled
    os.kill(clang, signal.SIGKILL)
    shell.write("go", "")
    assert "clang died of signal 9 (Killed) at or after function 'hash'" in last_words(run)
    assert run.returncode == 1
