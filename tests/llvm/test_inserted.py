"""An instruction that a pass inserts gives right code, or an error that says what is wrong."""

import pytest

from benchmarks import unruly_passes
from tests.support.by_hand import ByHand
from tests.support.command import with_pass
from tests.support.verdicts import verdict

INSERT = """
    from passmgr.machine.instruction import DEF, IMPLICIT, Operand
    editor, block, named = passmgr.Editor(function), function.blocks[0], function.registers.named
    def use(name): return Operand.register(named(name))
    def new(name): return Operand.register(named(name), DEF)
    flags, one = Operand.register(named("eflags"), DEF | IMPLICIT), Operand.immediate(1)
    slot = Operand.slot(editor.create_slot(function.registers.class_named("gr64").id, 0))
    editor.insert({}, block, block.first, "test")
    return True
"""


@pytest.mark.parametrize(
    ("instruction", "cause"),
    [
        ('"MOV64rr", [new("rax"), slot]', "operand 1 cannot be a slot"),
        ('"MOV64rr", [new("rax"), one]', "operand 1 must be a register"),
        ('"MOV64ri", [new("rax"), use("rcx")]', "operand 1 must be an immediate"),
        ('"MOV64rr", [new("xmm0"), use("rcx")]', "must be of class gr64, and is $xmm0"),
        ('"MOV64rr", [use("rax"), use("rcx")]', "operand 0 must be a definition"),
        ('"NOT64r", [new("rax"), use("rcx")]', "the same register as operand 0"),
        ('"NOT64r", [slot, use("rcx")]', "operand 0 must be a register"),
        ('"SETCCr", [new("al"), one]', "it reads $eflags"),
        ('"CALL64r", [use("rax")]', "calls or control flow"),
        ('"PHI", [new("rax")]', "only LLVM itself"),
        ('"COPY", [new("al"), use("ymm0")]', "no target can copy $ymm0 to $al"),
        ('"COPY", [new("xmm0"), slot]', "$xmm0 and a slot of class gr64"),
    ],
)
def test_a_malformed_instruction_is_refused_by_name(shell, instruction, cause):
    source, options = (
        shell.write("f.c", "void f(void) {}"),
        with_pass(shell, INSERT.format(instruction)),
    )
    assert cause in shell.error("run", source, "-o", "f.o", *options)


def test_copies_of_llvms_instructions_give_the_same_program(shell):
    shell.write("p.yaml", "{extends: x86_64, insert: [{before: greedy, pass: clone}]}")
    shell.passmgr("run", "hello.c", "-o", "a.o", "--plugin", unruly_passes.__file__, "-p", "p.yaml")
    shell.tool("clang", "-c", "hello.c", "-o", "b.o")
    assert shell.output_of("a.o") == shell.output_of("b.o")


def test_the_checker_allows_no_fold_into_an_inserted_instruction():
    hand = ByHand("%0 = OP\nCMP %0")
    hand.function.baseline = None
    clone = hand.insert("CMP", list(hand.instructions[1].operands), 1)
    hand.erase(1)
    hand.editor.begin_allocation()
    slot = hand.assign("r0").slot()
    hand.store(slot, 0, clone.id)
    hand.fold(clone.id, 0, slot)
    assert "is folded into what a pass has inserted" in verdict(hand.rewrite())
