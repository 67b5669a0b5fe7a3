import shutil

import pytest
from passmgr_advisors import SAMPLE_LOGS

from tests.support.command import Shell


@pytest.fixture
def shell(tmp_path, monkeypatch) -> Shell:
    """A folder with logs/a.pmlog, and a cache of its own. No LLVM is needed."""
    monkeypatch.setenv("PASSMGR_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "logs").mkdir()
    shutil.copy(SAMPLE_LOGS / "pressure.pmlog", tmp_path / "logs/a.pmlog")
    return Shell(tmp_path)
