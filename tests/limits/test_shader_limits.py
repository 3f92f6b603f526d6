"""Bad shaders end in an error that names the line, under a cap on memory and time."""

import os

import numpy as np
import pytest
from limits.inputs import png, sparse
from shader.conftest import Shaders


def main(body, before=""):
    return f"{before}\nvoid mainImage(out vec4 o, vec2 p) {{\n{body}\n}}\n"


def chain(template, first, count):
    return first + "".join(template.format(i, i - 1) for i in range(1, count + 1))


@pytest.fixture
def shaders(gnomon, tmp_path):
    return Shaders(gnomon, tmp_path)


CASES = chain("case {}: iFrame;", "#define CASES ", 280) + "\nvoid f0() {}"
REFUSED = {
    "syntax": (main("o = ;"), "s.glsl:3: syntax error"),
    "unknown name": (main("o = vec4(nope);"), "s.glsl:3: 'nope' : undeclared"),
    "comment": (main("/* o"), "s.glsl:3: this comment never ends"),
    "bracket": (main("o = vec4(1;"), "s.glsl:4: unexpected '}'"),
    "stray byte": (main("o = vec4(1) − 1.;"), "s.glsl:3: unexpected character"),
    "error": (main("#error no good"), "s.glsl:3: #error no good"),
    "open if": (main("#if 1"), "s.glsl:3: this #if has no #endif"),
    "no entry": ("float f() { return 1.; }", "neither a main() nor a mainImage()"),
    "double": (main("double d = p.x; o = vec4(d);"), "double precision is not supported"),
    "1D": (main("o = texture(c, p.x);", "uniform sampler1D c;"), ":3: of the samplers"),
    "unbound": (main("o = texture(iChannel1, p);"), "s.glsl:3: no texture is bound to iChannel1"),
    "recursion": (main("o.x = f(1.);", "float f(float x) { return f(x); }"), ":1: recursion"),
    "deep calls": (
        main("f64();", chain("void f{}() {{ f{}(); }}", "void f0() {}", 64)),
        "s.glsl:1: calls are nested more than 64",
    ),
    "wide calls": (
        main(
            "o.x = f40(p.x);",
            chain("float f{0}(float x) {{ return f{1}(f{1}(x)); }}", "\n#define f0 sin\n", 40),
        ),
        "the shader has more than",
    ),
    "local array": (main("float a[1000000000]; a[int(p.x)] = 1.; o.x = a[2];"), "too large"),
    "global array": (main("o = a[int(p.x)];", "vec4 a[100000000];"), ":1: 'a' is too large"),
    "structs": (
        main("S40 s;", chain("struct S{} {{ S{} a, b; }};", "struct S0 { float a; };", 40)),
        "s.glsl:1: this struct has too many members",
    ),
    "brackets": (main("o.x = " + "(" * 9999 + "1." + ")" * 9999 + ";"), ":3: brackets are nested"),
    "operators": (main("o.x = " + "p.x + " * 99999 + "1.;"), ":3: operators are nested"),
    "ifs": (main("if (p.x > 1.) " * 99999 + "o.x = 1.;"), ":3: operators are nested"),
    "macro bomb": (
        main("M60", chain("#define M{0} M{1} M{1}\n", "#define M0 ;\n", 60)),
        "s.glsl:64: macros and includes expand",
    ),
    "silent bomb": (
        main("M60", chain("#define M{0} M{1} M{1}\n", "#define M0\n", 60)),
        "macros and includes expand",
    ),
    "argument bomb": (main("D(" * 60 + "x" + ")" * 60, "#define D(x) x x"), "expand to more"),
    "paste bomb": (
        main("D(" * 60 + "x" + ")" * 60, "#define P(x) x##x\n#define D(x) P(x)"),
        ":4: ## makes 'xxx",
    ),
    "integers": (
        main(f"int a[] = int[]({str(list(range(50000)))[1:-1]});"),
        ":3: too many different",
    ),
    "word": (main("x" * 1025), ":3: a word of more than 1024"),
    "parameters": (f"#define M({','.join(f'p{i}' for i in range(257))})", "s.glsl:1: "),
    "arguments": (main("M(" * 202 + "x" + ")" * 202, "#define M(x) x"), "more than 200 deep"),
    "globals": (main("", chain("float g{};", "", 20001)), ":1: more than 20000 globals"),
    "branches": (main("if (p.x > 1.) " * 1025 + "o.x = 1.;"), "more than 1024 deep"),
    "indices": (
        main("int i = int(p.x); float a[9][9][9][9][9]; o.x = a[i][i][i][i][i];"),
        ":3: more than 4 run-time indices",
    ),
    "condition": (
        "#if " + "(" * 257 + "1" + ")" * 257,
        ":1: the expression is nested more than 256",
    ),
    "tokens": (";" * 1000001, ":1: the file has more than 1000000 tokens"),
    "all globals": (main("", chain("float g{}[65536];", "", 17)), ":1: 'g16' is too large"),
    "at once": (
        main(chain("float a{0}[50000]; a{0}[int(p.x)] = p.y; o.x += a{0}[int(p.y)];", "", 3)),
        "holds more than 131072 numbers at once",
    ),
    "cases": (
        main(
            "f60();",
            chain("void f{}() {{ switch (iFrame) {{ case 0: f{}(); CASES }} }}", CASES, 60),
        ),
        "more than 16384 cases and branches",
    ),
    "includes itself": ('#include "s.glsl"', "s.glsl:1: includes are nested"),
    "utf-16": (main("").encode("utf-16"), "not UTF-8"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(gnomon, shaders, name):
    source, message = REFUSED[name]
    assert message in shaders.error(source, **gnomon.cap())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("long.glsl", "long.glsl: over the limit of 16777216 bytes"),
        ("pipe.glsl", "pipe.glsl: not a regular file"),
        ("s.glsl --texture iChannel0=wide.png", "iChannel0: a texture's sides are from 1 to 32768"),
        ("s.glsl --texture iChannel0=pipe.glsl", "pipe.glsl: not a regular file"),
        ("s.glsl --size 65537x1", "65536"),
        ("s.glsl --size 32769x32768", "1073741824"),
        ("s.glsl --size 16384x1 -oa.webp", "16383"),
        ("s.glsl --size 65501x1 -oa.jpg", "65500"),
        ("s.glsl --frames 1000001", "--frames must be from"),
    ],
)
def test_files_and_options(gnomon, shaders, tmp_path, words, cause):
    shaders.write(main("o = texture(iChannel0, p);" if "iChannel" in words else "o = p.xyxy;"))
    shaders.write(png(32769, 1), "wide.png")
    sparse(tmp_path / "long.glsl", 2**24 + 1)
    os.mkfifo(tmp_path / "pipe.glsl")
    run = gnomon(
        "shader", "render", "-oa.png", *words.split(), cwd=tmp_path, code=1, **gnomon.cap()
    )
    assert cause in run.stderr


