import pytest

from tests.support import logs
from tests.support.command import Shell


@pytest.fixture
def user(tmp_path):
    """A folder with a.pmlog, whose functions f, g and h cost 38, 70 and 38. It needs no LLVM."""
    logs.write_log(tmp_path / "a.pmlog")
    return Shell(tmp_path)
