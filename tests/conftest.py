import pytest

from tests.support import tools
from tests.support.command import Shell, shell_with_hello


@pytest.fixture
def llvm_version() -> int:
    return tools.require_llvm()


@pytest.fixture
def passmgr_command() -> str:
    return tools.require_passmgr()


@pytest.fixture
def shell(tmp_path) -> Shell:
    """A folder that holds hello.c, in which to run passmgr."""
    return shell_with_hello(tmp_path)