@pytest.mark.parametrize(
    ("words", "source", "cause"),
    [
        ("check", '#include "empty.glsl"\n' * 4097, "number over 4096"),
        (
            "render -o a.png --executor native",
            main(
                "o.x = f16(p.x);",
                chain("float f{0}(float x) {{ return f{1}(f{1}(x)); }}", "#define f0 sin\n", 16),
            ),
            "too large for native code",
        ),
        (
            "grad --pixel 1,1",
            main("for (int i = 0; i < 99999; i++) o = sin(sin(o * 1.5 + p.x) * o) * o + o * o;"),
            ":3: a pixel takes too many operations to differentiate",
        ),
        (
            "bounds --range m=0:1 --range n=0:1",
            main("o = m[0] + n;", "uniform mat4 m; uniform float n;"),
            "n: at most 16 scalars can have ranges",
        ),
    ],
    ids=["files", "native", "notes", "ranges"],
)
def test_other_commands(gnomon, shaders, tmp_path, words, source, cause):
    shaders.write("", "empty.glsl")
    command, *options = words.split()
    run = shaders.run(command, source, *options, cwd=tmp_path, code=1, **gnomon.cap())
    assert cause in run.stderr


@pytest.mark.parametrize("executor", ["interpreter", "native"])
def test_loops_are_bounded(gnomon, shaders, executor):
    def counted(rounds):
        return main(f"o.x = 0.; for (int i = iFrame; i < {rounds}; i++) o.x++;")

    def error(source):
        return shaders.error(source, "--executor", executor, **gnomon.cap())

    assert shaders.render(counted(100000), "--executor", executor)[0, 0, 0] == 100000
    assert "s.glsl:3: this loop runs past the limit of 100000" in error(counted(100001))
    assert "s.glsl:3: this loop runs past" in error(main("while (true) {}"))
    loop = "for (int {0} = 0; {0} < 99999; {0}++) "
    runaway = main(loop.format("i") + loop.format("j") + "o = tanh(pow(o, p.xyxy));")
    assert "s.glsl:3: runaway loops" in error(runaway)


