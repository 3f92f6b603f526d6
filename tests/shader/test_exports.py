"""Shadertoy exports, with all their passes."""

import json

import numpy as np
import pytest
from PIL import Image

IDS = {"Buffer A": "4dXGR8", "Buffer B": "XsXGR8", "Buffer C": "4sXGR8", "Cube A": "4dX3Rr"}
HERE = "texelFetch(iChannel0, ivec2(p), 0)"


def reads(source, filter="linear", wrap="clamp", vflip="true", srgb="false", file="", id="other"):
    kind = {"Buffer": "buffer", "Cube": "cubemap"}.get(source.split()[0], source)
    sampler = {"filter": filter, "wrap": wrap, "vflip": vflip, "srgb": srgb}
    return {"type": kind, "id": IDS.get(source, id), "filepath": file, "sampler": sampler}


def render_pass(name, body, *inputs):
    """The body starts on line 2."""
    kind = {"Cube A": "cubemap", "Image": "image", "Common": "common"}.get(name, "buffer")
    head = "mainCubemap(out vec4 o, vec2 p, vec3 eye, vec3 way)"
    head = head if kind == "cubemap" else "mainImage(out vec4 o, vec2 p)"
    return {
        "name": name,
        "type": kind,
        "code": body if kind == "common" else f"void {head} {{\n{body} }}",
        "inputs": [each | {"channel": i} for i, each in enumerate(inputs)],
        "outputs": [{"id": IDS[name], "channel": 0}] if name in IDS else [],
    }


def export(*passes):
    return json.dumps({"ver": "0.1", "info": {"name": "é"}, "renderpass": list(passes)})


def image(body, *inputs):
    return render_pass("Image", body, *inputs)


COUNTER = export(
    image(
        f"o = vec4({HERE}.xy, texelFetch(iChannel1, ivec2(p), 0).xw);",
        reads("Buffer A"),
        reads("Buffer B"),
    ),
    render_pass("Buffer B", f"o = vec4({HERE}.x, 0, 0, iTime);", reads("Buffer A")),
    render_pass("Common", "const float STEP = 1.;"),
    render_pass(
        "Buffer A",
        f"o = vec4({HERE}.x + STEP * p.y, texelFetch(iChannel1, ivec2(p), 0).x, 0, 0);",
        reads("Buffer A"),
        reads("Buffer B"),
    ),
)


def test_buffers_see_earlier_passes_now_and_later_ones_a_frame_ago(shaders):
    got = shaders.render_everywhere(COUNTER, "--frame=3", "--time=1", "--fps=2", size="20x2")
    assert got[:, 19].tolist() == [[6, 4.5, 6, 2.5], [2, 1.5, 2, 2.5]]
    assert shaders.render(COUNTER, "--frame=3", "--pass=buf-b", "--set=STEP=2")[0, 0, 0] == 12


def test_a_sequence_goes_on_from_frame_to_frame(shaders):
    out = shaders.folder / "f%d.npy"
    shaders.run("render", COUNTER, "--frame=1", "--frames=3", "--size=1x1", "-o", out)
    assert [np.load(str(out) % n)[0, 0, 0] for n in (1, 2, 3)] == [1, 1.5, 2]


def test_the_forms_of_the_api_and_of_a_list(shaders):
    api = COUNTER.replace('"4dXGR8"', "257").replace(
        '"type": "buffer", "id"', '"ctype": "buffer", "id"'
    )
    for text in (f'{{"Shader": {api}}}', f"\ufeff[{COUNTER}]", f'{{"shaders": [{COUNTER}]}}'):
        assert shaders.render(text, "--frame=1")[0, 0, 0] == 3


