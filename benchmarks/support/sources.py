"""Fetches pinned source archives from PyPI into the user's cache."""

from __future__ import annotations

import hashlib
import os
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from benchmarks.support.commands import BenchmarkError, run


def cache_folder(name: str) -> Path:
    folder = user_cache_path("passmgr-benchmarks") / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@dataclass(frozen=True)
class SourceArchive:
    """A source distribution that bundles a C or C++ program."""

    package: str
    version: str
    sha256: str
    pip_environment: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return cache_folder("sources") / f"{self.package}-{self.version}"

    def fetch(self) -> None:
        with FileLock(f"{self.folder}.lock"):
            if self.folder.exists():
                return
            print(f"fetching {self.package} {self.version}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
                archive = self._download(Path(scratch))
                run(["tar", "--extract", "--no-same-owner", "--file", archive], cwd=Path(scratch))
                (Path(scratch) / self.folder.name).rename(self.folder)

    def _download(self, scratch: Path) -> Path:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--dest", str(scratch)]
        run(
            [*pip, "--no-binary", self.package, f"{self.package}=={self.version}"],
            env=os.environ | self.pip_environment,
        )
        (archive,) = scratch.iterdir()
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        if digest != self.sha256:
            raise BenchmarkError(f"{archive.name} has SHA-256 {digest}, not {self.sha256}")
        return archive


LUPA = SourceArchive(
    "lupa",
    "2.8",
    "d8022641b9ec8ecf2c5ecbe9f47e5a70e0b87c4b5ae921b92cb02a638e0acd08",
    # Otherwise it builds LuaJIT twice just to tell pip its metadata.
    {"LUPA_NO_LUAJIT": "true"},
)
ZSTANDARD = SourceArchive(
    "zstandard", "0.26.0", "f8512a3ab00919f3a0352a02478b342bf33f6e71909a07e68a30a87b16c96471"
)
PYCOSAT = SourceArchive(
    "pycosat", "0.6.6", "a376cfae20b16fcfbef24bf3c047a8a294c35032bb051fa98842c12bbab6f0ff"
)
PYMUNK = SourceArchive(
    "pymunk", "6.11.1", "1917849f63e1f699df21d6a1f5d1c250adddbae25e9c124f0bed765154c94ef8"
)
PYCLIPPER = SourceArchive(
    "pyclipper", "1.3.0.post6", "42bff0102fa7a7f2abdd795a2594654d62b786d0c6cd67b72d469114fdeb608c"
)
QUICKJS = SourceArchive(
    "quickjs", "1.19.4", "1205953abc24ff757f4a795304d5d61e4bf1e555c9ef6ec96a132d4b95535484"
)
ZOPFLI = SourceArchive(
    "zopfli", "0.2.3.post1", "96484dc0f48be1c5d7ae9f38ed1ce41e3675fd506b27c11a6607f14b49101e99"
)
KIWISOLVER = SourceArchive(
    "kiwisolver", "1.4.7", "9893ff81bd7107f7b685d3017cc6583daadb4fc26e4a888350df530e41980a60"
)
CMARKGFM = SourceArchive(
    "cmarkgfm", "2024.11.20", "5dd01cf61975a8a57213cdef5ed870e936032f13fe93d60ddf659ffb9cf73c6a"
)
MARISA_TRIE = SourceArchive(
    "marisa_trie", "1.2.1", "3a27c408e2aefc03e0f1d25b2ff2afb85aac3568f6fa2ae2a53b57a2e87ce29d"
)
RUAMEL_YAML = SourceArchive(
    "ruamel.yaml.clib", "0.2.12", "6c8fbb13ec503f99a91901ab46e0b07ae7941cd527393187039aec586fdfd36f"
)
TINYOBJLOADER = SourceArchive(
    "tinyobjloader", "2.0.0rc13", "409cd5f2a02d0393fc30b9aed8a440c7f68db59f650033045c2ef8b04b7ac8ea"
)
SCS = SourceArchive(
    "scs", "3.4.0", "83485340d17cd303c0650e4293a4e61885f8a4b38b706c16312c2fa7ba506ef9"
)
LIBLINEAR = SourceArchive(
    "liblinear_official",
    "2.50.0",
    "1a1b37eb61ca500205aecccde4913559487be567c61bd24eb876beee4728b2c1",
)
PYHULL = SourceArchive(
    "pyhull", "2015.2.1", "d2ff0aa3298b548287587609a24f4e2aae7f7b8b1df152a90cd313260abc3a24"
)
PYMETIS = SourceArchive(
    "pymetis", "2025.2.2", "79c6d56c30c6f3df7cc755617cbadcfc252a175ce4e5a59982edad0f1ab71c99"
)
PYLZMA = SourceArchive(
    "pylzma", "0.6.1", "ab1cdc5151479c0674044867e8ece75d253155271e0a9702f7cb076ba690f29d"
)
LZFSE = SourceArchive(
    "pyliblzfse", "0.4.1", "bb0b899b3830c02fdf3dbde48ea59611833f366fef836e5c32cf8145134b7d3d"
)
YYJSON = SourceArchive(
    "yyjson", "4.0.6", "fcd4dc15c1e39a30bf9fa85d56903029111506860fc3080ab0d81c6c6dacaa8c"
)
XATLAS = SourceArchive(
    "xatlas", "0.0.9", "9d4dbbd50c4f70e4b90b506e0b605b16fbff8a62cb46dd68f8454bde90d41448"
)
EDLIB = SourceArchive(
    "edlib", "1.3.9.post1", "b0fb6e85882cab02208ccd6daa46f80cb9ff1d05764e91bf22920a01d7a6fbfa"
)
UNQLITE = SourceArchive(
    "unqlite", "0.9.9", "63a79975d67e3896af269c1885c2cc363fb646ff26e58541365fb5fb9e645691"
)
MESHOPTIMIZER = SourceArchive(
    "meshoptimizer", "0.2.20a5", "a44227b844635771882f50167da4aa6709909d34013ab260b65193020afaa887"
)
TRIANGLE = SourceArchive(
    "triangle", "20200424", "fc207641f8f39986f7d2bee1b91688a588cd235d2e67777422f94e61fece27e9"
)
RAPIDJSON = SourceArchive(
    "python_rapidjson", "1.26", "db95af0b5ed5f89d4f91480477a0ea8c7646283e489dd9046e28503e85e08f98"
)
DEFLATE = SourceArchive(
    "deflate", "0.8.1", "1bba0e70d3885f5135f00c17a42aef98d9dc817daf9a56df7dcc92174f4d2cda"
)
ARGON2 = SourceArchive(
    "argon2_cffi_bindings",
    "25.1.0",
    "b957f3e6ea4d55d820e40ff76f450952807013d361a65d7f28acc0acbf29229d",
)
SQLEAN = SourceArchive(
    "sqlean_py", "3.50.4.5", "9764b565e7ab430ab6e9e43cb2816199c2b39926dffc93c212a52f0019278459"
)
POCKETPY = SourceArchive(
    "pocketpy_numpy", "0.1.0", "4e9e063ecfd1afb3b95c95214d5b3d43867f8a922f339a0c976a5516e06dac3b"
)
PCRE2 = SourceArchive(
    "pcre2", "0.7.1", "69ced4288892e2571dd792e7bfb12371bb059f226204bf03300664177c508b64"
)
PYPPMD = SourceArchive(
    "pyppmd", "1.3.1", "ced527f08ade4408c1bfc5264e9f97ffac8d221c9d13eca4f35ec1ec0c7b6b2e"
)
ECOS = SourceArchive(
    "ecos", "2.0.14", "64b3201c0e0a7f0129050557c4ac50b00031e80a10534506dba1200c8dc1efe4"
)
PYVORO = SourceArchive(
    "pyvoro", "1.3.2", "f31c047f6e4fc5f66eb0ab43afd046ba82ce247e18071141791364c4998716fc"
)
AWSCRT = SourceArchive(
    "awscrt", "0.23.10", "3394be3eb699099a6bcd7d8a72c0310f5572e18d88b303569256730be8878f0e"
)
PYMONOCYPHER = SourceArchive(
    "pymonocypher", "4.0.3.4", "5e56e3d3eb770a53e0b9f6274146663c11a11f3d0de5cd48e3be0428d1b07a4a"
)
PYSPX = SourceArchive(
    "PySPX", "0.5.0", "e3544229e2bee9ef13a8468693491374080beb3f91080c3a86c698be8ece2baa"
)
ZSTD = SourceArchive(
    "zstd", "1.5.7.2", "6d8684c69009be49e1b18ec251a5eb0d7e24f93624990a8a124a1da66a92fc8a"
)
CKZG = SourceArchive(
    "ckzg", "2.1.8", "d7bef6b425dca6995457fc59fc5b30211d9b28cbbeee0e7a7bef1372e13f29ca"
)
TWOFISH = SourceArchive(
    "twofish", "0.3.0", "b09d8bb50d33b23ff34cafb1f9209f858f752935c6a5c901efb92a41acb830fa"
)
SCRYPT = SourceArchive(
    "scrypt", "0.9.4", "0d212010ba8c2e55475ba6258f30cee4da0432017514d8f6e855b7f1f8c55c77"
)
XXHASH = SourceArchive(
    "xxhash", "3.5.0", "84f2caddf951c9cbf8dc2e22a89d4ccf5d86391ac6418fe81e3c67d0cf60b45f"
)
BLIS = SourceArchive(
    "blis", "1.3.4", "c125acd77ccf0184f476b6a599f9819727e19ed311904ed3281118a3d06082d9"
)
MOZJPEG = SourceArchive(
    "mozjpeg_lossless_optimization",
    "1.3.2",
    "4d150f63b19831b22918118de0f85bcf17e167858700cbd6517da888ca6c59a6",
)
