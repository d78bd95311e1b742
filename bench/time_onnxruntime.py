"""Times a model of one float32 input in ONNX Runtime, on request.

The folder holds `model.onnx`, and the input as `input`: float32, in row-major order. The result is
written there as `output`. For each line of standard input, which holds a count, the model runs once
to warm up and then so many times, and a line with their seconds is printed.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("threads", type=int)
    parser.add_argument("shape", type=int, nargs="+")
    arguments = parser.parse_args()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = arguments.threads
    session = onnxruntime.InferenceSession(
        arguments.folder / "model.onnx", options, providers=["CPUExecutionProvider"]
    )
    data = np.fromfile(arguments.folder / "input", np.float32).reshape(arguments.shape)
    inputs = {session.get_inputs()[0].name: data}
    session.run(None, inputs)[0].tofile(arguments.folder / "output")

    def seconds() -> float:
        start = time.perf_counter()
        session.run(None, inputs)
        return time.perf_counter() - start

    for line in sys.stdin:
        seconds()
        print(*(seconds() for _ in range(int(line))), flush=True)


if __name__ == "__main__":
    main()
