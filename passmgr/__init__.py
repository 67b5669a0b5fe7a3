"""passmgr's public API: `__init__.pyi` lists it, and docs/api.md describes it."""

_attached: list = []


def _exports() -> list:
    """Each name is imported on first use, and even the list only then: passmgr-cc needs none."""
    if not _attached:
        from lazy_loader import attach_stub

        _attached.extend(attach_stub(__name__, __file__))
    return _attached


def __getattr__(name: str) -> object:
    find, _, names = _exports()
    return names if name == "__all__" else find(name)


def __dir__() -> list[str]:
    return _exports()[2]
