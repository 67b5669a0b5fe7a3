import importlib.metadata
from dataclasses import dataclass

import pytest

from passmgr.core.passes.kinds import FunctionPass
from passmgr.core.passes.options import option
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.errors import PassmgrError
from tests.core import toy
from tests.core.toy import make, plugin

ADVISOR = """
from __future__ import annotations
from dataclasses import dataclass
from passmgr.core.plugins.hooks import hookimpl

print("chatter")

class Mine:
    name = "mine"

    @dataclass(frozen=True)
    class Options:
        depth: int | None = 3

@hookimpl
def passmgr_advisors():
    return [Mine]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Install plugins in a folder, and hide all others."""
    monkeypatch.syspath_prepend(tmp_path)

    def entry_points(group):
        found = importlib.metadata.distributions(path=[str(tmp_path)])
        return [entry for each in found for entry in each.entry_points.select(group=group)]

    def install(name, source):
        module = f"{tmp_path.name}_{name}"
        (tmp_path / f"{module}.py").write_text(source)
        info = tmp_path / f"{name}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}-package\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[passmgr]\n{name} = {module}\n")

    monkeypatch.setattr(importlib.metadata, "entry_points", entry_points)
    return install


def test_an_installed_plugin_is_listed_with_package_and_version(install):
    install("good", ADVISOR)
    [found] = Registry.discover().plugins
    data = found.to_data()
    assert (data["package"], data["version"], data["advisors"]) == ("good-package", "1.2", ["mine"])


def test_a_broken_installed_plugin_stops_nothing_and_is_named_later(install, capsys):
    install("bad", "import no_such_module")
    install("good", ADVISOR)
    registry = Registry.discover()
    assert "warning: plugin 'bad' failed to load" in capsys.readouterr().err
    assert registry.advisor_class("mine").name == "mine"
    with pytest.raises(PassmgrError, match=r"unknown advisor 'other'.*'bad'.*bad.py:1: Module"):
        registry.advisor_class("other")


def test_neither_of_two_installed_plugins_wins_a_name(install, capsys):
    install("one", ADVISOR)
    install("two", ADVISOR)
    registry = Registry.discover()
    assert "taken by both plugin 'one' and plugin 'two'" in capsys.readouterr().err
    with pytest.raises(PassmgrError, match="taken by both"):
        registry.advisor_class("mine")


def test_a_plugin_file_loads_once_and_prints_to_standard_error(install, tmp_path, capsys):
    path = tmp_path / "mon modèle.py"
    path.write_text(ADVISOR)
    assert Registry.discover([path, str(path)]).advisor_class("mine").Options().depth == 3
    assert capsys.readouterr() == ("", "chatter\n")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\nimport json\njson.loads('')", r"p\.py:3: JSONDecodeError"),
        ("\ndef broken(:", r"p\.py:2: SyntaxError"),
        ("raise SystemExit", r"p\.py:1: SystemExit"),
        ("x = 1", "has no hooks"),
        (ADVISOR.replace("passmgr_advisors", "passmgr_advisor"), "mean 'passmgr_advisors'"),
        (ADVISOR.replace("@hookimpl", ""), "not marked as a hook"),
        (ADVISOR.replace("advisors()", "advisors(x)"), "takes no arguments"),
        (ADVISOR.replace("[Mine]", "Mine"), "must return a list"),
        (ADVISOR.replace("return [Mine]", "pass"), "must return a list, not None"),
        (ADVISOR.replace("[Mine]", "[Mine()]"), "must return classes"),
        (ADVISOR.replace("passmgr_advisors", "passmgr_passes"), "subclasses of FunctionPass"),
        (ADVISOR.replace('"mine"', '"a/b"'), "needs a `name`"),
        (ADVISOR.replace('"mine"', '"bold"'), "taken by both plugin 'toy'"),
        (ADVISOR.replace("frozen=True", ""), "frozen=True"),
        (ADVISOR.replace("int | None", "dict"), "option 'depth' must be a bool"),
        (ADVISOR + "PASSMGR_API_VERSION = 2", "API version 2"),
    ],
)
def test_a_faulty_plugin_file_fails_at_load(tmp_path, source, message):
    (tmp_path / "p.py").write_text(source)
    with pytest.raises(PassmgrError, match=message):
        toy.registry().load_file(tmp_path / "p.py")


def test_a_pass_without_its_method_fails_at_load():
    idle = type("Idle", (FunctionPass,), {"name": "idle"})
    with pytest.raises(PassmgrError, match="Idle must define run_on_function"):
        Registry().register(plugin(passes=[idle]), "p")


def test_a_default_outside_its_own_range_fails_at_load():
    @dataclass(frozen=True)
    class Options:
        limit: int = option(0, minimum=1)

    with pytest.raises(PassmgrError, match="'limit' must be a whole number of at least 1"):
        toy.registry(make("a", Options=Options))


def test_a_target_is_found_by_its_triple():
    assert toy.registry().target_for_triple("toy64-unknown-linux") == toy.TARGET
    with pytest.raises(PassmgrError, match="Did you mean 'toy64'"):
        toy.registry().target_for_triple("toy46-unknown-linux")
