"""Checks that every #include points down the layers of docs/architecture.md, that the
files of some folders depend on each other without a cycle, that the libraries name no flags, and
that no two types share a name.

usage: check_layers.py FILE...      (from the project's root)
"""

import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. A file is in the layer of the longest prefix of its path, and may include from
# that layer and those before it.
LAYERS = """
    src/base/ include/gnomon/base.h include/gnomon/options.h
    src/image/ include/gnomon/image.h include/gnomon/array.h
    src/device/ include/gnomon/device.h include/gnomon/vulkan.h
    src/kernels/ include/gnomon/raw_scale.h
    src/stats/ include/gnomon/stats.h
    src/plot/ include/gnomon/plot.h
    src/stack/ include/gnomon/stack.h
    src/raw/ include/gnomon/raw.h
    src/shader/front/ include/gnomon/shader
    src/shader/ir/ir.
    src/shader/run/
    src/shader/ir/
    src/shader/lower/
    src/shader/native/
    src/shader/
    src/shader/derive/
    src/shader/bound/
    src/poses/ include/gnomon/poses.h
    src/poses/world/ include/gnomon/world.h
    include/gnomon/media.h
    src/capture/media/hash.
    src/capture/media/pixels/
    src/capture/media/video/
    src/capture/media/footage/
    src/capture/media/telemetry/
    src/capture/media/scoring/
    src/capture/media/
    src/capture/store/ include/gnomon/capture.h include/gnomon/overview.h
    src/capture/run/
    src/capture/outputs/
    src/capture/stages/drops/
    src/capture/stages/extract/
    src/capture/overview/
    src/capture/stages/cubemap/
    src/capture/stages/masks/
    src/capture/stages/rig/
    src/capture/stages/poses/
    src/capture/stages/dataset/
    src/capture/stages/report/
    src/capture/
    gui/
    gui/capture/
    gui/inspect/
    gui/window.c gui/gui.h
    cli/
    python/
    examples/
""".strip().splitlines()

CORE = ("src/base/", "src/image/", "src/device/", "src/kernels/")

ACYCLIC = ("cli/", "gui/capture/", "src/capture/media/video/", "src/capture/stages/extract/")

# A library's text names an option with GN_OPT(). Flags are for whole commands, and for the report.
WRITES_COMMANDS = ("colmap", "stages/rig/config.c", "stages/dataset/", "stages/report/")

# Other projects' headers that only some of our folders may see.
CONFINED = {
    r"lib(av|sw)\w+/|ffnvcodec/": ("src/capture/media/video/",),
    r"vulkan/": ("src/device/vulkan/", "include/gnomon/vulkan.h", "examples/"),
    r"libraw/": ("src/raw/unpack.c",),
    r"onnxruntime": ("src/capture/stages/masks/network.c",),
    r"curl/": ("src/capture/stages/masks/download.c",),
    r"glslang/": ("src/shader/front/",),
    r"llvm-c/": ("src/shader/native/",),
    r"gtk/": ("gui/",),
    r"Python\.h": ("python/",),
}


def layer_of(path: str) -> int:
    """-1 for a file that is in none."""
    prefixes = [(p, rank) for rank, line in enumerate(LAYERS) for p in line.split()]
    return max(((len(p), rank) for p, rank in prefixes if path.startswith(p)), default=(0, -1))[1]


def owner_of(path: str) -> str:
    """The folder within which a private header is known."""
    return "".join(re.findall(r"^src/[^/]+/|^[^/]+/", path))


def find(header: str, includer: str) -> str | None:
    folders = (os.path.dirname(includer), "include", "src", "gui")
    paths = (os.path.normpath(os.path.join(folder, header)) for folder in folders)
    return next(filter(os.path.isfile, paths), None)


def objection(includer: str, header: str) -> str | None:
    path = find(header, includer)
    if not path:
        homes = next((h for name, h in CONFINED.items() if re.match(name, header)), ("",))
        return None if includer.startswith(homes) else f"is for {' and '.join(homes)} alone"
    if layer_of(path) > layer_of(includer):
        return "lies in a higher layer"
    is_known = (
        path.startswith(("include/", owner_of(includer), "gui/gui.h"))
        or path.startswith(CORE)
        and includer.startswith("src/")
    )
    return None if is_known else f"is private to {owner_of(path)}"


def names_a_flag(path: str, line: str) -> bool:
    texts = (re.sub("`.*?`", "", text) for text in re.findall(r'"((?:[^"\\]|\\.)*)"', line))
    exempt = any(part in path for part in WRITES_COMMANDS)
    return not exempt and any(re.search(r"(^|[ (])(?<!var\()--[a-z%]", text) for text in texts)


def faults(path: str) -> Iterator[str]:
    if layer_of(path) < 0:
        yield f"{path}: is in no layer of {__file__}"
        return
    for number, line in enumerate(Path(path).read_text().splitlines(), 1):
        include = re.match(r'\s*#\s*include\s*["<](.+?)[">]', line)
        if include and (reason := objection(path, include[1])):
            yield f"{path}:{number}: {include[1]} {reason}"
        if path.startswith("src/") and names_a_flag(path, line):
            yield f"{path}:{number}: a library names no flag; use GN_OPT()"


def uses_within(folder: str) -> dict[str, set[str]]:
    """For each source, the others whose functions or variables it names."""
    texts = {p.name: re.sub(r"//.*", "", p.read_text()) for p in sorted(Path(folder).glob("*.c"))}
    definition = r"^(?!static|typedef)\w[^;={}()\n]*?\b(\w+)(?:\([^;{}]*\)\n\{|(?:\[\w*\])? =)"
    homes = {n: file for file, text in texts.items() for n in re.findall(definition, text, re.M)}
    homes.pop("main", None)
    return {
        file: {homes[word] for word in re.findall(r"\w+", text) if word in homes} - {file}
        for file, text in texts.items()
    }


def cycles(paths: list[str]) -> Iterator[str]:
    for folder in ACYCLIC:
        try:
            if any(path.startswith(folder) for path in paths):
                graphlib.TopologicalSorter(uses_within(folder)).prepare()
        except graphlib.CycleError as error:
            yield f"{folder}: a cycle of uses: {' -> '.join(reversed(error.args[1]))}"


def namesakes(paths: list[str]) -> Iterator[str]:
    homes: dict[str, str] = {}
    for path in paths:
        for name in re.findall(r"(?:struct|enum|union) (gn_\w+) \{", Path(path).read_text()):
            if homes.setdefault(name, path) != path:
                yield f"{path}: {name} is also a type in {homes[name]}"


if __name__ == "__main__":
    files = sys.argv[1:]
    found = [fault for path in files for fault in faults(path)]
    sys.exit("\n".join([*found, *cycles(files), *namesakes(files)]) or None)
