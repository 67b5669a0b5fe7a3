"""Nobody may read what is made from a log who cannot read the log."""

import os
import stat

import pytest

import passmgr
from tests.support import logs
from tests.support.command import X86, shell_with_hello

TRAINING_LOG = "--advisor development --set training-log=out.pmtrain"


@pytest.fixture(autouse=True)
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The folder `logs` has an open log and a private one."""
    shell = shell_with_hello(tmp_path_factory.mktemp("private"))
    (shell / "logs").mkdir()
    shell.passmgr("run", "hello.c", *X86, "--record", "logs/open.pmlog")
    shell.passmgr("run", "logs/open.pmlog", "--set", "greedy.folding=false", "--record", "p.pmlog")
    (shell / "p.pmlog").chmod(0o600)
    (shell / "logs/private.pmlog").symlink_to(shell / "p.pmlog")
    return shell


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize(
    "command",
    [
        "report logs -o out.html",
        "report logs/open.pmlog p.pmlog -o out.html",
        "dataset logs -o out.parquet",
        "log stats p.pmlog --remarks out.yaml",
        "log extract p.pmlog -o out.pmlog",
        "replay p.pmlog -o out.o",
        "optimize p.pmlog --seconds 0.1 -o out.pmlog",
        f"run p.pmlog -o out.s --record out.pmlog {TRAINING_LOG}",
        f"eval p.pmlog {TRAINING_LOG}",
        "tune p.pmlog --trials 1 --option greedy.folding -o out.yaml",
        "train p.pmlog --steps 0 -o out.json --compile out.py",
        "bisect logs/open.pmlog p.pmlog -o out.o -- false",
    ],
)
def test_what_a_command_makes_of_a_private_log_is_private(recorded, command):
    outputs = [word.rpartition("=")[2] for word in command.split() if "out." in word]
    for name in outputs:  # an empty file is of every kind
        (recorded / name).write_bytes(b"")
        (recorded / name).chmod(0o644)
    done = recorded.attempt(*command.split())
    for name in outputs:
        assert (recorded / name).stat().st_size, done.stderr
        assert mode_of(recorded / name) == 0o600


def test_so_is_a_pack(recorded):
    recorded.passmgr("export", "logs", "-o", "pack")
    assert {mode_of(each) for each in (recorded / "pack").iterdir()} == {0o600}


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_the_api_keeps_the_mode_of_a_log(tmp_path, mode):
    logs.write_log(tmp_path / "a.pmlog").chmod(mode)
    with passmgr.open_log(tmp_path / "a.pmlog") as log:
        log.report(tmp_path / "a.html")
        log.extract(tmp_path / "b.pmlog")
        log.function("f").save(tmp_path / "c.pmlog")
    assert {mode_of(each) for each in tmp_path.iterdir()} == {mode}
