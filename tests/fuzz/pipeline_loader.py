"""Fuzzes the pipeline loader: any text must load, or fail with one `PassmgrError`.

python -m tests.fuzz.pipeline_loader CORPUS_FOLDER -max_total_time=1200
"""

import sys
import tempfile
from pathlib import Path
from unittest import mock

import atheris

with atheris.instrument_imports(include=["passmgr", "yaml"]):
    from passmgr.core.pipeline import yaml_reader
    from passmgr.core.pipeline.loader import load_pipeline, pipeline_from_data
    from passmgr.core.support.errors import PassmgrError
    from tests.core import toy

BASE = (Path(__file__).parents[1] / "samples" / "pipeline-v1.yaml").read_bytes()
SEEDS = [
    BASE,
    b"extends: base.yaml\nremove: [vector/third]\nconfigure:\n  fine-tune: {label: x, model: m}\n",
    b"extends: base.yaml\ninsert:\n  - {pass: first, after: scalar/fine-tune}\nadvisor: default\n",
    b"stages:\n  scalar: &a [first, {fine-tune: {rate: 1e3, widths: [0x10, 1_0]}}]\n  vector: *a\n",
    b'{"version": 1, "name": !!str "\\u00e9", "passes": [], <<: {analyses: {words: ~}}}\n',
]


def main():
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS):
        (corpus / f"seed-{number}").write_bytes(seed)
    registry = toy.registry()
    read_file = yaml_reader.read_file

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "base.yaml").write_bytes(BASE)

        def read_only_our_files(path):
            if path.parent != folder:
                raise PassmgrError("`extends` leads out of the fuzzer's folder")
            return read_file(path)

        def load(content):
            (folder / "input.yaml").write_bytes(content)
            try:
                pipeline = load_pipeline(folder / "input.yaml", registry)
            except PassmgrError:
                return
            pipeline_from_data(pipeline.to_data(), registry)  # what a log records must load again

        with mock.patch.object(yaml_reader, "read_file", read_only_our_files):
            atheris.Setup(sys.argv, load)
            atheris.Fuzz()


if __name__ == "__main__":
    main()
