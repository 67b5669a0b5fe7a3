"""Each event as a plain sentence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from passmgr.inspect.text import counted, listed, number, to_json
from passmgr.inspect.values import source_line, value_label
from passmgr.log.event_validation import FIELDS
from passmgr.machine.events import limits_in
from passmgr.machine.function import MachineFunction
from passmgr.machine.listing import register_name

_UNSPILLABLE = 1e30

# By event and reason. A reason that is not here, such as a plugin's, is quoted.
_REASONS = {
    ("assign", "free"): ", which is free",
    ("assign", "hint"): ", which saves a copy",
    ("assign", "advised"): ", as the advisor chose",
    ("assign", "weight"): " by eviction",
    ("assign", "cheaper"): ", which has a shorter encoding",
    ("assign", "callee-saved"): " by eviction, in place of saving a callee-saved register",
    ("assign", "forced"): ", since it cannot do without a register",
    ("assign", "last-chance"): " by last-chance recolouring",
    ("assign", "recolored"): " in the end, which removes copies",
    ("evict", "weight"): ", as the advisor chose",
    ("evict", "hint"): ", which saves a copy there",
    ("evict", "cheaper"): ", which wants its shorter encoding",
    ("evict", "callee-saved"): ", which would otherwise save a callee-saved register",
    ("evict", "forced"): ", which cannot do without a register",
    ("evict", "last-chance"): " in last-chance recolouring",
    ("split", "region"): ", around a region where a register is to be had",
    ("split", "block"): ", around the blocks that use it",
    ("split", "local"): ", around runs of uses in its block",
    ("split", "instruction"): ", around instructions that narrow its class",
    ("split", "hint"): ", to have, where that counts, its hinted register",
    ("split", "callee-saved"): ", which is cheaper than saving a callee-saved register",
    ("spill", "no-register"): ": no register is free for it, and it wins none by eviction",
    ("spill", "callee-saved"): ", which is cheaper than saving a callee-saved register",
}
_ENQUEUED = {
    "new": "joins the queue",
    "evicted": "goes back into the queue",
    "deferred": "finds no register, and waits until the others are placed",
}
_WANTS = {
    "evict": "finds no free register",
    "cheaper": "has a free register, but others have shorter encodings",
    "hint": "has a free register, but not its hinted one",
    "free": "has several free registers",
    "save": "has a free register only at the cost of saving it",
    "split": "gets no register",
}


class Narrator:
    """Tells the journal of a function that has been replayed to its end."""

    def __init__(self, function: MachineFunction, journal: Sequence[Sequence[Any]]) -> None:
        self._function = function
        self._journal = journal
        self._weights: dict[int, list[tuple[int, float]]] = {}
        self._questions: dict[int, int] = {}
        self._copies: dict[int, list[int]] = {}  # by the number of a split
        copies: list[int] = []  # a split is recorded after its edits
        for position, event in enumerate(journal):
            if event[0] == "enqueue":
                self._weights.setdefault(event[1], []).append((position, event[4]))
                copies = []
            elif event[0] == "question":
                self._questions[position] = len(self._questions)
            elif event[0] == "split":
                self._copies[position], copies = copies, []
            elif event[0] == "copy":
                copies.append(position)

    def sentence(self, position: int) -> str:
        event = self._journal[position]
        tell: Callable[..., str] | None = None
        if event[0] in FIELDS:
            tell = getattr(self, f"_tell_{event[0]}", None)
        if tell is None or (event[0] == "question" and event[1] not in _WANTS):
            return f"An event '{event[0]}': {to_json(event[1:])[:200]}."
        return tell(position, *event[1 : 1 + len(FIELDS[event[0]])]) + "."

    def weight(self, reg: int, position: int) -> float | None:
        """As it was last queued, up to this event."""
        known = [weight for at, weight in self._weights.get(reg, ()) if at <= position]
        return known[-1] if known else None

    def _name(self, reg: int) -> str:
        function = self._function
        if reg >= 0:
            return register_name(function, reg)
        original = function.original(reg)
        label = value_label(function, original)
        return label if original == reg else f"%{~reg} (of {label.replace(' (', ' ').rstrip(')')})"

    def _weighed(self, reg: int, weight: float | None) -> str:
        name = self._name(reg)
        if weight is None:
            return name
        text = describe_weight(weight)
        return f"{name[:-1]}, {text})" if name.endswith(")") else f"{name} ({text})"

    def _at(self, instruction: int, block: int) -> str:
        source = source_line(self._function, self._function.instructions[instruction])
        return describe_place(block, source)

    def _instruction(self, id: int) -> str:
        return f"instruction {id} ({self._function.instructions[id].opcode})"

    def _class(self, class_id: int) -> str:
        return self._function.registers.classes[class_id].name

    def _tell_enqueue(
        self, _: int, reg: int, _stage: Any, _priority: Any, weight: float, reason: str
    ) -> str:
        return f"{self._weighed(reg, weight)} {_ENQUEUED.get(reason, 'joins the queue')}"

    def _tell_assign(self, _: int, reg: int, physical: int, reason: str) -> str:
        return f"{self._name(reg)} gets {self._name(physical)}{_why('assign', reason)}"

    def _tell_evict(self, at: int, reg: int, physical: int, by: int, reason: str) -> str:
        own, other = self.weight(reg, at), self.weight(by, at)
        text = f"{self._weighed(reg, own)} is evicted from {self._name(physical)}"
        why = _why("evict", reason)
        if reason == "weight" and own is not None and other is not None and other > own:
            why = ", which is heavier"
        return f"{text} by {self._weighed(by, other)}{why}" if by else f"{text} ({reason})"

    def _tell_question(
        self, at: int, topic: str, reg: int, moves: list[Any], answer: int, advisor: str, _: Any
    ) -> str:
        head = f"Question {self._questions[at]}: {self._weighed(reg, self.weight(reg, at))}"
        if topic == "split":
            verb = "try a split" if answer else "spill it"
            return f"{head} {_WANTS[topic]}. Advisor '{advisor}' chooses to {verb}"
        offers = [
            f"{self._name(physical)} from {listed([self._name(each) for each in victims], 2)}"
            f" at {describe_weight(weight)}"
            if victims
            else self._name(physical)
            for physical, victims, weight, *_ in sorted(moves, key=lambda m: (m[0] != answer, m[2]))
        ]
        more = f", or {len(offers) - 3} more" if len(offers) > 3 else ""
        nothing = "to do without" if topic == "save" else "to evict nothing"
        return (
            f"{head} {_WANTS[topic]}. It could take {', or '.join(offers[:3])}{more}."
            f" Advisor '{advisor}' chooses {self._name(answer) if answer else nothing}"
        )

    def _tell_split(self, at: int, reg: int, pieces: list[int], physical: int, reason: str) -> str:
        text = f"{self._name(reg)} is split into {listed([f'%{~each}' for each in pieces])}"
        text += _why("split", reason)
        text += f": {self._name(physical)}" if physical else ""
        copies = (self._journal[position] for position in self._copies.get(at, ()))
        cuts = list(dict.fromkeys(self._at(copy[1], copy[4]) for copy in copies))
        return f"{text}. It is cut in {listed(cuts, 4)}" if cuts else text

    def _tell_spill(self, _: int, reg: int, slot: int, weight: float, reason: str) -> str:
        fate = f"is spilled to slot {slot}" if slot >= 0 else "is rematerialised at each use"
        return f"{self._weighed(reg, weight)} {fate}{_why('spill', reason)}"

    def _tell_pass(self, _: int, name: str) -> str:
        return f"The pass '{name}' starts"

    def _tell_note(self, _: int, text: str, details: dict[str, Any]) -> str:
        return f"A note: {text}" + (f" {to_json(details)[:200]}" if details else "")

    def _tell_attempt(
        self, _: int, attempt: int, _variant: Any, _seed: Any, cost: float, default: float
    ) -> str:
        return f"Attempt {attempt} costs {number(cost)}, against {number(default)} by default"

    def _tell_begin_allocation(self, _: int) -> str:
        return "Allocation begins"

    def _tell_checked(self, _: int) -> str:
        return "The checker proves the allocation"

    def _tell_llvm_tally(self, *_: Any) -> str:
        return "LLVM's own allocator runs; the log keeps only what it added"

    def _tell_create(self, _: int, reg: int, class_id: int, _parent: int) -> str:
        return f"{self._name(reg)} is made, of class {self._class(class_id)}"

    def _tell_set_class(self, _: int, reg: int, class_id: int, reason: str) -> str:
        return f"{self._name(reg)} gets the class {self._class(class_id)} ({reason})"

    def _tell_affinity(self, _: int, reg: int, source: int, weight: float, reason: str) -> str:
        return (
            f"{self._name(reg)} and {self._name(source)} should share a register, or a copy runs"
            f" {number(weight)} times ({reason})"
        )

    def _tell_restrict(self, _: int, reg: int, allowed: list[int], reason: str) -> str:
        return f"{self._name(reg)} may have only {', '.join(map(self._name, allowed))} ({reason})"

    def _tell_shape(self, _: int, reg: int, scope: int, shape: int, reason: str) -> str:
        return f"{self._name(reg)} has shape {shape} of scope {scope} ({reason})"

    def _tell_move_costs(
        self, _: int, class_id: int, spill: float, reload: float, copy: float, reason: str
    ) -> str:
        name = self._function.registers.classes[class_id].name
        return (
            f"In class {name} a spill costs {spill:g} times the usual, a reload {reload:g} and a"
            f" copy {copy:g} ({reason})"
        )

    def _tell_portions(self, _: int, classes: list[int], reason: str) -> str:
        names = ", ".join(self._function.registers.classes[id].name for id in classes)
        return f"Parts of tuples may move alone, as {names} ({reason})"

    def _tell_prologue(self, _: int, block: int, length: int, reason: str) -> str:
        return f"Nothing may precede the first {length} instructions of bb.{block} ({reason})"

    def _tell_bypass(self, _: int, start: int, end: int, sealed: bool, reason: str) -> str:
        what = "No move may stand" if sealed else "Some lanes miss all moves"
        return f"{what} between instructions {start} and {end} ({reason})"

    def _tell_bar_stack(self, _: int, starts: list[int], ends: list[int], reason: str) -> str:
        return f"No spill code may stand from instructions {starts} to {ends} ({reason})"

    def _tell_move(self, _: int, instruction: int, before: int, reason: str) -> str:
        place = "to the end of its block" if before < 0 else f"before instruction {before}"
        return f"Instruction {instruction} moves {place} ({reason})"

    def _tell_budget(self, _: int, limits: list[int], allowance: float, name: str) -> str:
        return f"With {self._limits(limits)}: {name}, worth {allowance:g} in spills"

    def _tell_limit(self, _: int, limits: list[int], reason: str) -> str:
        return f"Allocation may use {self._limits(limits) or 'all registers'} ({reason})"

    def _limits(self, limits: list[int]) -> str:
        classes = self._function.registers.classes
        return " and ".join(f"{n} of {classes[id].name}" for id, n in limits_in(limits).items())

    def _tell_usage(self, _: int, details: dict[str, Any]) -> str:
        return "It uses " + ", ".join(f"{name} {value}" for name, value in details.items())

    def _tell_create_slot(self, _: int, slot: int, _class: int, reg: int) -> str:
        return f"Slot {slot} is made" + (f" for {self._name(reg)}" if reg else "")

    def _tell_insert(
        self, _: int, id: int, opcode: str, _operands: Any, block: int, _before: int, reason: str
    ) -> str:
        return f"{opcode} is inserted in {self._at(id, block)} ({reason})"

    def _tell_copy(self, _: int, id: int, reg: int, source: int, block: int, *_rest: Any) -> str:
        return f"{self._name(source)} is copied to %{~reg} in {self._at(id, block)}"

    def _tell_store(self, _: int, id: int, slot: int, reg: int, block: int, *_rest: Any) -> str:
        return f"{self._name(reg)} is stored to slot {slot} in {self._at(id, block)}"

    def _tell_reload(self, _: int, id: int, reg: int, slot: int, block: int, *_rest: Any) -> str:
        return f"{self._name(reg)} is reloaded from slot {slot} in {self._at(id, block)}"

    def _tell_remat(
        self, _: int, id: int, reg: int, _origin: int, _quiet: bool, block: int, *_rest: Any
    ) -> str:
        return f"{self._name(reg)} is computed again in {self._at(id, block)}"

    def _tell_repeat_debug_value(self, _: int, _id: int, _origin: int, block: int, _b: int) -> str:
        return f"A debug value is stated again in bb.{block}"

    def _tell_erase(self, _: int, id: int, reason: str) -> str:
        return f"The {self._instruction(id)} is erased ({reason})"

    def _tell_set_operand(self, _: int, id: int, index: int, _operand: Any, reason: str) -> str:
        return f"Operand {index} of {self._instruction(id)} is changed ({reason})"

    def _tell_rename(self, _: int, old: int, new: int, ids: list[int]) -> str:
        return f"%{~new} replaces {self._name(old)} in {counted(len(ids), 'instruction')}"

    def _tell_fold(self, _: int, id: int, reg: int, slot: int) -> str:
        return f"The {self._instruction(id)} uses slot {slot} in place of {self._name(reg)}"

    def _tell_fold_constant(self, _: int, id: int, reg: int, _origin: int) -> str:
        return f"The {self._instruction(id)} loads the constant {self._name(reg)} itself"

    def _tell_share_slots(self, _: int, slots: list[int]) -> str:
        return f"Slots are shared: {len(slots)} become {len(set(slots))}"

    def _tell_rewrite(self, _: int, _live_ins: Any) -> str:
        return "Each virtual register is replaced by its assignment"


def describe_weight(weight: float) -> str:
    return "unspillable" if weight >= _UNSPILLABLE else f"weight {number(weight)}"


def describe_place(block: int, source: tuple[str, int] | None) -> str:
    return f"bb.{block}" + (f" at {describe_line(source)}" if source else "")


def describe_line(source: tuple[str, int]) -> str:
    return f"{source[0].rpartition('/')[2]}:{source[1]}"


def _why(kind: str, reason: str) -> str:
    return _REASONS.get((kind, reason), f" ({reason})")
