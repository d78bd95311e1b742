"""Seeded random cases for convolution, pooling, norms, recurrent layers, attention and resizing.

Usage: cases_networks.py FOLDER [ROUNDS]. Expected values come from ONNX Runtime, except where a
comment says otherwise.
"""
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

FOLDER = Path(sys.argv[1])
ROUNDS = int(sys.argv[2]) if len(sys.argv) > 2 else 8
rng = np.random.default_rng(8)
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
options.log_severity_level = 4


def pick(*choices):
    return choices[rng.integers(len(choices))]


def coin():
    return pick(0, 1)


def ints(low, high, count):
    return rng.integers(low, high + 1, count).tolist()


def floats(*shape, low=-1.0, high=1.0):
    return rng.uniform(low, high, shape).astype(np.float32)


def make_model(op, opset, inputs, outputs, attrs):
    names = [f"x{i}" if x is not None else "" for i, x in enumerate(inputs)]
    feeds = {name: x for name, x in zip(names, inputs) if name}
    results = [f"y{i}" for i in range(outputs)]
    graph = helper.make_graph(
        [helper.make_node(op, names, results, **attrs)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
    )
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feeds


def by_runtime(*case):
    model, feeds = make_model(*case)
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def by_reference(*case):
    model, feeds = make_model(*case)
    return ReferenceEvaluator(model).run(None, feeds)


def write(op, opset, inputs, outputs=1, oracle=by_runtime, label="", **attrs):
    expected = oracle(op, opset, inputs, outputs, attrs)
    # The tolerance is relative, so a result that nearly cancels would compare only rounding.
    if not label and any(((y != 0) & (abs(y) < 2e-4)).any() for y in expected):
        return
    model, feeds = make_model(op, opset, inputs, outputs, attrs)
    for value, y in zip(model.graph.output, expected):
        kind = helper.np_dtype_to_tensor_dtype(y.dtype)
        value.type.CopyFrom(helper.make_tensor_type_proto(kind, y.shape))
    folder = FOLDER / f"{op}{label}_{len(list(FOLDER.iterdir()))}"
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for kind, arrays in (("input", feeds.values()), ("output", expected)):
        for i, array in enumerate(arrays):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"{kind}_{i}.pb")


def refuse(op, opset, inputs, outputs=1, **attrs):
    write(op, opset, inputs, outputs, lambda *case: inputs[:1] * outputs, "_refused", **attrs)


