import numpy as np
import pytest
from PIL import Image


def shader(*lines):
    """The first of `lines` is line 3, and z is a zero that is only known at run time."""
    head = "void mainImage(out vec4 o, vec2 p) {\nfloat z = iTime, x = 0.;\n"
    return head + "\n".join(lines) + "\no = vec4(x); }\n"


def faults(report):
    return [(f["kind"], f["line"], f["operation"]) for f in report["findings"]]


FAULTS = [
    ("x += pow(z - 1e-7, 2.6);", "nan", "pow"),
    ("x += normalize(vec2(z)).x;", "nan", "normalize"),
    ("x += sqrt(z - 1.);", "nan", "sqrt"),
    ("x += clamp(asin(z + p.x + 1.), 0., 1.);", "nan", "asin"),
    ("x += max(log(-p.x), 0.);", "nan", "log"),
    ("x += mod(p.x, z);", "nan", "mod"),
    ("x += sqrt(-1.);", "nan", "sqrt"),
    ("x += 1. / z;", "infinity", "/"),
    ("x += exp(z + 100.);", "infinity", "exp"),
    ("x += pow(z, z);", "undefined", "pow"),
    ("x += pow(z - 2., 2.);", "undefined", "pow"),
    ("x += atan(z, z);", "undefined", "atan"),
    ("x += smoothstep(z, z, z);", "undefined", "smoothstep"),
    ("x += clamp(p.x, 1., z);", "undefined", "clamp"),
    ("x += float(7 / int(z));", "undefined", "/"),
    ("x += float(7 % int(z));", "undefined", "%"),
    ("x += float(1 << (int(z) + 32));", "undefined", "<<"),
    ("x += float(int(z + 1e10));", "undefined", "int"),
    ("float a; a += iTime; x += a;", "uninitialized", "a"),
    ("for (int i; i < 4; i++) x++;", "uninitialized", "i"),
    ("vec2 v; v.x = 1.; x += v.y;", "uninitialized", "v.y"),
    ("float b; if (p.x > 3.) b = 1.; x += b;", "uninitialized", "b"),
    ("float c[9]; c[int(p.x)] = p.y; x += c[3];", "uninitialized", "c[3]"),
    ("float d[3] = float[](1., 2., 3.); x += d[int(p.x)];", "index", "[]"),
    ("vec3 e = vec3(0); e[int(z) - 1] = 1.; x += e.x;", "index", "[]"),
    ("if (sqrt(-p.y) > 1.) discard;", "nan", "sqrt"),
]


def test_each_fault_is_found_on_its_line(shaders):
    report = shaders.check(shader(*(text for text, _, _ in FAULTS)))
    assert faults(report) == [(kind, 3 + i, op) for i, (_, kind, op) in enumerate(FAULTS)]


@pytest.mark.parametrize("period", [2, 10])
def test_more_faults_than_fit_one_pass(shaders, period):
    """Those that are the same in all pixels are many or few."""
    lines = [f"x += max(sqrt(-{i + 1}. - {'p.x' if i % period else 'z'}), 0.);" for i in range(80)]
    report = shaders.check(shader(*lines), size="40x20")
    assert [(f["line"], f["pixels"]) for f in report["findings"]] == [
        (3 + i, 800) for i in range(80)
    ]


def test_guarded_and_unused_values_are_no_findings(shaders):
    source = shader(
        "float unused = sqrt(z - 1.), late, never;",
        "if (p.x > 4.) x += sqrt(p.x - 4.);",
        "x += z > 0. ? 1. / z : 0.;",
        "x += (z != 0. && 1. / z > 2.) ? 1. : 0.;",
        "float n = log(z - 1.); if (isnan(n)) n = 0.; x += n;",
        "n = sqrt(z - 2.); x += n != n ? 0. : n;",
        "n = 1. / z; n = 2.; late = n; x += late;",
        "vec3 v; v.xy = p; x += v.x + v.y;",
        "for (int i = 0; i < 9; i++) { if (float(i) >= p.x) break; x += log(p.x - float(i)); }",
        "x += refract(vec2(1, 0), vec2(0, 1), z + 3.).x;",
        "float a[8]; a[int(p.x)] = 1.; x += a[int(p.x)];",
        "for (float t = 0.; t < sqrt(z - 3.) || t < p.x; t++) unused += t;",
        "o = vec4(x, x, x, 0. / z); return;",
    )
    assert shaders.check(source) == {"findings": [], "notes": []}


