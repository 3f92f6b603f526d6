"""A scene whose colour is a formula of direction, as each kind of camera would store it.

These go from pixels to directions, which is the opposite of what the product does.
"""

import struct

import numpy as np
from capture.projects import ffmpeg, read, write

LOSSLESS = "-c:v ffv1 -pix_fmt bgr0"
MP4 = "-c:v libx264rgb -qp 0 -preset ultrafast -f mp4"


def scene(rays):
    waves = np.random.default_rng(7).normal(0, 9, (3, 3, 8))
    rays = rays / np.linalg.norm(rays, axis=-1, keepdims=True)
    planes = [np.sin(rays @ w + np.arange(8)).sum(-1) for w in waves]
    return 128 + 15 * np.stack(planes, -1)


def turn(yaw=0, pitch=0, roll=0):
    """From a camera to the world, for one turned right, up and clockwise."""
    (a, b, c), (p, q, r) = (f(np.radians([yaw, pitch, roll])) for f in (np.cos, np.sin))
    return (
        np.array([[a, 0, p], [0, 1, 0], [-p, 0, a]])
        @ np.array([[1, 0, 0], [0, b, -q], [0, q, b]])
        @ np.array([[c, -r, 0], [r, c, 0], [0, 0, 1]])
    )


def shares(width, height):
    return np.meshgrid((np.arange(width) + 0.5) / width, (np.arange(height) + 0.5) / height)


def panorama(width=256, height=None, pose=None):
    u, v = shares(width, height or width // 2)
    east, south = (u - 0.5) * 2 * np.pi, (v - 0.5) * np.pi
    rays = np.stack([np.cos(south) * np.sin(east), np.sin(south), np.cos(south) * np.cos(east)], -1)
    return scene(rays if pose is None else rays @ pose.T).round()


def fisheye(pose, fov=195, side=192, centre=(0.5, 0.5), curve=None):
    """`curve` takes an angle from the axis to a radius, in shares of the side."""
    u, v = shares(side, side)
    x, y = u - centre[0], v - centre[1]
    radius, angles = np.hypot(x, y), np.radians(np.linspace(0, 104, 2000))
    off = np.interp(radius, curve(angles), angles) if curve else radius * np.radians(fov)
    around = np.arctan2(y, x)
    rays = np.stack([np.sin(off) * np.cos(around), np.sin(off) * np.sin(around), np.cos(off)], -1)
    return (scene(rays @ pose.T) * (radius < 0.52)[..., None]).round()


def lenses(**options):
    return fisheye(turn(), **options), fisheye(turn(180), **options)


def strips(height=96, extra=8):
    x, y, z = np.eye(3)
    faces = [
        [(-x, z, y), (z, x, y), (x, -z, y)],
        [(y, -z, -x), (-z, -y, -x), (-y, z, -x)],
    ]
    whole, half = np.arange(height) + 0.5, np.arange((height + extra) // 2) + 0.5
    split = np.concatenate([half, half + (height - extra) // 2])

    def face(axes, columns):
        a, b = np.meshgrid(*(np.tan((c / height - 0.5) * np.pi / 2) for c in (columns, whole)))
        return scene(np.stack([np.ones_like(a), a, b], -1) @ np.array(axes)).round()

    return [np.hstack(list(map(face, row, (split, whole, split)))) for row in faces]


def film(path, *pictures, options=LOSSLESS, frames=2):
    """A video with a still track for each picture."""
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs, maps = [], ""
    for i, picture in enumerate(pictures):
        inputs += [f"-loop 1 -t {frames / 25} -i", write(path.parent / f".track{i}.png", picture)]
        maps += f" -map {i}"
    ffmpeg(*inputs, f"{maps} {options}", path)
    return path


def extract(project, *args, **options):
    """The first frame, without loss, and what the command said."""
    said = project.run("extract", "--extract-format", "png", *args, **options)
    return read(project / "01_frames" / project.names()[0]), said


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((a - b) ** 2.0), 1e-9))


def likeness(frame, pose=None):
    return psnr(frame, panorama(frame.shape[1], pose=pose))


def varint(n):
    return bytes([n & 127 | 128]) + varint(n >> 7) if n > 127 else bytes([n])


def message(fields):
    """A protocol buffer."""
    out = b""
    for number, value in fields.items():
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            out += varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            body = message(value) if isinstance(value, dict) else value.encode()
            out += varint(number << 3 | 2) + varint(len(body)) + body
    return out


def insta360_trailer(fields, indexed=False):
    metadata, gyro = message(fields), bytes(range(40))
    records = metadata + struct.pack("<BBI", 1, 1, len(metadata))
    if indexed:
        index = bytes(10) + struct.pack("<BBII", 1, 1, len(metadata), 0)
        records += b"\xff" * 9 + index + struct.pack("<BBI", 0, 0, len(index))
    else:
        records += gyro + struct.pack("<BBI", 0, 3, len(gyro))
    tail = bytes(32) + struct.pack("<II", len(records) + 72, 3)
    return records + tail + b"8db42d694ccc418790edff439fe026bf"


def add_trailer(path, fields, indexed=False):
    path.write_bytes(path.read_bytes() + insta360_trailer(fields, indexed))
    return path


def box(kind, *parts):
    return struct.pack(">I", 8 + sum(map(len, parts))) + kind + b"".join(parts)


def tag_sphere(clip, pose, projection):
    """Adds a Spherical Video V2 box to the sample entry. The index is at the file's end."""
    header = box(b"prhd", struct.pack(">4i", 0, *(int(angle * 65536) for angle in pose)))
    sphere = box(b"sv3d", box(b"svhd", bytes(5)), box(b"proj", header, projection))
    data, at = bytearray(clip.read_bytes()), clip.read_bytes().rindex(b"moov")
    for kind in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(kind, at)
        (size,) = struct.unpack_from(">I", data, at - 4)
        struct.pack_into(">I", data, at - 4, size + len(sphere))
    data[at - 4 + size : at - 4 + size] = sphere
    clip.write_bytes(data)
    return clip
