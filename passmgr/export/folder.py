"""An export's folder: a plugin, its source, and the flags with which clang and lld load it."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Final

import msgspec

from passmgr.core.support.atomic import require_writable, write_atomically, writing
from passmgr.core.support.errors import UsageError
from passmgr.driver.files import temporary_folder
from passmgr.llvm.native import compile_library
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import digest

_MANIFEST: Final = "export.json"
_FORMAT: Final = "passmgr-export"
_LOADER: Final = Path(__file__).parent / "loader.cpp"


class _Manifest(msgspec.Struct):
    format: str
    llvm: str
    files: list[str]


def write_export(folder: Path, toolchain: Toolchain, sources: Mapping[str, bytes]) -> None:
    """Of an earlier export there, only its own files are replaced."""
    earlier = _files_of_export(folder)
    # Compiler caches know a plugin by its name or by the loader's bytes.
    stamp = digest(repr((toolchain.version, sources)).encode())[:12]
    plugin, loader = f"plugin-{stamp}.so", f"loader-{stamp}.so"
    files = {**sources, _LOADER.name: _LOADER.read_bytes()}
    files |= _libraries(toolchain, sources, plugin, loader)
    files |= _flag_files(folder.resolve(), loader)
    if foreign := [name for name in files.keys() - earlier if os.path.lexists(folder / name)]:
        raise _not_replaced(folder / min(foreign))
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    # First, so that an export that is cut short can be made again.
    _write_manifest(folder, toolchain, {*earlier, *files})
    for name, content in files.items():
        write_atomically(folder / name, content)
    for name in earlier - files.keys():
        (folder / name).unlink()
    _write_manifest(folder, toolchain, set(files))


def _files_of_export(folder: Path) -> set[str]:
    if not folder.exists():
        return set()
    if not folder.is_dir():
        raise _not_replaced(folder)
    require_writable(folder / _MANIFEST)
    present = set(os.listdir(folder))
    if _MANIFEST not in present:
        return set()
    try:
        manifest = msgspec.json.decode((folder / _MANIFEST).read_bytes(), type=_Manifest)
    except msgspec.DecodeError:
        raise _not_replaced(folder / _MANIFEST) from None
    if manifest.format != _FORMAT:
        raise _not_replaced(folder / _MANIFEST)
    return present.intersection(manifest.files)


def _not_replaced(path: Path) -> UsageError:
    return UsageError(
        f"{path} exists and is not of an export, so it is not replaced. Name another folder."
    )


def _write_manifest(folder: Path, toolchain: Toolchain, files: set[str]) -> None:
    manifest = msgspec.to_builtins(_Manifest(_FORMAT, toolchain.version, sorted(files)))
    write_atomically(folder / _MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")


def _libraries(
    toolchain: Toolchain, sources: Mapping[str, bytes], plugin: str, loader: str
) -> dict[str, bytes]:
    major, minor = toolchain.version.split(".")[:2]
    facts = [
        f'-DPLUGIN_FILE="{plugin}"',
        f"-DBUILT_FOR_MAJOR={major}",
        f"-DBUILT_FOR_MINOR={minor}",
    ]
    with temporary_folder() as workspace, writing(workspace):
        for name, text in sources.items():
            (workspace / name).write_bytes(text)
        units = [workspace / name for name in sources]
        flags = ["-O2", "-fvisibility-inlines-hidden", f"-ffile-prefix-map={workspace}=.", "-s"]
        compile_library(toolchain, "the plugin", units, workspace / plugin, flags)
        shutil.copy(_LOADER, workspace)
        units = [workspace / _LOADER.name]
        compile_library(toolchain, "the loader", units, workspace / loader, [*flags, *facts])
        return {name: (workspace / name).read_bytes() for name in (plugin, loader)}


def _flag_files(folder: Path, loader: str) -> dict[str, bytes]:
    """Only a configuration file can name its own folder, and so be moved."""
    return {
        "clang.cfg": _response_file(f"-fplugin=<CFGDIR>/{loader}"),
        "link-flags": _response_file("-fuse-ld=lld", "-Xlinker", f"-mllvm=-load={folder / loader}"),
        "flags": _response_file(f"-fplugin={folder / loader}"),
    }


def _response_file(*flags: str) -> bytes:
    """A build passes its flags to calls that generate no code too, perhaps with -Werror."""
    words = ("--start-no-unused-arguments", *flags, "--end-no-unused-arguments")
    return b"".join(
        os.fsencode(re.sub(r"""[\s"'\\]""", r"\\\g<0>", each)) + b"\n" for each in words
    )