def test_pixels_that_loop_at_different_times_do_not_add_up(shaders):
    """The arm that is never taken makes a round dear but quick. A quad uses 60% of the limit."""
    source = main("""int id = int(p.x) + 6 * int(p.y); o = vec4(0, 0, sqrt(3. - p.x), 0);
        for (int i = 0; i < 36; i++) if (i == id) for (int j = iFrame; j < 1000 + id; j++) {
            o.x++;
            if (o.x < 0.) { float a[20000]; a[id] = p.x; o.y += a[j]; }
        }""")
    for executor in "interpreter", "native":
        picture = shaders.render(source, "--executor", executor, size="6x5")
        assert picture[::-1, :, 0].ravel().tolist() == list(range(1000, 1030))
        greedy = source.replace("1000", "2000")
        assert "runaway loops" in shaders.error(greedy, "--executor", executor)
    assert [f["pixels"] for f in shaders.check(source, size="6x5")["findings"]] == [15]


def test_what_is_just_within_the_limits_runs(shaders):
    calls = chain("float f{}(float x) {{ return f{}(x) + 1.; }}", "\n#define f0 abs\n", 64)
    cases = "".join(f"if (p.x < {i}.) o.y = {i}.; else " for i in range(400))
    body = f"o.x = f64(0.); {cases}; o.z = {'1. + ' * 2000} 0.; o.w = big[int(p.x) + 24000];"
    table = f"const float big[] = float[]({', '.join(f'{i}.5' for i in range(25000))});"
    assert shaders.render(main(body, calls + table))[0, 2].tolist() == [64, 3, 2000, 24002.5]


def test_a_switch_may_be_long(shaders):
    cases = "".join(f"case {i}: return {i}.5;" for i in range(3000))
    source = main("o.x = f(int(p.x) * 999);", f"float f(int i) {{ switch (i) {{ {cases} }} }}")
    assert shaders.render(source)[0, :, 0].tolist() == [0.5, 999.5, 1998.5, 2997.5]


def test_a_wild_index_stays_within_its_array(shaders):
    source = main("""float before = 1., a[9], after = 2.; vec3 v = vec3(3, 4, 5);
        int wild = (int(p.x) * 2 - 3) * 700000000;
        a[wild] = p.x; v[wild] += 10.;
        o = vec4(a[0] - a[8], a[wild], v[wild], before + after);""")
    want = [[0.5, 0.5, 13, 3], [1.5, 1.5, 13, 3], [-2.5, 2.5, 15, 3], [-3.5, 3.5, 15, 3]]
    np.testing.assert_array_equal(shaders.render_everywhere(source)[0], want)