def test_each_input_has_its_own_filter_and_wrap(shaders):
    inputs = [
        reads("Buffer A", *how)
        for how in (
            ("linear", "repeat"),
            ("linear", "clamp"),
            ("nearest", "repeat"),
            ("mipmap", "clamp"),
        )
    ]
    lookups = ", ".join(f"textureLod(iChannel{i}, vec2(1.0625, .25), 5.).x" for i in range(4))
    source = export(image(f"o = vec4({lookups});", *inputs), render_pass("Buffer A", "o = p.xxxx;"))
    assert shaders.render(source)[0, 0].tolist() == [1.25, 3.5, 0.5, 2]


def test_a_linear_lookup_at_a_centre_reads_one_texel(shaders):
    source = export(
        image("o = texture(iChannel0, p / iResolution.xy);", reads("Buffer A")),
        render_pass("Buffer A", "o = vec4(int(p.x) % 2 == 0 ? 1e9 : p.x);"),
    )
    got = shaders.render(source, size="333x7")[..., 0]
    assert (got[:, 1::2] == np.arange(1.5, 333, 2)).all()


def test_a_discarded_pixel_of_a_buffer_is_two_frames_old(shaders):
    source = export(
        image(f"o = {HERE};", reads("Buffer A")),
        render_pass("Buffer A", "if (p.x > float(3 - iFrame)) discard; o = vec4(iFrame + 1);"),
    )
    assert shaders.render(source, "--frame=2")[0, :, 0].tolist() == [3, 1, 1, 0]


def test_a_cube_pass_keeps_its_directions(shaders):
    way = "normalize(vec3(sin(p * 5.), cos(p.x * p.y)))"
    source = export(
        image(f"o = texture(iChannel0, {way}) - vec4({way}, 1024);", reads("Cube A")),
        render_pass("Cube A", "o = vec4(way + eye, iResolution.x);"),
    )
    assert abs(shaders.render(source, size="16x16")).max() < 1e-3


def test_media_is_flipped_and_decoded_as_each_input_says(shaders):
    Image.fromarray(np.uint8([[255], [128]])).save(shaders.folder / "a.png")
    inputs = [
        reads("texture", file="/media/a/a.png", **how)
        for how in ({}, {"vflip": "false"}, {"srgb": "true"})
    ]
    lookups = ", ".join(f"texelFetch(iChannel{i}, ivec2(0), 0).x" for i in range(3))
    source = export(image(f"o = vec4({lookups}, texture(iChannel3, p).a);", *inputs))
    want = [128 / 255, 1, 0.21586, 1]
    np.testing.assert_allclose(shaders.render(source, "--media", shaders.folder)[0, 0], want, 1e-4)
    bound = [f"--texture=Image/iChannel{i}={shaders.folder}/a.png" for i in range(3)]
    np.testing.assert_allclose(shaders.render(source, *bound)[0, 0], want, 1e-4)


def test_missing_media_has_stand_ins_of_its_kind(shaders):
    inputs = (
        reads("texture", vflip="false", id="Xsf3zn"),
        reads("cubemap"),
        reads("volume"),
        reads("music"),
    )
    body = f"""o = vec4({HERE}.x - texelFetch(iChannel0, ivec2(p) + ivec2(37, 17), 0).y,
        texture(iChannel1, vec3(0, 1, 0)).b - texture(iChannel1, vec3(0, -1, 0)).b,
        texture(iChannel2, p.xyx / 9.).x, iChannelResolution[3].x);"""
    out = shaders.folder / "out.npy"
    notes = shaders.run("render", export(image(body, *inputs)), "-o", out, "--size=8x8").stderr
    assert notes.count("stand-in") == 4 and "Image/iChannel2" in notes
    noise, sky, volume, sound = np.load(out).T
    assert not noise.any() and (sky > 0.2).all() and volume.std() > 0.05 and (sound == 512).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (COUNTER[:-9], "the JSON is damaged"),
        ('{"a": 1}', "no Shadertoy export"),
        (f"[{COUNTER}, {COUNTER}]", "holds 2 shaders"),
        (export(render_pass("Buffer A", "")), "no pass 'Image'; it has Buffer A"),
        (COUNTER.replace("STEP * p.y", "nothing"), "s.glsl/Buffer A:2: 'nothing'"),
        (COUNTER.replace('"channel": 1', '"channel": 4'), "not from 0 to 3"),
    ],
    ids=range(6),
)
def test_bad_exports_are_explained(shaders, source, message):
    assert message in shaders.error(source)


