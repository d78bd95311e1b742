"""Prints ONNX's conformance cases whose names match a pattern, a line each: the folder, and whether
the case is deterministic and uses only tnr's five types."""

import re
import sys
from pathlib import Path

import onnx
from onnx import TensorProto as T

TYPES = {T.FLOAT, T.DOUBLE, T.INT32, T.INT64, T.BOOL}
RANDOM = re.compile("Random|Bernoulli|Multinomial")


def in_scope(folder):
    graph = onnx.load(folder / "model.onnx").graph
    types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
    draws = any(RANDOM.match(node.op_type) for node in graph.node)
    drops = "training_dropout" in folder.name
    return types <= TYPES and not draws and not drops


data = Path(onnx.__file__).parent / "backend" / "test" / "data"
for suite in ["node", "pytorch-converted", "pytorch-operator"]:
    for folder in sorted((data / suite).iterdir()):
        if re.search(sys.argv[1], f"{suite}/{folder.name}"):
            print(folder, in_scope(folder), sep="\t")
