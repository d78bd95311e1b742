"""run_operators.py REQUEST ANSWER: runs the trials of check-operators.R in MXNet."""
import base64
import ctypes
import faulthandler
import json
import os
import sys

# The reference is MXNet's own kernels, which its oneDNN ones do not always match.
os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_USE_MKLDNN_RNN="0", MXNET_SUBGRAPH_BACKEND="NONE",
                  MXNET_SUBGRAPH_VERBOSE="0", MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0")

import mxnet as mx
import numpy as np
from mxnet.base import _LIB, c_str, check_call
from mxnet.symbol._internal import _symbol_creator

# Operators that MXNet cannot bind, with their inputs.
ONLY_ON_ARRAYS = {"fill_element_0index": ["lhs", "mhs", "rhs"]}


def decode(array):
    return np.frombuffer(base64.b64decode(array["values"]), "<f4").reshape(array["shape"])


def encode(array):
    values = array.asnumpy().astype("<f4")
    return {"shape": values.shape, "values": base64.b64encode(values.tobytes()).decode()}


def handle_of(op):
    handle = ctypes.c_void_p()
    check_call(_LIB.NNGetOpHandle(c_str(op), ctypes.byref(handle)))
    return handle


def describe(op):
    """The operator's own name, and its parameters in order."""
    name, text, variadic, result = (ctypes.c_char_p() for _ in range(4))
    names, types, texts = (ctypes.POINTER(ctypes.c_char_p)() for _ in range(3))
    count = ctypes.c_uint()
    fields = (name, text, count, names, types, texts, variadic, result)
    try:
        check_call(_LIB.MXSymbolGetAtomicSymbolInfo(handle_of(op), *map(ctypes.byref, fields)))
    except mx.MXNetError:
        return None
    params = [names[i].decode() for i in range(count.value)
              if not types[i].startswith((b"NDArray", b"Symbol"))]
    return {"name": name.value.decode(), "params": params}


def head_gradient(k, output, is_head):
    slope = np.ones(output.size) if is_head else np.cos(k + 1.7 * np.arange(output.size))
    return mx.nd.array(slope.reshape(output.shape), dtype=output.dtype)


def run(trial):
    attrs = trial["attrs"] or {}

    def compose(inputs):
        return _symbol_creator(handle_of(trial["op"]).value, inputs, None, list(attrs),
                               list(attrs.values()), "op", False, False)

    arrays = {f"x{i}": mx.nd.array(decode(x), dtype=dtype)
              for i, (x, dtype) in enumerate(zip(trial["inputs"], trial["types"]))}
    if trial["op"] in ONLY_ON_ARRAYS:
        result = getattr(mx.nd, trial["op"])(*arrays.values())
        return {"outputs": [encode(result)], "inputs": ONLY_ON_ARRAYS[trial["op"]]}
    symbol = compose([mx.sym.Variable(name) for name in arrays])
    if trial["first_output"]:
        symbol = symbol[0]
    states = symbol.list_auxiliary_states()
    args = {name: x for name, x in arrays.items() if name not in states}
    slopes = {name: mx.nd.zeros_like(x) for name, x in args.items()} if trial["backward"] else None
    requests = {name: "write" if free else "null" for name, free in zip(args, trial["free"])}
    executor = symbol.bind(mx.cpu(), args, slopes, requests, {s: arrays[s] for s in states})
    outputs = executor.forward(is_train=trial["is_train"])
    answer = {"outputs": [encode(y) for y in outputs],
              "inputs": [name[3:] for name in compose([]).list_inputs()]}
    if slopes:
        executor.backward([head_gradient(k + 1, y, trial["head"]) for k, y in enumerate(outputs)])
        answer["gradients"] = [encode(slope) for slope in slopes.values()]
    answer["states"] = [encode(arrays[name]) for name in states]
    return answer


def attempt(trial):
    try:
        return run(trial)
    except (mx.MXNetError, IndexError, ValueError) as error:
        return {"error": str(error).strip().splitlines()[-1]}


def main(request_path, answer_path):
    faulthandler.enable()
    mx.random.seed(1)
    with open(request_path) as file:
        request = json.load(file)
    # A line at a time, so that the trial at which MXNet crashes can be told.
    with open(answer_path, "w") as file:
        print(json.dumps({op: describe(op) for op in request["names"]}), file=file, flush=True)
        for trial in request["trials"]:
            print(json.dumps(attempt(trial)), file=file, flush=True)
    # MXNet would raise the errors of refused trials again as it shuts down.
    os._exit(0)


main(*sys.argv[1:])
