"""Files that claim much and cost little to make."""

import struct
import zlib

import numpy as np


def sparse(path, size):
    with open(path, "ab") as file:
        file.truncate(size)


def chunk(name, data=b""):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(width, height, chunks=b"", rows=1):
    """One bit a pixel, and only so many rows."""
    header = chunk(b"IHDR", struct.pack(">IIB4x", width, height, 1))
    pixels = chunk(b"IDAT", zlib.compress(bytes(rows * (1 + (width + 7) // 8))))
    return b"\x89PNG\r\n\x1a\n" + header + chunks + pixels + chunk(b"IEND")


def deflated_zeros(megabytes):
    """The blocks of a DEFLATE stream, without its end."""
    coder = zlib.compressobj(wbits=-15)
    return (coder.compress(bytes(1 << 20)) + coder.flush(zlib.Z_FULL_FLUSH)) * megabytes


def tiff(width, height, pages=1, strip=bytes(1000), **tags):
    """All pages share one strip. Further tags are named by their numbers, as in t277."""
    fields = {256: width, 257: height, 258: 8, 259: 8, 262: 1, 273: 8, 279: len(strip)}
    fields |= {int(name[1:]): value for name, value in tags.items()}
    entries = [struct.pack("<HHII", tag, 4, 1, fields[tag]) for tag in sorted(fields)]
    page = struct.pack("<H", len(entries)) + b"".join(entries)
    table = np.zeros(pages, [("page", f"S{len(page)}"), ("next", "<u4")])
    table["page"] = page
    table["next"][:-1] = 8 + len(strip) + table.itemsize * np.arange(1, pages)
    return b"II*\0" + struct.pack("<I", 8 + len(strip)) + strip + table.tobytes()
