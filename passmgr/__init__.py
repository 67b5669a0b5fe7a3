"""passmgr's public API: `__init__.pyi` lists it, and docs/api.md describes it."""

from functools import cache


@cache
def _exports() -> tuple:
    """Each name is imported on first use, and even the list only then: passmgr-cc needs none."""
    from lazy_loader import attach_stub

    return attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    find, _, names = _exports()
    return names if name == "__all__" else find(name)


def __dir__() -> list[str]:
    return _exports()[2]
