import shutil

import pytest
from desktop import Screen, Window


@pytest.fixture(scope="session")
def screen(gnomon):
    if not (gnomon.build / "gnomon-gui").exists():
        pytest.skip("this build has no window")
    if not all(map(shutil.which, ["Xvfb", "xdotool", "xclip"])):
        pytest.skip("needs Xvfb, xdotool and xclip")
    server = Screen()
    yield server
    server.close()


@pytest.fixture
def open_window(gnomon, screen, tmp_path):
    """Opens windows that share their settings."""
    windows = []

    def opener(*args, settings=None, program=gnomon.path):
        if settings:
            (tmp_path / "config/gnomon").mkdir(parents=True)
            (tmp_path / "config/gnomon/window.ini").write_text(settings)
        windows.append(Window(program, screen, tmp_path, *args))
        return windows[-1]

    yield opener
    for window in windows:
        window.process.kill()
        window.process.wait()