def test_a_guard_that_has_a_note_still_guards(shaders):
    hashed = "float never; bool hit = fract(sin(p.x) * 43758.5) > 2.;"
    report = shaders.check(shader(hashed, "if (hit && never < 1.) x = never;"))
    assert (report["findings"], len(report["notes"])) == ([], 1)


def test_equal_operations_keep_their_own_lines(shaders):
    source = shader("float unused = sqrt(z - 1.);", "x = sqrt(z - 1.);")
    assert faults(shaders.check(source)) == [("nan", 4, "sqrt")]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("void f(out float a) {\na += 1.; }\n" + shader("f(x);"), (2, "a")),
        ("float f(float a) { if (a > 1.) return 1.; }\n" + shader("x = f(z);"), (1, "return")),
        ("void mainImage(out vec4 o, vec2 p) {\no *= 0.; }", (2, "o")),
        ("#version 330\nout vec4 o;\nvoid main() {\no.rgb = vec3(1); }", (3, "o")),
    ],
)
def test_unset_parameters_results_and_outputs(shaders, source, expected):
    assert faults(shaders.check(source)) == [("uninitialized", *expected)]


def test_notes_do_not_fail(shaders):
    report = shaders.check(shader("x = tanh(z + 100.);", "x += smoothstep(1., z, p.x);"))
    assert not report["findings"]
    assert [(n["line"], n["operation"]) for n in report["notes"]] == [
        (3, "tanh"),
        (4, "smoothstep"),
    ]


def test_a_nan_that_steers_a_useful_loop(shaders):
    source = shader("for (float t = 0.; t < sqrt(z - 3.) || t < p.x; t++) x += t;")
    assert faults(shaders.check(source)) == [("nan", 3, "sqrt")]


def test_a_derivative_without_its_neighbour_is_a_note(shaders):
    source = shader(
        "if (p.x > 2.) x += fwidth(p.y); if (p.x > 3.) x += dFdy(p.y) + dFdx(z);",
        "float n = sqrt(p.x - 3.); if (p.x > 3.) x += dFdx(n);",
        "if (p.y < 1.) discard;",
        "x += fwidth(p.x);",
    )
    report = shaders.check(source)
    assert not report["findings"]
    notes = [(n["line"], n["operation"], n["pixels"]) for n in report["notes"]]
    assert notes == [(4, "dFdx", 3), (6, "fwidth", 8)]


def test_a_nan_from_outside_is_found_at_the_output(shaders):
    report = shaders.check(shader("x = z;"), "--set", "iTime=nan")
    assert faults(report) == [("nan", 1, "output")]


def test_a_note_does_not_explain_a_nan(shaders):
    report = shaders.check(shader("x = z * smoothstep(9., 0., p.x);"), "--set", "iTime=nan")
    assert faults(report) == [("nan", 1, "output")]
    assert [note["operation"] for note in report["notes"]] == ["smoothstep"]


def test_a_loop_that_only_makes_shadertoys_alpha_is_not_checked(shaders):
    source = """void mainImage(out vec4 o, vec2 p) { o = vec4(0);
        for (int i = 0; i < int(p.x); i++) { if (sqrt(iTime - 1.) > 0.) break; o.w++; } }"""
    assert not shaders.check(source)["findings"]
    assert faults(shaders.check(source.replace("o.w", "o.z"))) == [("nan", 2, "sqrt")]


