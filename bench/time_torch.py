"""Times workloads in eager PyTorch.

Prints a line for each: the seconds of the best epoch after a warm-up epoch, then the peak memory in
bytes.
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
ACTIVATIONS = {"relu": lambda: nn.ReLU(inplace=True), "gelu": nn.GELU, "tanh": nn.Tanh}


class LastStep(nn.Module):
    """A recurrent layer that gives its output after the last step, in each direction."""

    def __init__(self, layer: Spec, features: int) -> None:
        super().__init__()
        self.recurrent = {"lstm": nn.LSTM, "gru": nn.GRU}[layer["kind"]](
            features, layer["units"], batch_first=True, bidirectional=layer.get("bidirectional", False)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        _, state = self.recurrent(x)
        h = state[0] if isinstance(state, tuple) else state
        return h[0] if len(h) == 1 else torch.cat([h[0], h[1]], 1)


class SelfAttention(nn.Module):
    def __init__(self, features: int, heads: int) -> None:
        super().__init__()
        self.attention = nn.MultiheadAttention(features, heads, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.attention(x, x, x, need_weights=False)[0]


class GlobalMean(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.mean((2, 3) if x.dim() == 4 else 1)


def build_layer(layer: Spec, features: int) -> nn.Module:
    match layer["kind"]:
        case "dense":
            return nn.Linear(features, layer["units"])
        case "conv":
            return nn.Conv2d(
                features,
                layer["filters"],
                layer["kernel"],
                stride=layer.get("stride", 1),
                padding=layer["kernel"] // 2 if layer.get("padding") == "same" else 0,
                groups=layer.get("groups", 1),
            )
        case "lstm" | "gru":
            return LastStep(layer, features)
        case "attention":
            return SelfAttention(features, layer["heads"])
        case "batch_norm":
            return nn.BatchNorm2d(features)
        case "layer_norm":
            return nn.LayerNorm(features)
        case "dropout":
            return nn.Dropout(layer["rate"])
        case "pool":
            return nn.MaxPool2d(layer["size"])
        case "global_pool":
            return GlobalMean()
        case "flatten":
            return nn.Flatten()
    raise ValueError(f"unknown kind of layer: {layer['kind']}")


def build_network(layers: list[Spec], sample: torch.Tensor) -> nn.Sequential:
    """`sample` is a small batch, which tells each layer the size of its input."""
    network = nn.Sequential()
    for layer in layers:
        with torch.no_grad():
            shape = network(sample).shape
        network.append(build_layer(layer, shape[1 if len(shape) == 4 else -1]))
        if "activation" in layer:
            network.append(ACTIVATIONS[layer["activation"]]())
    return network


def time_epochs(workload: Spec, layout: torch.memory_format, device: str) -> list[float]:
    *space, channels = workload["shape"]
    rows = workload["rows"]
    is_image = len(space) == 2
    shape = (channels, *space) if is_image else workload["shape"]
    if not is_image:
        layout = torch.contiguous_format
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="a name in workloads.json, or a file of such workloads")
    parser.add_argument("threads", type=int)
    parser.add_argument("layout", choices=LAYOUTS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    named = json.loads(Path(__file__).with_name("workloads.json").read_text())
    if arguments.workload in named:
        workloads = [named[arguments.workload]]
    else:
        workloads = list(json.loads(Path(arguments.workload).read_text()).values())

    torch.set_num_threads(arguments.threads)
    torch.manual_seed(1)
    torch.backends.cudnn.allow_tf32 = False  # float32 throughout, as in tnr
    for workload in workloads:
        seconds = time_epochs(workload, LAYOUTS[arguments.layout], arguments.device)
        print(min(seconds), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


if __name__ == "__main__":
    main()
