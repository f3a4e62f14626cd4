"""Each model here has constant outputs, in one family's layout, for one object of class 1."""

import json
import sys

import numpy as np
import pytest
from clips import make_clip

import trackwright as tw
from trackwright.core.errors import InputError
from trackwright.vision.detector import ModelDetector

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

IMAGE = np.zeros((100, 200, 3), np.uint8)
BOX = [40, 20, 80, 60]
LETTERBOXED, CENTRED = [128, 224, 256, 352], [192, 288, 128, 128]
SHARES = [0.3, 0.4, 0.2, 0.4]
NAMES = {"names": "{0: 'cat', 1: 'person', 2: 'dog'}"}


def table(n_rows, row, rest=0.0):
    rows = np.full((1, n_rows, len(row)), rest, np.float32)
    rows[0, 0] = row
    return rows


def save(path, outputs, metadata=None, inputs=None, kind=np.float32):
    helper = onnx.helper
    inputs = {"images": ([1, 3, 640, 640], kind)} | (inputs or {})

    def described(name, shape, dtype):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)

    nodes = [
        helper.make_node("Constant", [], [name], value=onnx.numpy_helper.from_array(values))
        for name, values in outputs.items()
    ]
    ends = [described(name, values.shape, values.dtype) for name, values in outputs.items()]
    graph = helper.make_graph(nodes, "detector", [described(name, *how) for name, how in inputs.items()], ends)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


YOLO8 = {"output0": table(8400, [*CENTRED, 0.1, 0.98, 0]).transpose(0, 2, 1)}
SOFTMAX = {"logits": table(100, [0, np.log(147), 0, 0], (0, 0, 0, 9)), "pred_boxes": table(100, SHARES)}
LOGITS = table(300, [-9, np.log(49), -9], -9)
FAMILIES = {
    "YOLOv8": (YOLO8, NAMES),
    "YOLOv8 in half precision, of any size": (YOLO8, {}, {"images": (["n", 3, "h", "w"], np.float16)}),
    "YOLOv8 with a fixed batch": (YOLO8, {}, {"images": ([4, 3, 640, 640], np.float32)}),
    "YOLOv8 with masks": (
        {"output0": table(8400, [*CENTRED, 0.1, 0.98, 0, *[5] * 32]).transpose(0, 2, 1)},
        NAMES | {"task": "segment"},
    ),
    "YOLOv5": ({"output0": table(25200, [*CENTRED, 0.98, 0, 1, 0])},),
    "end to end": ({"output0": table(300, [*LETTERBOXED, 0.98, 1])}, NAMES),
    "end to end with poses": ({"output0": table(300, [*LETTERBOXED, 0.98, 1, *[7.5] * 51])}, {"task": "pose"}),
    "RT-DETR in one table": ({"output0": table(300, [*SHARES, 0.1, 0.98, 0])},),
    "RT-DETR with classes chosen": ({"output0": table(300, [*SHARES, 0.98, 1])}, NAMES),
    "DETR": (SOFTMAX, {}, {"pixel_mask": ([1, 64, 64], np.int64)}),
    "DETR with sigmoids": ({"logits": LOGITS, "pred_boxes": table(300, SHARES)},),
    "RF-DETR": ({"dets": table(300, SHARES), "labels": LOGITS},),
    "D-FINE": (
        {"labels": np.array([[1]]), "boxes": table(1, [128, 128, 256, 384]), "scores": np.float32([[0.98]])},
        {},
        {"orig_target_sizes": ([1, 2], np.int64)},
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_same_box_in_the_frame_s_pixels(tmp_path, family):
    (rows,) = ModelDetector(save(tmp_path / "model.onnx", *FAMILIES[family])).network.detect([IMAGE])
    np.testing.assert_allclose(rows, [[*BOX, 0.98, 1]], atol=1e-3)


def test_a_yolo_sees_red_first_from_0_to_1_between_grey_bars(tmp_path):
    pixels = ModelDetector(save(tmp_path / "model.onnx", YOLO8)).network.framing.pixels(IMAGE + np.uint8([0, 51, 255]))
    np.testing.assert_allclose([pixels[:, 320, 320], pixels[:, 159, 0]], [[1, 0.2, 0], [114 / 255] * 3], atol=1e-6)


def test_the_files_beside_a_detr_give_its_classes_and_its_input(tmp_path):
    path = save(tmp_path / "model.onnx", SOFTMAX)
    key = ModelDetector(path).cache_key
    (tmp_path / "config.json").write_text(json.dumps({"id2label": {"1": "bee"}}))
    (tmp_path / "preprocessor_config.json").write_text(json.dumps({"do_normalize": False}))
    network = ModelDetector(path).network
    assert network.class_names == {1: "bee"} and network.framing.pixels(IMAGE).max() == 0
    assert ModelDetector(path).cache_key != key


def test_a_video_is_tracked_without_torch(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKWRIGHT_CACHE", str(tmp_path / "cache"))
    path, clip = save(tmp_path / "Model.ONNX", YOLO8, NAMES), make_clip(tmp_path / "a.mp4", 30)
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "torch", None)
        assert ModelDetector(path).network.class_names[1] == "person"
    tracks = tw.track(clip, detector=path)
    assert tracks.frame.tolist() == list(range(1, 31)) and set(tracks.id) == {1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (({"classes": np.zeros((1, 1000), np.float32)},), r"classes \(1, 1000\), are not the upright boxes"),
        ((YOLO8, {"task": "obb"}), "not the upright boxes"),
        (({"output": table(8400, [0.5] * 85)},), "YOLOX"),
        ((YOLO8, {}, {"images": ([1, 640, 640, 3], np.float32)}), "its input has the shape"),
    ],
)
def test_another_kind_of_model_is_refused(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        ModelDetector(save(tmp_path / "model.onnx", *arguments)).network.detect([IMAGE])


def test_a_damaged_or_missing_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        ModelDetector(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").write_text("version 1, a pointer to a large file")
    with pytest.raises(InputError, match="cannot be used as a detector"):
        ModelDetector(tmp_path / "model.onnx").network.detect([IMAGE])
