"""The allocator's optimisation remarks are LLVM's, however the function got its allocation."""

import re

import pytest
import yaml

from tests.support.command import shell_with_hello
from tests.support.tools import require_passmgr

RECORD = ("-O2", "-g", "-c", "hello.c", "-fsave-optimization-record")


def remarks_in(path):
    documents = yaml.load_all(path.read_text(), yaml.BaseLoader)
    return [each for each in documents if each["Pass"] == "regalloc"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    shell = shell_with_hello(tmp_path_factory.mktemp("remarks"))
    compiler = f"{require_passmgr()}-cc"
    shell.execute("env", "PASSMGR_RECORD_DIR=logs", compiler, *RECORD, "-o", "ours.o")
    return shell


def test_they_stand_where_stock_clangs_do(built):
    built.tool("clang", *RECORD, "-o", "stock.o")
    ours, stocks = (
        [(each["Name"], each["DebugLoc"]) for each in remarks if each["Function"] == "hash"]
        for remarks in map(remarks_in, (built / "ours.opt.yaml", built / "stock.opt.yaml"))
    )
    assert ours == stocks
    assert [name for name, _ in ours] == ["LoopSpillReloadCopies", "SpillReloadCopies"]


def test_they_count_the_spills_and_reloads_of_the_code(built):
    done = built.passmgr("run", "hello.c", "-o", "x.s", "--", "-Rpass-missed=regalloc")
    code = (built / "x.s").read_text()
    totals = re.findall(r"remark: (.*) generated in function", done.stderr)
    for said, comment in (("reloads", "byte Reload"), ("spills", "byte Spill")):
        counted = sum(map(int, re.findall(rf"(\d+) {said}", " ".join(totals))))
        assert counted == code.count(comment) > 0


def test_a_pack_and_a_log_give_the_same(built):
    built.passmgr("export", "logs", "-o", "pack")
    built.tool("clang", *RECORD, "@pack/flags", "-o", "shipped.o")
    built.passmgr("log", "stats", "logs", "--remarks", "all.yaml")
    built.passmgr("log", "stats", "logs", "-f", "hash", "--remarks", "one.yaml")
    ours = remarks_in(built / "ours.opt.yaml")
    assert remarks_in(built / "shipped.opt.yaml") == remarks_in(built / "all.yaml") == ours
    assert remarks_in(built / "one.yaml") == [each for each in ours if each["Function"] == "hash"]


def test_a_log_without_its_program_has_none_and_says_so(built):
    built.passmgr("log", "extract", "logs", "-f", "hash", "-o", "part.pmlog")
    assert "its program" in built.error("log", "stats", "part.pmlog", "--remarks", "none.yaml")
