"""exchange_files.py write|read FOLDER: MXNet's side of check-files.R.

Beside each checkpoint NAME, each NAME-*.case holds an input, named data, and then the outputs.
"""
import os
import sys
import warnings
from pathlib import Path

# With its fusion of layers, MXNet gives other results for trained_conv than it does without.
os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"

import mxnet as mx
import numpy as np
from mxnet import gluon
from mxnet.gluon import nn, rnn
from mxnet.gluon.model_zoo import vision

SHARED = Path("../shared/mxnet/files")


def predict(prefix, epoch, data):
    symbol, args, aux = mx.model.load_checkpoint(str(prefix), epoch)
    executor = symbol.simple_bind(mx.cpu(), grad_req="null", data=data.shape)
    executor.copy_params_from(args, aux)
    return executor.forward(data=data)


def write_cases(prefix, shapes, run, draw=mx.nd.random.normal):
    for number, shape in enumerate(shapes):
        data = draw(shape=shape)
        outputs = {f"output{k}": y for k, y in enumerate(run(data))}
        mx.nd.save(f"{prefix}-{number}.case", {"data": data, **outputs})


def write_symbol(prefix, symbol, shapes, **options):
    args, _, aux = symbol.infer_shape(data=shapes[0])

    def draw(names, sizes, least):
        return {name: mx.nd.random.uniform(least, 0.6, size) for name, size in zip(names, sizes)
                if not name.endswith(("data", "label", "state", "state_cell"))}

    mx.model.save_checkpoint(str(prefix), 0, symbol, draw(symbol.list_arguments(), args, -0.6),
                             draw(symbol.list_auxiliary_states(), aux, 0.2))
    write_cases(prefix, shapes, lambda data: predict(prefix, 0, data), **options)


def write_block(prefix, shapes, *layers, **options):
    net = nn.HybridSequential()
    net.add(*layers)
    net.initialize(mx.init.Xavier(magnitude=4))
    net.hybridize()
    net(options.get("draw", mx.nd.random.normal)(shape=shapes[0]))
    for name, value in net.collect_params(".*(bias|beta|gamma|running_mean|running_var)").items():
        least, most = (0.7, 1.3) if name.endswith(("gamma", "var")) else (-0.3, 0.3)
        value.set_data(mx.nd.random.uniform(least, most, value.shape))
    net.export(str(prefix))
    write_cases(prefix, shapes, lambda data: [net(data)], **options)


def codes(shape):
    return mx.nd.random.randint(0, 9, shape).astype("float32")


def write_symbols(folder):
    sym, data = mx.sym, mx.sym.var("data")
    net = sym.BatchNorm(sym.Convolution(data, kernel=(3, 2), num_filter=4), fix_gamma=False)
    net = sym.Pooling(sym.relu(net), kernel=(2, 2), stride=(2, 2), pool_type="avg")
    net = sym.FullyConnected(sym.Dropout(net), num_hidden=3, name='gr\u00f6\u00dfe "1"', lr_mult=2)
    write_symbol(folder / "module", sym.SoftmaxOutput(net), [(2, 3, 9, 8), (5, 3, 9, 8)])
    write_symbol(folder / "own_state", sym.RNN(data, state_size=3, num_layers=2, mode="lstm"),
                 [(4, 2, 5), (3, 1, 5)])
    cells = {f"fused_{mode}": mx.rnn.FusedRNNCell(4, 2, mode, bidirectional=mode != "rnn_relu")
             for mode in ("lstm", "gru", "rnn_tanh", "rnn_relu")}
    cells.update(unrolled_lstm=mx.rnn.LSTMCell(4), unrolled_gru=mx.rnn.GRUCell(4))
    for name, cell in cells.items():
        steps, _ = cell.unroll(5, sym.Embedding(data, input_dim=9, output_dim=3),
                               merge_outputs=True)
        net = sym.LinearRegressionOutput(sym.FullyConnected(steps, num_hidden=2))
        write_symbol(folder / name, net, [(2, 5), (1, 5), (7, 5)], draw=codes)


