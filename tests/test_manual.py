"""The manual agrees with the product."""

import re
import shlex

import pytest

import passmgr
from tests.support.command import Shell
from tests.support.tools import REPOSITORY, require_llvm

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def test_the_api_page_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)`", (REPOSITORY / "docs" / "api.md").read_text()))
    assert set(passmgr.__all__) <= listed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_names_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_commands_of_the_readme_work(tmp_path):
    require_llvm()
    (tmp_path / "examples").symlink_to(REPOSITORY / "examples")
    for line in re.findall(r"^passmgr (.*)", PAGES[0].read_text(), re.MULTILINE):
        Shell(tmp_path).passmgr(*shlex.split(line, comments=True))
    assert (tmp_path / "again.o").read_bytes() == (tmp_path / "hello.o").read_bytes()
