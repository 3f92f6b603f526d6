"""Footage as people have it."""

import functools
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from projects import X264, X265, decode_luma, ffmpeg, make_clip, noise, opencv_scores, read, write

BT709 = "-colorspace bt709 -color_primaries bt709 -color_trc bt709"


def flat_clip(path, size, matrix, encoder, color_range="tv"):
    """Goes through RGB, so that the planes really are in that matrix."""
    still = write(path.with_suffix(".png"), np.full((size[1], size[0], 3), (32, 192, 64)))
    to_yuv = f"flags=full_chroma_inp:out_color_matrix={matrix}:out_range={color_range}"
    ffmpeg("-i", still, f"-vf scale={to_yuv}", encoder, path)
    return path


@pytest.mark.parametrize(
    ("size", "matrix", "encoder", "color_range"),
    [
        ((256, 128), "bt709", f"{X264} {BT709}", "tv"),
        ((1440, 720), "bt709", X264, "tv"),
        ((1436, 718), "bt601", X264, "tv"),
        ((256, 128), "bt709", f"{X264} {BT709} -color_range pc", "pc"),
        ((256, 128), "bt2020", f"{X265} -pix_fmt yuv420p10le -colorspace bt2020nc", "tv"),
        ((256, 128), "bt709", f"-c:v prores_ks -pix_fmt yuv422p10le {BT709}", "tv"),
        ((255, 127), "bt709", f"-c:v ffv1 -pix_fmt yuv420p {BT709}", "tv"),
        ((255, 127), "bt709", f"-c:v libx264 -pix_fmt yuv444p {BT709}", "tv"),
        ((256, 128), "bt709", "-c:v png", "pc"),
    ],
)
def test_colours_are_true(project, tmp_path, size, matrix, encoder, color_range):
    project.run("all", "--video", flat_clip(tmp_path / "a.mkv", size, matrix, encoder, color_range))
    for name in ("01_frames/a_000000.jpg", "03_cubemap/images/a_000000_B.jpg"):
        assert np.abs(read(project / name) - (32, 192, 64)).max() <= 3


@functools.cache
def true_scores(clip):
    return opencv_scores(decode_luma(clip))


@pytest.mark.parametrize(
    ("encoder", "tolerance"),
    [
        ("-c:v ffv1 -pix_fmt yuv420p10le", 0),
        ("-c:v ffv1 -pix_fmt yuv422p", 0),
        ("-c:v ffv1 -pix_fmt yuv444p16le", 0),
        ("-c:v rawvideo -pix_fmt uyvy422", 0),
        ("-c:v ffv1 -vf scale=out_range=pc -color_range pc", 0.002),
        ("-c:v prores_ks -profile:v 3 -qscale:v 1", 0.01),
        ("-c:v libaom-av1 -cpu-used 8 -aom-params lossless=1", 0),
    ],
)
def test_formats_score_like_plain_8_bit(project, tmp_path, clip, encoder, tolerance):
    ffmpeg("-i", clip, "-frames:v 3", encoder, tmp_path / "a.mkv")
    project.run("extract", "--video", tmp_path / "a.mkv")
    want = true_scores(clip)[:3]
    np.testing.assert_allclose(project.scores("a")[:, :4], want[:, :4], rtol=tolerance + 1e-7)


def assert_sequential(project, path, count=None):
    options = "--workers", 3, "--extract-chunk-size", 7, "--extract-format", "png"
    output = project.run("extract", "--video", path, *options)
    lumas = decode_luma(path)
    np.testing.assert_allclose(project.scores("a"), opencv_scores(lumas), rtol=1e-6, atol=0.05)
    assert len(lumas) == count or count is None
    assert "damaged" not in output
    for number in project.picks():
        grey = np.asarray(Image.open(project / f"01_frames/a_{number:06}.png").convert("L"))
        assert np.abs(lumas - grey.astype(np.int16))[:, ::2].sum((1, 2)).argmin() == number


