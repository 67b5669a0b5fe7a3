import pytest

from tests.support import tools


@pytest.fixture
def llvm_version() -> int:
    return tools.require_llvm()


@pytest.fixture
def passmgr_command() -> str:
    return tools.require_passmgr()
