import pytest

from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.stages import InsertedStages


def test_stages_come_back_from_a_log_as_they_went_in():
    entries = ["early:scheduler::my-enable-this:enable-that", "one:coalescer:gpr", "rest:other:*"]
    stages = InsertedStages.of_log(entries)
    assert stages.stages[0].turns_off == ("my-enable-this", "enable-that")
    assert stages.for_log() == entries


@pytest.mark.parametrize(
    "entry",
    [
        "name:pass",
        "name,other:pass:*",
        "name:pass:*:info-output-file",
        "name:pass:*:enable-",
        "name:pass:*:enable-this=1",
        pytest.param("name:pass:*" + ":enable-enable-a" * 100 + "!", id="ambiguous"),
    ],
)
def test_anything_else_is_refused_at_once(entry):
    with pytest.raises(PassmgrError, match="does not describe a stage"):
        InsertedStages.of_log([entry])
