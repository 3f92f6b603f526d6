"""Every built-in against NumPy in double precision. A row of the picture is one formula."""

import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

N = 2048
SPECIAL = np.array(
    [0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1.5, 2.5, np.inf, -np.inf, np.nan, 1e-45, 1e-39]
    + [3.4e38, -3.4e38, np.pi, np.pi / 2, 88.7, -103.9, 2.0**22, 1e10],
    np.float32,
)


def evaluate(shaders, formulas, inputs):
    """`inputs` has rows of texels, which are a, b, c and d in the formulas."""
    cases = "".join(f"case {i}: o = vec4({text}); break;\n" for i, text in enumerate(formulas))
    source = f"""#version 450
        layout(set = 0, binding = 0) uniform sampler2D data; layout(location = 0) out vec4 o;
        vec4 at(int row) {{ return texelFetch(data, ivec2(gl_FragCoord.x, row), 0); }}
        vec4 halves(uvec2 x) {{ return vec4(x & 0xffffu, x >> 16).xzyw; }}
        void main() {{
            vec4 a = at(0), b = at(1), c = at(2), d = at(3), t;
            uint u = uint(a.x) | uint(a.y) << 16, v = uint(a.z) | uint(a.w) << 16, p, q;
            int i = int(u), j = int(v), k, l;
            mat4 m = mat4(a, b, c, d);
            switch (int(gl_FragCoord.y)) {{ {cases} }}
        }}"""
    texture = shaders.texture("data", inputs.astype(np.float32))
    size = f"{inputs.shape[1]}x{len(formulas)}"
    return dict(zip(formulas, shaders.render_everywhere(source, *texture, size=size), strict=True))


def assert_within_ulps(name, got, exact, ulps):
    rounded = exact.astype(np.float32)
    same = (got == rounded) | (np.isnan(got) & np.isnan(exact))
    unit = np.spacing(np.minimum(abs(rounded), np.float32(3e38))).astype(float)
    wrong = ~same & ~(abs(got - exact) <= ulps * unit)
    assert not wrong.any(), (name, np.argwhere(wrong)[0], got[wrong][:3], exact[wrong][:3])


def wide_inputs():
    """Small, middling and any finite numbers in three channels, and all pairs of special ones."""
    rng = np.random.default_rng(1)
    inputs = np.empty((4, N, 4), np.float32)
    inputs[..., 0] = rng.uniform(-1.2, 1.2, (4, N))
    inputs[..., 1] = rng.normal(0, 30, (4, N))
    inputs[..., 2] = rng.integers(0, 2**32, (4, N), np.uint32).view(np.float32)
    inputs[..., 3] = rng.choice(SPECIAL, (4, N))
    inputs[:2, : len(SPECIAL) ** 2, 3] = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))
    return inputs


def test_transcendental_functions_are_within_four_ulps(shaders):
    inputs = wide_inputs()
    a, b = inputs[:2].astype(float)
    circular = ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    exact = {f"{f}(a)": getattr(np, f)(a) for f in (*circular, "exp", "exp2")}
    exact |= {f"a{f}(a)": getattr(np, "arc" + f)(a) for f in circular}
    exact |= {"log(a)": np.log(a), "log2(a)": np.log2(a), "inversesqrt(a)": 1 / np.sqrt(a)}
    exact |= {"atan(a, b)": np.arctan2(a, b), "pow(a, b)": a**b}
    exact |= {"pow(abs(a), b.yxxw)": abs(a) ** b[:, [1, 0, 0, 3]], "pow(a, vec4(2))": a * a}
    exact |= {"atan(a, abs(b))": np.arctan2(a, abs(b))}
    exact |= {"radians(a)": np.radians(a), "degrees(a)": np.degrees(a)}
    for name, got in evaluate(shaders, exact, inputs).items():
        assert_within_ulps(name, got, exact[name], 4)


