import json

import pytest


@pytest.fixture
def stats(gnomon):
    def run(path, *flags):
        lines = gnomon("stats", "--json", *flags, path).stdout.splitlines()
        return (
            [json.loads(line) for line in lines] if "--per-plane" in flags else json.loads(*lines)
        )

    return run


@pytest.fixture
def render(gnomon, tmp_path):
    import numpy as np
    from PIL import Image

    def run(*args):
        gnomon("stats", *args, "--render", tmp_path / "out.png")
        return np.asarray(Image.open(tmp_path / "out.png"), int)

    return run
