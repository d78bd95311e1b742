"""Times a workload in eager PyTorch.

Prints the seconds of the best epoch after a warm-up epoch, then the peak memory in bytes.
"""

import argparse
import json
import resource
import time
from pathlib import Path
from typing import Any

import torch
from torch import nn

Spec = dict[str, Any]

LAYOUTS = {"channels_first": torch.contiguous_format, "channels_last": torch.channels_last}


class LastStep(nn.Module):
    """An LSTM that gives its output after the last step."""

    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, units, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        _, (h, _) = self.lstm(x)
        return h[0]


def build_layer(layer: Spec, features: int) -> nn.Module:
    match layer["kind"]:
        case "dense":
            return nn.Linear(features, layer["units"])
        case "conv":
            padding = layer["kernel"] // 2 if layer.get("padding") == "same" else 0
            return nn.Conv2d(features, layer["filters"], layer["kernel"], padding=padding)
        case "lstm":
            return LastStep(features, layer["units"])
        case "batch_norm":
            return nn.BatchNorm2d(features)
        case "pool":
            return nn.MaxPool2d(layer["size"])
        case "flatten":
            return nn.Flatten()
    raise ValueError(f"unknown kind of layer: {layer['kind']}")


def build_network(layers: list[Spec], sample: torch.Tensor) -> nn.Sequential:
    """`sample` is a small batch, which tells each layer the size of its input."""
    network = nn.Sequential()
    for layer in layers:
        with torch.no_grad():
            features = network(sample).shape[-1 if layer["kind"] == "lstm" else 1]
        network.append(build_layer(layer, features))
        if "activation" in layer:
            network.append({"relu": nn.ReLU}[layer["activation"]](inplace=True))
    return network


def time_epochs(workload: Spec, layout: torch.memory_format, device: str) -> list[float]:
    *space, channels = workload["shape"]
    rows = workload["rows"]
    is_image = len(space) == 2
    shape = (channels, *space) if is_image else workload["shape"]
    x = torch.empty(rows, *shape, memory_format=layout).normal_()
    y = torch.randint(workload["layers"][-1]["units"], (rows,))
    network = build_network(workload["layers"], x[:2])
    x, y, network = x.to(device), y.to(device), network.to(device)
    if is_image:
        network.to(memory_format=layout)
    optimizer = torch.optim.Adam(network.parameters(), lr=1e-3, fused=True)

    seconds = []
    for _ in range(1 + workload["epochs"]):
        start = time.perf_counter()
        for batch in torch.randperm(rows, device=device).split(workload["batch_size"]):
            optimizer.zero_grad()
            scores = network(x[batch].contiguous(memory_format=layout))
            nn.functional.cross_entropy(scores, y[batch]).backward()
            optimizer.step()
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


def main() -> None:
    workloads = json.loads(Path(__file__).with_name("workloads.json").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=workloads)
    parser.add_argument("threads", type=int)
    parser.add_argument("layout", choices=LAYOUTS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()

    torch.set_num_threads(arguments.threads)
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32 = False  # float32 throughout, as in tnr
    seconds = time_epochs(workloads[arguments.workload], LAYOUTS[arguments.layout], arguments.device)
    print(min(seconds), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


if __name__ == "__main__":
    main()
