"""Tiny functions, and the cheapest allocation of each by a search of all that the checker allows.

That is to spill, reload, copy, erase and rematerialise anywhere, to keep a dead value, and to leave
a copy in the place of its source. A place is the set of the values that it holds.
"""

import heapq
import random
from itertools import count
from typing import NamedTuple

from tests.support.toy import build

PRICES = {"CONST": 0.2, "DERIVE": 1.0}


class Line(NamedTuple):
    opcode: str  # or "EXIT", which ends a block. A branch that is never taken needs its reads.
    reads: tuple = ()
    written: int | None = None
    frequency: float = 1.0


class Tiny(NamedTuple):
    lines: list
    registers: int

    def function(self):
        blocks, exits = [["", 1.0]], []
        for line in self.lines:
            operands = ", ".join(f"%{each}" for each in line.reads)
            if line.opcode == "EXIT":
                blocks.append(["", line.frequency])
                exits.append(f"USE {operands}\nRET")
            else:
                result = "" if line.written is None else f"%{line.written} = "
                blocks[-1][0] += f"{result}{line.opcode} {operands}\n"
        text = []
        for number, (body, frequency) in enumerate(blocks):
            targets = f"-> bb{number + 1} bb{len(blocks) + number}" if number < len(exits) else ""
            text.append(f"bb{number} freq={frequency} {targets}\n{body}")
        text += ["RET", *(f"bb{len(blocks) + n} freq=0\n{body}" for n, body in enumerate(exits))]
        return build("\n".join(text), self.registers, 0)


def tiny(seed, opcodes):
    rng, known, frequency = random.Random(seed), [0, 1], 1.0
    lines = [Line("OP", (), each) for each in known]
    for _ in range(rng.randint(6, 10)):
        opcode = rng.choice(opcodes)
        most = {"CALL": 0, "CONST": 0, "COPY": 1, "EXIT": 1}.get(opcode, rng.randint(1, 2))
        reads, written = tuple(rng.sample(known[-4:], most)), None
        if opcode == "EXIT":
            frequency = rng.choice([0.1, 1.0, 8.0])
        elif opcode not in ("CALL", "USE"):
            others = [each for each in known if each not in reads]
            written = rng.choice(others) if others and rng.random() < 0.25 else len(known)
            known += [written] * (written not in known)
        lines.append(Line(opcode, reads, written, frequency))
    lines += [Line("USE", (each,), None, frequency) for each in rng.sample(known, len(known) // 2)]
    return Tiny(lines, rng.choice([2, 2, 3]))


def cheapest(function):
    return _Search(function).run()


class _Search:
    def __init__(self, function):
        self.lines, self.registers = function
        self.origins = [{}]  # before each line, those that can be rematerialised, by result
        for line in self.lines:
            origins = {
                value: origin
                for value, origin in self.origins[-1].items()
                if line.written not in (value, *origin.reads)
            }
            self.origins.append(origins | ({line.written: line} if line.opcode in PRICES else {}))
        self.useful = [set()]  # before each line
        for line, origins in zip(self.lines[::-1], self.origins[-2::-1], strict=True):
            useful = self.useful[0] - {line.written} | set(line.reads)
            for _ in origins:
                useful |= {each for v in useful if v in origins for each in origins[v].reads}
            self.useful.insert(0, useful)

    def run(self):
        order, seen = count(), set()
        pending = [(0.0, 0, (0, frozenset(), frozenset()))]
        while True:
            cost, _, state = heapq.heappop(pending)
            if state[0] == len(self.lines):
                return cost
            if state in seen:
                continue
            seen.add(state)
            for price, at, held, stored in [*self.moves(*state), *self.executions(*state)]:
                useful = self.useful[at]
                places = [frozenset(e & useful for e in p if e & useful) for p in (held, stored)]
                heapq.heappush(pending, (cost + price, -next(order), (at, *places)))

    def with_one_more(self, held, place):
        if len(held) < self.registers:
            return [held | {place}]
        return [held - {victim} | {place} for victim in held]

    def moves(self, at, held, stored):
        frequency = self.lines[at - 1 if self.lines[at].opcode == "EXIT" else at].frequency
        for place in held - stored:
            yield frequency, at, held, stored | {place}
        arrivals = [(4.0, place) for place in stored - held]
        for value, origin in self.origins[at].items():
            if value in self.useful[at] and _has(held, origin.reads):
                arrivals.append((PRICES[origin.opcode], frozenset({value})))
        for price, place in arrivals:
            for after in self.with_one_more(held, place):
                yield price * frequency, at, after, stored

    def executions(self, at, held, stored):
        line = self.lines[at]
        old = frozenset({line.written})
        kept, saved = (frozenset(p - old for p in places if p - old) for places in (held, stored))
        if line.opcode == "EXIT":
            if all(self.is_somewhere(each, at, held | stored) for each in line.reads):
                yield 0.0, at + 1, held, stored
            return
        if line.opcode in (*PRICES, "COPY"):
            yield 0.0, at + 1, kept, saved  # erased
        if line.opcode == "COPY":
            for place in (each for each in kept if line.reads[0] in each):
                yield 0.0, at + 1, kept - {place} | {place | old}, saved
            for place in (each for each in saved if line.reads[0] in each):
                yield 0.0, at + 1, kept, saved - {place} | {place | old}
        elif line.opcode == "CALL":
            yield 0.0, at + 1, frozenset(), stored
        elif _has(held, line.reads):
            for after in [kept] if line.written is None else self.with_one_more(kept, old):
                yield 0.0, at + 1, after, saved

    def is_somewhere(self, value, at, places):
        origin = self.origins[at].get(value)
        if _has(places, [value]) or origin is None:
            return _has(places, [value])
        return all(self.is_somewhere(each, at, places) for each in origin.reads)


def _has(places, values):
    return all(any(value in place for place in places) for value in values)
