"""Tiny networks with the inputs and outputs of YOLO's exports, and an oracle for real ones."""

import os

import cv2
import numpy as np
import onnx
from onnx import helper, numpy_helper

NAMES = "{0: 'person', 1: 'traffic light', 2: \"baker's van\"}"
ALL = (0, 0, 9999, 9999)
RED, BLUE, EVERYWHERE = 0, 1, 2  # Where each prototype is positive.

# Each is a box, the scores of the classes, and a prototype.
PAINTED = [(ALL, (0.9, 0, 0), RED), (ALL, (0, 0.9, 0), BLUE)]


def head(objects, end_to_end):
    rows = np.zeros((9, 38 if end_to_end else 39), np.float32)
    for row, ((x1, y1, x2, y2), scores, prototype) in zip(rows, objects, strict=False):
        row[:-32] = (
            [x1, y1, x2, y2, max(scores), np.argmax(scores)]
            if end_to_end
            else [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, *scores]
        )
        row[prototype - 32] = 1
    return (rows if end_to_end else rows.T)[None]


def make_model(
    path, objects=PAINTED, end_to_end=False, shape=None, half=False, masks=True, names=NAMES
):
    """Always reports `objects`. Its prototypes follow the colours of the input."""
    weights, bias = np.zeros((32, 3, 4, 4), np.float32), np.zeros(32, np.float32)
    weights[RED, 0], weights[RED, 1], bias[RED] = 1 / 16, -1 / 16, -0.5
    weights[BLUE, 2], weights[BLUE, 1], bias[BLUE] = 1 / 16, -1 / 16, -0.5
    bias[EVERYWHERE] = 1
    constants = {"weights": weights, "bias": bias, "head": head(objects, end_to_end)}
    constants["ones"] = np.ones(2, np.int64)
    kind = onnx.TensorProto.FLOAT16 if half else onnx.TensorProto.FLOAT
    node = helper.make_node
    graph = helper.make_graph(
        [
            node("Cast", ["images"], ["pixels"], to=onnx.TensorProto.FLOAT),
            node("Conv", ["pixels", "weights", "bias"], ["prototypes"], strides=[4, 4]),
            node("Shape", ["images"], ["count"], end=1),
            node("Concat", ["count", "ones"], ["repeats"], axis=0),
            node("Tile", ["head", "repeats"], ["boxes"]),
            node("Cast", ["boxes"], ["output0"], to=kind),
            node("Cast", ["prototypes"], ["output1"], to=kind),
        ],
        "tiny",
        [helper.make_tensor_value_info("images", kind, shape or ["batch", 3, "height", "width"])],
        [helper.make_tensor_value_info(f"output{i}", kind, None) for i in range(1 + masks)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": names} if names else {})
    onnx.save(model, path)
    return path


def with_half_ends(source, path):
    """A real model that takes and gives fp16."""
    model = onnx.load(source)
    graph = model.graph
    for node in graph.node:
        node.input[:] = ["wide_images" if name == "images" else name for name in node.input]
        node.output[:] = ["wide_" + n if n in ("output0", "output1") else n for n in node.output]
    widen = helper.make_node("Cast", ["images"], ["wide_images"], to=onnx.TensorProto.FLOAT)
    graph.node.insert(0, widen)
    for name in ("output0", "output1"):
        to = onnx.TensorProto.FLOAT16
        graph.node.append(helper.make_node("Cast", ["wide_" + name], [name], to=to))
    for end in (*graph.input, *graph.output):
        end.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(model, path)
    return path


def people(model, picture, size=640):
    """Where a real model with the raw head finds people, by OpenCV and NumPy."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    height, width = picture.shape[:2]

    def fit(side):
        gain = min(side / width, side / height)
        w, h = round(width * gain), round(height * gain)
        return gain, ((side - w) // 2, (side - h) // 2, w, h)

    gain, (left, top, w, h) = fit(size)
    boxed = np.full((size, size, 3), 114, np.uint8)
    boxed[top : top + h, left : left + w] = cv2.resize(picture, (w, h))
    images = boxed.transpose(2, 0, 1)[None] / np.float32(255)
    anchors, prototypes = onnxruntime.InferenceSession(model).run(None, {"images": images})
    rows = anchors[0].T[anchors[0, 4:-32].argmax(0) == 0]
    corners = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]])
    found = np.zeros((height, width), bool)
    x, y, w, h = fit(size // 4)[1]
    for i in cv2.dnn.NMSBoxes(corners.tolist(), rows[:, 4].tolist(), 0.35, 0.45):
        logits = np.tensordot(rows[i, -32:], prototypes[0], 1)[y : y + h, x : x + w]
        box = np.array([corners[i, :2], corners[i, :2] + corners[i, 2:]]) - (left, top)
        (x1, y1), (x2, y2) = np.rint(box / gain).clip(0).astype(int)
        found[y1:y2, x1:x2] |= cv2.resize(logits, (width, height))[y1:y2, x1:x2] > 0
    return found


def make_failing_model(path):
    """Loads, and has outputs of known shapes, but looks up an index that is out of range."""
    model = onnx.load(make_model(path, shape=[1, 3, 64, 64]))
    model.graph.node.pop()
    model.graph.initializer.append(numpy_helper.from_array(np.float32(1000), "far"))
    model.graph.node.extend(
        [
            helper.make_node("ReduceMax", ["pixels"], ["peak"], keepdims=0),
            helper.make_node("Add", ["peak", "far"], ["place"]),
            helper.make_node("Cast", ["place"], ["index"], to=onnx.TensorProto.INT64),
            helper.make_node("Gather", ["bias", "index"], ["term"]),
            helper.make_node("Add", ["prototypes", "term"], ["output1"]),
        ]
    )
    onnx.save(model, path)
    return path
