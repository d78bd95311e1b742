"""Checks each model.onnx under a folder, and ONNX Runtime's results against case.json."""
import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

TYPES = {"float": np.float32, "double": np.float64, "int32": np.int32, "int64": np.int64,
         "bool": np.bool_, "string": object}


def as_array(given, dtype):
    """R lists its arrays by columns, and writes a missing number as null."""
    values = [np.nan if value is None else value for value in given["values"]]
    return np.array(values, dtype).reshape(given["shape"], order="F")


def largest_error(folder):
    path = str(folder / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    types = {port.name: TYPES[port.type[7:-1]] for port in session.get_inputs()}
    largest = 0.0
    for run in json.loads((folder / "case.json").read_text("utf-8")):
        feed = {name: as_array(given, types[name]) for name, given in run["inputs"].items()}
        for result, given in zip(session.run(None, feed), run["outputs"]):
            expected = as_array(given, np.float64)
            if result.shape != expected.shape:
                raise ValueError(f"shape {result.shape} instead of {expected.shape}")
            error = np.max(np.abs(result - expected)) / max(1.0, np.max(np.abs(expected)))
            if not error < 2e-5:
                raise ValueError(f"off by {error:.2g}")
            largest = max(largest, error)
    return largest


def main():
    folders = sorted(Path(sys.argv[1]).iterdir())
    errors = []
    for folder in folders:
        try:
            errors.append(largest_error(folder))
        except Exception as problem:
            print(f"{folder.name}: {str(problem)[:400]}")
    print(f"{len(errors)} of {len(folders)} exported files agree, to {max(errors, default=0):.1e}")
    sys.exit(0 if folders and len(errors) == len(folders) else 1)


main()
