"""Exports small PyTorch networks with open axes, and ONNX Runtime's results at other shapes.

Usage: pytorch.py FOLDER
"""
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

Inputs = tuple[Tensor, ...]


class Network(nn.Module):
    def __init__(self, run: Callable[..., Tensor | Inputs], **layers: nn.Module) -> None:
        super().__init__()
        self.run = run
        self.layers = nn.ModuleDict(layers)

    def forward(self, *inputs: Tensor) -> Tensor | Inputs:
        return self.run(self.layers, *inputs)


def mobile(m: nn.ModuleDict, x: Tensor) -> Tensor:
    x = m.stem(x)
    wide = m.depthwise(x)
    x = x + m.project(wide * m.excite(wide))
    return m.head(x.mean((2, 3))).softmax(1)


def unet(m: nn.ModuleDict, x: Tensor) -> Inputs:
    skip = m.down(x)
    low = m.middle(functional.max_pool2d(skip, 2, ceil_mode=True))
    smooth = functional.interpolate(low, size=skip.shape[2:], mode="bilinear")
    aligned = functional.interpolate(low, size=skip.shape[2:], mode="bilinear", align_corners=True)
    up = m.up(low) + functional.interpolate(low, scale_factor=2.0)
    up = functional.pad(up, [0, skip.shape[3] - up.shape[3], 0, skip.shape[2] - up.shape[2]])
    return m.head(torch.cat([skip, smooth, aligned, up], 1)), functional.pixel_shuffle(low, 2)


def encoder(m: nn.ModuleDict, codes: Tensor) -> Tensor:
    x = m.words(codes) + m.places(torch.arange(codes.shape[1]))
    x = m.encoder(x, src_key_padding_mask=codes == 0)
    kept = (codes != 0).unsqueeze(-1).float()
    return functional.normalize((x * kept).sum(1) / kept.sum(1).clamp(min=1))


def decoder(m: nn.ModuleDict, codes: Tensor) -> Inputs:
    x = m.words(codes)
    q, k, v = (part.view(*codes.shape, 2, 4).transpose(1, 2) for part in m.qkv(x).chunk(3, -1))
    y = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = m.norm(x + functional.gelu(y.transpose(1, 2).flatten(2), approximate="tanh"))
    return x, *x[:, -1].topk(3)


def tagger(m: nn.ModuleDict, codes: Tensor) -> Inputs:
    x, (hidden, cell) = m.lstm(m.words(codes))
    return m.head(x).log_softmax(-1), hidden, cell


def packed(m: nn.ModuleDict, codes: Tensor) -> Inputs:
    x = nn.utils.rnn.pack_padded_sequence(m.words(codes), (codes != 0).sum(1), True, False)
    x, hidden = m.gru(x)
    return nn.utils.rnn.pad_packed_sequence(x, True)[0], hidden


def bag(m: nn.ModuleDict, codes: Tensor) -> Tensor:
    return m.head(m.bag(codes))


def patches(m: nn.ModuleDict, x: Tensor) -> Inputs:
    x = m.features(x)
    scores = x.flatten(2).amax(1)
    return x.roll(1, 2).flip(3)[:, :, ::2], scores[scores > 0.5], scores.std(1), scores.argmax(1)


def images(batch: int, size: int) -> Inputs:
    return (torch.randn(batch, 3, size + 6, size + 9),)


def sentences(batch: int, size: int) -> Inputs:
    lengths = torch.randint(1, size + 1, (batch, 1))
    return (torch.randint(1, 20, (batch, size)) * (torch.arange(size) < lengths),)


def normed(inputs: int, outputs: int, **options: int) -> nn.Module:
    norm = nn.BatchNorm2d(outputs)
    nn.init.uniform_(norm.running_mean, -0.5, 0.5)
    nn.init.uniform_(norm.running_var, 0.1, 1)
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, **options), norm, nn.Hardswish())


def write(folder: Path, network: Network, draw: Callable[[int, int], Inputs]) -> None:
    folder.mkdir()
    path = str(folder / "model.onnx")
    axes = {0: "batch", 2: "height", 3: "width"} if draw is images else {0: "batch", 1: "steps"}
    torch.onnx.export(
        network.eval(), draw(2, 6), path, input_names=["x"], dynamic_axes={"x": axes}, dynamo=False
    )
    session = onnxruntime.InferenceSession(path)
    for index, (batch, size) in enumerate([(2, 6), (1, 9), (3, 4)]):
        data = folder / f"set_{index}"
        data.mkdir()
        # PyTorch writes the number of steps into the graph of its own attention layer.
        x = draw(batch, 6 if network.run is encoder else size)[0].numpy()
        results = session.run(None, {"x": x})
        for name, value in [("input", x), *((f"output_{k}", y) for k, y in enumerate(results))]:
            tensor = numpy_helper.from_array(np.asarray(value))
            (data / f"{name}.pb").write_bytes(tensor.SerializeToString())


warnings.simplefilter("ignore")
onnxruntime.set_default_logger_severity(3)
torch.manual_seed(8)
words = nn.Embedding(20, 8)
excite = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(16, 16, 1), nn.Hardsigmoid())
block = nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True)
features = nn.Sequential(
    nn.Conv2d(3, 8, 3, padding=2, dilation=2, padding_mode="reflect"), nn.GroupNorm(2, 8),
    nn.SiLU(), nn.AvgPool2d(3, 2, 1), nn.InstanceNorm2d(8, affine=True), nn.PReLU(8),
)
on_images = [
    Network(
        mobile, stem=normed(3, 8, stride=2), depthwise=normed(8, 16, groups=8), excite=excite,
        project=nn.Sequential(nn.Conv2d(16, 8, 1), nn.ReLU6()), head=nn.Linear(8, 4),
    ),
    Network(
        unet, down=normed(3, 4), middle=normed(4, 8), up=nn.ConvTranspose2d(8, 8, 2, 2),
        head=nn.Conv2d(28, 2, 1),
    ),
    Network(patches, features=features),
]
on_sentences = [
    Network(
        encoder, words=words, places=nn.Embedding(16, 8),
        encoder=nn.TransformerEncoder(block, 2, enable_nested_tensor=False),
    ),
    Network(decoder, words=words, qkv=nn.Linear(8, 24), norm=nn.LayerNorm(8)),
    Network(
        tagger, words=words, lstm=nn.LSTM(8, 5, 2, batch_first=True, bidirectional=True),
        head=nn.Linear(10, 3),
    ),
    Network(packed, words=words, gru=nn.GRU(8, 5, batch_first=True, bidirectional=True)),
    Network(bag, bag=nn.EmbeddingBag(20, 8), head=nn.Linear(8, 3)),
]
for group, draw_inputs in [(on_images, images), (on_sentences, sentences)]:
    for each in group:
        write(Path(sys.argv[1]) / each.run.__name__, each, draw_inputs)