def test_simple_functions_round_as_written(shaders):
    inputs = wide_inputs()
    a, b, c, _ = inputs
    t = np.fmin(np.fmax((c - a) / (b - a), 0), 1)
    want = {
        "a * b + c": a * b + c,
        "fma(a, b, c)": a * b + c,
        "a / b - c": a / b - c,
        "a / 8.0": a / 8,
        "-abs(a)": -abs(a),
        "sqrt(a)": np.sqrt(a),
        "floor(a)": np.floor(a),
        "ceil(a)": np.ceil(a),
        "trunc(a)": np.trunc(a),
        "round(a)": np.rint(a),
        "roundEven(a)": np.rint(a),
        "fract(a)": a - np.floor(a),
        "mod(a, b)": a - b * np.floor(a / b),
        "modf(a, t)": np.modf(a)[0],
        "(modf(a, t), t)": np.modf(a)[1],
        "sign(a)": np.nan_to_num(np.sign(a)),
        "min(a, b)": np.where(np.isnan(b) | (a < b), a, b),
        "max(a, b)": np.where(np.isnan(b) | (a > b), a, b),
        "clamp(a, -1.0, 2.0)": np.where(np.isnan(a), -1, a.clip(-1, 2)),
        "mix(a, b, c)": a * (1 - c) + b * c,
        "mix(a, b, lessThan(c, b))": np.where(c < b, b, a),
        "step(a, b)": np.where(b < a, 0, 1),
        "smoothstep(a, b, c)": t * t * (3 - 2 * t),
        "isnan(a)": np.isnan(a),
        "isinf(a)": np.isinf(a),
        "lessThanEqual(a, b)": a <= b,
        "greaterThan(a, b)": a > b,
        "greaterThanEqual(a, b)": a >= b,
        "equal(a, b)": a == b,
        "not(notEqual(a, b))": a == b,
        "any(lessThan(a, b))": (a < b).any(1, keepdims=True).repeat(4, 1),
        "all(lessThan(a, b))": (a < b).all(1, keepdims=True).repeat(4, 1),
        "ivec4(a)": np.trunc(np.nan_to_num(a)).clip(-(2**31), 2**31 - 128),
        "intBitsToFloat(floatBitsToInt(a))": a,
        "unpackHalf2x16(packHalf2x16(a.xy)), unpackHalf2x16(packHalf2x16(a.zw))": a.astype("f2"),
        "ldexp(a, ivec4(-130, -9, 20, 1))": np.ldexp(a.astype(float), [-130, -9, 20, 1]),
        "frexp(a.z, k), k, frexp(a.y, l), l": np.stack(np.frexp(a[:, 2:0:-1]), 2).reshape(-1, 4),
    }
    known = {"frexp": np.isfinite(a[:, 2])}
    for name, got in evaluate(shaders, want, inputs).items():
        rows = known.get(name[:5], slice(None))
        np.testing.assert_array_equal(got[rows], want[name].astype(np.float32)[rows], name)


def test_geometry_and_matrices(shaders):
    inputs = np.random.default_rng(2).uniform(-1, 1, (4, 64, 4)).astype(np.float32)
    inputs += 3 * np.eye(4, dtype=np.float32)[:, None, :]
    a, b, c, d = inputs.astype(float)
    m = np.stack([a, b, c, d], axis=2)

    def dot(x, y):
        return (x * y).sum(1, keepdims=True)

    def unit(x):
        return x / np.sqrt(dot(x, x))

    def padded(x):
        return np.pad(x, ((0, 0), (0, 4 - x.shape[1])))

    def refracted(eta):
        k = 1 - eta**2 * (1 - dot(unit(a), unit(b)) ** 2)
        return np.where(k < 0, 0, eta * unit(a) - (eta * dot(unit(a), unit(b)) + k**0.5) * unit(b))

    want = {
        "dot(a, b)": dot(a, b),
        "length(a)": dot(a, a) ** 0.5,
        "length(a.y)": abs(a[:, 1:2]),
        "distance(a, b)": dot(a - b, a - b) ** 0.5,
        "normalize(a)": unit(a),
        "cross(a.xyz, b.xyz), 0": padded(np.cross(a[:, :3], b[:, :3])),
        "faceforward(a, b, c)": np.where(dot(c, b) < 0, a, -a),
        "reflect(a, b)": a - 2 * dot(a, b) * b,
        "refract(normalize(a), normalize(b), 0.7)": refracted(0.7),
        "refract(normalize(a), normalize(b), 3.0)": refracted(3.0),
        "m * a": np.einsum("nij,nj->ni", m, a),
        "a * m": np.einsum("ni,nij->nj", a, m),
        "(m * m)[1]": (m @ m)[:, :, 1],
        "(mat2x4(m) * mat3x2(m))[2]": (m[:, :, :2] @ m[:, :2, :3])[:, :, 2],
        "transpose(mat4x2(m))[1]": m[:, 1, :],
        "matrixCompMult(m, m)[2]": c * c,
        "outerProduct(a, b.xy)[1]": a * b[:, 1:2],
        "determinant(m)": np.linalg.det(m)[:, None],
        "determinant(mat3(m))": np.linalg.det(m[:, :3, :3])[:, None],
        "inverse(m)[1]": np.linalg.inv(m)[:, :, 1],
        "inverse(mat3(m))[2], 0": padded(np.linalg.inv(m[:, :3, :3])[:, :, 2]),
        "inverse(mat2(m))": np.linalg.inv(m[:, :2, :2]).transpose(0, 2, 1).reshape(-1, 4),
        "unpackUnorm4x8(packUnorm4x8(a))": np.rint(a.clip(0, 1) * 255) / 255,
        "unpackSnorm4x8(packSnorm4x8(a))": np.rint(a.clip(-1, 1) * 127) / 127,
        "unpackUnorm2x16(packUnorm2x16(a.yz)), 0, 0": padded(a[:, 1:3].clip(0, 1)),
        "unpackSnorm2x16(packSnorm2x16(a.yz)), 0, 0": padded(a[:, 1:3]),
    }
    for name, got in evaluate(shaders, want, inputs).items():
        expected = np.broadcast_to(want[name], got.shape)
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=2e-5, err_msg=name)


