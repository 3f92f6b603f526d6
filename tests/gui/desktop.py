"""The window on an X server of its own, seen through screenshots and worked by real input."""

import os
import subprocess
import time
from pathlib import Path

import numpy as np
from PIL import ImageGrab

PATIENCE = 60  # Seconds. It is only used up by a test that fails.
ENVIRONMENT = {
    "GDK_BACKEND": "x11",
    "GDK_DEBUG": "gl-disable",
    "GSK_RENDERER": "cairo",
    "GTK_THEME": "Adwaita",
    "GTK_A11Y": "none",
    "GSETTINGS_BACKEND": "memory",
    "GIO_USE_VFS": "local",
    "DBUS_SESSION_BUS_ADDRESS": "disabled:",
}


def until(condition, what=None):
    """Waits for a true result, and returns it."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, what() if what else "the window did not get there"
        time.sleep(0.05)
    return result


class Screen:
    def __init__(self, size="1280x800"):
        read, write = os.pipe()
        command = ["Xvfb", "-displayfd", str(write), "-screen", "0", f"{size}x24"]
        self.server = subprocess.Popen(
            [*command, "-nolisten", "tcp", "-noreset"], pass_fds=[write], stderr=subprocess.DEVNULL
        )
        os.close(write)
        with os.fdopen(read) as pipe:
            self.name = ":" + pipe.readline().strip()

    def close(self):
        self.server.terminate()
        self.server.wait()

    def ask(self, *command):
        environment = {**os.environ, "DISPLAY": self.name, "LC_ALL": "C.UTF-8"}
        words = map(str, command)
        return subprocess.run(words, env=environment, capture_output=True, text=True).stdout.strip()


class Window:
    """Without a window manager it lies at the top left, so its pixels are the screen's."""

    def __init__(self, command, screen, home, *args, **environment):
        self.screen, self.errors = screen, home / "errors.txt"
        environment = {
            **os.environ,
            "DISPLAY": screen.name,
            **ENVIRONMENT,
            "XDG_CONFIG_HOME": str(home / "config"),
            "XDG_DATA_HOME": str(home / "data"),
            **environment,
        }
        self.do("mousemove", 1275, 795)
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen([command, "gui", *args], env=environment, stderr=errors)
        self.id = until(self.find_window)
        self.do("windowfocus", "--sync", self.id)
        until(lambda: self.pixels((100, 20, 1000, 40)).std() > 5)

    def find_window(self):
        assert self.process.poll() is None, self.errors.read_text()
        return self.do("search", "--onlyvisible", "--name", "Gnomon$")

    def do(self, *words):
        return self.screen.ask("xdotool", *words)

    def key(self, *keys):
        self.do("key", *keys)

    def type(self, text):
        self.do("type", "--delay", 1, "--", text)

    def click(self, x, y):
        self.do("mousemove", x, y, "click", "--delay", 0, 1)

    def drag(self, start, end):
        steps = [w for p in np.linspace(start, end, 4).round() for w in ("mousemove", *map(int, p))]
        self.do(*steps[:3], "mousedown", 1, *steps[3:], "mouseup", 1)

    def title(self):
        return self.do("getwindowname", self.id)

    def shows(self, name):
        until(lambda: self.title() == f"{name} — Gnomon", self.title)

    def clipboard(self):
        return self.screen.ask("xclip", "-o", "-selection", "clipboard")

    def grab(self):
        return ImageGrab.grab(xdisplay=self.screen.name)

    def pixels(self, box):
        """Within left, top, right and bottom."""
        return np.asarray(self.grab().crop(box))

    def where(self, color, box=(0, 0, 1280, 800), slack=2):
        """The x and y of the pixels of a colour."""
        part = self.pixels(box)
        found = np.ones(part.shape[:2], bool)
        for channel, value in enumerate(color):
            found &= abs(part[..., channel].astype(np.int16) - value) <= slack
        return np.argwhere(found)[:, ::-1] + box[:2]

    def find(self, color, box=(0, 0, 1280, 800), least=50, slack=2):
        """Waits for at least so many such pixels."""
        return until(lambda: len(p := self.where(color, box, slack)) >= least and [p])[0]

    def children(self):
        tasks = Path(f"/proc/{self.process.pid}/task")
        return (tasks / str(self.process.pid) / "children").read_text().split()

    def close(self):
        """As the user does. GTK must have found no misuse."""
        if self.process.poll() is None:
            self.key("ctrl+q")
        code = self.process.wait(PATIENCE)
        complaints = self.errors.read_text()
        assert code == 0 and "CRITICAL" not in complaints, complaints
