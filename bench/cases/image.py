"""The library's image files, beside OpenCV's, each with its default settings."""

from functools import partial

import cv2

import inputs
import native
from harness import Bench, Call, Case, Race, Size, sphere


def file_call(operation: str, extension: str, bench: Bench, size: Size) -> Race:
    still = inputs.stills(bench, Size(size.width, size.height)) / "1.jpg"
    picture = cv2.imread(still)
    assert picture is not None
    bench.clear_out()
    path = bench.out / f"picture.{extension}"
    cv2.imwrite(path, picture)
    read, encode = partial(cv2.imread, path), partial(cv2.imencode, path.suffix, picture)
    ours = native.call(bench, "image", operation, picture[None], path=path)
    return Race(ours, {"OpenCV": Call(read if operation == "read" else encode)})


CASES = [
    Case(
        f"{verb}-{extension}",
        f"`gn_image_{verb}()`, RGB {name}",
        partial(file_call, verb, extension),
        sphere(512),
        sphere(5760),
    )
    for extension, name in (("jpg", "JPEG"), ("png", "PNG"))
    for verb in ("read", "encode")
]
