"""For check-safetensors.R: `write FOLDER` makes files, and `check FOLDER` reads tnr's copies."""

import sys
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

TYPES = {
    "F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16,
    "I64": torch.int64, "I32": torch.int32, "I16": torch.int16, "I8": torch.int8,
    "U64": torch.uint64, "U32": torch.uint32, "U16": torch.uint16, "U8": torch.uint8,
    "BOOL": torch.bool,
}
METADATA = {"format": "pt", "größe": '中 "😀"\n'}


def values(dtype):
    if dtype == torch.bool:
        return torch.rand(50) < 0.5
    if dtype in (torch.float16, torch.bfloat16):
        return torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    if dtype.is_floating_point:
        return (torch.randn(500, dtype=torch.float64) * torch.logspace(-44, 37, 500)).to(dtype)
    least, most = max(torch.iinfo(dtype).min, -(2**53)), min(torch.iinfo(dtype).max, 2**53)
    return torch.cat([torch.tensor([least, most]), torch.randint(least, most, (50,))]).to(dtype)


def arrays(dtype):
    torch.manual_seed(1)
    return {
        "values": values(dtype),
        "counting": torch.arange(24).reshape(2, 3, 4).to(dtype),
        "scalar": torch.tensor(1).to(dtype),
        "one": torch.tensor([1]).to(dtype),
        "empty": torch.zeros(3, 0, 2).to(dtype),
        'größe/中 "😀"\\\t': torch.eye(2, 5).to(dtype),
    }


def unrounded():
    torch.manual_seed(2)
    return {"x": torch.randn(200, 100) * torch.logspace(-9, 4, 100)}


def write(folder):
    for name, dtype in TYPES.items():
        save_file(arrays(dtype), folder / f"python-{name}", METADATA)
        save_file({"values": arrays(dtype)["values"].double()}, folder / f"doubles-{name}")
    save_file(unrounded(), folder / "unrounded")


def check(folder):
    for name, dtype in TYPES.items():
        found = load_file(folder / f"tnr-{name}")
        torch.testing.assert_close(found, arrays(dtype), rtol=0, atol=0, equal_nan=True)
        with safe_open(folder / f"tnr-{name}", "pt") as file:
            assert file.metadata() == METADATA, name
    for name in ("F16", "BF16"):
        rounded = unrounded()["x"].to(TYPES[name])
        assert torch.equal(load_file(folder / f"rounded-{name}")["x"], rounded), name
    assert load_file(folder / "nothing") == {}


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
