import pytest
from passmgr.llvm.flags import ClangFlags

from passmgr.core.errors import UsageError


def flags(text):
    return ClangFlags.of_user(text.split())


def test_code_generation_gets_no_flag_of_the_front_end():
    given = flags(
        "-I inc -Iinc -DKEY=1 -include a.h -MD -MF a.d -fprofile-use=p -std=c11 -Wall -c"
        " -fsanitize-ignorelist=list -g -march=haswell -mllvm -verify-machineinstrs -fnovel"
    )
    kept = "-O2 -fPIC -g -march=haswell -mllvm -verify-machineinstrs -fnovel"
    assert given.for_code_generation().words() == kept.split()
    assert given.diagnostic_words() == ["-Wall"]


@pytest.mark.parametrize(
    ("words", "level"), [("-c x.c", "0"), ("-O", "1"), ("--optimize", "1"), ("--optimize=3", "3")]
)
def test_the_level_of_a_whole_command_is_clangs(words, level):
    assert ClangFlags.of_command(words.split()).level == level


def test_the_last_level_and_target_win():
    given = flags("-O3 --target=a -Os -target b")
    assert (given.level, given.triple, flags("").level) == ("s", "b", "2")


@pytest.mark.parametrize(
    "text",
    [
        *("-flto", "-flto=thin", "-mllvm -regalloc=greedy", "-mllvm=--regalloc=basic"),
        *("-Xclang -mllvm -Xclang -regalloc=fast", "-mllvm -stop-after=greedy"),
        *("-o x.o", "--output x.o", "-S", "@flags", "other.c", "-gsplit-dwarf", "-I"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused(text):
    with pytest.raises(UsageError, match=text.replace("=", " ").split()[0]):
        flags(text)


def test_usual_flags_are_trusted_in_a_log():
    usual = "-Os -gdwarf-4 -mavx2 -mno-red-zone -mcpu=x+y -fno-pic -fsanitize=address,undefined"
    assert flags(f"{usual} -mllvm -regalloc-csr-first-time-cost=5").untrusted() == []


@pytest.mark.parametrize(
    "text",
    [
        *("-fplugin=x.so", "-Xclang -load -Xclang x.so", "-mllvm -load=x.so", "-B tools", "x.c"),
        *("-fno-integrated-as", "-mllvm -info-output-file=x", "-multi-lib-config=x", "-Wa,-I,x"),
        "-Xclang -split-dwarf-output -Xclang x",
        "-Xclang -split-dwarf-file -Xclang @x",
        *("-o x", "@x", "-gsplit-dwarf", "-gen-reproducer", "-fbasic-block-sections=list=x"),
    ],
)
def test_a_flag_that_could_touch_a_file_is_not_trusted(text):
    assert ClangFlags.of_log(["-O2", *text.split()]).untrusted() == [text]


def test_llc_gets_the_flags_in_its_own_spelling():
    given = flags("-O3 -fno-pic -mcpu=x -mllvm -mattr=+y")
    assert given.for_llc() == ["-O3", "-relocation-model=static", "-mcpu=x", "-mattr=+y"]
    with pytest.raises(UsageError, match="'-g' is a flag of clang"):
        flags("-g").for_llc()
