"""`make install`, and what users and other programs do with the result."""

import re
import shutil
import subprocess

import pytest
from install import users
from install.users import CHECKOUT, run

INSTALL = CHECKOUT / "tools/install"


@pytest.fixture(scope="module")
def prefix(gnomon, tmp_path_factory):
    """Installed under a DESTDIR, and then moved."""
    root = tmp_path_factory.mktemp("root")
    run(INSTALL, "/opt/gnomon", DESTDIR=root, GNOMON_BUILD=gnomon.build)
    return (root / "opt/gnomon").rename(root / "my tools")


def files(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


def test_the_main_job_runs_on_the_installed_files_alone(prefix, tmp_path):
    if b"OrtGetApiBase" not in (prefix / "lib/libgnomon-capture.so").read_bytes():
        pytest.skip("this build has no ONNX Runtime")
    users.run_main_job(prefix / "bin/gnomon", tmp_path)
    loaded = run("ldd", *prefix.glob("lib/gnomon/gnomon-*"))
    assert "not found" not in loaded
    assert all(line.count(str(prefix)) for line in loaded.splitlines() if "libgnomon" in line)


def test_nothing_names_the_checkout(gnomon, prefix):
    places = [f"{folder}/".encode() for folder in (CHECKOUT / ".deps", gnomon.build.resolve())]
    places.append(f"{CHECKOUT}/src/".encode())
    ours = [path for path in files(prefix) if not path.is_symlink() and "onnx" not in path.name]
    assert not [path for path in ours if any(map(path.read_bytes().__contains__, places))]


def test_libraries_are_versioned_and_export_only_our_names(prefix):
    libraries = list(prefix.glob("lib/*.so"))
    assert len(libraries) == 8
    for library in libraries:
        soname = re.search(r"SONAME +(\S+)", run("objdump", "-p", library))[1]
        assert re.fullmatch(rf"{library.name}\.[0-9.]+", soname)
        assert (prefix / "lib" / soname).exists()
        names = run("nm", "-D", "--defined-only", library).split()[2::3]
        assert names and not [name for name in names if not name.startswith("gn_")]


def test_a_program_builds_on_one_part(prefix, tmp_path):
    program = users.build_example(prefix, "frame_limits", "gnomon-stats", tmp_path)
    users.check_limits_example(program)


def test_a_program_builds_on_the_whole(prefix, tmp_path):
    users.check_capture_example(
        users.build_example(prefix, "capture", "gnomon", tmp_path), tmp_path
    )


def test_the_manual_page_has_every_command_and_option(gnomon, prefix):
    page = (prefix / "share/man/man1/gnomon.1").read_text().replace("\\-", "-")
    for command in ("all", "reconstruct", "stats", "raw", "shader fit", "model", "devices"):
        assert f"\n.SH GNOMON {command.upper()}\n" in page
        options = re.findall(r"^  (\S.*?)(?:  |$)", gnomon("help", *command.split()).stdout, re.M)
        assert options and all(f"\\&{option.split()[0]}" in page for option in options)
    assert page.isascii() and "@" not in page.split(".SH NAME")[0]


def test_the_window_comes_with_its_entry_and_icon(prefix):
    if not (prefix / "lib/gnomon/gnomon-gui").exists():
        pytest.skip("this build has no window")
    assert "Exec=gnomon gui" in (prefix / "share/applications/gnomon.desktop").read_text()
    assert (prefix / "share/icons/hicolor/scalable/apps/gnomon.svg").exists()


def test_upgrading_and_removing_touch_only_our_files(gnomon, prefix, tmp_path):
    home = shutil.copytree(prefix, tmp_path / "home", symlinks=True)
    others = {home / "bin/other", home / "lib/gnomon/notes", home / "share/gnomon/yolo-seg.onnx"}
    for path in [*others, home / "lib/libgnomon-old.so"]:
        path.parent.mkdir(exist_ok=True)
        path.touch()
    with open(home / "lib/gnomon/installed-files", "a") as listed:
        print("./lib/libgnomon-old.so", file=listed)
    run(INSTALL, home, GNOMON_BUILD=gnomon.build)
    assert files(home) == others | {home / path.relative_to(prefix) for path in files(prefix)}
    run("make", "-C", CHECKOUT, "uninstall", f"PREFIX={home}")
    assert files(home) == others
    assert not (home / "include/gnomon").exists() and not (home / "share/doc/gnomon").exists()


def test_bin_may_be_a_link(gnomon, tmp_path):
    for name in ("bin", "local"):
        (tmp_path / name).mkdir()
    (tmp_path / "local/bin").symlink_to(tmp_path / "bin")
    run(INSTALL, "~/local", HOME=tmp_path, GNOMON_BUILD=gnomon.build.resolve())
    assert "cpu" in run(tmp_path / "bin/gnomon", "help", "stats")
    assert (tmp_path / "local/bin").is_symlink()

    (tmp_path / "bin/gnomon").unlink()
    (tmp_path / "bin/gnomon").write_text("a wrapper of mine")
    again = subprocess.run([INSTALL, tmp_path / "local"], capture_output=True, text=True)
    assert again.returncode == 1 and "move it away" in again.stderr
    run(INSTALL, "--remove", tmp_path / "local")
    assert (tmp_path / "bin/gnomon").read_text() == "a wrapper of mine"


def test_it_configures_before_the_tests_venv_exists(tmp_path):
    said = run("meson", "setup", f"-Dpython={tmp_path}/python", tmp_path / "build", CHECKOUT)
    assert "Build targets in project" in said
