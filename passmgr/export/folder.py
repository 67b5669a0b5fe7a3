"""An export's folder: a plugin, what it needs, and the flags with which clang and lld load it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Final

import msgspec

from passmgr.core.support.atomic import require_writable, write_atomically, writing
from passmgr.core.support.errors import UsageError
from passmgr.driver.files import temporary_folder
from passmgr.llvm.codegen import require_steerable
from passmgr.llvm.jobs import response_file
from passmgr.llvm.native import PLUGIN_FLAGS, compile_library
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import digest

_MANIFEST: Final = "export.json"
_FORMAT: Final = "passmgr-export"
_LOADER: Final = Path(__file__).parent / "loader.cpp"


class _Manifest(msgspec.Struct):
    format: str
    llvm: str
    files: list[str]


def require_exportable(folder: Path, toolchain: Toolchain) -> None:
    """Fail now, not after the work."""
    require_steerable(toolchain, "an export")
    if "flags" not in _files_of_export(folder) and os.path.lexists(folder / "flags"):
        raise _not_replaced(folder / "flags")


def write_export(
    folder: Path, toolchain: Toolchain, plugin: bytes, others: Mapping[str, bytes], pack: str = ""
) -> None:
    """Of an earlier export there, only its own files are replaced. `pack` is among the others."""
    earlier = _files_of_export(folder)
    # Compiler caches know a plugin by its name or by the loader's bytes.
    stamp = digest(plugin)[:12]
    plugin_name, loader = f"plugin-{stamp}.so", f"loader-{stamp}.so"
    files = {**others, plugin_name: plugin}
    files[loader] = _loader(toolchain, plugin_name, "pack" if pack else "model")
    files |= _flag_files(folder.resolve(), loader, pack)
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


def library_of(toolchain: Toolchain, what: str, sources: Mapping[str, bytes], *flags: str) -> bytes:
    """The same bytes wherever it is built."""
    with temporary_folder() as workspace, writing(workspace):
        for name, text in sources.items():
            (workspace / name).write_bytes(text)
        units, output = [workspace / name for name in sources], workspace / "library.so"
        flags = (*PLUGIN_FLAGS, f"-ffile-prefix-map={workspace}=.", *flags)
        compile_library(toolchain, what, units, output, flags)
        return output.read_bytes()


def _loader(toolchain: Toolchain, plugin: str, kind: str) -> bytes:
    major, minor = toolchain.version.split(".")[:2]
    return library_of(
        *(toolchain, "the loader", {_LOADER.name: _LOADER.read_bytes()}),
        *(f'-DPLUGIN_FILE="{plugin}"', f"-DKIND_IS_LOADED=passmgr_{kind}_is_loaded"),
        *(f"-DBUILT_FOR_MAJOR={major}", f"-DBUILT_FOR_MINOR={minor}"),
    )


def _flag_files(folder: Path, loader: str, pack: str) -> dict[str, bytes]:
    """Only a configuration file can name its own folder, and so be moved."""

    def for_compiler(place: str | Path) -> bytes:
        # A plain -mllvm would reach the assembler too. And configure's probes are in no pack, so
        # -Werror must not make them fail.
        applying = ["-Xclang", "-mllvm", "-Xclang", f"-passmgr-pack={place}/{pack}"]
        applying.append("-Wno-error=backend-plugin")
        return _quiet_flags(f"-fplugin={place}/{loader}", *(applying if pack else ()))

    options = [f"-load={folder / loader}", *([f"-passmgr-pack={folder / pack}"] if pack else ())]
    for_linker = [word for each in options for word in ("-Xlinker", f"-mllvm={each}")]
    return {
        "clang.cfg": for_compiler("<CFGDIR>"),
        "link-flags": _quiet_flags("-fuse-ld=lld", *for_linker),
        "flags": for_compiler(folder),
    }


def _quiet_flags(*flags: str) -> bytes:
    """A build passes its flags to calls that generate no code too, perhaps with -Werror."""
    return response_file(["--start-no-unused-arguments", *flags, "--end-no-unused-arguments"])
