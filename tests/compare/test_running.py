"""What `compare` sees of a command's processes, and that none outlives it."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from passmgr.compare import running
from passmgr.compare.counts import ExecutedCounts, count_lines
from passmgr.compare.processes import NoTrueCounts
from passmgr.compare.running import execute
from passmgr.core.support.errors import PassmgrError
from tests.support.command import Shell
from tests.support.tools import require_tool

PROGRAM = """
    #include <pthread.h>
    #include <signal.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <time.h>
    #include <unistd.h>
    volatile int cell;
    __attribute__((noinline)) void work(void) { for (int i = 0; i < 1000; i++) cell = i; }
    void *spin(void *nothing) { while (clock() < CLOCKS_PER_SEC / 10) work(); return nothing; }
    int main(int count, char **words) {
      pthread_t thread;
      work();
      switch (words[1][0]) {
      case 'b': spin(0); break;
      case 't': pthread_create(&thread, 0, spin, 0), pthread_join(thread, 0); break;
      case 's': return system("./program plain");
      case 'e': execl("/bin/true", "true", (char *)0); break;
      case 'f': if (fork()) wait(0); break;
      case 'c': if (fork()) wait(0); else work(), execl("/bin/true", "true", (char *)0); break;
      case 'l': close(creat("started", 0600)), pause();
      }
    }
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = Shell(tmp_path_factory.mktemp("running"))
    flags = ("-O1", "-pthread", "-include", "fcntl.h", shell.write("program.c", PROGRAM))
    shell.tool("clang", *flags, "-o", "program")
    shell.tool("clang", *flags, "-static", "-s", "-o", "stripped")
    return shell


@pytest.fixture
def shell(built, monkeypatch):
    monkeypatch.chdir(built.folder)
    return built


def test_waiting_threads_and_parallel_work_are_seen(shell):
    alone = execute("cd . && ./program busy | cat").activity
    assert (alone.idle_looks < alone.looks / 2, alone.has_threads) == (True, False)
    assert (
        alone.parallel_seconds
        < execute("./program b & ./program b; wait").activity.parallel_seconds
    )
    assert execute("./program threads").activity.has_threads
    assert execute("sleep 0.2").activity.idle_looks > 0


def test_launchers_and_spawned_programs_leave_the_counts_true(shell):
    require_tool("valgrind")
    counted = count_lines("exec /usr/bin/env ./program system")
    assert ExecutedCounts.of(counted.lines).accesses["work"] == 2 * 1001  # with each return
    assert counted.left_out == ["/bin/sh", "/usr/bin/env"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("exec ./program fork", "calls fork"),
        ("exec ./stripped fork", "calls fork"),
        ("exec ./stripped child", "calls fork and exec"),
        ("./program linger & until [ -e started ]; do :; done", "still ran"),
    ],
)
def test_work_that_valgrind_drops_or_repeats_gives_no_counts(shell, command, cause):
    require_tool("valgrind")
    with pytest.raises(NoTrueCounts, match=cause):
        count_lines(command)


def test_without_true_counts_the_times_come_with_the_cause(shell):
    require_tool("valgrind")
    commands = ("exec ./program exec", "./program plain", "--runs", "6", "--json")
    result = json.loads(shell.passmgr("compare", *commands).stdout)
    assert result.keys() == {"commands", "verdict", "time", "no_counts"}
    assert "./program calls exec" in result["no_counts"]


def test_counts_that_are_cut_short_are_an_error(shell):
    require_tool("valgrind")
    with pytest.raises(PassmgrError, match="cut short"):
        count_lines("trap '' XFSZ; ulimit -f 1; exec ./program plain")


def test_a_full_disk_is_an_error(monkeypatch):
    def no_room(**place):
        return open("/dev/full", "wb") if place else temporary_file()

    temporary_file = running.tempfile.TemporaryFile
    monkeypatch.setattr(running.tempfile, "TemporaryFile", no_room)
    with pytest.raises(PassmgrError, match="No space left"):
        execute("true")


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.01)
    return holds()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_program_outlives_it(tmp_path, number):
    command = "setsid sleep 60 & echo $! >new; sleep 60 & echo $! >>new; mv new pids; wait"
    with Shell(tmp_path).start("compare", command, "true", "--no-counts") as compare:
        assert wait_until((tmp_path / "pids").exists)
        compare.send_signal(number)
    processes = [Path("/proc", each) for each in (tmp_path / "pids").read_text().split()]
    try:
        assert wait_until(lambda: not any(map(Path.exists, processes)))
    finally:
        for each in filter(Path.exists, processes):
            os.kill(int(each.name), signal.SIGKILL)


def test_a_command_runs_on_the_core_that_it_is_given():
    core = max(os.sched_getaffinity(0))
    done = execute("grep Cpus_allowed_list /proc/self/status", core=core)
    assert done.tails[0].split()[1] == str(core).encode()


def test_a_batch_ends_at_the_first_command_that_fails_or_hangs():
    failed = running.execute_each(["true", "echo oops; exit 3", "true"])
    assert [each.failure() for each in failed] == ["", "exited with 3: oops"]
    [hung] = running.execute_each(["sleep 60", "true"], time_limit=0.1)
    assert hung.failure().startswith("did not end within")


@pytest.mark.parametrize("is_watched", [True, False])
def test_a_run_goes_on_after_a_pause_of_all_processes(monkeypatch, is_watched):
    monkeypatch.setattr(running, "_SECONDS_UNWATCHED", 0.05)
    pause = "sleep 0.02; kill -STOP $PPID; sleep 0.1; kill -CONT $PPID; sleep 0.02; echo done"
    runs = running.execute_each([pause] * 3, is_watched=is_watched)
    assert [(each.status, each.tails[0]) for each in runs] == [(0, b"done\n")] * 3
