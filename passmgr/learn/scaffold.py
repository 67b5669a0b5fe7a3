"""Writes a new plugin: a package with one advisor and its test."""

from __future__ import annotations

import os
import re
import shutil
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path
from string import Template

from passmgr.core.plugins.registry import Registry
from passmgr.core.support.atomic import cannot_write
from passmgr.core.support.errors import PassmgrError, UsageError


def write_plugin(folder: Path, registry: Registry) -> None:
    """The folder's name is the advisor's."""
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UsageError(
            f"'{name}' cannot name a plugin. Start with a letter, and use letters, digits and"
            " single hyphens, as in my-policy."
        )
    if os.path.lexists(folder):
        raise PassmgrError(f"{folder} exists already. Choose another name, or move it away.")
    if registry.has("advisors", name):
        raise PassmgrError(f"an advisor '{name}' is installed already. Choose another name.")
    if any(True for _ in distributions(name=name)):
        raise PassmgrError(
            f"a package '{name}' is installed already, and pip would replace it with the plugin."
            " Choose another name."
        )
    words = re.split("[-_]", name.lower())
    package = "_".join(["passmgr_advisor", *words])  # the bare name might hide another module
    fields = {"name": name, "package": package, "cls": "".join(map(str.capitalize, words))}
    templates = {
        "pyproject.toml": "pyproject.txt",
        "README.md": "readme.txt",
        f"{package}/__init__.py": "advisor.txt",
        f"tests/test_{'_'.join(words)}.py": "test.txt",
    }
    unfinished = folder.with_name(f".passmgr-{os.urandom(6).hex()}.tmp")
    try:
        unfinished.mkdir()
        for path, template in templates.items():
            text = (files("passmgr.learn") / "templates" / template).read_text(encoding="utf-8")
            (unfinished / path).parent.mkdir(exist_ok=True)
            (unfinished / path).write_text(Template(text).substitute(fields), encoding="utf-8")
        unfinished.rename(folder)
    except OSError as error:
        raise cannot_write(folder, error) from None
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
