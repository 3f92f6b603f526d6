import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from capture.projects import X264, ffmpeg, make_clip
from desktop import until
from PIL import Image

RUN_BUTTON = {"color": (50, 130, 228), "box": (0, 700, 400, 760), "slack": 14}
FAILURE, NOTE, PICK = (192, 28, 40), (249, 240, 107), (38, 162, 105)
TINTED_GREY = (191, 64, 164)
FACES, TIMELINE = (340, 90, 1200, 300), (340, 300, 1200, 560)
PARTIAL, PATH, SEEN = (248, 178, 69), (98, 160, 234), (255, 210, 30)
SCENE, OFFER = (340, 180, 860, 460), (266, 618)
SMALL = "[capture]\nrig-only=true\n[options]\ncubemap-face-size=32\n"


def frames(project):
    return sorted(path.stem for path in project.glob("01_frames/*"))


def is_idle(window):
    return not window.children() and len(window.where(**RUN_BUTTON)) > 800


def copied_command(window, expected):
    def copy():
        window.key("alt+y")
        return shlex.split(window.clipboard()) == expected

    until(copy, window.clipboard)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except OSError:
        return False


def test_a_whole_run_then_a_drop_and_a_restore(open_window, tmp_path):
    clip, project = tmp_path / "it's grey.mp4", tmp_path / "my $project"
    ffmpeg("-f lavfi -i color=gray:s=256x128:r=30:d=2,noise=c0s=4:c0f=t", X264, clip)
    window = open_window(clip, settings=SMALL + "mask-nadir=80\n")
    window.shows("it's grey-project")
    window.key("alt+p")
    window.type(f"{project}\t\t\t\t20")
    window.shows("my $project")
    start = ["gnomon", "all", "--project-dir", str(project), "--video", str(clip)]
    choices = ["--extract-chunk-size", "20", "--cubemap-face-size", "32", "--mask-nadir", "80"]
    copied_command(window, start + choices)

    window.click(*window.find(**RUN_BUTTON, least=800).mean(0).astype(int))
    window.find(TINTED_GREY, FACES, least=5000, slack=6)
    until(lambda: (project / "report.html").exists() and is_idle(window))
    picked = frames(project)
    assert len(picked) == 3
    copied_command(window, start)  # The project has the rest on record.

    marks = window.find(PICK, TIMELINE)
    marks = marks[marks[:, 1] > marks[:, 1].min() + 14]  # Below the legend.
    window.click(*marks[marks[:, 0].argmax()])
    window.key("Delete")
    until(lambda: frames(project) == picked[:2] and is_idle(window))
    assert list(json.loads((project / "gnomon.json").read_text())["dropped"]) == picked[2:]
    until(lambda: len(window.where(TINTED_GREY, FACES, 6)) == 0)
    window.key("alt+t")
    window.find(TINTED_GREY, FACES, least=5000, slack=6)
    until(lambda: frames(project) == picked and is_idle(window))
    window.close()

    window = open_window()
    window.shows("my $project")
    window.find(TINTED_GREY, FACES, least=5000, slack=6)
    copied_command(window, start)
    window.close()

    window = open_window(clip)  # A new project starts from the last one's options.
    start[3] = str(tmp_path / "it's grey-project")
    copied_command(window, start + choices)
    window.close()


def test_an_error_shows_and_choices_persist(open_window, tmp_path):
    clip = tmp_path / "empty.mp4"
    clip.touch()
    window = open_window(clip)
    window.key("alt+p", "Tab", "Tab", "space", "alt+r")
    banner = window.find(FAILURE, least=5000)
    window.do("mousemove", *(banner.min(0) + (40, 16)), "click", "--repeat", 3, "--delay", 20, 1)
    window.key("ctrl+a", "ctrl+c")
    assert until(window.clipboard).startswith(f"{clip}: ")
    window.process.send_signal(signal.SIGHUP)  # As when its terminal is closed.
    assert window.process.wait(60) == 0

    window = open_window()
    project = str(tmp_path / "empty-project")
    words = [
        "gnomon",
        "reconstruct",
        "--project-dir",
        project,
        "--video",
        str(clip),
        "--skip-masks",
    ]
    copied_command(window, words)
    window.close()


def test_a_note_shows_and_a_frame_without_its_video_stays(open_window, tmp_path):
    clip, project = make_clip(tmp_path / "dark.mp4", source="color"), tmp_path / "dark-project"
    window = open_window(clip, settings=SMALL + "skip-masks=true\n")
    until(lambda: is_idle(window))
    window.key("alt+r")
    window.find(NOTE, least=5000)
    until(lambda: is_idle(window))
    assert len(window.where(FAILURE)) == 0

    clip.unlink()
    until(lambda: window.key("Delete") or len(window.where(FAILURE)) > 5000)
    assert len(frames(project)) == 2
    window.close()


