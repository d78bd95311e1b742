"""describe_symbols.py REQUEST ANSWER: what MXNet says of the graphs of check-symbols.R."""
import contextlib
import json
import sys
import warnings

import mxnet as mx


def describe(symbol, shapes):
    internals = symbol.get_internals()
    answer = {"arguments": symbol.list_arguments(), "aux": symbol.list_auxiliary_states(),
              "outputs": symbol.list_outputs(), "internals": internals.list_outputs(),
              "children": symbol[0].get_children().list_outputs(), "given": shapes}
    try:
        with contextlib.redirect_stdout(None):
            answer["shapes"] = internals.infer_shape(**{k: tuple(v) for k, v in shapes.items()})[1]
    except mx.MXNetError:
        answer["shapes"] = "conflict"
    return answer


def build(recipe):
    made = [mx.sym.Variable("data")]
    for step in recipe["steps"]:
        home = mx.sym._internal if step["op"].startswith("_") else mx.sym
        inputs = [made[node - 1][port - 1] for node, port in step["inputs"]]
        made.append(getattr(home, step["op"])(*inputs, **(step["args"] or {})))
    symbol = mx.sym.Group([made[node - 1] for node in recipe["heads"]])
    return describe(symbol, recipe["shapes"] or {})


def own_networks():
    """Graphs as Python's users wrote them. The recurrent ones start from zeros of an open shape."""
    data = mx.sym.Variable("data")
    for name, side in [("alexnet", 224), ("resnet18_v2", 224), ("squeezenet1.1", 224),
                       ("mobilenetv2_0.25", 224), ("densenet121", 224), ("inceptionv3", 299)]:
        yield name, mx.gluon.model_zoo.vision.get_model(name)(data), [3, 3, side, side]
    rnn = mx.rnn
    cells = {"tanh": rnn.RNNCell(6), "lstm": rnn.LSTMCell(6), "gru": rnn.GRUCell(6),
             "fused": rnn.FusedRNNCell(6, 2, bidirectional=True, get_next_state=True),
             "two-way": rnn.BidirectionalCell(rnn.LSTMCell(6, "l_"), rnn.GRUCell(5, "r_"))}
    for name, cell in cells.items():
        for layout, shape in [("NTC", [3, 4, 7]), ("TNC", [4, 3, 7]), ("TNC", [4, 1, 7])]:
            outputs, _ = cell.unroll(4, data, layout=layout, merge_outputs=True)
            yield f"{name} {layout}", outputs, shape
    for name, layer in [("gluon lstm", mx.gluon.rnn.LSTM(6, 2, input_size=7)),
                        ("gluon gru", mx.gluon.rnn.GRU(6, layout="NTC", input_size=7))]:
        yield name, layer(data), [4, 3, 7]


def main(request_path, answer_path):
    warnings.simplefilter("ignore")
    with open(request_path) as file:
        built = [build(recipe) for recipe in json.load(file)]
    own = [dict(describe(symbol, {"data": shape}), label=label, json=symbol.tojson())
           for label, symbol, shape in own_networks()]
    with open(answer_path, "w") as file:
        json.dump({"built": built, "own": own}, file)


main(*sys.argv[1:])