def test_analyses_say_what_they_hold_fixed(shaders):
    source = export(
        image(f"o = 0.25 * {HERE};", reads("Buffer A")), render_pass("Buffer A", "o = vec4(p.x);")
    )
    small = "--size=4x2"
    slopes = json.loads(shaders.run("grad", source, small, "--pixel=2,0", "--json").stdout)
    assert slopes["fixed"] == ["Buffer A"] and slopes["parameters"][0]["gradient"][0] == 2.5
    bounds = shaders.run("bounds", source, small).stdout
    assert "held fixed: Buffer A" in bounds and "0.125 to 0.875" in bounds
    want = shaders.render(source.replace("0.25", "0.5"))
    target, fitted = (
        (shaders.folder / "out.npy").rename(shaders.folder / "t.npy"),
        shaders.folder / "f.json",
    )
    for _ in range(2):  # The second replaces the first.
        assert "held fixed" in shaders.run("fit", source, "--target", target, "-o", fitted).stdout
    assert json.loads(fitted.read_text())["info"] == {"name": "é"}
    np.testing.assert_array_equal(shaders.render(fitted.read_text()), want)


def test_check_follows_a_nan_back_through_buffers(shaders):
    source = export(
        image(f"o = vec4(max({HERE}.x, 0.) + min({HERE}.z, 1.));", reads("Buffer B")),
        render_pass(
            "Buffer B", "o = texture(iChannel0, (p + .5) / iResolution.xy);", reads("Buffer A")
        ),
        render_pass(
            "Buffer A",
            f"""o = {HERE};
            if (iFrame == 2 && p == vec2(3.5, 1.5)) o.x = sqrt(-p.x);
            o.y = log(-p.x);
            o.z = iFrame == 9 ? 0. : p.x / iMouse.x;""",
            reads("Buffer A"),
        ),
    )
    source = source.replace(
        "texture(iChannel0, (p + .5) / iResolution.xy);",
        f"texture(iChannel0, (p + .5) / iResolution.xy); o.z = {HERE}.z;",
    )
    assert not shaders.check(source, "--frames=2")["findings"]
    (found,) = shaders.check(source, "--frame=5")["findings"]
    assert found["file"].endswith("/Buffer A") and (found["kind"], found["line"]) == ("nan", 3)
    assert (found["pass"], found["frame"], found["example"], found["pixels"]) == (
        "Buffer A",
        2,
        [3, 1],
        4,
    )
    said = shaders.run("probe", source, "--size=8x4", "--frame=5", "--pixel=2,0").stdout
    assert "first at 3,1 of Buffer A in frame 2" in said


@pytest.mark.parametrize("executor", ["interpreter", "native"])
def test_data_packed_into_a_buffer_may_look_like_a_nan(shaders, executor):
    word = "floatBitsToUint(texture(iChannel0, p / iResolution.xy).x)"
    source = export(
        image(f"o = vec4(~{word});", reads("Buffer A")),
        render_pass(
            "Buffer A",
            f"o = vec4(uintBitsToFloat(iFrame == 0 ? ~0u : {word} - 1u));",
            reads("Buffer A"),
        ),
    )
    assert (shaders.render(source, "--frame=3", "--executor", executor) == 3).all()
    assert not shaders.check(source, "--frame=3")["findings"]
    bounds = json.loads(shaders.run("bounds", source, "--size=2x2", "--frame=3", "--json").stdout)
    assert bounds["min"][0] <= 3 <= bounds["max"][0]
