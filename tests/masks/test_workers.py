"""However the work is divided, the masks are the same."""

import pytest
from scenes import scene


@pytest.mark.parametrize("projection", ["sphere", "cubemap"])
def test_workers_batches_and_shards_change_nothing(project, other, red, projection):
    frames = {f"a_{n}": scene((70 * n, -15 * n, 20)) for n in range(3)}
    options = *red, "--mask-projection", projection, "--mask-nadir", 10, "--mask-preview"
    project.add(**frames).mask(*options, "--workers", 1, env={"GNOMON_ISA": "baseline"})
    other.add(**frames).run("cubemap", "--cubemap-face-size", 64)
    for shard, batch in (("2/2", 3), ("1/2", 8)):
        other.run("masks", *options, "--workers", 4, "--shard", shard, "--mask-tile-batch", batch)
    assert "Searching" not in other.mask()
    assert other.contents() == project.contents()
