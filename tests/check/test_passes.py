import pytest

from passmgr.check.errors import CheckError
from passmgr.check.passes import RegAllocCheck
from passmgr.core.passes.kinds import PassContext
from tests.support.by_hand import ByHand
from tests.support.events import rows

TEXT = "%0 = OP\nCALL\nUSE %0"


def without_a_target():
    check = RegAllocCheck()
    check.context = PassContext(None, {}, None)
    return check


def test_a_proof_is_recorded_and_changes_nothing():
    function = ByHand(TEXT).assign("r2").rewrite()
    revision = function.revision
    assert without_a_target().run_on_function(function) is False
    assert (rows(function)[-1], function.revision) == (("checked",), revision)


def test_a_wrong_function_is_not_recorded_as_checked():
    function = ByHand(TEXT).assign("r0").rewrite()
    with pytest.raises(CheckError, match="not preserved"):
        without_a_target().run_on_function(function)
    assert ("checked",) not in rows(function)
