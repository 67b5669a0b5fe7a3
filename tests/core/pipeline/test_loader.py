import json
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import pytest
import yaml

from passmgr.core.passes.kinds import ModulePass
from passmgr.core.pipeline.loader import load_pipeline, pipeline_from_data
from passmgr.core.pipeline.schema import pipeline_schema
from passmgr.core.support.errors import PassmgrError, UsageError
from tests.core import toy

SAMPLE = Path(__file__).parents[2] / "samples" / "pipeline-v1.yaml"
TEXT = SAMPLE.read_text()
EXTENDS = "extends: pipeline-v1\n"


@dataclass(frozen=True)
class Needy:
    level: int


REGISTRY = toy.registry(
    toy.make("whole", kind=ModulePass), toy.make("needy", Options=Needy), pipelines=[SAMPLE]
)


@pytest.fixture
def load(tmp_path):
    def load(content, **keywords):
        path = tmp_path / "p.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_pipeline(str(path), REGISTRY, **keywords)

    return load


def names(pipeline):
    return {stage: [spec.name for spec in specs] for stage, specs in pipeline.stages.items()}


def tune(pipeline):
    return pipeline.stages["scalar"][1].options


def test_the_version_1_sample_loads():
    pipeline = load_pipeline("pipeline-v1", REGISTRY)
    assert names(pipeline) == {"scalar": ["first", "fine-tune"], "vector": ["second", "third"]}
    assert tune(pipeline) == toy.Tune.Options(100, 0.001, True, mode="top-speed", widths=(8, 16))
    assert pipeline.advisor_for("hot").options.threshold == 0.4
    assert pipeline.advisor_for("cold_path").advisor_class is toy.DefaultAdvisor
    assert [spec.name for spec in pipeline.advisors] == ["bold", "default"]
    assert pipeline.analyses["words"].options.prefix == "un"


TYPED_FORMS = {
    "crlf": TEXT.replace("\n", "\r\n"),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "comments": TEXT.replace("\n", "  # café\n"),
    "document markers": f"---\n{TEXT}...\n",
    "anchors": "x-rate: &rate 0.001\n" + TEXT.replace(" rate: 0.001", " rate: *rate"),
    "merge key": "x-a: &a {eager: true, rate: 9}\n" + TEXT.replace("eager: true", "<<: *a"),
    "flow style": json.dumps(yaml.safe_load(TEXT)),
    "quoted numbers": TEXT.replace("100", '"100"').replace("version: 1", "version: '1'"),
    "yes": TEXT.replace("true", "yes"),
    "on": TEXT.replace("true", "ON"),
    "exponents": TEXT.replace("0.001", "1e-3").replace("100", "1e2"),
    "underscores": TEXT.replace("x-r", "x_r").replace("e-t", "e_t").replace("p-s", "p_s"),
    "colon after a pass": TEXT.replace("- first", "- first:"),
}


@pytest.mark.parametrize("form", TYPED_FORMS)
def test_a_typed_form_gives_the_clean_result(load, form):
    assert load(TYPED_FORMS[form]) == load(TEXT)


@pytest.mark.parametrize("word", ["no", "1.10", "010", "12:30"])
def test_text_is_not_taken_for_another_type(load, word):
    assert tune(load(EXTENDS + f"configure:\n  fine-tune:\n    label: {word}")).label == word


BOMB = "x-0: &a0 [x]\n" + "".join(
    f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(20)
)
FAULTS = {
    "": ":1: the file is empty",
    "# only this": ":1: the file is empty",
    "passes:\n\t- first": ":2: YAML does not allow a tab",
    "passes: []\nname: a\npasses: []": ":3: 'passes' is given twice, first on line 1",
    "passes: [fine-tune: {max-rounds: 1, max_rounds: 2}]": ":1: 'max_rounds' is given twice",
    "passes: [first\nname: a": ":2: not valid YAML",
    "passes: []\n---\npasses: []": ":3: a second YAML document",
    "passes: []\n# café".encode("latin-1"): ":2: this is not text in UTF-8",
    "passes: !!python/name:print": ":1: a pipeline has no use for the tag",
    "name:\N{NO-BREAK SPACE}a\npasses: []": ":2: .*no-break spaces",
    "- first": ":1: expected a pipeline",
    "name: a": ":1: the pipeline has no passes",
    "version: 2\nnovelty: 1": ":1: this passmgr reads pipelines of version 1, not '2'",
    "pases: []": ":1: unknown key 'pases'. Did you mean 'passes'",
    "passes:\n- first\n- secnd": ":3: unknown pass 'secnd'. Did you mean 'second'",
    "passes:\n- fine-tune:\n  rate: 1": ":2: expected one pass",
    "passes: [words]": ":1: 'words' is an analysis",
    "passes: [whole]": ":1: 'whole' is a module pass",
    "passes: [needy]": ":1: 'needy' needs the option 'level'",
    "passes: []\nadvisor: bolt": ":2: unknown advisor 'bolt'. Did you mean 'bold'",
    "passes: []\nstages: {regalloc: []}": ":2: `passes:` is short for",
    "stages: {vectr: []}": ":1: unknown stage 'vectr'. Did you mean 'vector'",
    "passes: [fine-tune: {rat: 1}]": ":1: 'fine-tune' has no option 'rat'. Did you mean 'rate'",
    "passes: [fine-tune: {max-rounds: -1}]": ":1: .*whole number from 0 to 1000, not '-1'",
    "passes: [fine-tune: {max-rounds: 1.5}]": ":1: .*whole number",
    "passes: [fine-tune: {max-rounds: 010}]": ":1: .*octal",
    "passes: [fine-tune: {rate: nan}]": ":1: .*must be a number",
    "passes: [fine-tune: {eager: }]": ":1: .*true or false, not an empty value",
    "passes: [fine-tune: {mode: sise}]": ":1: .*Did you mean 'size'",
    "extends: p.yaml": ":1: `extends` goes round in a cycle",
    "extends: gone.yaml": ":1: there is no file",
    "extends: pipeline-v2": ":1: unknown pipeline 'pipeline-v2'. Did you mean 'pipeline-v1'",
    EXTENDS + "remove: [vector/first]": ":2: the pipeline has no pass 'vector/first'",
    EXTENDS + "insert: [{pass: first}]": ":2: an insertion needs",
    "#" * 200_000: ": the file is larger",
    "[" * 50_000: ":1: values are nested more than 32 deep",
    "passes: &a [*a]": ":1: '.a' is an alias",
    BOMB: ":5: .*aliases expanded",
}


