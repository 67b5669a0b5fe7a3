"""Tiny functions, and the cheapest allocation of each by a search of all that the checker allows.

That is to spill, reload, erase and rematerialise anywhere, to keep a dead value, and to leave a
copy in the place of its source. A place is the set of the values that it holds.
"""

import heapq
import random
from itertools import count, pairwise
from typing import NamedTuple

from tests.support.toy import build

PRICES = {"CONST": 0.2, "DERIVE": 1.0}
READS = {"CALL": 0, "CONST": 0, "IMPLICIT_DEF": 0, "COPY": 1, "EXIT": 1}
# These end a block. After `EXIT` a branch that is never taken needs its reads. A loop runs from
# `HEAD` to `BACK`.
BORDERS = ("EXIT", "HEAD", "BACK")


class Line(NamedTuple):
    opcode: str
    reads: frozenset = frozenset()
    written: int | None = None
    frequency: float = 1.0
    inputs: frozenset = frozenset()  # in the search, its reads with the undefined ones


def tiny(seed, opcodes, has_loop=False):
    rng, known, frequency = random.Random(seed), [0, 1], 1.0
    lines = [Line("OP", written=each) for each in known]
    chosen = rng.choices(opcodes, k=rng.randint(6, 9))
    if has_loop:
        chosen.insert(rng.randint(4, len(chosen)), "BACK")
        chosen.insert(rng.randint(0, 3), "HEAD")
    for opcode in chosen:
        most = READS.get(opcode, 0 if opcode in BORDERS else rng.randint(1, 2))
        reads, written = frozenset(rng.sample(known[-4:], most)), None
        if opcode not in ("CALL", "USE", *BORDERS):
            others = [each for each in known if each not in reads]
            written = rng.choice(others) if others and rng.random() < 0.3 else len(known)
            known += [written] * (written not in known)
        lines.append(Line(opcode, reads, written, frequency))
        frequency = rng.choice([0.1, 1.0, 8.0]) if opcode in BORDERS else frequency
    last = rng.sample(known, len(known) // 2)
    return lines + [Line("USE", frozenset({each}), None, frequency) for each in last]


def function_of(lines, registers):
    text, body, exits, number = [], [], [], 0
    first_exit = 1 + sum(line.opcode in BORDERS for line in lines)
    head = 0
    for line in lines:
        operands = ", ".join(f"%{each}" for each in sorted(line.reads))
        if line.opcode not in BORDERS:
            result = "" if line.written is None else f"%{line.written} = "
            body.append(f"{result}{line.opcode} {operands}")
            continue
        other = {"EXIT": f"bb{first_exit + len(exits)}", "HEAD": "", "BACK": f"bb{head}"}
        text += [f"bb{number} freq={line.frequency} -> bb{number + 1} {other[line.opcode]}", *body]
        if line.opcode == "EXIT":
            exits.append(f"{other['EXIT']} freq=0\nUSE {operands}\nRET")
        body, number = [], number + 1
        head = number if line.opcode == "HEAD" else head
    text += [f"bb{number} freq={lines[-1].frequency}", *body, "RET", *exits]
    return build("\n".join(text), registers, 0)


def cheapest(lines, registers, most_states):
    """None if the search would be too long."""
    return _Search(lines, registers).run(most_states)


class _Search:
    def __init__(self, lines, registers):
        self.lines, self.registers = [], registers
        undefined = set()  # these may be anywhere, so their reads are left out
        for line in lines:
            self.lines.append(line._replace(reads=line.reads - undefined, inputs=line.reads))
            undefined.discard(line.written)
            undefined |= {line.written} if line.opcode == "IMPLICIT_DEF" else set()
        opcodes = [line.opcode for line in lines]
        loop = [opcodes.index(each) + 1 for each in ("HEAD", "BACK") if each in opcodes]
        self.origins = [{}]  # before each line, those that can be rematerialised, by result
        for at, line in enumerate(self.lines):
            written = {line.written}
            if line.opcode == "HEAD":
                written = {each.written for each in lines[at : loop[1]]}
            origins = self.origins[-1].items()
            kept = {v: each for v, each in origins if written.isdisjoint({v, *each.inputs})}
            self.origins.append(kept | ({line.written: line} if line.opcode in PRICES else {}))
        self.useful = [frozenset()] * len(self.origins)  # before each line
        for at in [*range(len(lines) - 1, -1, -1)] * 2:
            line, origins = self.lines[at], self.origins[at]
            useful = self.useful[at + 1] - {line.written} | line.reads
            for top, bottom in pairwise(loop):
                useful |= self.useful[top] if at + 1 == bottom else set()
            for _ in origins:
                useful |= {each for v in useful if v in origins for each in origins[v].reads}
            self.useful[at] = useful

    def run(self, most_states):
        order, seen = count(), set()
        pending = [(0.0, 0, (0, frozenset(), frozenset(), None))]
        while len(seen) < most_states:
            cost, _, state = heapq.heappop(pending)
            at, held, stored, top = state  # the last is what the loop started with
            if at == len(self.lines):
                return cost
            if state in seen:
                continue
            seen.add(state)
            for price, *places in self.moves(at, held, stored):
                after = (at, *self.pruned(at, places), top)
                heapq.heappush(pending, (cost + price, -next(order), after))
            for places in self.executions(at, held, stored, top):
                places = self.pruned(at + 1, places)
                begun = {"HEAD": places, "BACK": None}.get(self.lines[at].opcode, top)
                heapq.heappush(pending, (cost, -next(order), (at + 1, *places, begun)))
        return None

    def pruned(self, at, kinds):
        useful = self.useful[at]
        return tuple(frozenset(each & useful for each in kind if each & useful) for kind in kinds)

    def with_one_more(self, held, place):
        if len(held) < self.registers:
            return [held | {place}]
        return [held - {victim} | {place} for victim in held]

    def moves(self, at, held, stored):
        frequency = self.lines[at].frequency
        for place in held - stored:
            yield frequency, held, stored | {place}
        arrivals = [(4.0, place) for place in stored - held]
        for value, origin in self.origins[at].items():
            if value in self.useful[at] and _has(held, origin.reads):
                arrivals.append((PRICES[origin.opcode], frozenset({value})))
        for price, place in arrivals:
            for after in self.with_one_more(held, place):
                yield price * frequency, after, stored
        if self.lines[at].opcode == "HEAD":  # the loop need not keep all that it starts with
            yield from ((0.0, held - {p} | {p - {e}}, stored) for p in held for e in p)
            yield from ((0.0, held, stored - {p} | {p - {e}}) for p in stored for e in p)

    def executions(self, at, held, stored, top):
        line = self.lines[at]
        new = frozenset({line.written})
        kept, saved = (frozenset(p - new for p in places if p - new) for places in (held, stored))
        if line.opcode in (*PRICES, "COPY", "IMPLICIT_DEF"):
            yield kept, saved  # erased
        if line.opcode == "COPY":
            yield from ((kept - {e} | {e | new}, saved) for e in kept if line.reads <= e)
            yield from ((kept, saved - {e} | {e | new}) for e in saved if line.reads <= e)
        if line.opcode == "CALL":
            yield frozenset(), stored
        elif line.opcode in BORDERS:
            if self.may_pass(at, held, stored, top):
                yield held, stored
        elif _has(held, line.reads) and not (line.opcode == "COPY" and line.reads):
            for after in [kept] if line.written is None else self.with_one_more(kept, new):
                yield after, saved

    def may_pass(self, at, held, stored, top):
        if self.lines[at].opcode != "BACK":
            return all(self.is_somewhere(each, at, held | stored) for each in self.lines[at].reads)
        kinds = zip(top, (held, stored), strict=True)
        return all(any(place <= each for each in now) for then, now in kinds for place in then)

    def is_somewhere(self, value, at, places):
        origin = self.origins[at].get(value)
        if _has(places, [value]) or origin is None:
            return _has(places, [value])
        return all(self.is_somewhere(each, at, places) for each in origin.reads)


def _has(places, values):
    return all(any(value in place for place in places) for value in values)
