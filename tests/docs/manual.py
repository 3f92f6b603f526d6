"""The pages of the manual, and their fenced blocks."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def blocks(page):
    """The language and the text of each."""
    return FENCE.findall(page.read_text())


def prose(page):
    return FENCE.sub("", page.read_text())
