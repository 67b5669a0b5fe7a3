"""passmgr's public API: `__init__.pyi` lists it, and docs/api.md describes it."""

_attached: list = []


def _exports() -> list:
    """Each name is imported on first use, and even the list only then: passmgr-cc needs none."""
    if not _attached:
        from lazy_loader import attach_stub

        _attached.extend(attach_stub(__name__, __file__))
    return _attached


def __getattr__(name: str) -> object:
    return __dir__() if name == "__all__" else _exports()[0](name)


def __dir__() -> list[str]:
    """Without what needs an extra even to be imported, so that `import *` works for all."""
    return [name for name in _exports()[2] if name != "AllocationEnv"]
