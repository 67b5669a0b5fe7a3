"""What LLVM's M68k target leaves unsaid, and its own allocator gets wrong under pressure."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr import FunctionPass, PassmgrError

if TYPE_CHECKING:
    from passmgr import Instruction, MachineFunction, Operand


class ExtendInDataRegisters(FunctionPass):
    """Keep extensions and 16-bit constants out of the address registers, which would spoil them"""

    name = "m68k-extend-in-data-registers"

    def run_on_function(self, function: MachineFunction) -> bool:
        from passmgr import Editor

        registers = function.registers
        data = [reg for name in ("dr8", "dr16", "dr32") for reg in _members(function, name)]
        results = {
            each.operands[0].reg: None
            for each in function.instructions
            if _is_extended(each) and each.operands[0].reg < 0
        }
        editor = Editor(function)
        for reg in results:
            members = registers.classes[function.classes[~reg]].members
            if allowed := [each for each in members if each in data]:
                editor.restrict(reg, allowed, "extension")
        return bool(results)


class KeepD0(FunctionPass):
    """Save %d0 around each 32-bit division, which LLVM encodes so that the remainder lands there"""

    name = "m68k-keep-d0"

    def run_on_function(self, function: MachineFunction) -> bool:
        from passmgr import Editor

        d0 = function.registers.named("d0")
        divisions = [
            each
            for block in function.blocks
            for each in block.instructions()
            if each.opcode in ("SDIVd32d32", "UDIVd32d32") and not each.defines(d0)
        ]
        if not divisions:
            return False
        editor = Editor(function)
        slot = editor.create_slot(function.registers.class_named("xr32").id, 0)
        # Also where %d0 is dead: the reload keeps later passes from reusing what it held.
        for each in divisions:
            block = function.blocks[each.block]
            store, reload = _through_slot(slot, d0, d0)
            editor.insert("COPY", store, block, each, "remainder")
            editor.insert("COPY", reload, block, each.next, "remainder")
        return True


class KeepFlags(FunctionPass):
    """Copy through the stack while the condition codes are live, and keep spills apart"""

    name = "m68k-keep-flags"

    def run_on_function(self, function: MachineFunction) -> bool:
        from passmgr import Editor
        from passmgr.machine.instruction import SLOT

        editor, copies = Editor(function), _harmful_copies(function)
        slots: dict[str, int] = {}
        for copy in copies:
            target, source = (_part(function, each) for each in copy.operands[:2])
            if copy.operands[0].reads:
                raise PassmgrError(
                    f"'{function.name}' copies into a part of a register while the condition codes"
                    " are live, for which LLVM's M68k target has no code."
                )
            target, source = _as_spilled(function, target), _as_spilled(function, source)
            size = "xr16" if target in _members(function, "xr16") else "xr32"
            if size not in slots:
                slots[size] = editor.create_slot(function.registers.class_named(size).id, 0)
            for operands in _through_slot(slots[size], target, source):
                editor.insert("COPY", operands, function.blocks[copy.block], copy, "flags")
            editor.erase(copy, "flags")
        # LLVM merges neighbouring spills into one movem, even if their slots are in another order.
        for block in function.blocks:
            for each in block.instructions():
                if any(operand.kind == SLOT for operand in each.operands):
                    for before in (each, each.next):
                        editor.insert("KILL", [], block, before, "movem")
        return bool(function.slot_classes)


def _through_slot(slot: int, target: int, source: int) -> tuple[list[Operand], list[Operand]]:
    """The operands of the store, and those of the reload."""
    from passmgr import Operand
    from passmgr.machine.instruction import DEF

    store = [Operand.slot(slot, DEF), Operand.register(source, 0)]
    return store, [Operand.register(target, DEF), Operand.slot(slot)]


def _is_extended(instruction: Instruction) -> bool:
    if instruction.opcode == "MOVI32ri":  # LLVM loads it as a word, which is sign-extended
        return 1 << 15 <= instruction.operands[1].value < 1 << 16
    return instruction.opcode.startswith(("MOVZX", "MOVSX"))


def _members(function: MachineFunction, class_name: str) -> list[int]:
    return list(function.registers.class_named(class_name).members)


def _as_spilled(function: MachineFunction, reg: int) -> int:
    """No instruction moves a byte and leaves the condition codes."""
    registers = function.registers
    name = registers.names[reg]
    return registers.named(f"w{name[1:]}") if reg in _members(function, "dr8") else reg


def _part(function: MachineFunction, operand: Operand) -> int:
    return function.registers.subregister(operand.reg, operand.sub) if operand.sub else operand.reg


def _harmful_copies(function: MachineFunction) -> list[Instruction]:
    flags = function.registers.named("ccr")
    data = {reg for name in ("dr8", "dr16", "dr32") for reg in _members(function, name)}
    live_in: set[int] = set()
    found: dict[int, Instruction] = {}
    waiting = list(function.blocks)
    while waiting:
        block = waiting.pop()
        is_live = not live_in.isdisjoint(block.successors)
        for each in reversed(block.instructions()):
            if is_live and each.opcode == "COPY":
                target, source = (_part(function, operand) for operand in each.operands[:2])
                if target in data and source not in (0, flags, target) and each.operands[1].reads:
                    found[each.id] = each
            is_live = each.reads(flags) or (is_live and not each.defines(flags))
        if is_live and block.id not in live_in:
            live_in.add(block.id)
            waiting += [function.blocks[each] for each in block.predecessors]
    return [found[number] for number in sorted(found)]