def signed(x):
    return x - 2**32 * (x >> 31)


def quotient(x, y):
    return 0 if y == 0 else abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


INTEGER_FORMULAS = {
    "u + v, u - v": lambda u, v, i, j: (u + v, u - v),
    "u * v, -i": lambda u, v, i, j: (u * v, -i),
    "u / v, i / j": lambda u, v, i, j: (quotient(u, v), quotient(i, j)),
    "u / 7u, i / -3": lambda u, v, i, j: (u // 7, quotient(i, -3)),
    "u % v, i % j": lambda u, v, i, j: (u - quotient(u, v) * v, i - quotient(i, j) * j),
    "u & ~v, u ^ (v | 5u)": lambda u, v, i, j: (u & ~v, u ^ (v | 5)),
    "u << (v & 31u), u >> (v & 31u)": lambda u, v, i, j: (u << v % 32, u >> v % 32),
    "i >> (j & 31), abs(i)": lambda u, v, i, j: (i >> j % 32, abs(i)),
    "min(u, v), max(i, j)": lambda u, v, i, j: (min(u, v), max(i, j)),
    "max(u, v), min(i, j)": lambda u, v, i, j: (max(u, v), min(i, j)),
    "clamp(u, 9u, 70000u), clamp(i, -9, 9)": lambda u, v, i, j: (
        min(max(u, 9), 70000),
        min(max(i, -9), 9),
    ),
    "sign(i), u <= v": lambda u, v, i, j: ((i > 0) - (i < 0), u <= v),
    "(i & 3) < 0 ? a.x : a.y, i < 0": lambda u, v, i, j: (u >> 16, i < 0),
    "i >= j, u > v": lambda u, v, i, j: (i >= j, u > v),
    "bitCount(u), bitfieldReverse(u)": lambda u, v, i, j: (
        u.bit_count(),
        int(f"{u:032b}"[::-1], 2),
    ),
    "findLSB(u), findMSB(u)": lambda u, v, i, j: ((u & -u).bit_length() - 1, u.bit_length() - 1),
    "findMSB(i), bitfieldExtract(u, 0, 32)": lambda u, v, i, j: (max(i, ~i).bit_length() - 1, u),
    "bitfieldExtract(i, 4, 9), bitfieldInsert(u, v, 8, 4)": lambda u, v, i, j: (
        (i >> 4 & 511 ^ 256) - 256,
        u & ~0xF00 | (v & 15) << 8,
    ),
    "uaddCarry(u, v, p), p": lambda u, v, i, j: (u + v, (u + v) >> 32),
    "usubBorrow(u, v, p), p": lambda u, v, i, j: (u - v, u < v),
    "(umulExtended(u, v, p, q), p), q": lambda u, v, i, j: (u * v >> 32, u * v),
    "(imulExtended(i, j, k, l), k), l": lambda u, v, i, j: (i * j >> 32, i * j),
    "uint(float(u >> 1 << 1) * 0.75), floatBitsToUint(float(u))": lambda u, v, i, j: (
        int(np.float32(u >> 1 << 1) * np.float32(0.75)),
        int(np.float32(u).view(np.uint32)),
    ),
}


def test_integers(shaders):
    edges = [0, 1, 2, 7, 2**31 - 1, 2**31, 2**32 - 1, 2**32 - 7]
    rng = np.random.default_rng(3)
    pairs = [(u, v) for u in edges for v in edges]
    pairs += (rng.integers(0, 2**32, (192, 2)) >> rng.integers(0, 2, (192, 2)) * 20).tolist()
    inputs = np.tile([[u % 65536, u >> 16, v % 65536, v >> 16] for u, v in pairs], (4, 1, 1))
    rows = evaluate(shaders, [f"halves(uvec2({f}))" for f in INTEGER_FORMULAS], inputs)
    for (name, formula), row in zip(INTEGER_FORMULAS.items(), rows.values(), strict=True):
        want = [[x % 2**32 for x in formula(u, v, signed(u), signed(v))] for u, v in pairs]
        got = row.astype(np.int64)
        assert (got[:, ::2] + (got[:, 1::2] << 16)).tolist() == want, name


def test_screen_derivatives_are_differences_within_quads(shaders):
    source = """void mainImage(out vec4 o, vec2 p) {
        float f = p.x * p.x * p.y;
        o = vec4(dFdx(f), dFdy(f), fwidth(-f), p.x < 3. ? dFdx(f) : 0.); }"""
    got = shaders.render_everywhere(source, size="19x5")[::-1]
    y, x = np.mgrid[:5, :19]
    dx, dy = (x // 2 * 4 + 2) * (y + 0.5), (x + 0.5) ** 2
    np.testing.assert_array_equal(got, np.stack([dx, dy, dx + dy, dx * (x < 2)], axis=2))
