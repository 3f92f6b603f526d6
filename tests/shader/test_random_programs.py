"""Random programs with divergent control flow, against the same text compiled as C."""

import os
import random
import subprocess

import numpy as np
import pytest

WIDTH, HEIGHT = 21, 18
PROGRAMS_A_SEED = 6

# What differs between the two languages is behind these macros.
GLSL = """#version 330
#define INOUT(name) inout float name
#define REF(name) name
#define P p
#define DISCARD discard
#define ZEROED
#define ZEROED_ARRAY
uniform float u; uniform int n; out vec4 color;
"""
C = """#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
#define INOUT(name) float *name
#define REF(name) &name
#define P (*p)
#define DISCARD longjmp(discarded, 1)
#define ZEROED = 0
#define ZEROED_ARRAY = {0}
#define abs fabsf
#define floor floorf
#define float(x) ((float)(x))
#define int(x) ((int)(x))
static float fract(float x) { return x - floorf(x); }
static jmp_buf discarded; static float u = 0.375f; static int n = 3;
"""
GLOBALS = "float g0, g1, shared_array[8]; int gi;\n"


class Generator:
    """Values stay small, so that no overflow is undefined in C."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0
        self.functions = []

    def pick(self, *choices):
        return self.random.choice(choices)

    def index(self, size):
        return f"({self.integer(1)}) & {size - 1}"

    def place(self):
        return self.pick(
            lambda: self.pick("a", "b", "c", "P", "g0", "g1", *self.floats),
            lambda: self.pick("a", "b", "c"),
            lambda: self.pick("a", "b", "c"),
            lambda: f"small[{self.index(4)}]",
            lambda: f"{self.pick('large', 'shared_array')}[{self.index(8)}]",
        )()

    def real(self, depth=2):
        if depth == 0:
            return self.pick(
                self.place,
                self.place,
                lambda: self.pick("u", "0.25f", "0.7f", "1.0f", "2.0f"),
                lambda: f"float({self.integer(0)})",
                lambda: f"table[{self.index(8)}]",
            )()
        x, y = self.real(depth - 1), self.real(self.random.randrange(depth))
        if self.random.random() < 0.15:
            return f"({self.condition(0)} ? {x} : {y})"
        return self.pick(
            f"({x} + {y})", f"({x} - {y})", f"({x} * {y})", f"({x} / (abs({y}) + 1.0f))"
        )

    def integer(self, depth):
        if depth == 0:
            return self.pick("k", "gi", "n", "2", *self.counters, *self.counters)
        return self.pick(
            f"{self.integer(0)} + {self.integer(0)}",
            f"int({self.pick('a', 'b', 'c')} * 9.0f)",
            self.integer(0),
        )

    def condition(self, depth=1):
        if depth and self.random.random() < 0.3:
            return f"({self.condition(0)} {self.pick('&&', '||')} {self.condition(0)})"
        if self.random.random() < 0.35:
            return f"(({self.integer(1)}) & 3) {self.pick('==', '!=', '<')} {self.pick(0, 1, 2)}"
        return f"{self.place()} {self.pick('<', '>=')} {self.pick('0.3f', '0.6f', 'u', 'b')}"

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def loop(self, depth):
        i = self.name()
        limit = self.pick("3", "4", "n", "(k & 7)", "int(a * 5.0f)")
        self.counters.append(i)
        body = self.block(depth, in_loop=True)
        self.counters.pop()
        return self.pick(
            f"for (int {i} = 0; {i} < {limit}; {i}++) {body}",
            f"{{ int {i} = 0; while ({i}++ < {limit}) {body} }}",
            f"{{ int {i} = 0; do {body} while (++{i} < {limit}); }}",
            f"for (int {i} = 0;; {i}++) {{ if ({i} >= 3) break; {body} }}",
        )

    def switch(self, depth, in_loop):
        labels = self.random.sample(["case 0", "case 1", "case 2", "default"], 3)
        cases = (f"{c}: {self.block(depth, in_loop)} {self.pick('break;', '')}" for c in labels)
        return f"switch ({self.index(4)}) {{ {' '.join(cases)} }}"

    def statement(self, depth, in_loop):
        kind = self.random.randrange(15 if depth else 9)
        if kind == 0:
            return f"{self.pick('k', 'gi')} = {self.index(16)};"
        if kind == 1:
            leave = self.pick(f"return {self.place()}", *["break", "continue"] * 3 * in_loop)
            if self.random.random() < 0.1:
                return "if (a > 0.9f && b < 0.3f) DISCARD;"
            return f"if ({self.condition()}) {{ c = fract({self.real(1)}); {leave}; }}"
        if kind == 2 and self.functions:
            callee = self.pick(*self.functions)
            return f"{{ float r = {callee}({self.real(0)}, a, REF(b)); c = fract(c + r); }}"
        if kind == 3:
            return "{ float t = a; a = b; b = c; c = t; }"
        if kind < 9:
            return f"{self.place()} = fract({self.real()});"
        if kind < 12:
            other = self.pick("", f"else {self.block(depth - 1, in_loop)}")
            return f"if ({self.condition()}) {self.block(depth - 1, in_loop)} {other}"
        return self.loop(depth - 1) if kind < 14 else self.switch(depth - 1, in_loop)

    def block(self, depth, in_loop, length=3):
        local = self.name()
        self.floats.append(local)
        count = self.random.randint(1, length)
        body = "\n".join(self.statement(depth, in_loop) for _ in range(count))
        self.floats.pop()
        return f"{{ float {local} ZEROED;\n{body} }}"

    def function(self, depth):
        self.floats, self.counters = [], []
        name = self.name()
        text = f"""float {name}(float a, float b, INOUT(p)) {{
            float c = fract(a * 7.0f + b * 3.0f), small[4] ZEROED_ARRAY, large[8] ZEROED_ARRAY;
            a = fract(a); int k = int(c * 16.0f);
            {self.block(depth, False, 2 + depth)}
            return fract(a + 2.0f * b + 3.0f * c + small[k & 3] + large[k & 7] + large[1]); }}\n"""
        self.functions.append(name)
        return text

    def program(self):
        self.functions = []
        return self.function(1) + self.function(2) + self.function(3), self.functions[-1]


def write_sources(seed):
    """Program i draws rows i * HEIGHT and up."""
    generator = Generator(seed)
    texts, entries = zip(*(generator.program() for _ in range(PROGRAMS_A_SEED)), strict=True)
    table = "0.1f, 0.9f, 0.4f, 0.2f, 0.8f, 0.3f, 0.6f, 0.5f"
    calls = "".join(
        f"if (floor(y / {HEIGHT}.0f) == {i}.0f)"
        f" r = {entry}(x * 0.047f, fract(y * 0.173f), REF(p));\n"
        for i, entry in enumerate(entries)
    )
    results = "r, p, g0 + 2.0f * g1 + float(gi), shared_array[0] + shared_array[5] + 1.0f"
    glsl = f"""{GLSL}{GLOBALS} const float table[8] = float[]({table}); {"".join(texts)}
        void main() {{ float x = gl_FragCoord.x, y = gl_FragCoord.y, r = 0.0, p = 0.5; {calls}
            color = vec4({results}); }}"""
    c = f"""{C}{GLOBALS} const float table[8] = {{{table}}}; {"".join(texts)}
        static void pixel(float x, float y) {{
            float r = 0, p = 0.5f; g0 = g1 = gi = 0; memset(shared_array, 0, sizeof shared_array);
            if (setjmp(discarded)) {{ fwrite((float[4]){{0}}, 4, 4, stdout); return; }}
            {calls} fwrite((float[]){{{results}}}, 4, 4, stdout); }}
        int main(void) {{ for (int y = {PROGRAMS_A_SEED * HEIGHT}; y--;)
            for (int x = 0; x < {WIDTH}; x++) pixel(x + 0.5f, y + 0.5f); }}"""
    return glsl, c


@pytest.mark.parametrize("seed", range(int(os.environ.get("GNOMON_SEEDS", 4))))
def test_lanes_agree_with_one_pixel_at_a_time(shaders, seed):
    glsl, c = write_sources(seed)
    oracle = shaders.folder / "oracle"
    source = shaders.write(c, "oracle.c")
    subprocess.run(["cc", "-w", "-ffp-contract=off", source, "-lm", "-o", oracle], check=True)
    want = np.frombuffer(subprocess.run(oracle, capture_output=True, check=True).stdout, np.float32)
    assert len(np.unique(want)) > 500
    size = f"{WIDTH}x{PROGRAMS_A_SEED * HEIGHT}"
    for executor in ("interpreter", "native"):
        settings = ("--set", "u=0.375", "--set", "n=3", "--executor", executor)
        np.testing.assert_array_equal(shaders.render(glsl, *settings, size=size).ravel(), want)
