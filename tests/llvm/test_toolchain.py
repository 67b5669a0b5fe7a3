import pytest

from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.toolchain import find_toolchain, missing_packages


def install(folder, version, *, headers=True):
    major = version.partition(".")[0]
    prefix = folder / f"llvm-{major}"
    (prefix / "bin").mkdir(parents=True)
    for tool in ("clang", "llc", "llvm-config", "llvm-dis"):
        (prefix / "bin" / tool).touch(0o755)
    (folder / f"llvm-config-{major}").symlink_to(prefix / "bin/llvm-config")
    if headers:
        (prefix / "include/llvm/Config").mkdir(parents=True)
        (prefix / "include/llvm/Config/llvm-config.h").write_text(
            f'#define LLVM_DEFAULT_TARGET_TRIPLE "toy"\n#define LLVM_VERSION_STRING "{version}"\n'
        )
    return prefix


@pytest.fixture(autouse=True)
def only_what_the_test_installs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("PASSMGR_LLVM", raising=False)


def test_the_newest_complete_llvm_is_the_default(tmp_path):
    install(tmp_path, "19.1.7")
    install(tmp_path, "20.1.2")
    install(tmp_path, "22.1.0", headers=False)
    assert (find_toolchain().version, find_toolchain().default_triple) == ("20.1.2", "toy")
    assert missing_packages(22) == ["llvm-22-dev"]


def test_llvm_is_chosen_by_version_or_folder(tmp_path):
    prefix = install(tmp_path, "19.1.7")
    install(tmp_path, "22.1.0")
    for wanted in ("19", "19.1.7", str(prefix), str(prefix / "bin")):
        assert find_toolchain(wanted).prefix == prefix


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (None, "apt install clang-22 llvm-22 llvm-22-dev"),
        ("20", "apt install clang-20 llvm-20 llvm-20-dev"),
        ("14", "LLVM 14 is not supported"),
        ("nowhere", "there is no LLVM at 'nowhere'"),
    ],
)
def test_a_missing_llvm_says_what_to_do(wanted, message):
    with pytest.raises(PassmgrError, match=message):
        find_toolchain(wanted)