def test_pixels_are_counted_and_shown(shaders):
    overlay = shaders.folder / "overlay.png"
    source = shader("x = sqrt(distance(p, vec2(20, 4)) - 1.);")
    (finding,) = shaders.check(source, "--overlay", overlay, size="37x19")["findings"]
    assert (finding["pixels"], finding["example"]) == (4, [19, 3])
    marked = (np.array(Image.open(overlay))[..., :3] == (255, 0, 255)).all(axis=2)
    assert np.argwhere(marked).tolist() == [[14, 19], [14, 20], [15, 19], [15, 20]]


def test_a_bad_index_among_equal_elements(shaders):
    lines = [
        "float w[4] = float[](.25, .25, .25, .25); for (int i = 0; i < int(z) + 5; i++) x += w[i];",
        "vec3 v = vec3(p.x); x += v[int(p.x)];",
        "float a[4] = float[](0., 0., 0., 0.); a[int(z) + 9] = 0.; x += a[0];",
        "float b[1] = float[](1.); x += b[int(p.x)];",
        "float c[1] = float[](1.); c[int(p.x)] = 2.; x += c[0];",
    ]
    report = shaders.check(shader(*lines, "x += w[int(p.x) % 4];"))
    assert faults(report) == [("index", 3 + i, "[]") for i in range(len(lines))]


def test_faults_among_integer_literals(shaders):
    source = shader(
        "float a = sqrt(-1);", "x += float(1 / 0);", "int i = 1 % (2 - 2);", "x += a + i;"
    )
    expected = [("nan", 3, "sqrt"), ("undefined", 4, "/"), ("undefined", 5, "%")]
    assert faults(shaders.check(source)) == expected


def test_an_unwritten_out_parameter_is_named(shaders):
    source = "void f(out float depth) {}\n" + shader("f(x);")
    assert faults(shaders.check(source)) == [("uninitialized", 4, "depth")]


def kinds(report, part="findings"):
    return [(f["kind"], f["line"]) for f in report[part]]


def test_an_absorbed_infinity_is_a_note(shaders):
    lines = ["x += min(1., p.x / z);", "x += exp(-p.x / z);", "x += p.x / z > 1. ? 1. : 2.;"]
    report = shaders.check(shader(*lines, "x += max(sin(p.x / z), 0.);", "x += max(z / z, 0.);"))
    assert kinds(report, "notes") == [("note", 3), ("note", 4), ("note", 5)]
    assert kinds(report) == [("infinity", 6), ("nan", 7)]


def test_comparisons_that_together_test_for_a_nan(shaders):
    guards = ["(n < 0. || n >= 0.)", "(n < 1. || 1. < n || n == 1.)", "(n < 2. || n > 2.)"]
    lines = [f"{{ float n = sqrt(p.x - 4.); x += {guard} ? n : 0.; }}" for guard in guards]
    assert kinds(shaders.check(shader(*lines))) == [("nan", 5)]


def test_an_unset_uniform_takes_the_blame(shaders):
    source = """uniform float time; uniform vec2 resolution, u_mouse;
        void main() { gl_FragColor = vec4(gl_FragCoord.xy / resolution + u_mouse, time, 1); }"""
    report = shaders.check(source)
    assert faults(report) == [("uninitialized", 1, "resolution")]
    assert [note["operation"] for note in report["notes"]] == ["time"]
    assert not shaders.check(source, "--set=resolution=8,4")["findings"]
    said = shaders.run("render", source, "--size=2x2", "-o", shaders.folder / "o.png").stderr
    assert "`resolution` was not set" in said and "u_mouse" not in said


def test_one_cause_is_reported_once(shaders):
    lines = ["vec2 v;", "x += v.x;", "x += 1. / v.y;", "x += pow(z, -1.);", "x += (p.x - .5) / z;"]
    assert kinds(shaders.check(shader(*lines))) == [
        ("uninitialized", 4),
        ("undefined", 6),
        ("nan", 7),
    ]


