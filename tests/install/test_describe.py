"""`gnomon help`, and completion in the shell."""

import subprocess
from pathlib import Path

import pytest

COMPLETION = Path(__file__).parents[2] / "packaging/command/complete.bash"


@pytest.mark.parametrize("command", ["stats", "shader", "shader fit", "model"])
def test_help_takes_a_command(gnomon, command):
    text = gnomon("help", *command.split()).stdout
    assert f"gnomon {command} " in text and text == gnomon(*command.split(), "--help").stdout


def test_help_alone_and_on_no_command(gnomon):
    assert "reconstruct" in gnomon("help").stdout
    assert "unknown command 'nothing'" in gnomon("help", "nothing", code=1).stderr


@pytest.mark.parametrize(
    "line, offered",
    [
        ("r", "rig reconstruct raw"),
        ("help st", "stats"),
        ("shader ''", "render probe check grad fit bounds"),
        ("shader check ''", "default"),
        ("-q all --project-d", "--project-dir"),
        ("all --project-dir ''", "dirnames"),
        ("all --video a.mp4 ''", "default"),
        ("masks --no-mask-e", "--no-mask-empty-if-none"),
        ("rig --rig-link ''", "hardlink symlink copy"),
        ("rig --rig-link = s", "symlink"),
        ("rig --rig-link =", "hardlink symlink copy"),
        ("stats --workers ''", ""),
        ("stats --workers 2 ''", "default"),
        ("stats --nothing = ''", "default"),
        ("devices ''", "--json --quiet --verbose --help"),
        ("nothing --", ""),
    ],
)
def test_bash_completes(gnomon, line, offered):
    """`default` and `dirnames` leave files and folders to bash."""
    script = f"""
        source "$1"
        compopt() {{ echo "$2"; }}
        COMP_WORDS=(gnomon {line}) COMP_CWORD={len(line.split())}
        _gnomon "$0"
        echo "${{COMPREPLY[@]}}"
    """
    output = subprocess.check_output(["bash", "-c", script, gnomon.path, COMPLETION], text=True)
    assert output.split() == offered.split()
