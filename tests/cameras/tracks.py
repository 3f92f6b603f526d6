"""GPS tracks as each maker stores them. A fix is (latitude, longitude, altitude, locked)."""

import struct
from datetime import UTC, datetime

from scenes import box

START = 1_700_000_000  # 2023-11-14 22:13:20 UTC.


def add_track(clip, tag, packets, seconds=1.0):
    """Adds a data track whose packets each last so long. The index is at the file's end."""
    data = clip.read_bytes()
    at, count, ticks = data.rindex(b"moov") - 4, len(packets), round(1000 * seconds)
    table = box(
        b"stbl",
        box(b"stsd", struct.pack(">4xI", 1), box(tag, struct.pack(">6xH4x", 1))),
        box(b"stts", struct.pack(">4x3I", 1, count, ticks)),
        box(b"stsc", struct.pack(">4x4I", 1, 1, count, 1)),
        box(b"stsz", struct.pack(f">8x{count + 1}I", count, *map(len, packets))),
        box(b"stco", struct.pack(">4x2I", 1, at + 8)),
    )
    header = box(b"mdhd", struct.pack(">12x2I4x", 1000, count * ticks))
    media = box(b"mdia", header, box(b"hdlr", bytes(8), b"meta", bytes(13)), box(b"minf", table))
    track = box(b"trak", box(b"tkhd", struct.pack(">I8xI68x", 3, 9)), media)
    clip.write_bytes(data[:at] + box(b"mdat", *packets) + box(b"moov", data[at + 8 :], track))
    return clip


def item(key, kind, size, body):
    return key + kind + struct.pack(">BH", size, len(body) // size) + body + bytes(-len(body) % 4)


def gpmf(fixes, second, gps9=False):
    """One packet, which starts `second` seconds after START."""
    samples = b""
    for i, (latitude, longitude, altitude, locked) in enumerate(fixes):
        place = round(latitude * 1e7), round(longitude * 1e7), round(altitude * 1e3)
        days, seconds = divmod(START + second + i / len(fixes) - 946684800, 86400)
        samples += struct.pack(">3i8x", *place)
        samples += struct.pack(">2i2H", int(days), round(seconds * 1e3), 150, 3 * locked) * gps9
    scales = [10**7, 10**7, 1000, 1000, 100, 1, 1000, 100, 1][: 9 if gps9 else 5]
    stream = item(b"SCAL", b"l", 4, struct.pack(f">{len(scales)}i", *scales))
    if gps9:
        stream += item(b"GPS9", b"?", 32, samples)
    else:
        date = datetime.fromtimestamp(START + second, UTC).strftime("%y%m%d%H%M%S.000")
        stream += item(b"GPSF", b"L", 4, struct.pack(">I", 3 * fixes[0][3]))
        stream += item(b"GPSU", b"U", 16, date.encode()) + item(b"GPS5", b"l", 20, samples)
    other = item(
        b"STRM", b"\0", 1, item(b"SCAL", b"s", 2, b"\1\2") + item(b"ACCL", b"s", 6, bytes(18))
    )
    return item(b"DEVC", b"\0", 1, other + item(b"STRM", b"\0", 1, stream))


def camm(fix, minimal=False):
    gyro = struct.pack("<2H3f", 0, 2, 1, 2, 3)
    if minimal:
        return struct.pack("<2H3d", 0, 5, *fix[:3]) if fix[3] else gyro
    return gyro + struct.pack("<2Hdi2d7f", 0, 6, START, 3 * fix[3], *fix[:3], *[1] * 6)


def insta360(fixes, rate):
    record = b""
    for i, (latitude, longitude, altitude, locked) in enumerate(fixes):
        record += struct.pack(
            "<QHc", START + i // rate, i % rate * 1000 // rate, b"A" if locked else b"V"
        )
        record += struct.pack("<dc", abs(latitude), b"S" if latitude < 0 else b"N")
        record += struct.pack(
            "<dc3d", abs(longitude), b"W" if longitude < 0 else b"E", 0, 0, altitude
        )
    return record


def trailer(record):
    tail = struct.pack("<BBI32xII", 0, 7, len(record), len(record) + 78, 3)
    return record + tail + b"8db42d694ccc418790edff439fe026bf"


BRACKETS = (
    "<font>[iso : 100] [latitude: {0:.7f}] [longitude : {1:.7f}] [rel_alt: 1 abs_alt: {2:.3f}]"
)


def srt(fixes, rate, form=BRACKETS):
    def stamp(i):
        return f"00:00:{i // rate:02},{i % rate * 1000 // rate:03}"

    return "".join(
        f"{i + 1}\n{stamp(i)} --> {stamp(i + 1)}\n{form.format(*(n * fix[3] for n in fix))}\n\n"
        for i, fix in enumerate(fixes)
    )


def gpx(fixes, rate, start=START):
    points = "".join(
        f'<trkpt lon="{fix[1]}" lat="{fix[0]}"><ele>{fix[2]}</ele>'
        f"<time>{datetime.fromtimestamp(start + i / rate, UTC).isoformat()}</time>"
        f"<fix>{'3d' if fix[3] else 'none'}</fix></trkpt>\n"
        for i, fix in enumerate(fixes)
    )
    mark = '<wpt lat="1" lon="2"><time>2023-11-14T22:13:21Z</time></wpt>'
    return f'<?xml version="1.0"?>\n<gpx>{mark}<trk><trkseg>\n{points}</trkseg></trk></gpx>\n'
