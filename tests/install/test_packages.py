"""What `make deb` and `make portable` wrote, and builds from a clone: `make test-package`."""

import shutil

from install import users
from install.users import CHECKOUT, run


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
    loaded = run("ldd", *prefix.glob("lib/gnomon/gnomon*"), *prefix.glob("lib/*.so")).splitlines()
    foreign = {line.split(".so")[0].strip() for line in loaded if "=>" in line}
    foreign -= {line.split(".so")[0].strip() for line in loaded if f"=> {prefix}/" in line}
    assert foreign <= {"libc", "libm", "libmvec", "libdl", "libpthread", "libstdc++", "libgcc_s"}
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