def test_no_child_outlives_a_cancel_or_the_window(open_window, tmp_path):
    clip, project = tmp_path / "long.mp4", tmp_path / "long-project"
    ffmpeg(
        "-stream_loop 2000 -i", make_clip(tmp_path / "a.mp4", X264 + " -crf 45"), "-c copy", clip
    )

    def start(window):
        until(lambda: is_idle(window))
        before = len(frames(project))
        window.key("alt+r")
        until(lambda: window.children() and (before or frames(project)))
        return int(window.children()[0])

    window = open_window(clip, settings=SMALL + "skip-masks=true\n")
    run = window.find(**RUN_BUTTON, least=800)
    cancel = run.mean(0).astype(int) - (np.ptp(run[:, 0]), 0)
    child = start(window)
    os.kill(child, signal.SIGSTOP)  # As one that is stuck on a slow disk.
    window.click(*cancel)
    clicked = time.monotonic()
    until(lambda: not is_alive(child))
    assert time.monotonic() - clicked < 10  # It takes 0.7 s, but the machine may be busy.
    until(lambda: is_idle(window))
    assert len(window.where(FAILURE)) == 0

    child = start(window)
    window.close()
    assert not is_alive(child)

    window = open_window()
    child = start(window)
    window.process.kill()
    until(lambda: not is_alive(child))
    assert not (project / "long.metadata.csv").exists()


def test_panoramas_become_a_scene_that_turns_and_selects(gnomon, open_window, tmp_path):
    walk = "--seed 4 --place street --route line --pace steady --frames 8 --length 5 --width 512"
    command = [gnomon.build / "demo-walk", *walk.split(), "--out", tmp_path]
    subprocess.run(command, check=True, capture_output=True)
    folder, project = tmp_path / "images", tmp_path / "images-project"
    for name in ("z1.jpg", "z2.jpg"):  # These are lost, so the exit code is 3.
        Image.new("RGB", (512, 256)).save(folder / name)
    window = open_window(folder)
    start = ["gnomon", "reconstruct", "--project-dir", str(project)]
    copied_command(window, [*start, "--images", str(folder)])
    window.key("alt+r")
    window.find(PARTIAL, least=5000)
    assert len(window.where(FAILURE)) == 0 and (project / "05_dataset/points.ply").exists()
    window.close()

    window = open_window(project)
    copied_command(window, start)
    path = window.find(PATH, SCENE)
    assert np.ptp(path[:, 0]) > 3 * np.ptp(path[:, 1])
    seen = window.find(SEEN, SCENE)
    ring = window.find((255, 255, 255), SCENE, least=20).mean(0)
    window.click(*path[abs(path[:, 0] - ring[0]).argmax()])  # The walk's other end.
    until(lambda: not np.array_equal(window.where(SEEN, SCENE), seen))
    window.drag((400, 300), (596, 300))  # A quarter turn.
    until(lambda: np.ptp((p := window.find(PATH, SCENE))[:, 1]) > np.ptp(p[:, 0]))
    last = frames(project)[7]
    window.key("Delete")
    until(lambda: last not in frames(project) and is_idle(window))
    assert not list(project.glob(f"05_dataset/images/**/{last}*"))
    window.close()

    window = open_window(folder)  # The face size that the run chose is not carried over.
    window.key("alt+p")
    window.type(str(tmp_path / "new"))
    copied_command(window, [*start[:3], str(tmp_path / "new"), "--images", str(folder)])
    window.close()


def window_that_downloads_nothing(gnomon, folder):
    """A copy of the window beside a stand-in command, which for `model` only leaves a file."""
    folder.mkdir()
    for entry in [gnomon.build / "src", *gnomon.build.glob("libgnomon-*")]:
        (folder / entry.name).symlink_to(entry)
    (folder / "gnomon").write_text(
        f"""#!/bin/sh
        case " $* " in *" model "*) exec touch "$0.model" ;; esac
        exec {shlex.quote(str(gnomon.path))} "$@"
        """
    )
    (folder / "gnomon").chmod(0o755)
    return shutil.copy(gnomon.build / "gnomon-gui", folder)


def test_the_model_is_offered_and_messages_name_controls(gnomon, open_window, tmp_path):
    window = open_window(
        make_clip(tmp_path / "a.mp4"),
        settings="[options]\nextract-scale=wide\n",
        program=window_that_downloads_nothing(gnomon, tmp_path / "bin"),
    )
    until(lambda: is_idle(window))
    window.key("alt+r")
    banner = window.find(FAILURE, least=5000)
    window.do("mousemove", *(banner.min(0) + (40, 16)), "click", "--repeat", 3, "--delay", 20, 1)
    window.key("ctrl+a", "ctrl+c")
    until(lambda: window.clipboard().startswith("“Extract › Scale” takes"), window.clipboard)

    window.click(*OFFER)
    window.click(*window.find(**{**RUN_BUTTON, "box": (0, 400, 500, 700)}, least=2000)[-800])
    until((tmp_path / "bin/gnomon.model").exists)
    until(lambda: is_idle(window))
    window.close()


def test_without_a_display_or_a_file(gnomon, screen, tmp_path):
    nowhere = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "GDK_BACKEND": "x11"}
    assert "no display" in gnomon("gui", code=1, env=nowhere).stderr
    assert "gone.tif: No such" in gnomon("gui", tmp_path / "gone.tif", code=1, env=nowhere).stderr
