"""Prints a compilation database with one command per file, the AVX2 one where there are several."""

import json
import sys
from pathlib import Path

commands = json.loads(Path(sys.argv[1]).read_text())
commands.sort(key=lambda entry: "-DGN_ISA=avx2" in entry["command"])
json.dump(list({entry["file"]: entry for entry in commands}.values()), sys.stdout)
