"""Writes seeded random cases of the shape, index and control operators into the folder given.
The expected results are ONNX Runtime's. Every other case has its indices and sizes as weights, so
that it is planned; the rest have them as inputs."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto as T
from onnx import helper, numpy_helper

REPEATS = 8
LARGEST, LOWEST = 2**63 - 1, -(2**63)
rng = np.random.default_rng(1)
onnxruntime.set_default_logger_severity(3)
node = helper.make_node


def between(low, high, size=None):
    numbers = rng.integers(low, high + 1, size)
    return int(numbers) if size is None else numbers


def pick(*choices):
    return choices[between(0, len(choices) - 1)]


def shape_of_rank(least=1, most=4, smallest=1):
    return [between(smallest, 4) for _ in range(between(least, most))]


def data(shape, dtype=None):
    dtype = dtype or pick(np.float32, np.float64, np.int32, np.int64)
    return np.asarray(rng.normal(size=shape) * 3).astype(dtype)


def ints(numbers):
    return np.array(numbers, dtype=np.int64)


def axis_of(shape):
    return between(-len(shape), len(shape) - 1)


def axes_of(rank, count=None):
    axes = rng.permutation(rank)[: count or between(1, rank)]
    return [int(axis) - pick(0, rank) for axis in axes]


def case(op, *inputs, opset=21, outputs=1, **attrs):
    return op, inputs, opset, outputs, attrs


def with_list(op, x, name, numbers, changed, **more):
    """The list was an attribute before the opset `changed`."""
    if pick(True, False):
        return case(op, x, ints(numbers), opset=changed, **more)
    return case(op, x, opset=changed - 1, **{name: numbers}, **more)


def shapes():
    shape = shape_of_rank(smallest=0)
    x, rank = data(shape), len(shape)
    yield case("Shape", x, start=between(-5, 5), end=between(-5, 5))
    yield case("Flatten", x, axis=between(-rank, rank))
    yield case("Transpose", x, perm=[int(axis) for axis in rng.permutation(rank)])
    yield case("Reshape", x, ints(shape[::-1]), allowzero=1)
    yield case("Reshape", data(shape_of_rank(2)), ints(pick([0, -1], [-1, 0], [0, 0, -1, 1])))
    yield case("Tile", x, between(0, 3, rank))
    yield case("Expand", data([pick(1, n) for n in shape]), ints([2, *shape][between(0, rank) :]))
    axes = axes_of(rank + 2, 2)
    yield with_list("Unsqueeze", x, "axes", axes, 13)
    yield with_list("Squeeze", np.expand_dims(x, axes), "axes", axes, 13)
    blocks = data([2, 18, 3, 6], np.float32)
    yield case("DepthToSpace", blocks, blocksize=3, mode=pick("DCR", "CRD"))
    yield case("SpaceToDepth", blocks, blocksize=3)
    dtype = pick(np.float32, np.int64)
    yield case("Range", data([], dtype), data([], dtype) * 2, np.array(pick(-1.7, 1, 2.3), dtype))
    yield case("EyeLike", data(shape_of_rank(2, 2)), k=between(-3, 3), dtype=T.INT64)


def slices():
    shape = shape_of_rank()
    x, axes = data(shape), axes_of(len(shape))
    for _ in range(3):
        starts = [pick(between(-6, 6), between(-2, 2), LARGEST, LOWEST) for _ in axes]
        steps = [pick(1, 2, 3, -1, -2, LOWEST) for _ in axes]
        # Going back, ONNX Runtime reads the largest end as the lowest, unlike the standard.
        ends = [pick(between(-6, 6), LARGEST if step > 0 else LOWEST) for step in steps]
        yield case("Slice", x, ints(starts), ints(ends), ints(axes), ints(steps))
    yield case("Slice", x, opset=9, starts=[between(-2, 1)], ends=[between(-1, 5)])
    cut = between(0, shape[axes[0]])
    yield with_list("Split", x, "split", [cut, shape[axes[0]] - cut], 13, outputs=2, axis=axes[0])
    yield case("Split", data([2, pick(5, 7, 9)]), outputs=3, axis=-1, num_outputs=3)
    yield case("Concat", x, np.take(x, ints([0] * between(0, 2)), axes[0]), x, axis=axes[0])
    yield case("CenterCropPad", x, between(1, 6, len(axes)), axes=axes)
    x = data([n + 4 for n in shape])
    for mode in ["constant", "reflect", "edge", "wrap"]:
        pads = between(0 if mode == "wrap" else -1, 2, 2 * len(axes))
        yield case("Pad", x, pads, data([], x.dtype), ints(axes), mode=mode)


def indices():
    shape = shape_of_rank()
    x, axis = data(shape), axis_of(shape)
    extent = shape[axis]
    index = np.asarray(between(-extent, extent - 1, shape_of_rank(0, 2)))
    yield case("Gather", x, index.astype(pick(np.int32, np.int64)), axis=axis)
    picked = [between(1, n) for n in shape]
    picked[axis] = between(1, 7)
    index = between(-extent, extent - 1, picked)
    yield case("GatherElements", x, index, axis=axis)
    batch = between(0, len(shape) - 1)
    indexed = shape[batch : between(batch + 1, len(shape))]
    points = np.stack([between(-n, n - 1, [*shape[:batch], 3]) for n in indexed], -1)
    yield case("GatherND", x, points, batch_dims=batch)
    indexed = shape[: between(1, len(shape))]
    points = np.stack([between(-n, n - 1, [3, 2]) for n in indexed], -1)
    for how in ["add", "mul", "min", "max"]:
        yield case("ScatterElements", x, index, data(picked, x.dtype), axis=axis, reduction=how)
        updates = data([3, 2, *shape[len(indexed) :]], x.dtype)
        yield case("ScatterND", x, points, updates, reduction=how)
    yield case("OneHot", between(-6, 6, shape), ints(4), data([2], np.float32), axis=axis)
    yield case("Trilu", data(shape_of_rank(2), np.float32), ints(between(-4, 4)), upper=pick(0, 1))
    time = pick(0, 1)
    sizes = between(1, 4, 4)
    yield case("ReverseSequence", data([4, 4, 2]), sizes, time_axis=time, batch_axis=1 - time)
    along = pick({}, {"axis": axis})
    yield case("Compress", x, rng.random(extent) < 0.6, **along)
    yield case("NonZero", between(0, 1, shape))
    few = between(0, 1, shape).astype(np.float32)
    yield case("Unique", few, outputs=4, sorted=pick(0, 1), **along)


def graph(nodes, inputs, outputs):
    def declare(values):
        return [helper.make_tensor_value_info(name, kind, None) for name, kind in values.items()]

    return helper.make_graph(nodes, "inner", declare(inputs), declare(outputs))


def controls():
    state, f = data([2, 3], np.float32), T.FLOAT
    nodes = [node("Add", ["s", "step"], ["t"]), node("Mul", ["t", "x0"], ["out"])]
    body = graph(nodes, {"s": f, "step": f}, {"t": f, "out": f})
    axis = between(-3, 2)
    yield case(
        "Scan", state, np.moveaxis(data([4, 2, 3], np.float32), 0, axis), outputs=2, body=body,
        num_scan_inputs=1, scan_input_axes=[axis], scan_input_directions=[pick(0, 1)],
        scan_output_axes=[between(-3, 2)], scan_output_directions=[pick(0, 1)],
    )
    nodes = [
        node("Add", ["s", "x2"], ["t"]), node("Neg", ["t"], ["out"]),
        node("Constant", [], ["last"], value_int=3), node("Less", ["i", "last"], ["more"]),
    ]
    body = graph(nodes, {"i": T.INT64, "c": T.BOOL, "s": f}, {"more": T.BOOL, "t": f, "out": f})
    for value in body.input[:2]:
        value.type.tensor_type.shape.SetInParent()
    yield case("Loop", ints(between(1, 6)), np.array(True), state, outputs=2, body=body)


def write(folder, planned, op, inputs, opset, outputs, attrs):
    arrays = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs)}
    fed = {name: x for name, x in arrays.items() if name == "x0" or not planned}
    weights = [numpy_helper.from_array(x, name) for name, x in arrays.items() if name not in fed]
    names = [f"y{i}" for i in range(outputs)]

    def declare(name, x):
        kind = helper.np_dtype_to_tensor_dtype(x.dtype)
        return helper.make_tensor_value_info(name, kind, x.shape)

    def model(results):
        given = [declare(name, x) for name, x in fed.items()]
        whole = helper.make_graph([node(op, arrays, names, **attrs)], op, given, results, weights)
        imports = [helper.make_opsetid("", opset)]
        return helper.make_model(whole, opset_imports=imports, ir_version=10)

    untyped = model([onnx.ValueInfoProto(name=name) for name in names]).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    results = onnxruntime.InferenceSession(untyped, options).run(None, fed)
    tensors = folder / "test_data_set_0"
    tensors.mkdir(parents=True)
    onnx.save(model([declare(name, y) for name, y in zip(names, results)]), folder / "model.onnx")
    for kind, values in [("input", fed.values()), ("output", results)]:
        for i, x in enumerate(values):
            onnx.save_tensor(numpy_helper.from_array(x), tensors / f"{kind}_{i}.pb")


for repeat in range(REPEATS):
    for number, one in enumerate([*shapes(), *slices(), *indices(), *controls()]):
        write(Path(sys.argv[1]) / f"{one[0]}_{number}_{repeat}", repeat % 2 == 0, *one)
