import json

NO_DRIVER = {"VK_DRIVER_FILES": "/nonexistent.json", "VK_ICD_FILENAMES": "/nonexistent.json"}


def test_lists_the_cpu_and_then_vulkan(gnomon):
    devices = [json.loads(line) for line in gnomon("devices", "--json").stdout.splitlines()]
    ids = [device["id"] for device in devices]
    assert ids == ["cpu"] + [f"vulkan:{n}" for n in range(len(ids) - 1)]
    assert "software" in [device["kind"] for device in devices], "set-up installs lavapipe"
    assert [line.split()[0] for line in gnomon("devices").stdout.splitlines()] == ids


def test_says_why_there_is_no_gpu(gnomon):
    cpu, reason = gnomon("devices", env=NO_DRIVER).stdout.splitlines()
    assert cpu.startswith("cpu")
    assert "driver" in reason
