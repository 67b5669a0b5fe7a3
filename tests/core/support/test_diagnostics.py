import json
import subprocess
import sys

import pytest

from passmgr.core.support import diagnostics
from passmgr.core.support.errors import PassmgrError
from tests.core.toy import make, run


@pytest.fixture(autouse=True)
def default_configuration():
    diagnostics.configure()
    yield
    diagnostics.configure()


def talk(self, function):
    self.log.debug("whisper")
    self.log.info("hello", count=2)
    return False


def test_json_lines_carry_the_pass_and_the_function(capsys):
    diagnostics.configure(1, "json")
    run(make("a", talk))
    expected = {"pass": "a", "function": "f", "count": 2, "event": "hello", "level": "info"}
    assert json.loads(capsys.readouterr().err) == expected


def test_only_warnings_are_written_by_default_and_without_escapes(capsys):
    run(make("a", talk))
    diagnostics.get_logger(function="\x1b[2J").warning("odd\x9b name")
    assert capsys.readouterr() == ("", "passmgr: warning: odd\\x9b name function=\\x1b[2J\n")


def test_errors_carry_no_escapes():
    assert str(PassmgrError("é \x1b[31m\nnext")) == "é \\x1b[31m\nnext"


def test_heavy_modules_are_imported_late():
    program = (
        "import sys, passmgr.core.manager.manager, passmgr.core.pipeline.loader;"
        "passmgr.core.support.diagnostics.get_logger().info('unseen');"
        "print({'yaml', 'structlog'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
