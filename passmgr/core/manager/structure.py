"""The schedule as llc's -debug-pass=Structure shows it, supposing that every pass edits."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from passmgr.core.manager.runner import Group, Slot
from passmgr.core.manager.schedule import Schedule

Item = dict[str, Any]


def structure_data(schedule: Schedule) -> Item:
    immutable = [slot.name for slot in schedule.slots if slot.is_immutable]
    stages = [
        {"name": stage, "passes": _stage_items(groups)}
        for stage, groups in schedule.stages.items()
        if groups
    ]
    items = [item for stage in stages for _, item in _walk(stage, 0)]
    return {
        "arguments": immutable + [item["name"] for item in items if item["kind"] != "manager"],
        "immutable": immutable,
        "stages": stages,
    }


def render_structure(data: Item) -> str:
    lines = ["Pass Arguments: " + "".join(f" -{name}" for name in data["arguments"])]
    lines += data["immutable"]
    for stage in data["stages"]:
        lines.append(f"  ModulePass Manager (stage {stage['name']})")
        lines += ["  " * depth + item["name"] for depth, item in _walk(stage, 2)]
    return "\n".join(lines)


def _walk(parent: Item, depth: int) -> Iterator[tuple[int, Item]]:
    for item in parent.get("passes", ()):
        yield depth, item
        yield from _walk(item, depth + 1)


def _stage_items(groups: tuple[Group, ...]) -> list[Item]:
    items: list[Item] = []
    valid: set[Slot] = set()
    for on_functions, steps in groups:
        inner: list[Item] = []
        for step in steps:
            for analysis in _missing(step.slot, valid):
                level = inner if analysis.is_function_analysis else items
                level.append({"kind": "analysis", "name": analysis.name})
            item: Item = {"kind": "pass", "name": step.slot.name}
            valid = {analysis for analysis in valid if step.slot.preserves(analysis)}
            if on_functions:
                inner.append(item)
            else:  # it asks for function analyses on the fly
                items.append({**item, "passes": [_function_manager(inner)]} if inner else item)
                inner, valid = [], _of_module(valid)
        if on_functions:
            items.append(_function_manager(inner))
            valid = _of_module(valid)
    return items


def _missing(user: Slot, valid: set[Slot]) -> Iterator[Slot]:
    for analysis in user.required:
        if not analysis.is_immutable and analysis not in valid:
            yield from _missing(analysis, valid)
            valid.add(analysis)
            yield analysis


def _of_module(analyses: set[Slot]) -> set[Slot]:
    return {analysis for analysis in analyses if analysis.is_module_analysis}


def _function_manager(items: list[Item]) -> Item:
    return {"kind": "manager", "name": "FunctionPass Manager", "passes": items}
