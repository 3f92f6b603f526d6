"""`gnomon model`, always with a file or with an address of this machine."""

import hashlib
import http.server
import threading

import pytest
from graphs import make_model


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        folder = self.path.split("/")[1]
        body = b"<html>Please sign in</html>" if folder == "page" else self.server.model
        self.send_response({"moved": 302, "local": 302, "gone": 404}.get(folder, 200))
        self.send_header("Location", self.server.file if folder == "local" else "/blob?key=1")
        if folder != "unsized":
            self.send_header("Content-Length", str(1 << 31 if folder == "huge" else len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if folder in ("cut", "unsized") else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(runtime):
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        path = make_model(runtime / "served.onnx")
        server.model, server.file = path.read_bytes(), path.as_uri()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return tmp_path / "data/gnomon"


def test_a_download_follows_a_redirect_and_is_checked(gnomon, server, folder):
    sha256 = hashlib.sha256(server.model).hexdigest()
    said = gnomon("model", f"{server.url}/moved/yolo9-seg.onnx?a=b/c", "--sha256", sha256.upper())
    assert "AGPL-3.0" in said.stdout
    assert {f.name: f.read_bytes() for f in folder.iterdir()} == {"yolo9-seg.onnx": server.model}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cut/a.onnx", "cannot download"),
        ("unsized/a.onnx", "not a model that can run"),
        ("page/a.onnx", "not a model that can run"),
        ("gone/a.onnx", "404"),
        ("huge/a.onnx", "over the limit"),
        ("local/a.onnx", "cannot download"),
        ("a.onnx --sha256 " + "0" * 64, "not " + "0" * 64),
        ("mirror/yolo26n-seg.onnx", "not 711e0ef837c677ae"),
        ("yolo11x-seg.pt", "yolo export"),
    ],
)
def test_a_bad_download_leaves_nothing(gnomon, server, folder, arguments, cause):
    url, *more = f"{server.url}/{arguments}".split()
    error = gnomon("model", url, *more, code=1).stderr
    assert url in error
    assert cause in error
    assert not list(folder.glob("*"))


@pytest.mark.usefixtures("runtime")
def test_a_folder_is_no_model(gnomon, tmp_path):
    assert f"{tmp_path}: not a regular file" in gnomon("model", tmp_path, code=1).stderr


@pytest.mark.usefixtures("runtime")
def test_a_file_replaces_no_other_model(gnomon, folder, tmp_path):
    first = make_model(tmp_path / "best.onnx").read_bytes()
    for _ in range(2):
        gnomon("model", "best.onnx")
    second = make_model(tmp_path / "best.onnx", end_to_end=True).read_bytes()
    gnomon("model", "best.onnx")
    make_model(tmp_path / "boxes.onnx", masks=False)
    assert "boxes.onnx" in gnomon("model", "boxes.onnx", code=1).stderr
    assert "absent.onnx" in gnomon("model", "absent.onnx", code=1).stderr
    assert (folder / "yolo-best-seg.onnx").read_bytes() == first
    assert sorted(f.read_bytes() for f in folder.glob("yolo*-seg.onnx")) == sorted([first, second])
    assert len(list(folder.iterdir())) == 2
