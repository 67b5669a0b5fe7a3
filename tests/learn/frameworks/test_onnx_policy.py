import json
import sys

import onnx
import pytest
from onnx import TensorProto, helper

import passmgr
from tests.support.tools import REPOSITORY, require_llvm

WIDTH = len(passmgr.FEATURE_NAMES)
VERSION = {"passmgr.feature_version": "1"}


def write_linear(path, weights, facts=VERSION, rows=None, outputs=1):
    width, matrix = len(weights), [each for each in weights for _ in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["rows", "weights"], ["scores"])],
        "linear",
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [rows, width])],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [rows, outputs])],
        [helper.make_tensor("weights", TensorProto.FLOAT, [width, outputs], matrix)],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, facts)
    onnx.save(model, path)


def scores(path, *advisor, **options):
    with passmgr.open_log(path) as log:
        return [each.allocate(*advisor, **options).score() for each in log]


@pytest.mark.parametrize(
    ("question", "names", "weights"),
    [
        ("evict", passmgr.FEATURE_NAMES, {"nr_interferences": 1.0}),
        ("evict", (*passmgr.FEATURE_NAMES, "is_default"), {"is_default": -1.0}),
        ("priority", passmgr.FEATURE_NAMES, {"use_def_density": -8.0}),
        ("save", passmgr.COST_FEATURE_NAMES, {"adds_save": -1.0}),
    ],
)
def test_it_decides_as_the_same_model_in_json(shell, question, names, weights):
    facts = {**VERSION, "passmgr.cost_feature_version": "1", "passmgr.question": question}
    write_linear(shell / "m.onnx", [weights.get(name, 0.0) for name in names], facts)
    scorers = ["save", "evict_instead", "do_without"] if question == "save" else [question]
    versions = {"version": 2, "feature_version": 1, "cost_feature_version": 1}
    model = {"format": "passmgr-model", **versions, "weights": dict.fromkeys(scorers, weights)}
    (shell / "m.json").write_text(json.dumps(model))
    log = shell / "logs/a.pmlog"
    found = scores(log, "development", model=shell / "m.onnx")
    assert found == scores(log, "development", model=shell / "m.json") != scores(log)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda p: write_linear(p, [0.0] * 5), "any number of rows and 27 or 28 columns"),
        (lambda p: write_linear(p, [0.0] * WIDTH, rows=4), "any number of rows"),
        (lambda p: write_linear(p, [0.0] * WIDTH, outputs=2), "one score for each row"),
        (lambda p: write_linear(p, [float("nan")] * WIDTH), "not finite"),
        (lambda p: write_linear(p, [0.0] * WIDTH, {}), "lack passmgr.feature_version"),
        (lambda p: write_linear(p, [0.0] * WIDTH, {"passmgr.feature_version": "7"}), "is 7"),
        (lambda p: write_linear(p, [0.0] * WIDTH, {"passmgr.question": "x"}), "Make it evict"),
        (lambda p: p.write_text("no model"), "cannot load it"),
        (lambda p: None, "No such file"),
    ],
)
def test_a_model_that_breaks_the_contract_fails_before_the_first_function(shell, write, message):
    write(shell / "m.onnx")
    words = ["--advisor", "development", "--set", "model=m.onnx", "--record", "b.pmlog"]
    [line] = shell.error("run", "logs/a.pmlog", *words).splitlines()
    assert message in line
    assert not list(shell.folder.glob("b.pmlog*"))


def test_from_logs_through_a_table_and_trees_to_a_program(shell, monkeypatch):
    monkeypatch.delenv("PASSMGR_CACHE_DIR")  # the usual one has the bridge
    require_llvm()
    source = REPOSITORY / "examples/hello.c"
    shell.passmgr("run", "logs/a.pmlog", "--effort", "4", "--record", "better.pmlog")
    shell.passmgr("dataset", "better.pmlog", "-o", "t.parquet")
    shell.execute(sys.executable, REPOSITORY / "examples/fit_onnx.py", "t.parquet", "m.onnx")
    printed = []
    for advisor in (["development", "--set", "model=m.onnx"], ["default"]):
        log = f"{advisor[0]}.pmlog"
        shell.passmgr("run", source, "-o", "hello.o", "--record", log, "--advisor", *advisor)
        printed.append(shell.output_of("hello.o"))
    assert printed[0] == printed[1] != ""
    assert "differ" in shell.passmgr("diff", "default.pmlog", "development.pmlog").stdout
