import pytest
from projects import make_clip


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """60 frames of 256x128, with B frames and five key frames."""
    return make_clip(tmp_path_factory.mktemp("clips") / "walk.mp4")
