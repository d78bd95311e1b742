"""Runs MXNet's iterators for check-iterators.R, on the cases in FOLDER/cases.json."""
import json
import os
import sys

import mxnet as mx
import numpy as np

os.chdir(sys.argv[1])

# The second label has the bytes of RecordIO's marker, so that its record is cut in parts.
marker = float(np.array([0xCED7230A], "<u4").view("<f4")[0])
writer = mx.recordio.MXRecordIO("mxnet.rec", "w")
for i, name in enumerate(sorted(os.listdir("images"))):
    with open(os.path.join("images", name), "rb") as image:
        header = mx.recordio.IRHeader(0, marker if i == 1 else i, i, 0)
        writer.write(mx.recordio.pack(header, image.read()))
writer.close()

with open("cases.json") as file:
    cases = json.load(file)
results = {}
for name, case in cases.items():
    results[name] = []
    for batch in getattr(mx.io, case["iterator"])(**case["arguments"]):
        arrays = {"data": batch.data[0].asnumpy(), "label": batch.label[0].asnumpy()}
        found = {key: array.ravel().tolist() for key, array in arrays.items()}
        results[name].append(dict(found, shape=arrays["data"].shape, pad=batch.pad))
with open("results.json", "w") as file:
    json.dump(results, file)
