"""run_training.py FOLDER: makes the runs of check-training.R with MXNet's Module."""
import json
import os
import sys

# The reference is MXNet's own kernels, which its oneDNN ones do not always match.
os.environ.update(MXNET_MKLDNN_ENABLED="0", MXNET_SUBGRAPH_VERBOSE="0",
                  MXNET_STORAGE_FALLBACK_LOG_VERBOSE="0")

import mxnet as mx


class UncorrectedAdam(mx.optimizer.Adam):
    """MXNet's R package calls this operator without Python's correction of the rate."""

    def update(self, index, weight, grad, state):
        mx.nd.adam_update(weight, grad, *state, out=weight, lr=self.lr, wd=self.wd,
                          rescale_grad=self.rescale_grad)


def make_optimizer(name, settings, batch_size):
    """An object that is not told the weights' names decays biases too, as R's do."""
    renamed = {"learning.rate": "learning_rate"}
    if name == "adagrad":
        renamed["epsilon"] = "eps"
    settings = {renamed.get(key, key): value for key, value in settings.items()}
    settings["rescale_grad"] = 1 / batch_size
    if name == "rmsprop":
        settings["centered"] = True
    return UncorrectedAdam(**settings) if name == "adam" else mx.optimizer.create(name, **settings)


def train(path, run, batch_size, rounds):
    symbol, weights, statistics = mx.model.load_checkpoint(path, 0)
    data = mx.nd.load(path + ".data")
    batches = mx.io.NDArrayIter(data["x"], data["y"], batch_size, label_name="out_label")
    module = mx.mod.Module(symbol, label_names=["out_label"], fixed_param_names=run["fixed"],
                           context=[mx.cpu(i) for i in range(run["devices"])])
    module.bind(batches.provide_data, batches.provide_label)
    module.set_params(weights, statistics)
    module.init_optimizer(optimizer=make_optimizer(run["optimizer"], run["settings"], batch_size))
    for _ in range(rounds):
        batches.reset()
        for batch in batches:
            module.forward_backward(batch)
            module.update()
            # The backward pass writes the moving statistics without telling MXNet's scheduler.
            mx.nd.waitall()
    # This gives each device the mean of their moving statistics.
    module.set_params(*module.get_params())
    module.save_checkpoint(path, rounds)
    # R's predict() feeds no label.
    blank = mx.io.NDArrayIter(data["x"], data["y"] * 0, batch_size, label_name="out_label")
    mx.nd.save(path + ".prediction", {"y": module.predict(blank)})


def main(folder):
    with open(os.path.join(folder, "runs.json")) as file:
        request = json.load(file)
    for name, run in request["runs"].items():
        train(os.path.join(folder, name), run, request["batch_size"], request["rounds"])


main(*sys.argv[1:])
