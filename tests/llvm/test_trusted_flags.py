import pytest

from passmgr.core.support.errors import UsageError
from passmgr.llvm.program import llc_flags
from passmgr.llvm.trusted_flags import untrusted_among


def test_usual_flags_are_trusted_in_a_log_of_the_driver():
    usual = "-Os -gdwarf-4 -mavx2 -mno-red-zone -mcpu=x+y -fno-pic -fsanitize=address,undefined"
    options = "-mllvm -regalloc-csr-first-time-cost=5 -Xclang -target-cpu -Xclang x"
    assert untrusted_among(f"{usual} {options}".split(), for_driver=True) == []


def test_a_log_with_settings_is_trusted_only_with_llvms_options():
    assert untrusted_among(["-mllvm", "-generate-type-units", "-O2"], for_driver=False) == ["-O2"]


@pytest.mark.parametrize(
    "text",
    [
        *("-fplugin=x.so", "-mllvm -load=x.so", "-B", "x.c", "-o", "@x", "-Xclang -load"),
        *("-fno-integrated-as", "-mllvm -info-output-file=x", "-multi-lib-config=x", "-Wa,-I,x"),
        "-Xclang -split-dwarf-output -Xclang x",
        "-Xclang -split-dwarf-file -Xclang @x",
        *("-gsplit-dwarf", "-gen-reproducer", "-fbasic-block-sections=list=x"),
    ],
)
def test_a_flag_that_could_touch_a_file_is_not_trusted(text):
    assert untrusted_among(["-O2", *text.split()], for_driver=True) == [text]


def test_one_word_cannot_pass_for_two():
    assert untrusted_among(["-mllvm -enable-ipra"], for_driver=False)


def test_llc_gets_the_flags_in_its_own_spelling():
    given = "-O2 -fPIC -O3 -fno-pic -mcpu=x -mllvm -mattr=+y"
    assert llc_flags(given.split()) == ["-O3", "-relocation-model=static", "-mcpu=x", "-mattr=+y"]
    with pytest.raises(UsageError, match="'-g' is a flag of clang"):
        llc_flags(["-g"])