@pytest.mark.parametrize(
    ("name", "encoder"),
    [
        ("a.mp4", f"{X264} -g 10 -bf 3 -x264-params open-gop=1:b-adapt=0"),
        ("a.mp4", f"{X265}:keyint=10:bframes=4:open-gop=1"),
        ("a.mkv", f"{X265}:keyint=10:min-keyint=10:scenecut=0:open-gop=0:radl=2"),
        ("a.mp4", f"{X264} -g 999"),
        ("a.mp4", f"{X264} -g 10 -x264-params intra-refresh=1"),
        ("a.mp4", f"{X264} -g 10 -movflags frag_keyframe+empty_moov"),
        ("a.ts", f"{X264} -g 10"),
        ("a.ts", f"{X265}:keyint=10"),
        ("a.h264", f"{X264} -g 10"),
        ("a.avi", "-c:v mpeg4 -bf 2 -g 10"),
        ("a.webm", "-c:v libvpx-vp9 -deadline realtime -g 10"),
    ],
)
def test_structures_decode_as_in_sequence(project, tmp_path, name, encoder):
    assert_sequential(project, make_clip(tmp_path / name, encoder), 60)


def test_b_frames_that_the_header_does_not_announce(project, tmp_path):
    """Cuts the video usability information, with its depth of reordering, off the parameter set."""
    clip = make_clip(tmp_path / "a.mp4", f"{X264} -g 10 -bf 3 -x264-params b-adapt=0")
    command = ["ffmpeg", "-i", clip, "-c", "copy", "-bsf:v", "trace_headers", "-f", "null", "-"]
    trace = subprocess.run(command, capture_output=True, text=True).stderr
    flag = int(re.search(r"(\d+) +vui_parameters_present_flag", trace)[1])
    want, data = opencv_scores(decode_luma(clip)), bytearray(clip.read_bytes())
    start = data.index(b"avcC") + 12
    bits = np.unpackbits(np.frombuffer(data, np.uint8, data[start - 1], start))
    bits[flag:], bits[flag + 1] = 0, 1
    data[start : start + len(bits) // 8] = np.packbits(bits).tobytes()
    clip.write_bytes(data)
    project.run("extract", "--video", clip)
    np.testing.assert_allclose(project.scores("a"), want, rtol=1e-6, atol=0.05)


def test_variable_rate_repeats_nothing(project, tmp_path):
    dropping = r"-vf select='lt(n,30)+not(mod(n,5))' -fps_mode vfr"
    assert_sequential(project, make_clip(tmp_path / "a.mp4", f"{X264} -g 10 {dropping}"), 36)


def test_edit_list(project, tmp_path, clip):
    ffmpeg("-ss 0.5 -i", clip, "-c copy", tmp_path / "a.mp4")
    assert_sequential(project, tmp_path / "a.mp4", 45)


def test_cut_at_an_open_gop(project, tmp_path):
    whole = make_clip(tmp_path / "whole.mkv", f"{X265}:keyint=10:bframes=4:open-gop=1")
    ffmpeg("-ss 0.8 -i", whole, "-c copy", tmp_path / "a.mkv")
    assert_sequential(project, tmp_path / "a.mkv")


@pytest.mark.parametrize(
    ("encoder", "second"),
    [
        (f"{X264} -g 12", ""),
        (f"{X265}:keyint=12 -mpegts_m2ts_mode 1", "-output_ts_offset 1"),
        ("-c:v mpeg2video -bf 2", "-output_ts_offset 1"),
    ],
)
def test_joined_streams_lose_nothing(project, tmp_path, encoder, second):
    """The second part restarts the packets' counter, and perhaps the clock."""
    parts = [
        make_clip(tmp_path / "p.ts", f"{encoder} {o}", seconds=1).read_bytes()
        for o in ("-vf hflip", second)
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert_sequential(project, tmp_path / "a.ts", 60)


def test_a_loss_just_before_a_key_frame_is_no_joint(project, tmp_path):
    clip = make_clip(tmp_path / "a.ts", f"{X265}:keyint=12:bframes=0")
    units = np.fromfile(clip, np.uint8).reshape(-1, 188)
    video = np.flatnonzero((units[:, 1] % 32 == 1) & (units[:, 2] == 0))
    is_key = (units[video, 3] & 0x20 > 0) & (units[video, 4] > 0) & (units[video, 5] & 0x40 > 0)
    key = np.flatnonzero(is_key & (units[video, 3] % 16 > 0))[0]
    np.delete(units, video[key - 1], 0).tofile(clip)
    assert "lost" in project.run("extract", "--video", clip)


def test_time_stamps_in_decoding_order(project, tmp_path):
    ffmpeg("-i", make_clip(tmp_path / "raw.h264"), "-c copy", tmp_path / "a.mp4")
    assert_sequential(project, tmp_path / "a.mp4")


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_display_matrix(project, tmp_path, clip, degrees):
    ffmpeg("-i", clip, "-frames:v 1 -c copy", tmp_path / "a.mp4")
    data = bytearray((tmp_path / "a.mp4").read_bytes())
    c, s = round(np.cos(np.radians(degrees))) << 16, round(np.sin(np.radians(degrees))) << 16
    at = data.index(b"tkhd") + 44
    data[at : at + 20] = np.array([c, s, 0, -s, c], ">i4").tobytes()
    (tmp_path / "a.mp4").write_bytes(data)
    ffmpeg("-i", tmp_path / "a.mp4", tmp_path / "shown.png")
    project.run("extract", "--video", tmp_path / "a.mp4", "--extract-format", "png")
    assert (
        np.abs(read(project / "01_frames/a_000000.png") - read(tmp_path / "shown.png")).max() <= 3
    )


def test_exif_orientation(project, tmp_path):
    upright = np.kron(noise(4, 8), np.ones((16, 16)))
    exif = Image.Exif()
    exif[0x112] = 3
    write(tmp_path / "stills/a.jpg", upright[::-1, ::-1], exif=exif, quality=95)
    project.run("extract", "--images", tmp_path / "stills")
    frame = Image.open(project / "01_frames/a.jpg")
    assert frame.getexif().get(0x112, 1) == 1
    assert np.abs(np.asarray(frame.convert("L")) - upright).mean() < 1


def test_thumbnail_stream_comes_first(project, tmp_path, clip):
    ffmpeg(
        "-f lavfi -i color=s=64x32:d=2 -i",
        clip,
        "-map 0 -map 1 -c:v:0 mjpeg -c:v:1 copy",
        tmp_path / "a.mkv",
    )
    project.run("extract", "--video", tmp_path / "a.mkv")
    np.testing.assert_allclose(project.scores("a")[:, 1], true_scores(clip)[:, 1])


@pytest.mark.parametrize("size", ["256x144", "128x256"])
def test_flat_video_is_extracted_but_not_projected(project, tmp_path, size):
    clip = make_clip(tmp_path / "a.mp4", size=size, seconds=0.2)
    assert "a: flat, from an ordinary camera" in project.run("all", "--video", clip)
    (image,) = (project / "04_colmap/images").glob("flat_*/a_*")
    assert read(image).shape[1::-1] == tuple(map(int, size.split("x")))
    assert not project.names("03_cubemap/images")


def test_odd_names_are_local_files(project, tmp_path, clip):
    names = [
        "my clip é 測.MP4",
        "a:b.mp4",
        "100%d.mp4",
        "pipe:0",
        "\udcff.mp4",
        "one/VID.mp4",
        "two/VID.mp4",
    ]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    project.run("all", "--video", *names, cwd=tmp_path)
    stems = {name.rsplit("_", 1)[0] for name in project.names()}
    assert stems == {"my_clip_é_測", "a:b", "100%d", "pipe:0", "_", "VID-one", "VID-two"}
    assert "up to date" in project.run("all", "--video", *reversed(names), cwd=tmp_path)
    assert "up to date" in project.run("all")


def test_a_playlist_is_not_followed(project, tmp_path, clip):
    shutil.copy(clip, tmp_path / "b.mp4")
    (tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile b.mp4\n")
    assert "a.mp4: not a video" in project.run("extract", "--video", tmp_path / "a.mp4", code=1)


def test_unusable_files_are_named_before_any_work(project, tmp_path, clip):
    ffmpeg("-f lavfi -i sine=d=0.1", tmp_path / "sound.mp4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "cut.mp4").write_bytes(clip.read_bytes()[:9000])
    causes = {
        "sound": "no video stream",
        "empty": "is empty",
        "cut": "before its index",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        output = project.run("all", "--video", clip, tmp_path / f"{name}.mp4", code=1)
        assert f"{name}.mp4: " in output and cause in output
        assert not project.path.exists()


@pytest.fixture(
    scope="module",
    params=[
        ("a.mp4", f"{X264} -g 12 -movflags faststart"),
        ("a.mp4", f"{X265}:keyint=12 -movflags faststart"),
        ("a.mkv", f"{X264} -g 12 -cluster_size_limit 9000"),
        ("a.ts", f"{X264} -g 12"),
    ],
)
def sound(request, tmp_path_factory):
    name, encoder = request.param
    return make_clip(tmp_path_factory.mktemp("sound") / name, encoder)


@pytest.mark.parametrize("harm", ["zeros", "noise", "cut"])
def test_damage_costs_only_what_it_reaches(project, tmp_path, sound, harm):
    clip, clean = tmp_path / sound.name, true_scores(sound)[:, 1]
    data = bytearray(sound.read_bytes())
    middle = len(data) * 52 // 100
    if harm == "cut":
        del data[middle:]
    else:
        data[middle : middle + 1500] = noise(1500).tobytes() if harm == "noise" else bytes(1500)
    clip.write_bytes(data)
    output = project.run("extract", "--video", clip, "--extract-chunk-size", 5)
    scores = project.scores("a")
    assert "lost" in output
    assert (20 if harm == "cut" else 34) <= len(scores) < 60
    assert np.abs(scores[:, 1:2] - clean).min(1).max() < 1e-5
    assert set(project.picks()) <= set(scores[:, 0])
    assert harm != "cut" or project.run("extract").endswith(output[output.index("Note:") :])


def test_damaged_mpeg4_is_the_same_for_any_workers(project, other, tmp_path):
    clip = make_clip(tmp_path / "a.avi", "-c:v mpeg4 -bf 2")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 2])
    project.run("extract", "--video", clip, "--workers", 4)
    other.run("extract", "--video", clip, "--workers", 1)
    assert project.contents() == other.contents() and 10 < len(project.scores("a")) < 40


def test_a_hole_from_a_key_frame_over_the_packet_that_it_leads(project, tmp_path):
    clip = make_clip(tmp_path / "a.mp4", f"{X265}:keyint=15:bframes=3:b-adapt=0:open-gop=1")
    clean, data = opencv_scores(decode_luma(clip))[:, 1], bytearray(clip.read_bytes())
    probe = ["ffprobe", "-v", "error", "-show_entries", "packet=pos,flags", "-of", "csv=p=0", clip]
    packets = [line.split(",") for line in subprocess.check_output(probe, text=True).split()]
    key = [i for i, (_, flags) in enumerate(packets) if "K" in flags][2]
    start, end = int(packets[key + 1][0]) - 300, int(packets[key + 2][0])
    data[start:end] = bytes(end - start)
    clip.write_bytes(data)
    project.run("extract", "--video", clip)
    scores = project.scores("a")
    np.testing.assert_allclose(scores[:, 1], clean[scores[:, 0].astype(int)])


def test_a_large_still_in_matroska_is_no_footage(project, tmp_path, clip):
    streams = "-map 0 -map 1 -c:v:0 mjpeg -c:v:1 copy"
    ffmpeg("-f lavfi -i color=s=640x320:d=0.04 -i", clip, streams, tmp_path / "a.mkv")
    project.run("extract", "--video", tmp_path / "a.mkv")
    assert len(project.scores("a")) == 60


def test_stills_folder_with_litter(project, tmp_path):
    folder = tmp_path / "stills"
    for name, width in [
        ("b 1.JPG", 64),
        ("c.png", 128),
        ("c.bmp", 96),
        ("d.tif", 64),
        ("e.webp", 64),
        ("photo.jpg", 43),
    ]:
        write(folder / name, noise(max(width // 2, 32), width, 3))
    for name in (".DS_Store", "._b 1.JPG", "Thumbs.db"):
        (folder / name).write_bytes(b"\0\5\26\7")
    assert "Left out" in project.run("all", "--images", folder)
    assert project.names("04_colmap/images/F") == ["b_1.jpg", "c-2.png", "c.bmp", "d.tif", "e.png"]
    assert (project / "01_frames/b_1.jpg").read_bytes() == (folder / "b 1.JPG").read_bytes()


def test_real_clip_without_a_frame_count(project, data):
    clip, small = data / "pano/video/theta_walk_640x322.mp4", ("--extract-scale", 80)
    output = project.run(
        "all", "--video", clip, *small, "--extract-chunk-size", 400, "--gui-log-output"
    )
    assert len(project.scores("theta_walk_640x322")) == 1202
    assert "100% 1202/1202 frames" in output and "Note" not in output