@pytest.mark.parametrize("content", FAULTS, ids=FAULTS.values())
def test_a_fault_is_reported_with_its_line_and_cause(load, content):
    with pytest.raises(PassmgrError, match="p.yaml" + FAULTS[content]):
        load(content)


def test_a_pipeline_edits_the_one_that_it_extends(load):
    pipeline = load(
        EXTENDS
        + """
advisor: {options: {rate: 2}}
insert:
  - {before: vector/second, pass: first}
  - {after: fine-tune, passes: [third, second]}
remove: [vector/second]
configure:
  scalar/fine-tune: {eager: off}
"""
    )
    assert names(pipeline) == {
        "scalar": ["first", "fine-tune", "third", "second"],
        "vector": ["first", "third"],
    }
    assert (tune(pipeline).eager, tune(pipeline).max_rounds) == (False, 100)
    assert (pipeline.name, pipeline.advisor.options) == ("p", toy.Bold.Options(0.4, 2.0))


def test_paths_start_beside_the_file_that_names_them(load, tmp_path):
    folder = tmp_path / "mes modèles"
    folder.mkdir()
    (folder / "base.yaml").write_text(EXTENDS + "configure: {fine-tune: {model: m.json}}")
    assert tune(load("extends: mes modèles/base.yaml")).model == folder / "m.json"


def test_the_command_line_overrides_the_file(load):
    settings = [
        *("fine-tune.rate=2", "scalar/fine_tune.widths=1,2", "max_rounds=7"),
        *("advisor.rate=3", "threshold=1e-2", "label=a=b"),
    ]
    pipeline = load(TEXT, overrides=settings)
    assert tune(pipeline) == toy.Tune.Options(7, 2.0, True, "a=b", "top-speed", None, (1, 2))
    assert pipeline.advisor.options == toy.Bold.Options(0.01, 3.0)


def test_the_command_line_replaces_an_advisor_that_is_not_installed(load):
    pipeline = load(TEXT.replace("name: bold", "name: gone"), advisor="bold")
    assert pipeline.advisor_for("cold_path").options == toy.Bold.Options()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("rate", "expected KEY=VALUE"),
        ("rate=1", "ambiguous. Say which: fine-tune.rate or advisor.rate"),
        ("eagr=1", "Did you mean 'eager'"),
        ("fine-tun.rate=1", "Did you mean 'fine-tune'"),
        ("advisor.treshold=1", "Did you mean 'threshold'"),
        ("eager=maybe", "true or false"),
        ("widths=[1", "not valid YAML"),
    ],
)
def test_a_faulty_setting_is_wrong_usage(load, setting, message):
    with pytest.raises(UsageError, match=f"^--set .*{message}"):
        load(TEXT, overrides=[setting])


def test_a_resolved_pipeline_survives_plain_data_and_yaml(load):
    pipeline = load(TEXT, overrides=["model=m.json", "label='null'"])
    assert pipeline_from_data(json.loads(json.dumps(pipeline.to_data())), REGISTRY) == pipeline
    assert load(pipeline.to_yaml()) == pipeline


def test_recorded_data_cannot_name_a_file_to_read():
    with pytest.raises(PassmgrError, match="must stand alone"):
        pipeline_from_data({"extends": str(SAMPLE)}, REGISTRY)


def test_the_schema_accepts_good_files_and_rejects_bad_ones(load):
    schema = pipeline_schema(REGISTRY)
    jsonschema.Draft202012Validator.check_schema(schema)
    is_valid = jsonschema.Draft202012Validator(schema).is_valid
    edits = "insert: [{after: first, pass: third}]\nconfigure: {scalar/fine-tune: {rate: 1}}"
    for text in (TEXT, load(TEXT).to_yaml(), EXTENDS + edits):
        assert is_valid(yaml.safe_load(text))
    for old, new in [("100", "1001"), ("first", "whole"), ("threshold", "x"), ("vector", "x")]:
        assert not is_valid(yaml.safe_load(TEXT.replace(old, new)))
