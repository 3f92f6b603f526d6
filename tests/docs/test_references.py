"""All that the manual's prose points to exists."""

import re

import pytest
from manual import PAGES, ROOT, prose

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
FOLDERS = "bench|cli|docs|examples|gui|include|python|src|tests|tools"


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def flags(gnomon):
    """Those of each command, by its name."""
    names = re.findall(r"^  (\w+) ", gnomon("--help").stdout, re.M)
    names += re.findall(r"gnomon (shader \w+)", gnomon("shader", "--help").stdout)
    helps = {name: gnomon(*name.split(), "--help", code=None).stdout for name in names}
    return {name: set(re.findall(r"--(?:\[no-\])?([\w-]+)", text)) for name, text in helps.items()}


@each_page
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_paths_and_functions(page):
    headers = "".join(p.read_text() for f in ("include", "src") for p in (ROOT / f).rglob("*.h"))
    for span in spans(page):
        if path := re.match(rf"({FOLDERS})/[\w/.*-]*(?= |$)", span):
            assert any(p for top in (ROOT, ROOT / "src") for p in top.glob(path[0])), span
        if name := re.match(r"gn_\w+", span):
            assert re.search(rf"\b{name[0]}\b", headers), span


@each_page
def test_commands_and_flags(page, flags):
    targets = re.findall(r"^([\w-]+):.*## ", (ROOT / "Makefile").read_text(), re.M)
    for span in spans(page):
        if target := re.match(r"make ([a-z-]+)", span):
            assert target[1] in targets, span
        if command := re.match(r"gnomon (shader [a-z]+|(?!help)[a-z]+)", span):
            assert command[1] in flags, span
        elif not span.startswith("--"):
            continue
        known = flags[command[1]] if command else set().union(*flags.values(), ["gui-log-output"])
        for flag in re.findall(r"--([a-z][a-z-]*)\b", span):
            assert {flag, flag.removeprefix("no-")} & known, span


def test_the_readme_lists_every_page():
    assert all(
        f"(docs/{page.name})" in prose(ROOT / "README.md") for page in ROOT.glob("docs/*.md")
    )


def test_every_file_of_tests_is_run():
    lists = "".join(path.read_text() for path in ROOT.glob("tests/*/meson.build"))
    own_targets = {"test_colmap.py", "test_masked_features.py", "test_packages.py"}
    names = {path.name for path in ROOT.glob("tests/**/test_*.py")} - own_targets
    assert [name for name in names if not re.search(rf"['/]{name}'", lists)] == []