def test_comments_accept_findings(shaders):
    source = shader(
        "x += max(sqrt(-p.x), 0.); // gnomon: allow index, nan: it is black anyway",
        "x += max(sqrt(-p.y), 0.); // gnomon: allow infinity",
        "// gnomon: allow uninitialized",
        "float a; x += a;",
        "x += 1. / a;",
    )
    report = shaders.check(source)
    assert kinds(report) == [("nan", 4), ("infinity", 7)]
    assert [(n["line"], n["accepted"]) for n in report["notes"]] == [(3, True), (6, True)]
    assert (
        ":4: 'gnomon: allow' takes"
        in shaders.run("check", source.replace("infinity", "inf"), code=1).stderr
    )


@pytest.mark.parametrize(
    ("chosen", "code"), [("nan", 3), ("index,undefined", 0), ("none", 0), ("nun", 1)]
)
def test_fail_on_chooses_kinds(shaders, chosen, code):
    shaders.run(
        "check", shader("x = 1. / z;", "x -= x;"), "--size=2x2", "--fail-on", chosen, code=code
    )


def test_frames_sweep_time(shaders):
    source = shader("x = sqrt(1.2 - z);")
    assert not shaders.check(source, "--frames=3", "--fps=2")["findings"]
    assert [f["frame"] for f in shaders.check(source, "--frames=9", "--fps=2")["findings"]] == [3]


def test_notes_for_mediump_and_sine_hashes(shaders):
    source = """precision mediump float; void main() {
        vec2 p = gl_FragCoord.xy * 300.; highp vec2 q = p;
        float x = dot(q, q);
        float y = dot(p, p);
        y += fract(sin(q.x) * 43758.5) + fract(sin(q.y) * 4.);
        gl_FragColor = vec4(length(q) + .5 * y); }"""
    notes = shaders.check(source)["notes"]
    assert [(n["line"], n["operation"]) for n in notes] == [(4, "dot"), (5, "fract")]


def test_a_highp_value_overflows_once_where_it_is_stored(shaders):
    source = """precision mediump float; void main() {
        vec2 p = gl_FragCoord.xy;
        float d = dot(gl_FragCoord.xy, gl_FragCoord.xy) * 1e6;
        float e = 2. * (d + gl_FragCoord.x);
        float f = p.x * 1e6;
        gl_FragColor = vec4(fract(e), fract(f), p); }"""
    notes = shaders.check(source)["notes"]
    assert [(n["line"], n["operation"]) for n in notes] == [(3, "="), (5, "*")]


def test_several_files_are_all_checked(shaders):
    files = [shaders.write(shader(f"x = sqrt({n}.);"), f"{n}.glsl") for n in (-1, 1)]
    said = shaders.gnomon("shader", "check", *files, "--size=2x2", code=3).stdout
    assert "-1.glsl:3: nan" in said and "/1.glsl: no faults" in said


def test_probe_shows_only_the_chain_to_a_fault(shaders):
    source = shader(
        "float other = 0., limit = p.x + 49.;",
        "for (int i = 0; i < 500; i++) { other += 1.;",
        "float room = limit - float(i);",
        "x += sqrt(room); }",
        "x = max(x, other);",
    )
    lines = shaders.run("probe", source, "--pixel=0,0").stdout.splitlines()
    chain = [line.partition(".glsl:")[2] for line in lines]
    assert len(lines) < 15 and not any("other" in line for line in chain)
    assert {"3: limit = 49.5", "5: room = -0.5", "6: x = nan", "7: x = 500.0"} <= set(chain)
    assert any(line.startswith("6: nan: sqrt") for line in chain)
    assert shaders.run("probe", source, "--pixel=0,0", "--all").stdout.count("\n") > 2000
