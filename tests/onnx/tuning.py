"""Writes small PyTorch models as ONNX, with a batch and their results after two steps of SGD."""

import sys
import warnings
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, stride=2, padding=1), nn.BatchNorm2d(8))
        self.depthwise = nn.Conv2d(8, 8, 3, padding=1, groups=8)
        self.fc = nn.Linear(32, 2)

    def forward(self, x):
        x = self.stem(x).relu()
        x = nn.functional.max_pool2d(x + self.depthwise(x), 2)
        return self.fc(x.view(x.size(0), -1))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(10, 8)
        self.first = nn.Parameter(torch.randn(1, 1, 8))
        self.block = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True)
        self.fc = nn.Linear(8, 2)

    def forward(self, x):
        x = torch.cat([self.first.expand(x.size(0), -1, -1), self.words(x)], 1)
        return self.fc(self.block(x)[:, 0])


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 4, batch_first=True, bidirectional=True)
        self.fc = nn.Linear(8, 2)

    def forward(self, x):
        return self.fc(self.lstm(x)[0][:, -1])


def write(model, x, path, is_open):
    with torch.no_grad():
        for weight in [*model.parameters(), *model.buffers()]:
            if weight.is_floating_point():
                weight += 0.1 * torch.rand_like(weight)
    model.eval()
    torch.onnx.export(
        model, (x[:1],), f"{path}.onnx", input_names=["x"], dynamo=False,
        do_constant_folding=False, training=torch.onnx.TrainingMode.PRESERVE,
        dynamic_axes={"x": {0: "n"}} if is_open else None,
    )
    y = torch.randn(len(x), 2)
    before = model(x).detach()
    optimizer = torch.optim.SGD(model.parameters(), 0.05)
    for _ in range(2):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()
    arrays = {"x": x.float(), "y": y, "before": before, "after": model(x).detach()}
    save_file(arrays, f"{path}.safetensors")


warnings.simplefilter("ignore")
torch.manual_seed(1)
torch.backends.mha.set_fastpath_enabled(False)
for kind, x in [
    (Convolutional, torch.randn(5, 3, 8, 8)),
    (Transformer, torch.randint(10, (5, 6))),
    (Recurrent, torch.randn(5, 6, 3)),
]:
    for is_open in [True, False]:
        name = f"{kind.__name__}, {'any batch' if is_open else 'batch of 1'}"
        write(kind(), x, Path(sys.argv[1]) / name, is_open)
