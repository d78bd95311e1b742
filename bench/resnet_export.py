"""Exports ResNet-18 from PyTorch, with seeded random weights and its batch norms unfolded."""

import argparse
import warnings

import torch
from torch import nn


def conv_and_norm(channels: int, filters: int, size: int, stride: int) -> nn.Sequential:
    conv = nn.Conv2d(channels, filters, size, stride, size // 2, bias=False)
    nn.init.kaiming_normal_(conv.weight)
    norm = nn.BatchNorm2d(filters, momentum=1)
    nn.init.uniform_(norm.weight, 0.5, 1.5)
    nn.init.normal_(norm.bias, std=0.2)
    return nn.Sequential(conv, norm)


class Block(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.branch = nn.Sequential(
            conv_and_norm(channels, filters, 3, stride),
            nn.ReLU(),
            conv_and_norm(filters, filters, 3, 1),
        )
        self.shortcut = conv_and_norm(channels, filters, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.branch(x) + self.shortcut(x))


def resnet18() -> nn.Module:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        conv_and_norm(3, 64, 7, 2),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, 1),
        *map(Block, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, 1000),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    path = parser.parse_args().path
    torch.manual_seed(1)
    network = resnet18()
    images = torch.randn(2, 3, 224, 224)
    with torch.no_grad():
        network(images)  # gives the batch norms their statistics
    warnings.simplefilter("ignore", DeprecationWarning)
    torch.onnx.export(
        network.eval(),
        (images,),
        path,
        dynamo=False,
        do_constant_folding=False,
        input_names=["images"],
        output_names=["scores"],
        dynamic_axes={"images": {0: "batch"}, "scores": {0: "batch"}},
    )


if __name__ == "__main__":
    main()
