"""PyTorch's results for check-resnet.R. Arguments: depth, weights file, folder to write to."""

import sys
import warnings
from collections import OrderedDict
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn


def conv(inputs, outputs, kernel, stride=1):
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)


class Block(nn.Module):
    def __init__(self, inputs, width, stride, bottleneck):
        super().__init__()
        self.outputs = 4 * width if bottleneck else width
        if bottleneck:
            convs = [conv(inputs, width, 1), conv(width, width, 3, stride)]
            convs.append(conv(width, self.outputs, 1))
        else:
            convs = [conv(inputs, width, 3, stride), conv(width, width, 3)]
        self.steps = [(layer, nn.BatchNorm2d(layer.out_channels)) for layer in convs]
        for i, (layer, norm) in enumerate(self.steps, 1):
            self.add_module(f"conv{i}", layer)
            self.add_module(f"bn{i}", norm)
        self.downsample = nn.Identity()
        if stride > 1 or inputs != self.outputs:
            projection = conv(inputs, self.outputs, 1, stride)
            self.downsample = nn.Sequential(projection, nn.BatchNorm2d(self.outputs))

    def forward(self, x):
        y = x
        for i, (layer, norm) in enumerate(self.steps):
            y = norm(layer(y.relu() if i else y))
        return (y + self.downsample(x)).relu()


def resnet(depth):
    layers = OrderedDict(conv1=conv(3, 64, 7, 2), bn1=nn.BatchNorm2d(64))
    layers.update(act1=nn.ReLU(), maxpool=nn.MaxPool2d(3, 2, 1))
    channels = 64
    for stage, count in enumerate({18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}[depth]):
        blocks = []
        for i in range(count):
            blocks.append(Block(channels, 64 << stage, 2 if stage and not i else 1, depth == 50))
            channels = blocks[-1].outputs
        layers[f"layer{stage + 1}"] = nn.Sequential(*blocks)
    layers.update(pool=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten(), fc=nn.Linear(channels, 1000))
    return nn.Sequential(layers).eval()


def pictures(count, height, width):
    """Smooth patches with some grain, as (n, height, width, 3) from 0 to 1."""
    coarse = torch.rand(count, 3, 9, 9)
    patches = nn.functional.interpolate(coarse, (height, width), mode="bilinear")
    return (0.9 * patches + 0.1 * torch.rand_like(patches)).permute(0, 2, 3, 1).contiguous()


def main(depth, weights, folder):
    torch.manual_seed(depth)
    torch.set_grad_enabled(False)
    network = resnet(depth)
    network.load_state_dict(load_file(weights))
    mean, sd = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    for name, images in {"square": pictures(2, 224, 224), "odd": pictures(3, 97, 131)}.items():
        scaled = ((images - mean) / sd).permute(0, 3, 1, 2).contiguous()
        case = {"images": images, "scaled": scaled, "scores": network(scaled)}
        save_file(case, folder / f"{name}-{depth}.safetensors")
    if depth == 18:
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network, (scaled,), folder / "resnet18.onnx", dynamo=False,
            input_names=["scaled"], output_names=["scores"],
            dynamic_axes={"scaled": {0: "n", 2: "height", 3: "width"}, "scores": {0: "n"}},
        )


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
