import os
import subprocess
import sys

import numpy as np
import pytest
from clips import make_model, numbered

from trackwright.core.errors import InputError
from trackwright.vision.detector import DEFAULT_DETECTOR, ModelDetector, hub
from trackwright.vision.detector.network import Framing, Network


@pytest.fixture
def model(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setenv("TRACKWRIGHT_CACHE", str(tmp_path / "cache"))
    return make_model(tmp_path / "model")


def in_torch(model):
    return hub._in_torch(*hub.pretrained(str(model), "cpu"), "cpu")


def test_a_model_gives_the_boxes_and_scores_of_its_own_processor(model):
    import torch
    import transformers

    image, network = numbered(3, (960, 544)), in_torch(model)
    processor = transformers.AutoImageProcessor.from_pretrained(model)
    inputs = processor(images=image[..., ::-1].copy(), do_resize=False, return_tensors="pt")
    np.testing.assert_allclose(network.framing.pixels(image), inputs["pixel_values"][0], atol=1e-5)
    with torch.no_grad():
        outputs = transformers.AutoModelForObjectDetection.from_pretrained(model)(**inputs)
    (theirs,) = processor.post_process_object_detection(outputs, 0.1, target_sizes=[(544, 960)])
    expected = np.column_stack([theirs["boxes"], theirs["scores"], theirs["labels"]])
    np.testing.assert_allclose(network.detect([image])[0], expected, atol=1e-3)
    assert len(expected) == 4 and network.class_names == {1: "person", 2: "car"}


def test_boxes_are_in_the_frame_s_own_pixels(model):
    small, large = in_torch(model).detect([np.full((h, w, 3), 90, np.uint8) for w, h in ((120, 60), (360, 180))])
    np.testing.assert_allclose(large[:, :4], 3 * small[:, :4], atol=0.01)


def test_a_batch_gives_each_image_its_own_boxes():
    def run(pixels):
        sizes.append(len(pixels))
        return [np.array([[0, 0, picture.mean(), 1, 1, 0]]) for picture in pixels]

    sizes, images = [], [np.full((10, 255, 3), grey, np.uint8) for grey in (10, 20, 30)]
    found = Network(run, Framing((8, 8)), {}, batch_size=4).detect(images)
    assert sizes == [3] and [round(rows[0, 2]) for rows in found] == [10, 20, 30]


def test_the_export_agrees_with_torch_and_then_runs_without_it_or_telemetry(model, tmp_path):
    pytest.importorskip("onnxscript")
    image = numbered(3)
    (exported,) = ModelDetector(model).network.detect([image])
    np.testing.assert_allclose(exported, in_torch(model).detect([image])[0], rtol=0.02, atol=0.5)
    assert b"QuantizeLinear" in next((tmp_path / "cache").rglob("*.onnx")).read_bytes()
    program = (
        "import os, shutil, sys; sys.modules['torch'] = None\n"
        "shutil.which = lambda name: None; sys.platform = 'linux'\n"
        "from trackwright.vision.detector import ModelDetector\n"
        "print(ModelDetector(sys.argv[1]).network.class_names, os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    printed = subprocess.check_output([sys.executable, "-c", program, model], text=True, env=clean)
    assert printed.strip() == "{1: 'person', 2: 'car'} 1"


def test_a_damaged_export_and_a_failing_exporter_leave_the_model_to_torch(model, tmp_path, monkeypatch, caplog):
    pytest.importorskip("onnxscript")
    monkeypatch.setattr("trackwright.vision.detector.export.export", lambda *arguments: 1 / 0)
    (tmp_path / "exported.onnx").write_bytes(b"cut short")
    for cause in "cannot be used as a detector", "division by zero":
        assert len(hub.load_transformers(str(model), tmp_path / "exported.onnx").detect([numbered(1)])[0]) == 4
        assert "runs in torch" in caplog.text and cause in caplog.text and not (tmp_path / "exported.onnx").exists()


def test_telemetry_is_off_even_if_the_hub_was_imported_first(model):
    in_torch(model)
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"
    assert sys.modules["huggingface_hub.constants"].HF_HUB_DISABLE_TELEMETRY


def test_damaged_weights_change_the_cache_key_and_are_refused(model):
    key = ModelDetector(model).cache_key
    (model / "model.safetensors").write_bytes(b"cut short")
    assert ModelDetector(model).cache_key != key
    with pytest.raises(InputError, match="cannot be loaded"):
        ModelDetector(model).network.detect([numbered(1)])


def test_a_file_is_not_taken_for_a_model(tmp_path):
    (tmp_path / "yolo.pt").touch()
    with pytest.raises(InputError, match="neither an ONNX file nor a transformers model"):
        ModelDetector(str(tmp_path / "yolo.pt"))


def test_without_the_extra_the_message_gives_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install .*\[torch\]"):
        hub.load_transformers(DEFAULT_DETECTOR, tmp_path / "exported.onnx")
