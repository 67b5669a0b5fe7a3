"""Fits trees that imitate a table's evictions, and writes them as an ONNX model.

python fit_onnx.py decisions.parquet policy.onnx     # needs scikit-learn and skl2onnx
"""

import sys

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor

import passmgr

table_path, model_path = sys.argv[1:]
table = pq.read_table(table_path, filters=(pc.field("topic") == "evict") & pc.field("has_features"))
features = np.column_stack([table[name] for name in passmgr.FEATURE_NAMES])
trees = GradientBoostingRegressor(max_depth=4, random_state=0)
trees.fit(features, np.array(table["is_given"], float))

model = to_onnx(trees, features[:1])
key = "passmgr.feature_version"
model.metadata_props.add(key=key, value=table.schema.metadata[key.encode()])
with open(model_path, "wb") as file:
    file.write(model.SerializeToString())
