"""run_optimizers.py REQUEST ANSWER: takes the steps of check-optimizers.R in MXNet."""
import json
import sys

import mxnet as mx

OPERATORS = {  # name: the update operator, and its number of states
    "sgd": (mx.nd.sgd_mom_update, 1),
    "nag": (mx.nd.nag_mom_update, 1),
    "adam": (mx.nd.adam_update, 2),
    "rmsprop": (mx.nd.rmsprop_update, 1),
    "centered": (mx.nd.rmspropalex_update, 3),
}


def stepper(trial, weight):
    settings = {name.replace(".", "_"): value for name, value in trial["settings"].items()}
    name = "centered" if settings.pop("centered", False) else trial["name"]
    if name not in OPERATORS:  # These have no operator, so MXNet's Python classes stand in.
        if name == "adagrad":
            settings["eps"] = settings.pop("epsilon")
        if settings["clip_gradient"] < 0:
            del settings["clip_gradient"]
        update = mx.optimizer.get_updater(mx.optimizer.create(name, **settings))
        return lambda grad, number: update(0, grad, weight)
    operator, count = OPERATORS[name]
    states = [mx.nd.zeros_like(weight) for _ in range(count)]
    first = settings.pop("learning_rate")
    rate = lambda number: first
    if trial["schedule"]:
        rate = mx.lr_scheduler.FactorScheduler(base_lr=first, **trial["schedule"])
    if name == "rmsprop":
        del settings["gamma2"]
    return lambda grad, number: operator(weight, grad, *states, lr=rate(number), out=weight,
                                         **settings)


def run(trial):
    weight = mx.nd.array(trial["weight"])
    step = stepper(trial, weight)
    for number, grad in enumerate(trial["grads"], 1):
        step(mx.nd.array(grad), number)
    return weight.asnumpy().tolist()


with open(sys.argv[1]) as request, open(sys.argv[2], "w") as answer:
    json.dump([run(trial) for trial in json.load(request)], answer)
