import pytest

from passmgr.llvm import bridge_cache
from passmgr.llvm.bridge_cache import ensure_bridge
from passmgr.llvm.toolchain import find_toolchain
from tests.support.command import TIME_LIMIT


def test_parallel_starts_build_the_bridge_once(shell):
    cache = shell / "cache"
    starts = [shell.start("doctor", PASSMGR_CACHE_DIR=str(cache)) for _ in range(3)]
    messages = [start.communicate(timeout=TIME_LIMIT)[1] for start in starts]

    assert [start.returncode for start in starts] == [0, 0, 0]
    assert "".join(messages).count("building the bridge") == 1
    assert [path.suffix for path in cache.iterdir() if path.suffix != ".lock"] == [".so"]


def test_a_cache_that_cannot_be_written_names_the_way_out(shell):
    assert "Set PASSMGR_CACHE_DIR" in shell.error("doctor", PASSMGR_CACHE_DIR="hello.c/cache")


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_bridge_that_is_empty_or_cut_short_is_built_again(shell, monkeypatch, kept):
    whole = ensure_bridge(find_toolchain())
    content = whole.read_bytes()
    monkeypatch.setenv("PASSMGR_CACHE_DIR", str(shell.folder))
    monkeypatch.setattr(bridge_cache, "compile_library", lambda *ask: ask[3].write_bytes(content))
    (shell / whole.name).write_bytes(content[: int(kept * len(content))])
    assert ensure_bridge(find_toolchain()).read_bytes() == content
