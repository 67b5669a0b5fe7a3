import copy
import operator
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import cached_property

import pytest

from passmgr.core.manager.readonly import ReadOnlyError, read_only


@dataclass(eq=False)
class Tree:
    parent: "Tree | None" = None
    children: list["Tree"] = field(default_factory=list)

    def grow(self):
        self.children.append(Tree(self))
        return self.children[-1]

    def is_parent_of(self, other):
        return other.parent is self

    @cached_property
    def size(self):
        return 1 + sum(child.size for child in self.children)


def sample():
    tree = Tree()
    tree.grow()
    return {
        "list": [[1], [2]],
        "set": {1, 2},
        "pair": (1, [2]),
        "queue": deque([1]),
        "groups": defaultdict(list),
        "bytes": bytearray(2),
        "tree": tree,
    }


@pytest.mark.parametrize(
    "change",
    [
        lambda view: view.clear(),
        lambda view: operator.setitem(view, "new", 1),
        lambda view: operator.delitem(view["list"], 0),
        lambda view: operator.ior(view["set"], {3}),
        lambda view: operator.setitem(view["bytes"], 0, 1),
        lambda view: view.get("list")[0].append(1),
        lambda view: next(iter(view.values())).sort(),
        lambda view: dict(view.items())["set"].add(3),
        lambda view: view["list"][:1][0].append(1),
        lambda view: view["list"].copy()[0].append(1),
        lambda view: view["pair"][1].pop(),
        lambda view: view["queue"].popleft(),
        lambda view: view["groups"]["missing"].append(1),
        lambda view: view["tree"].grow(),
        lambda view: setattr(view["tree"].children[0], "parent", None),
        lambda view: vars(view["tree"]).clear(),
    ],
)
def test_no_change_gets_through_at_any_depth(change):
    real = sample()
    before = repr(real)
    with pytest.raises(ReadOnlyError, match="the sample"):
        change(read_only(real, "the sample"))
    assert repr(real) == before


def test_a_view_reads_like_the_real_thing():
    real = sample()
    view = read_only(real, "the sample")
    assert view == real and real == view and len(view) == 7 and "set" in view
    assert isinstance(view["tree"], Tree) and isinstance(view["list"], list)
    assert {3} | view["set"] == {1, 2, 3} and view["set"] - {1} == {2} and view["set"] <= {1, 2}
    assert sorted(view["list"], reverse=True) == [[2], [1]]
    assert view["groups"]["missing"] == [] and not real["groups"]
    assert view["tree"].size == 2
    assert {real["tree"]: "found"}[view["tree"]] == "found"


def test_methods_that_compare_by_identity_still_answer_rightly():
    tree = Tree()
    child = tree.grow()
    view = read_only(tree, "the tree")
    assert view.is_parent_of(child) and view.is_parent_of(view.children[0])
    assert not view.is_parent_of(tree)


def test_copies_are_the_callers_to_change():
    real = sample()
    view = read_only(real, "the sample")
    view["set"].copy().add(3)
    copy.copy(view["list"]).clear()
    copy.deepcopy(view)["list"][0].append(5)
    assert (real["set"], real["list"]) == ({1, 2}, [[1], [2]])