def write_blocks(folder):
    write_block(folder / "gluon_lstm", [(2, 6), (3, 4)], nn.Embedding(9, 5),
                rnn.LSTM(4, 2, layout="NTC", bidirectional=True), nn.Dense(2, flatten=False),
                draw=codes)
    write_block(folder / "gluon_gru", [(5, 2, 3), (2, 4, 3)], rnn.GRU(4), nn.LayerNorm())
    write_block(folder / "gluon_layers", [(2, 4, 8, 6), (1, 4, 10, 12)], nn.Conv2D(6, 3, groups=2),
                nn.PReLU(), nn.InstanceNorm(), nn.Conv2DTranspose(3, 2, 2), nn.Swish(),
                nn.ReflectionPad2D(1), nn.MaxPool2D(3, 2, ceil_mode=True), nn.GlobalAvgPool2D(),
                nn.Dense(2))
    resnet = vision.ResNetV2(vision.BottleneckV2, [1, 1], [8, 16, 32], classes=5)
    write_block(folder / "gluon_resnet", [(2, 3, 32, 32)], resnet)
    write_block(folder / "gluon_mobilenet", [(1, 3, 32, 32)], vision.mobilenet_v2_0_25(classes=5))


def write_face_detectors(folder):
    if not SHARED.exists():
        print(f"Skipped the face detectors, since {SHARED} is absent.")
        return
    sides = [(12, 12), (13, 12), (12, 15), (21, 30), *np.random.randint(12, 90, (12, 2))]
    shapes = {"det1": [(1 + k % 2, 3, *side) for k, side in enumerate(sides)],
              "det2": [(1, 3, 24, 24), (5, 3, 24, 24)], "det3": [(1, 3, 48, 48), (3, 3, 48, 48)]}
    for name, own in shapes.items():
        for source, copy in ("symbol.json", "symbol.json"), ("0001.params", "0000.params"):
            (folder / f"{name}-{copy}").write_bytes((SHARED / f"{name}-{source}").read_bytes())
        write_cases(folder / name, own, lambda data: predict(SHARED / name, 1, data))


def write_arrays(folder):
    numbers = mx.nd.array([[0, 0, 0], [1, 0, 5], [0, 0, 0], [0, 7, 2]])
    arrays = {kind: numbers.astype(kind) for kind in
              ("float32", "float64", "float16", "uint8", "int32", "int8", "int64")}
    arrays.update({kind: numbers.tostype(kind) for kind in ("csr", "row_sparse")})
    arrays.update({f"zero_{kind}": mx.nd.sparse.zeros(kind, (4, 3))
                   for kind in ("csr", "row_sparse")})
    mx.nd.save(str(folder / "kinds.params"), arrays)
    with mx.util.np_shape(True), mx.util.np_array(True):
        mx.npx.save(str(folder / "numpy.params"),
                    [mx.np.array(2.5), mx.np.zeros((0, 3)), mx.np.array([True, False], "bool")])
    dense = nn.Dense(2, in_units=3, weight_initializer="ones")
    dense.initialize()
    dense.save_parameters(str(folder / "bare.params"))


def write(folder):
    mx.random.seed(1)
    np.random.seed(1)
    for writer in write_symbols, write_blocks, write_face_detectors, write_arrays:
        writer(folder)


def largest_error(case):
    data, *expected = mx.nd.load(str(case)).values()
    largest = 0.0
    for result, wanted in zip(predict(str(case).rsplit("-", 1)[0], 0, data), expected):
        if result.shape != wanted.shape:
            raise ValueError(f"shape {result.shape} instead of {wanted.shape}")
        wanted = wanted.asnumpy()
        error = np.abs(result.asnumpy() - wanted).max() / max(1, np.abs(wanted).max())
        if not error < 1e-4:
            raise ValueError(f"off by {error:.2g}")
        largest = max(largest, error)
    return largest


def read(folder):
    cases = sorted(folder.glob("*.case"))
    errors = []
    for case in cases:
        try:
            errors.append(largest_error(case))
        except Exception as problem:
            print(f"{case.name}: {str(problem)[-400:]}")
    print(f"MXNet, on tnr's files: {len(errors)} of {len(cases)} cases agree, "
          f"to {max(errors, default=0):.1e}")
    # The importer of Gluon is stricter than the loader of checkpoints.
    gluon.SymbolBlock.imports(str(folder / "gluon_lstm-symbol.json"), "data",
                              str(folder / "gluon_lstm-0000.params"))
    unnamed = mx.nd.load(str(folder / "unnamed.params"))
    assert [x.asnumpy().tolist() for x in unnamed] == [[[1, 2], [3, 4], [5, 6]], [7]]
    sys.exit(0 if cases and len(errors) == len(cases) else 1)


warnings.simplefilter("ignore")
{"write": write, "read": read}[sys.argv[1]](Path(sys.argv[2]))
