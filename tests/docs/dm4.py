"""Writes the least that makes a DigitalMicrograph 4 image."""

import struct

import numpy as np

CODES = {"uint16": 4, "uint32": 5, "float32": 6}


def data(value):
    if isinstance(value, str):
        value = np.frombuffer(value.encode("utf-16-le"), "u2")
    code = CODES[value.dtype.name]
    info = [20, code, value.size] if value.ndim else [code]
    return b"%%%%" + struct.pack(f">{len(info) + 1}q", len(info), *info) + value.tobytes()


def group(tags):
    """A dict has names for its tags, and a list has none."""
    named = tags.items() if isinstance(tags, dict) else [("", tag) for tag in tags]
    parts = [struct.pack(">bbq", 0, 1, len(tags))]
    for name, tag in named:
        is_group = isinstance(tag, dict | list)
        body = group(tag) if is_group else data(tag)
        parts += [struct.pack(">bh", 20 if is_group else 21, len(name)), name.encode()]
        parts += [struct.pack(">q", len(body)), body]
    return b"".join(parts)


def write_dm4(path, pixels):
    unit = {"Origin": np.float32(0), "Scale": np.float32(1), "Units": "nm"}
    image = {
        "Calibrations": {"Brightness": unit, "Dimension": [unit] * pixels.ndim},
        "Data": pixels.astype("f4"),
        "DataType": np.uint32(2),
        "Dimensions": list(np.uint32(pixels.shape[::-1])),
    }
    root = group({"ImageList": [{"ImageData": image, "ImageTags": {}, "Name": path.stem}]})
    path.write_bytes(struct.pack(">iqi", 4, len(root), 1) + root + bytes(8))
