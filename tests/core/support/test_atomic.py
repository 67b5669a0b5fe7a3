import os
import stat
import threading

import pytest

from passmgr.core.support.atomic import (
    atomic_output,
    derived_from,
    require_writable,
    write_atomically,
)
from passmgr.core.support.errors import PassmgrError


def test_an_existing_file_survives_a_failure(tmp_path):
    output = tmp_path / "a.o"
    output.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(output) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert output.read_text() == "old"
    assert os.listdir(tmp_path) == ["a.o"]


def test_a_new_file_has_ordinary_permissions(tmp_path):
    (tmp_path / "ordinary").touch()
    write_atomically(tmp_path / "a.o", b"new")
    assert (tmp_path / "a.o").stat().st_mode == (tmp_path / "ordinary").stat().st_mode


def test_a_link_is_written_through_and_its_file_keeps_its_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (b"new", 0o600)


@pytest.mark.parametrize(
    ("sources", "existing", "expected"),
    [
        ([0o644, 0o600], 0o666, 0o600),
        ([0o440], 0o755, 0o750),
        ([0o644], 0o600, 0o600),
        ([], 0o666, 0o666),
    ],
)
def test_an_output_is_never_more_open_than_its_sources(tmp_path, sources, existing, expected):
    files = [tmp_path / str(number) for number in range(len(sources) + 1)]
    for file, mode in zip(files, [existing, *sources], strict=True):
        file.touch()
        file.chmod(mode)
    with derived_from(files[1:]), atomic_output(files[0]) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == expected
    assert stat.S_IMODE(files[0].stat().st_mode) == expected


def test_a_group_that_may_read_the_source_does_not_pass_that_to_another(tmp_path, monkeypatch):
    source = tmp_path / "source"
    source.touch(0o640)
    monkeypatch.setattr(os, "getegid", lambda: source.stat().st_gid + 1)
    with derived_from([source]):
        write_atomically(tmp_path / "output", b"secret")
    assert stat.S_IMODE((tmp_path / "output").stat().st_mode) == 0o600


def test_a_pipe_is_written_and_not_replaced(tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write_atomically(pipe, b"new")
    reader.join(60)
    assert received == [b"new"]
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    ("name", "why"),
    [(".", "Is a directory"), ("no/a.o", "No such file"), ("file/a.o", "Not a directory")],
)
def test_an_impossible_output_is_refused_before_any_work(tmp_path, name, why):
    (tmp_path / "file").touch()
    with pytest.raises(PassmgrError, match=f"cannot write .*: {why}"):
        require_writable(tmp_path / name)
