"""Small logs on the toy target, with decisions written out so that they never change."""

import msgpack

from passmgr.driver.request import PipelineChoice, RunRequest
from passmgr.driver.run import run
from passmgr.log.format import EmbeddedModule, Header, Note
from passmgr.log.framing import seal
from passmgr.log.writer import LogWriter
from passmgr.machine.editor import Editor
from passmgr.machine.patch import encode_patch
from passmgr.machine.snapshot import function_from_snapshot
from tests.support import toy
from tests.support.events import event

R0, R1, R2 = 1, 2, 3
SUM, LIMIT = ~0, ~1
MODULE = EmbeddedModule(
    kind="bitcode", data=b"the user's secret program", flags=["-O2"], output_kind=".o"
)

# Both values live across the call, and only $r2 survives it.
LOOP = """
    bb0 -> bb1
        %0 = OP
        %1 = OP
    bb1 freq=8 -> bb1 bb2
        CALL
        USE %0
        USE %1
        USE %1
        CMP $sp
        BRANCH bb1
    bb2
        RET
"""


def loop_snapshot(name):
    """As under -g: instruction N is on line 10 + N, and the values are `sum` and `limit`."""
    snapshot = toy.snapshot(LOOP, name=name, files=["loop.c"], variables=["sum", "limit"])
    entries = [entry for block in snapshot["blocks"] for entry in block[5]]
    for number, entry in enumerate(entries):
        entry.append(number)
    snapshot["locations"] = [[0, 10 + number] for number in range(len(entries))]
    snapshot["names"] = [[SUM, 0], [LIMIT, 1]]
    return snapshot


def allocate_loop(function, evicts=True):
    """Give $r2 to `sum`, then ask whether `limit` may evict it. The loser is spilled."""
    editor = Editor(function)
    editor.record(event("pass", "greedy"))
    editor.begin_allocation()
    editor.record(event("enqueue", SUM, "assign", 20, 0.25, "new"))
    editor.record(event("enqueue", LIMIT, "assign", 10, 0.5, "new"))
    editor.assign(SUM, R2, "free")
    candidates = [[R2, [SUM], 0.25]]
    editor.record(event("question", "evict", LIMIT, candidates, R2 * evicts, "default", None))
    if evicts:
        editor.evict(SUM, LIMIT, "weight")
        editor.assign(LIMIT, R2, "weight")
    _spill(editor, *((SUM, 0.25) if evicts else (LIMIT, 0.5)))
    editor.record(event("pass", "virtregrewriter"))
    editor.rewrite([[], [R2, 0], []])
    editor.record(event("checked"))


def _spill(editor, reg, weight):
    function = editor.function
    slot = editor.create_slot(toy.GPR, reg)
    editor.record(event("spill", reg, slot, weight, "no-register"))
    for instruction in [i for i in function.instructions if i.reads(reg) or i.defines(reg)]:
        block, piece = function.blocks[instruction.block], editor.create_register(toy.GPR, reg)
        editor.rename(reg, piece, [instruction])
        if instruction.defines(piece):
            editor.insert_store(slot, piece, block, instruction.next, "spill")
        else:
            editor.insert_reload(piece, slot, block, instruction, "spill")
        editor.record(event("enqueue", piece, "done", 30, 1e30, "spill"))
        editor.assign(piece, R0, "free")


def loop(name="f", evicts=True):
    """A function for `write_log`. It costs 38 if `limit` evicts `sum`, and 70 if not."""
    snapshot = loop_snapshot(name)
    function = function_from_snapshot(snapshot, toy.convention())
    allocate_loop(function, evicts)
    return snapshot, function


def start_log(path, **header):
    fields = {"passmgr_version": "0.1.0", "llvm_version": "22.1.0", "triple": "toy", "input": "a.c"}
    writer = LogWriter(path, Header(**{**fields, **header}))
    writer.note(Note(stage="ir", pass_name="lower", function="f", text="lowered", details={"n": 2}))
    writer.module(MODULE)
    writer.target(msgpack.packb(toy.target_fields()))
    writer.convention(msgpack.packb(toy.convention_fields()))
    return writer


def add(writer, snapshot, function):
    writer.function(msgpack.packb(snapshot), function, encode_patch(function))


def write_log(path, *functions, **header):
    with start_log(path, **header) as writer:
        for snapshot, function in functions or [loop("f"), loop("g", evicts=False), loop("h")]:
            add(writer, snapshot, function)
    return path


def records(path):
    """Each record as plain msgpack gives it, with the offset of its end."""
    with open(path, "rb") as file:
        unpacker = msgpack.Unpacker(file)
        return [(record, unpacker.tell()) for record in unpacker]


def assemble(plain_records):
    """A log of these records, with right seals and a right index."""
    content, functions, others = b"", [], {}
    for record in plain_records:
        fields = {key: value for key, value in record.items() if key != "seal"}
        if fields.get("type") == "function":
            functions.append([fields.get("name"), fields.get("stage"), len(content)])
        elif fields.get("type") == "end":
            fields.pop("start", None)
            fields.update(
                functions=functions, records=others, start=len(content).to_bytes(8, "big")
            )
        elif fields.get("type") in ("module", "note", "target", "convention"):
            others.setdefault(fields["type"], []).append(len(content))
        content += seal(fields)
    return content


def edit_log(path, kind, change):
    """Change the first record of a kind, as a tool that follows the format could."""
    plain = [record for record, _ in records(path)]
    change(next(record for record in plain if record["type"] == kind))
    path.write_bytes(assemble(plain))
    return path


def run_allocator(path, *snapshots, settings=(), advisor=None, plugins=()):
    """Record what today's allocator makes of these snapshots."""
    functions = [(each, function_from_snapshot(each, toy.convention())) for each in snapshots]
    unallocated = write_log(path.with_name("unallocated.pmlog"), *functions)
    pipeline = path.with_name("toy.yaml")
    pipeline.write_text("passes: [greedy, virtregrewriter, stack-slot-coloring, regalloc-check]")
    choice = PipelineChoice(
        source=str(pipeline), settings=settings, advisor=advisor, plugin_files=plugins
    )
    run(RunRequest(input=str(unallocated), record=path, pipeline=choice))
    return path
