"""What `gnomon raw` measures, against an oracle in double precision."""

import json

import numpy as np
import pytest
from raw.dng import XTRANS, colours_of, scene, write_dng, write_lossless
from scipy.ndimage import gaussian_filter
from shader.conftest import instruction_sets

from raw import sensors

SERIES = ["red", "green", "blue", "brightest"]
BLACK, WHITE = 512, 16383


@pytest.fixture
def measure(gnomon, tmp_path):
    def run(samples, *flags, **dng):
        path = write_dng(tmp_path / "a.dng", samples, **dng)
        return json.loads(gnomon("raw", "--json", path, *flags).stdout)

    return run


@pytest.fixture
def measure_each(gnomon, tmp_path):
    def run(frames, **dng):
        paths = [write_dng(tmp_path / f"{i}.dng", frame, **dng) for i, frame in enumerate(frames)]
        return [json.loads(line) for line in gnomon("raw", "--json", *paths).stdout.splitlines()]

    return run


def convolve(plane, kernel):
    padded = np.pad(plane, len(kernel) // 2, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape)
    return np.einsum("yxij,ij->yx", windows, kernel)


def malvar(plane, colours):
    def mirrored(corner):
        return np.pad(corner, (0, 2), mode="reflect")

    green = mirrored([[0, 0, -1], [0, 0, 2], [-1, 2, 4]])
    beside = mirrored([[0, 0, 0.5], [0, -1, 0], [-1, 4, 5]])
    across = mirrored([[0, 0, -1.5], [0, 2, 0], [-1.5, 0, 6]])
    green, beside, above, across = (
        convolve(plane, k) / 8 for k in (green, beside, beside.T, across)
    )

    def chroma(c):
        in_row = (colours == c).any(1, keepdims=True)
        return np.select([colours == c, colours != 1, in_row], [plane, across, beside], above)

    return np.dstack([chroma(0), np.where(colours == 1, plane, green), chroma(2)])


def neighbour_means(plane, colours, period):
    def pad(a):
        rows, columns = (np.r_[period - 1, 0:n, n - period] for n in a.shape)
        return a[rows][:, columns]

    def mean(c):
        mask, box = pad(colours) == c, np.ones((3, 3))
        return convolve(pad(plane) * mask, box)[1:-1, 1:-1] / convolve(mask * 1.0, box)[1:-1, 1:-1]

    return np.dstack([np.where(colours == c, plane, mean(c)) for c in range(colours.max() + 1)])


def check_histogram(result, pixels):
    pixels = pixels.reshape(-1, pixels.shape[2])
    for name, values in zip(SERIES, [*pixels.T[:3], pixels.max(1)], strict=True):
        bins = 255 - np.floor(-16 * np.log2(values.clip(1e-30))).clip(0, 255).astype(int)
        got = np.array(result["histogram"][name])
        assert got.sum() == len(pixels)
        assert np.abs(np.cumsum(got - np.bincount(bins, minlength=256))).sum() <= 0.0005 * len(
            pixels
        )
    assert result["saturated"] == pytest.approx((pixels.max(1) >= 0.999).sum(), abs=1)
    assert (pixels.min(1) <= 0).sum() - (abs(pixels.min(1)) < 1e-9).sum() <= result["at_black"]
    assert result["at_black"] <= (pixels.min(1) <= 1e-9).sum()


def check_photosites(result, levels, colours):
    channels = [levels[colours == c] for c in range(colours.max() + 1)]
    assert result["clipped_share"] == pytest.approx([(c >= 1).mean() for c in channels])
    assert result["black_share"] == pytest.approx([(c <= 0).mean() for c in channels])
    top = max(np.percentile(c, 99.99, method="lower") for c in channels)
    assert result["headroom_stops"] == pytest.approx(-np.log2(top), abs=1e-4)


def normalised(samples, black=BLACK, white=WHITE):
    return ((samples - black) / (white - black)).clip(0, 1)


def made_files(folder):
    """Each kind of sensor: its file, photosites, their channels, and its pixels."""
    for i, (pattern, shape) in enumerate(
        [("RG GB", (131, 2115)), ("GR BG", (70, 93)), ("GB RG", (67, 64)), ("BG GR", (65, 129))]
    ):
        samples, colours = scene(shape, 1.5, seed=i), colours_of(pattern, shape)
        pixels = malvar((samples - BLACK).clip(0), colours) / (WHITE - BLACK)
        yield (
            write_dng(folder / f"bayer{i}.dng", samples, pattern),
            normalised(samples),
            colours,
            pixels,
        )

    shape = (77, 421)
    samples, colours = scene(shape), colours_of("RG GB", shape)
    for name, black in (
        ("black2", [[500, 510], [520, 530]]),
        ("black4", 490 + 3 * np.arange(16).reshape(4, 4)),
    ):
        levels = normalised(samples, np.tile(black, (40, 220))[:77, :421])
        yield (
            write_dng(folder / f"{name}.dng", samples, black=black),
            levels,
            colours,
            malvar(levels, colours),
        )

    # A curve makes LibRaw unpack the file. The others here are plain TIFF.
    curve = [(50712, "H", 16384, list(range(WHITE, -1, -1)))]
    levels = normalised(samples)
    yield (
        write_dng(folder / "curve.dng", WHITE - samples, tags=curve),
        levels,
        colours,
        malvar(levels, colours),
    )
    area = [(50829, "I", 4, (4, 6, 81, 427))]
    framed = np.pad(samples, ((4, 2), (6, 8)), constant_values=WHITE)
    yield (
        write_dng(folder / "area.dng", framed, tags=area),
        levels,
        colours,
        malvar(levels, colours),
    )

    floats = (levels * 2 + 0.125).astype("f4")
    bright = normalised(floats.astype(float), 0.125, 1)
    yield (
        write_dng(folder / "float.dng", floats, black=0.125, white=None),
        bright,
        colours,
        malvar(bright, colours),
    )

    halves = (levels * 4).astype("f2")
    deflate = {"compression": "zlib", "predictor": 34894, "tile": (64, 96), "byteorder": ">"}
    bright = halves.astype(float) / 4
    yield (
        write_dng(folder / "half.dng", halves, black=0, white=4, **deflate),
        bright,
        colours,
        malvar(bright, colours),
    )

    colours = colours_of(XTRANS, shape)
    yield (
        write_dng(folder / "xtrans.dng", samples, XTRANS),
        levels,
        colours,
        neighbour_means(levels, colours, 6),
    )
    colours = colours_of("GM CY", shape, "GMCY")
    yield (
        write_dng(folder / "four.dng", samples, "GM CY", tags=[(50710, "B", 4, (1, 4, 3, 5))]),
        levels,
        colours,
        neighbour_means(levels, colours, 2),
    )

    thrice, colours = np.dstack([levels] * 3), np.broadcast_to(np.arange(3), (*shape, 3))
    yield write_dng(folder / "mono.dng", samples, None), thrice, colours, thrice
    samples = scene((*shape, 3), 1.2)
    levels = normalised(samples, np.array([500, 510, 520]))
    yield write_dng(folder / "linear.dng", samples, None, [500, 510, 520]), levels, colours, levels
    yield (
        write_dng(folder / "linear-curve.dng", WHITE - samples, None, [500, 510, 520], tags=curve),
        levels,
        colours,
        levels,
    )
    floats = (normalised(scene((*shape, 3))) * 0.3).astype("f4")
    yield (
        write_dng(folder / "linear-float.dng", floats, None, 0, 1),
        floats,
        colours,
        floats.astype(float),
    )


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return list(made_files(tmp_path_factory.mktemp("made")))


@pytest.mark.parametrize("machine", ["baseline", "avx2", "avx512", "vulkan"])
def test_every_sensor_on_every_machine(gnomon, made, machine):
    if machine == "vulkan" and gnomon.sanitized:
        pytest.skip("the library's tests run Vulkan under sanitizers")
    if machine != "vulkan" and machine not in instruction_sets():
        pytest.skip(f"this processor lacks {machine}")
    flags, env = (["--device=vulkan"], {}) if machine == "vulkan" else ([], {"GNOMON_ISA": machine})
    lines = gnomon(
        "raw", "--json", *flags, *(case[0] for case in made), env=env
    ).stdout.splitlines()
    for line, (path, levels, colours, pixels) in zip(lines, made, strict=True):
        result = json.loads(line)
        print(path.name)
        assert (result["height"], result["width"]) == levels.shape[:2]
        assert result["channels"] == list("GMCY" if path.stem == "four" else "RGB")
        check_histogram(result, pixels)
        check_photosites(result, levels, colours)


@pytest.mark.parametrize("pattern", ["RG GB", XTRANS, None])
def test_a_flat_frame_is_in_one_bin_and_keeps_its_white(measure_each, pattern):
    bins = {1: 255, 0.5: 239, 0.25: 223, 0.18: 216, 0.9: 253}
    black = np.tile([[200, 600], [400, 1000]], (30, 33))
    frames = [black + share * (15000 - black) for share in bins]
    results = measure_each(frames, pattern=pattern, black=black[:2, :2], white=15000)
    for result, bin in zip(results, bins.values(), strict=True):
        assert [result["histogram"][name][bin] for name in SERIES] == [60 * 66] * 4
        assert result["white_source"] == "declared"


def test_lossless_jpeg_gives_the_results_of_plain_samples(gnomon, tmp_path):
    rng = np.random.default_rng(0)
    bayer, linear = scene((75, 106), 1.5), scene((50, 70, 3))
    wild = rng.choice([0, 1, 32768, 65535, 700], (64, 96), p=[0.9, 0.05, 0.02, 0.01, 0.02])
    curve = {"tags": [(50712, "H", 16384, list(range(WHITE, -1, -1)))]}
    cases = [(bayer, {"tile": (32, 48), "predictor": p}, {}) for p in range(1, 8)] + [
        (bayer, {}, {}),
        (bayer, {"tile": (16, 16), "components": 1}, {"byteorder": ">"}),
        (WHITE - bayer, {"tile": (48, 64), "components": 4}, curve),
        (linear, {"tile": (32, 32), "components": 3}, {"pattern": None}),
        (wild, {"tile": (64, 64), "bits": 16}, {"white": 65535}),
        (rng.integers(0, 65536, (64, 96)), {"bits": 16, "predictor": 6}, {"white": 65535}),
    ]
    paths = []
    for i, (samples, jpeg, dng) in enumerate(cases):
        paths.append(write_dng(tmp_path / f"{i}.dng", samples, **dng))
        paths.append(write_lossless(tmp_path / f"{i}-jpeg.dng", samples, **jpeg, **dng))
    lines = gnomon("raw", "--json", *paths).stdout.splitlines()
    results = [json.loads(line) | {"file": ""} for line in lines]
    assert len(results) == 2 * len(cases) and results[::2] == results[1::2]


def test_a_damaged_tile_is_an_error(gnomon, tmp_path):
    path = write_lossless(tmp_path / "a.dng", scene((64, 64)), (32, 32))
    whole = path.read_bytes()
    last = whole.rindex(b"\xff\xd8\xff")
    for at, patch in (last, b"\0\0"), (last + 300, b"\xff\xd9"):
        path.write_bytes(whole[:at] + patch + whole[at + 2 :])
        assert (
            "a.dng: the sensor data is truncated or damaged" in gnomon("raw", path, code=1).stderr
        )


def test_a_flat_or_a_gradient_is_no_plateau(measure_each):
    flats = [np.random.default_rng(0).normal(14000, noise, (400, 300)) for noise in (0, 1, 5, 20)]
    flats[1][::99, ::99] = BLACK  # Dead pixels.
    results = measure_each([*flats, np.tile(np.arange(13000, 14000), (400, 1))])
    assert [result["white_source"] for result in results] == ["declared"] * 5


def test_a_frame_that_is_blown_from_edge_to_edge_just_under_white(measure):
    result = measure(np.full((60, 80), WHITE - 1))
    assert (result["verdict"], result["white"]) == ("overexposed", [WHITE - 1] * 3)
    assert result["clipped_share"] == [1, 1, 1]
    noisy = np.random.default_rng(0).normal(15400, 20, (120, 160))
    assert measure(noisy)["verdict"] == "overexposed"


def test_a_smeared_pile_is_a_plateau_and_a_bright_surface_is_none(measure):
    light = np.tile(np.linspace(1000, 20000, 400), (300, 1))
    pile = np.random.default_rng(0).normal(16200, 80, light.shape).clip(0, WHITE)
    result = measure(np.minimum(light, pile))
    assert result["white_source"] == "plateau"
    assert result["clipped_share"] == pytest.approx([(light > 16200).mean()] * 3, abs=0.02)
    green = colours_of("RG GB", light.shape) == 1
    wall = np.random.default_rng(0).normal(1, 0.005, light.shape) * np.minimum(light, 15500)
    for samples in wall * np.where(green, 1, 0.8), np.where(light > 15500, wall, wall / 3):
        assert measure(samples)["white_source"] == "declared"


def test_columns_that_fill_up_at_levels_of_their_own(measure_each):
    samples = scene((300, 400), 4, white=15000)
    light = np.random.default_rng(0).normal(1, 0.01, samples.shape) * (samples + 400)
    ceilings = [np.random.default_rng(seed).normal(14000, 50, 400) for seed in range(4)]
    for result in measure_each([np.minimum(light, ceiling) for ceiling in ceilings]):
        assert result["clipped_share"] == pytest.approx([(light > 14000).mean()] * 3, rel=1 / 3)


def test_green_that_stands_still_while_the_light_rises(measure):
    """Its pile is as wide as the frame's noise, so only the other colours tell it from a wall."""
    gains = np.array([0.5, 1, 0.7])[colours_of("RG GB", (200, 300))]
    light = np.linspace(0, 1.12, 300) * gains
    result = measure(np.random.default_rng(0).normal(BLACK + 14000 * light.clip(0, 1), 20))
    assert result["clipped_share"] == pytest.approx([0, 0.11, 0], abs=0.01)


def test_stuck_photosites_show_the_white_under_a_suspect_tag(measure_each):
    def stuck(samples, *codes):
        samples = samples.copy()
        samples[10, 20 : 20 + 30 * len(codes) : 30] = codes
        return samples

    bright, dark = scene((100, 200), 0.4), scene((100, 200), 0.08)
    frames = [stuck(bright, 15000, 15000), stuck(bright, 15000, 14000), bright]
    met, apart, none = measure_each(frames, white=65535)
    assert (met["verdict"], met["white_source"], met["white"]) == ("ok", "guess", [15000] * 3)
    assert apart["white"] == none["white"] == [65535] * 3
    for tag, white in (6000, 15000), (8191, 8191), (14000, 14000), (WHITE, WHITE):
        assert measure_each([stuck(dark, 15000, 15000)], white=tag)[0]["white"] == [white] * 3


def test_simulated_sensors(gnomon, tmp_path):
    frames = [sensors.simulate(seed, tmp_path) for seed in range(60)]
    assert len({frame.verdict for frame in frames}) == 3
    for frame, said in sensors.judge(gnomon.path, frames):
        assert said["verdict"] in frame.defensible, frame


def test_a_white_that_is_a_guess_says_so(measure):
    samples = scene((100, 200))
    past_the_tag = measure(samples, white=4095)
    assert (past_the_tag["white_source"], past_the_tag["white"]) == ("guess", [WHITE] * 3)
    assert past_the_tag["clipped_share"] == [0, 0, 0]
    assert measure(samples, white=None)["white_source"] == "guess"
    untagged = measure(scene((100, 200), 3), white=None)
    assert (untagged["white_source"], untagged["white"]) == ("plateau", [WHITE] * 3)


def test_a_lamp_does_not_hide_the_dark(measure):
    samples = scene((200, 300), 0.01)
    samples[50:66, 50:66] = WHITE
    result = measure(samples)
    assert (result["verdict"], result["headroom_stops"]) == ("underexposed", 0)
    colours = colours_of("RG GB", samples.shape)
    median = max(
        np.percentile(normalised(samples)[colours == c], 50, method="lower") for c in range(3)
    )
    assert result["midtone_stops"] == pytest.approx(-np.log2(median))


@pytest.mark.parametrize(
    ("name", "verdict", "clipped"),
    [
        ("noisy_saturation", "overexposed", 0.2),
        ("white_above_depth", "overexposed", 0.2),
        ("white_too_low", "ok", 0),
        ("dark_with_lamp", "underexposed", 0),
    ],
)
def test_misleading_files(gnomon, data, name, verdict, clipped):
    result = json.loads(gnomon("raw", "--json", data / f"cases/raw/{name}.dng").stdout)
    assert result["verdict"] == verdict
    assert result["clipped_share"] == pytest.approx([clipped] * 3, abs=0.01)


@pytest.mark.parametrize("spread", [0, 3])
def test_a_white_that_is_declared_too_high(measure, spread):
    samples = scene((300, 400), 1.6, white=15500)
    ceiling = 13584 + np.random.default_rng(1).integers(0, spread + 1, samples.shape)
    samples = np.minimum(samples, ceiling)
    samples[10, 10] = 15400
    result = measure(samples, white=15500)
    assert (result["white"], result["white_source"]) == ([13584] * 3, "plateau")
    check_photosites(result, normalised(samples, white=13584), colours_of("RG GB", samples.shape))
    assert result["verdict"] == "overexposed"
    overruled = measure(samples, "--white=15500", white=15500)
    assert (overruled["white_source"], overruled["clipped_share"]) == ("user", [0, 0, 0])


def test_a_plateau_in_green_only(measure):
    colours = colours_of("RG GB", (300, 400))
    samples = np.where(
        colours == 1, scene(colours.shape, 1.6).clip(0, 14000), scene(colours.shape, 0.8)
    )
    result = measure(samples)
    assert result["white"] == [WHITE, 14000, WHITE]
    levels = normalised(samples, white=np.where(colours == 1, 14000, WHITE))
    check_photosites(result, levels, colours)
    check_histogram(result, malvar(levels, colours))


def test_a_plateau_of_floats(measure):
    floats = normalised(scene((300, 400), 1.6)).clip(0, 0.8).astype("f4")
    result = measure(floats, black=0, white=1, compression="zlib", predictor=3)
    assert result["white"] == pytest.approx([0.8] * 3, abs=2e-5)
    check_photosites(result, floats / floats.max(), colours_of("RG GB", floats.shape))


def test_a_sparse_ten_bit_top_is_no_plateau(measure):
    result = measure(scene((300, 400), 0.8, 32, 1023), black=32, white=1023)
    assert (result["white_source"], result["verdict"]) == ("declared", "ok")


def test_one_hot_pixel_decides_nothing(measure):
    samples = scene((200, 300), 0.05)
    before = measure(samples)
    samples[100, 100] = WHITE
    after = measure(samples)
    assert after["headroom_stops"] == pytest.approx(before["headroom_stops"], abs=0.02)
    assert (after["verdict"], after["clipped_share"]) == ("underexposed", [1 / 15000, 0, 0])


def test_a_black_frame(measure):
    result = measure(np.full((40, 50), BLACK))
    assert (result["verdict"], result["headroom_stops"], result["sharpness"]) == (
        "underexposed",
        16,
        0,
    )
    assert result["at_black"] == result["histogram"]["brightest"][0] == 2000
    assert result["black_share"] == [1, 1, 1]


def test_the_rules_and_levels_move(measure):
    samples = scene((100, 200), 1.3)
    assert measure(samples)["verdict"] == "overexposed"
    assert measure(samples, "--max-clipped=10")["verdict"] == "ok"
    lax = ["--max-clipped=10", "--highlight-percentile=50"]
    assert measure(samples, *lax)["verdict"] == "underexposed"
    assert measure(samples, *lax, "--max-headroom=8")["verdict"] == "ok"
    result = measure(samples, "--black=600,700,800", "--white=9000")
    colours = colours_of("RG GB", samples.shape)
    assert (result["black"], result["white"]) == ([600, 700, 800], [9000] * 3)
    check_photosites(result, normalised(samples, 600 + 100 * colours, 9000), colours)


def photograph(seed, blur=0, stops=0, electrons=40000):
    """Overlapping discs, blurred by `blur` photosites, with photon and read noise."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((240, 360))
    light = np.full(x.shape, 0.2)
    for radius in np.geomspace(60, 2, 80):
        disc = np.hypot(x - rng.uniform(0, 360), y - rng.uniform(0, 240)) < radius
        light[disc] = 2 ** rng.uniform(-4, -1)
    light = gaussian_filter(light, blur) * 2**stops
    counted = rng.poisson(light * electrons) + rng.normal(0, 3, light.shape)
    return (BLACK + counted / electrons * (WHITE - BLACK)).round().clip(0, WHITE)


@pytest.mark.parametrize("pattern", ["RG GB", XTRANS, None])
def test_sharpness_follows_blur_and_neither_light_nor_noise(measure_each, pattern):
    takes = [{}, {"stops": -3}, {"electrons": 400}, {"stops": -2, "electrons": 2000}]
    frames = [photograph(1, blur, **take) for blur in (0, 1, 2, 4) for take in takes]
    scores = np.reshape([r["sharpness"] for r in measure_each(frames, pattern=pattern)], (4, -1))
    assert scores[0] == pytest.approx(scores[0, 0], rel=0.1)
    assert (scores[1:].max(1) < scores[:-1].min(1)).all()
    assert scores[3].max() < scores[0, 0] / 4


@pytest.mark.parametrize("pattern", ["RG GB", XTRANS, "GM YC"])
def test_hot_pixels_and_banding_are_not_sharp(measure_each, pattern):
    rng = np.random.default_rng(0)
    sharp, blurred = (photograph(1, blur, stops=-4) for blur in (0, 4))
    hot = np.where(rng.random(blurred.shape) < 3e-4, WHITE, blurred)
    banded = blurred + rng.normal(0, 12, (len(blurred), 1)).round()
    results = measure_each([sharp, blurred, hot, banded], pattern=pattern)
    best, plain, *faulty = (r["sharpness"] for r in results)
    assert plain < best / 2 and faulty == pytest.approx([plain] * 2, abs=best / 10)


def test_the_sharpness_of_a_wave_is_its_filtered_energy(measure):
    wave = 1 + 0.1 * np.sin(2 * np.pi * np.arange(84) / 8)  # Cells, along each row.
    root = np.sqrt(wave / wave.mean() + 1 / 8)
    want = 1e4 * np.mean((4 * np.convolve(root, [1, 0, -2, 0, 1], "valid")) ** 2) / 104
    samples = (BLACK + 8000 * np.tile(wave.repeat(2), (60, 1))).round()
    assert measure(samples)["sharpness"] == pytest.approx(want, rel=5e-3)


def test_sharpness_of_a_photograph(gnomon, data):
    names = ["sharp", "sharp_1ev_under", "blurred_noisy", "blurred"]
    run = gnomon("raw", "--json", *(data / f"cases/raw/{name}.dng" for name in names))
    sharp, dark, *blurred = (json.loads(line)["sharpness"] for line in run.stdout.splitlines())
    assert dark == pytest.approx(sharp, rel=0.05) and max(blurred) < sharp / 10


@pytest.mark.parametrize(
    ("name", "black", "white", "percent_clipped"),
    [
        ("canon_s40_blown.crw", 32, 1023, 1.070),
        ("canon_g2_headroom.crw", None, 1023, 0),
        ("canon_550d_chart.dng", 2056, 15000, 0),
        ("nikon_d500_linear_dark.dng", 51, 65535, 0),
    ],
)
def test_real_files(gnomon, data, name, black, white, percent_clipped):
    result = json.loads(gnomon("raw", "--json", data / "raw" / name).stdout)
    assert (result["white"], result["white_source"]) == ([white] * 3, "declared")
    assert black is None or result["black"] == pytest.approx([black] * 3, abs=1)
    assert np.dot(result["clipped_share"], [25, 50, 25]) == pytest.approx(
        percent_clipped, abs=0.001
    )
    assert {sum(bins) for bins in result["histogram"].values()} == {
        result["width"] * result["height"]
    }
    if "550d" in name:
        assert (result["shutter"], result["aperture"], result["verdict"]) == (None, None, "ok")
    if "g2" in name:
        assert result["headroom_stops"] >= np.log2(1023 / 815)


def test_a_real_pile_that_lossy_compression_has_smeared(gnomon, data):
    result = json.loads(gnomon("raw", "--json", data / "raw/kodak_dc50_blown.kdc").stdout)
    assert result["white_source"] == "plateau"
    assert result["white"] == pytest.approx([16080] * 3, abs=100)
    assert result["clipped_share"] == pytest.approx([0.23] * 3, abs=0.03)
