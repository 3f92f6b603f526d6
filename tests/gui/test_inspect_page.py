import numpy as np
from desktop import until
from PIL import Image
from raw.dng import scene, write_dng

BLUE, FAILURE = (53, 132, 228), (192, 28, 40)
HISTOGRAM, CANVAS, STRIP = (915, 100, 1200, 215), (10, 55, 900, 560), (0, 620, 900, 760)
ROW = 300  # Of the screen, which crosses the image.

SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
   xmp:Label="Green" xmp:Rating="{}"/> <!-- mine -->
 </rdf:RDF>
</x:xmpmeta>
"""


def greys_are(window, expected):
    """Waits until three places across the canvas have these grey levels."""

    def greys():
        return window.pixels((0, ROW, 900, ROW + 1))[0, [40, 450, 860], 0].astype(int)

    until(lambda: abs(greys() - expected).max() <= 4, greys)


def thirds(left, middle, right):
    return np.tile(np.repeat(np.float32([left, middle, right]), 100), (100, 1))


def test_limits_planes_linking_and_zoom(open_window, tmp_path):
    np.save(tmp_path / "a.npy", [thirds(0, 25, 100), thirds(100, 50, 0)])
    np.save(tmp_path / "b.npy", thirds(0, 10, 40))
    (tmp_path / "c.npy").write_text("no array")
    window = open_window(tmp_path / "a.npy")
    window.shows("a.npy")
    greys_are(window, [0, 63, 255])

    handles = window.find(BLUE, HISTOGRAM)
    left, right, y = handles[:, 0].min() + 5, handles[:, 0].max() - 5, int(handles[:, 1].mean())
    window.drag((right, y), ((left + right) / 2, y))
    greys_are(window, [0, 127, 255])
    window.key("Up")
    greys_are(window, [255, 255, 0])
    window.key("Right")
    window.shows("b.npy")
    greys_are(window, [0, 63, 255])

    window.key("alt+l", "Left")  # Links 0 to 40.
    window.shows("a.npy")
    greys_are(window, [0, 159, 255])
    window.key("alt+g")
    greys_are(window, [0, 255 * np.log(26) / np.log(41), 255])
    window.do("mousemove", 450, ROW, "click", "--repeat", 6, "--delay", 5, 4)
    greys_are(window, [223, 223, 223])
    window.drag((100, ROW), (800, ROW))
    greys_are(window, [0, 0, 223])
    window.key("f")
    greys_are(window, [0, 223, 255])

    window.key("End")
    window.shows("c.npy")
    until(lambda: len(window.where(BLUE, HISTOGRAM)) == 0)
    window.close()


def test_a_folder_of_a_thousand_shows_the_newest_request(open_window, tmp_path):
    for i in range(1000):
        np.save(tmp_path / f"{i}.npy", thirds(0, i % 200, 255)[::10, ::10])
    Image.new("RGB", (30, 10), (200, 40, 90)).save(tmp_path / "colour.png")
    window = open_window(tmp_path / "600.npy", settings="[inspect]\npreset=3\n")
    window.shows("600.npy")
    window.find(BLUE, STRIP, least=1000)  # The selected cell is in view.
    window.do("key", "--delay", 0, *["Right"] * 40)
    window.shows("640.npy")
    greys_are(window, [0, 40, 255])
    window.key("End")
    window.shows("colour.png")
    window.find((255, 0, 79), CANVAS, least=100_000)
    window.close()


def test_a_key_changes_the_rating_and_nothing_else(open_window, tmp_path):
    raws = [
        write_dng(tmp_path / name, scene((120, 180), peak=8))
        for name in ["a.dng", "b.dng", "c.dng", "c.nef"]
    ]
    before = [path.read_bytes() for path in raws]
    (tmp_path / "a.xmp").write_text(SIDECAR.format(1))
    window = open_window(tmp_path)
    window.shows("a.dng")
    assert len(window.where((255, 0, 0), CANVAS)) == 0
    window.key("c")
    window.find((255, 0, 0), CANVAS, least=1000)

    window.key("4")
    until(lambda: (tmp_path / "a.xmp").read_text() == SIDECAR.format(4))
    window.do("key", "--delay", 0, "Right", "x", "Right", "5")
    window.find(FAILURE, (900, 50, 1200, 760), least=2000)
    assert "-1" in (tmp_path / "b.xmp").read_text()
    assert "Label" not in (tmp_path / "b.xmp").read_text()
    assert not (tmp_path / "c.xmp").exists()  # Two raw files would share it.
    window.close()
    assert (tmp_path / "a.xmp").read_text() == SIDECAR.format(4)
    assert [path.read_bytes() for path in raws] == before
