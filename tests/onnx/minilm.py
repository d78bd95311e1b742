"""Fetches Xenova/all-MiniLM-L6-v2, and writes ONNX Runtime's results for padded batches to the JSON
file given."""

import json
import sys

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download


def plain(x):
    return {"shape": x.shape, "numbers": x.flatten(order="F").tolist()}


path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
session = onnxruntime.InferenceSession(path)
rng = np.random.default_rng(1)
cases = []
for batch, length in [(1, 1), (1, 12), (3, 17), (8, 40), (2, 128)]:
    lengths = [length, *rng.integers(1, length + 1, batch - 1)]
    mask = (np.arange(length) < np.array(lengths)[:, None]).astype(np.int64)
    inputs = {
        "input_ids": rng.integers(1000, 30522, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": rng.integers(0, 2, mask.shape) * mask,
    }
    (expected,) = session.run(None, inputs)
    cases.append({"inputs": {k: plain(x) for k, x in inputs.items()}, "expected": plain(expected)})
with open(sys.argv[1], "w") as file:
    json.dump({"path": path, "cases": cases}, file)
