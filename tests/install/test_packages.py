"""What `make deb`, `portable` and `wheel` wrote, and builds from a clone: `make test-package`."""

import re
import shutil
import sys

from install import users
from install.users import CHECKOUT, run

RUNTIMES = {"libc", "libm", "libmvec", "libdl", "libpthread", "libstdc++", "libgcc_s"}


def foreign_libraries(files, home):
    """What they load from elsewhere, or do not find."""
    loaded = [line for line in run("ldd", *files).splitlines() if "=>" in line]
    return {line.split(".so")[0].strip() for line in loaded if f"=> {home}/" not in line}


def test_the_deb(tmp_path):
    (deb,) = CHECKOUT.glob("build-deb/*.deb")
    depends = run("dpkg-deb", "--field", deb, "Depends")
    assert all(name in depends for name in ("libavcodec", "libavfilter", "libgtk-4"))
    assert ("libraw" in depends) != ("gnomon/libraw_r.so" in run("dpkg-deb", "--contents", deb))
    assert "Inst gnomon" in run("apt-get", "install", "--simulate", "--reinstall", deb)
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    prefix = tmp_path / "root/usr"
    users.run_main_job(prefix / "bin/gnomon", tmp_path)
    users.check_capture_example(
        users.build_example(prefix, "capture", "gnomon", tmp_path), tmp_path
    )


def test_the_portable_archive(gnomon, tmp_path):
    version = gnomon("--version").stdout.split()[1]
    (archive,) = CHECKOUT.glob(f"build-portable/gnomon-{version}-*.tar.gz")
    run("tar", "-xf", archive, cwd=tmp_path)
    (prefix,) = tmp_path.iterdir()
    files = [*prefix.glob("lib/gnomon/gnomon*"), *prefix.glob("lib/*.so")]
    assert foreign_libraries(files, prefix) <= RUNTIMES
    users.run_main_job(prefix / "bin/gnomon", tmp_path)
    users.check_capture_example(
        users.build_example(prefix, "capture", "gnomon", tmp_path), tmp_path
    )


def test_a_clone_is_installed_and_then_not_needed(tmp_path):
    run("git", "clone", CHECKOUT.as_uri(), tmp_path / "a clone")
    run("make", "install", "WINDOW=no", f"PREFIX={tmp_path}/prefix", cwd=tmp_path / "a clone")
    shutil.rmtree(tmp_path / "a clone")
    users.run_main_job(tmp_path / "prefix/bin/gnomon", tmp_path)


def test_a_subproject(tmp_path):
    source = shutil.copytree(CHECKOUT / "tests/install/consumer", tmp_path / "consumer")
    for name in ("capture.c", "frame_limits.c"):
        shutil.copy(CHECKOUT / "examples" / name, source)
    run("git", "clone", CHECKOUT.as_uri(), source / "subprojects/gnomon")
    options = ["--force-fallback-for=gnomon", "-Dgnomon:parts=stats,capture"]
    run("meson", "setup", "build", *options, cwd=source)
    run("ninja", "-C", "build", cwd=source)
    users.check_limits_example(source / "build/limits")
    users.check_capture_example(source / "build/capture", tmp_path)
    built = {path.name for path in source.glob("build/subprojects/gnomon/*")}
    assert "src" in built and not built & {"tests", "bench", "gui", "cli", "examples"}
    assert not (source / "build/subprojects/gnomon/src/shader").exists()


def pip_installed(source, folder):
    """A new environment's `bin`."""
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", "--quiet", source)
    return folder / "venv/bin"


def test_the_wheel(tmp_path):
    (wheel,) = CHECKOUT.glob("build-wheel/gnomon-*-abi3-manylinux*.whl")
    programs = pip_installed(wheel, tmp_path)
    packages = run(programs / "pip", "freeze").splitlines()
    assert {re.split("[ =]", line)[0] for line in packages} == {"gnomon", "numpy"}
    (package,) = tmp_path.glob("venv/lib/*/site-packages/gnomon")
    files = [*package.glob("lib/gnomon/*"), *package.glob("_native/*.so")]
    assert foreign_libraries(files, tmp_path) <= RUNTIMES | {"librt", "libz"}
    assert list(package.parent.glob("gnomon.libs/libraw_r-*.so.25*"))
    assert (package / "py.typed").exists() and (package / "doc/licenses/ffmpeg.txt").exists()
    users.run_main_job(programs / "gnomon", tmp_path)
    users.check_python(programs / "python", tmp_path)


def test_pip_builds_from_git(tmp_path):
    programs = pip_installed(f"git+{CHECKOUT.as_uri()}", tmp_path)
    users.run_main_job(programs / "gnomon", tmp_path)
    users.check_python(programs / "python", tmp_path)