def window(dilated):
    """An input's spatial extents, and the attributes of a window that fits in it."""
    rank = pick(1, 2, 2, 3)
    size = ints(1, 3, rank)
    attrs = {"kernel_shape": size, "strides": ints(1, 3, rank)}
    mode = pick("NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    if mode == "NOTSET":
        attrs["pads"] = [int(rng.integers(k)) for k in size * 2]
    else:
        attrs["auto_pad"] = mode
    # With SAME, ONNX Runtime ignores or refuses dilation, and lets padding become negative.
    if mode.startswith("SAME"):
        attrs["strides"] = np.minimum(attrs["strides"], size).tolist()
    elif dilated:
        attrs["dilations"] = ints(1, 2, rank)
    return ints(5, 8, rank), attrs


def convolutions():
    groups, channels, filters = ints(1, 3, 3)
    bias = [floats(groups * filters)] * coin()
    space, attrs = window(True)
    w = floats(groups * filters, channels, *attrs["kernel_shape"])
    x = floats(2, groups * channels, *space)
    write("Conv", pick(11, 22), [x, w] + bias, group=groups, **attrs)

    space, attrs = window(True)
    w = floats(groups * channels, filters, *attrs["kernel_shape"])
    if "pads" in attrs and coin():
        del attrs["pads"]
        spans = (np.array(attrs["kernel_shape"]) - 1) * attrs["dilations"] + 1
        whole = (np.array(space) - 1) * attrs["strides"] + spans
        attrs["output_shape"] = (whole - ints(0, 3, len(space))).tolist()
    elif "pads" in attrs:
        attrs["output_padding"] = [int(rng.integers(s)) for s in attrs["strides"]]
    x = floats(2, groups * channels, *space)
    write("ConvTranspose", pick(11, 22), [x, w] + bias, group=groups, **attrs)


def pools():
    def pool(op, opset, dilated, outputs=1, **more):
        space, attrs = window(dilated)
        if "pads" in attrs:
            attrs["ceil_mode"] = coin()
        write(op, opset, [floats(2, 3, *space)], outputs, **attrs, **more)

    pool("MaxPool", pick(11, 12, 22), True, pick(1, 2), storage_order=coin())
    pool("AveragePool", pick(19, 22), True, count_include_pad=coin())
    pool("AveragePool", 11, False, count_include_pad=coin())
    pool("LpPool", pick(18, 22), True, p=pick(1, 2, 3))
    op = pick("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
    write(op, 13, [floats(2, 3, *ints(1, 4, pick(1, 2, 3)))])

    attrs = {"kernel_shape": [2, 3], "strides": [2, 3]}
    pooled = by_runtime("MaxPool", 12, [floats(2, 2, 4, 6)], 2, attrs)
    write("MaxUnpool", 11, pooled, **attrs)

    space, attrs = window(True)
    size = attrs.pop("kernel_shape")
    attrs.pop("auto_pad", None)
    pads = np.reshape(attrs.get("pads", [0, 0] * len(size)), (2, -1)).sum(0)
    spans = (np.array(size) - 1) * attrs.get("dilations", 1) + 1
    places = (space + pads - spans) // attrs["strides"] + 1
    x = floats(2, 2 * np.prod(size), places.prod())
    # ONNX Runtime mixes up the axes of some volumes.
    oracle = by_reference if len(size) == 3 else by_runtime
    write("Col2Im", 18, [x, np.array(space), np.array(size)], 1, oracle, **attrs)


def norms():
    x = floats(3, 6, *pick([7], [3, 2], [2, 3, 2]))
    weights = [floats(6), floats(6), floats(6), floats(6, low=0.5)]
    epsilon = pick(1e-5, 0.1)
    write("BatchNormalization", pick(9, 14, 15), [x] + weights, epsilon=epsilon)
    write("BatchNormalization", 15, [x] + weights, 3, training_mode=1, momentum=0.7)
    write("InstanceNormalization", 11, [x] + weights[:2], epsilon=epsilon)
    groups = pick(1, 2, 3, 6)
    write("GroupNormalization", 21, [x] + weights[:2], num_groups=groups, epsilon=epsilon)
    write("GroupNormalization", 18, [x, floats(groups), floats(groups)], num_groups=groups)
    axis = int(rng.integers(-x.ndim, x.ndim))
    shape = pick(x.shape[axis:], x.shape[-1:])
    inputs = [x, floats(*shape)] + [floats(*shape)] * coin()
    write("LayerNormalization", 17, inputs, pick(1, 3), axis=axis, epsilon=epsilon)
    write("RMSNormalization", 23, inputs[:2], axis=axis, epsilon=epsilon)
    write("LpNormalization", 13, [x], axis=axis, p=pick(1, 2))
    write("MeanVarianceNormalization", 13, [x], axes=pick([0, 2], [1], [1, 2]))
    write("LRN", 13, [floats(2, 5, 2, 3)], size=pick(1, 3, 5, 13), alpha=0.5, beta=0.6, bias=1.5)


def batch_first(op, opset, inputs, outputs, attrs):
    """ONNX Runtime lacks layout 1, so it is given the same problem in layout 0."""
    inputs = [
        x.swapaxes(0, 1) if i in (0, 5, 6) and x is not None else x for i, x in enumerate(inputs)
    ]
    y, *last = by_runtime(op, opset, inputs, outputs, {**attrs, "layout": 0})
    return [y.transpose(2, 0, 1, 3)] + [part.swapaxes(0, 1) for part in last]


def recurrent(op, gates, activations):
    steps, n, features, units = ints(1, 4, 4)
    direction = pick("forward", "reverse", "bidirectional")
    d = 1 + (direction == "bidirectional")
    layout = coin()
    attrs = {"direction": direction, "hidden_size": units, "layout": layout}
    state = (n, d, units) if layout else (d, n, units)
    inputs = [
        floats(*((n, steps) if layout else (steps, n)), features),
        floats(d, gates * units, features),
        floats(d, gates * units, units),
        pick(None, floats(d, 2 * gates * units)),
        pick(None, np.array(ints(0, steps, n), np.int32)),
        pick(None, floats(*state)),
    ]
    unusual = coin()
    if op == "GRU":
        attrs["linear_before_reset"] = coin()
    if op == "LSTM":
        peepholes = pick(None, floats(d, 3 * units)) if unusual else None
        inputs += [pick(None, floats(*state)), peepholes]
        attrs["input_forget"] = unusual * coin()
    if unusual and coin():
        attrs["clip"] = 0.4
    if unusual and coin():
        # ONNX Runtime's RNN takes a parameter for each direction, whether it is used or not.
        names = ["Relu", "Tanh", "Sigmoid", "Softsign", "Softplus"]
        names += ["LeakyRelu", "HardSigmoid", "Elu", "Affine", "ScaledTanh"] * (op != "RNN")
        attrs["activations"] = [pick(*names) for _ in range(d * activations)]
        attrs["activation_alpha"] = floats(6, low=0.2).tolist()[: d if op == "RNN" else 6]
        attrs["activation_beta"] = floats(6, low=0.2).tolist()[: d if op == "RNN" else 6]
    outputs = pick(2, 3) if op == "LSTM" else 2
    write(op, pick(14, 22), inputs, outputs, batch_first if layout else by_runtime, **attrs)


def recurrent_layers():
    for _ in range(2):
        recurrent("RNN", 1, 1)
        recurrent("GRU", 3, 2)
        recurrent("LSTM", 4, 3)


def attention():
    n, kv_heads, sharing, queries, keys, width, value_width = ints(1, 3, 7)
    heads, past, flat = kv_heads * sharing, pick(0, 2), coin()

    def operand(count, steps, features):
        return floats(n, steps, count * features) if flat else floats(n, count, steps, features)

    attrs = {"q_num_heads": heads, "kv_num_heads": kv_heads} if flat else {}
    # ONNX Runtime lets a lone query see every key.
    attrs["is_causal"] = coin() * (queries > 1)
    mask = floats(*pick((), (n, 1), (n, heads)), queries, past + keys)
    mask = pick(None, mask, (mask > 0) | (np.arange(past + keys) == 0))
    if mask is None and not attrs["is_causal"]:
        attrs["softcap"] = 0.5
    if coin():
        attrs["scale"] = 0.7
    inputs = [operand(heads, queries, width), operand(kv_heads, keys, width)]
    inputs += [operand(kv_heads, keys, value_width), mask]
    if past:
        inputs += [floats(n, kv_heads, past, width), floats(n, kv_heads, past, value_width)]
    elif not attrs["is_causal"] and mask is not None and coin():
        inputs += [None, None, np.array(ints(1, keys, n))]
    write("Attention", 24, inputs, 3 if past else 1, **attrs)

    rotated = pick(0, 2, 4)
    attrs = {"interleaved": coin(), "rotary_embedding_dim": rotated, "num_heads": heads}
    positions = pick(None, rng.integers(0, 5, (n, queries)))
    table = ((n, queries) if positions is None else (5,)) + ((rotated or 6) // 2,)
    inputs = [operand(heads, queries, 6), floats(*table), floats(*table), positions]
    write("RotaryEmbedding", 23, inputs, **attrs)


def resize():
    x = floats(2, 2, *ints(4, 9, 2))
    mode = pick("nearest", "nearest", "linear", "cubic")
    rule = pick(
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
        "tf_crop_and_resize",
    )
    attrs = {"mode": mode, "coordinate_transformation_mode": rule}
    if mode == "nearest":
        attrs["nearest_mode"] = pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode == "nearest" and rule == "half_pixel_symmetric":
        # Rounding errors would decide its ties.
        attrs["mode"] = "linear"
    if mode == "cubic":
        attrs.update(cubic_coeff_a=pick(-0.5, -0.75), exclude_outside=coin())
    sizes = np.array([2, 2] + ints(2, 14, 2))
    scales = np.array([1, 1] + [pick(0.5, 0.6, 1 / 3, 0.7, 1.5, 2, 3) for _ in "hw"], np.float32)
    inputs = pick([x, None, scales], [x, None, None, sizes])
    oracle = by_runtime
    if rule == "tf_crop_and_resize":
        # ONNX's reference code is the specification for cropping and antialiasing.
        region = np.r_[0, 0, floats(2, low=-0.2, high=0.4), 1, 1, floats(2, low=0.6, high=1.2)]
        inputs, oracle = [x, region.astype(np.float32), None, sizes], by_reference
        attrs["extrapolation_value"] = 5.0
    elif mode != "nearest" and coin():
        inputs, oracle = [x, None, None, sizes], by_reference
        attrs["antialias"] = 1
    elif rule == "align_corners":
        # With scales, ONNX's own cases use the fractional length, and ONNX Runtime the whole one.
        inputs = [x, None, None, sizes]
    elif len(inputs) == 4 and coin():
        inputs[3] = sizes[:1:-1]
        policy = pick("stretch", "not_larger", "not_smaller")
        attrs.update(axes=[3, 2], keep_aspect_ratio_policy=policy)
    write("Resize", 19, inputs, 1, oracle, **attrs)
    return x, scales


def resampling():
    for _ in range(4):
        x, scales = resize()
    write("Resize", 10, [x, scales], mode=pick("nearest", "linear"))
    scales[2:] = np.maximum(scales[2:], 1.25)
    write("Upsample", 9, [x, scales], mode=pick("nearest", "linear"))
    for rank in (2, pick(2, 3)):
        mode = pick("nearest", "linear", *["cubic"] * (rank == 2))
        grid = floats(2, *ints(1, 4, rank), rank, low=-2, high=2)
        inputs = [floats(2, 2, *ints(2, 5, rank)), grid]
        outside = pick("zeros", "border", "reflection")
        write("GridSample", 20, inputs, mode=mode, padding_mode=outside, align_corners=coin())
    size = np.array([2, 1] + ints(2, 4, rank))
    write("AffineGrid", 20, [floats(2, rank, rank + 1), size], align_corners=coin())


def refusals():
    x = floats(1, 2, 4, 4)
    refuse("MaxPool", 12, [x], kernel_shape=[2, 2], auto_pad="VALID", ceil_mode=1)
    indices = np.zeros(x.shape, np.int64)
    refuse("MaxUnpool", 11, [x, indices, np.array([1, 2, 5, 5])], kernel_shape=[2, 2])
    refuse("BatchNormalization", 9, [x] + [floats(2)] * 4, 5)
    refuse("BatchNormalization", 7, [x] + [floats(2, 4, 4)] * 4, spatial=0)
    refuse("RNN", 14, [floats(1, 1, 1)] * 3, hidden_size=1, activations=["Swish"])
    refuse("Attention", 23, [x] * 3, is_causal=1, softcap=2.0)
    refuse("Resize", 13, [x, None, floats(4, low=1, high=2)], mode="area")


for family in (convolutions, pools, norms, recurrent_layers, attention, resampling):
    for _ in range(ROUNDS):
        family()
refusals()
