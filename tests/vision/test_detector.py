import os
import sys

import numpy as np
import pytest
from clips import make_model, numbered

from trackwright.core.errors import InputError
from trackwright.vision.detector import TransformersDetector


@pytest.fixture
def model(tmp_path):
    pytest.importorskip("transformers")
    return make_model(tmp_path / "model")


def test_a_model_s_folder_gives_boxes_in_the_frame_s_own_pixels(model):
    detector = TransformersDetector(model)
    small, large = (detector(np.full((h, w, 3), 90, np.uint8)) for w, h in ((120, 60), (360, 180)))
    assert small.shape == (4, 6) and (small[:, 5] == 1).all()
    np.testing.assert_allclose(large[:, :4], 3 * small[:, :4], atol=0.01)
    assert detector.class_names == {1: "person", 2: "car"}


def test_telemetry_is_off_even_if_the_hub_was_imported_first(model):
    TransformersDetector(model)(numbered(1))
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"
    assert sys.modules["huggingface_hub.constants"].HF_HUB_DISABLE_TELEMETRY


def test_damaged_weights_change_the_cache_key_and_are_refused(model):
    key = TransformersDetector(model).cache_key
    (model / "model.safetensors").write_bytes(b"cut short")
    assert TransformersDetector(model).cache_key != key
    with pytest.raises(InputError, match="cannot be loaded"):
        TransformersDetector(model)(numbered(1))


def test_a_file_is_not_taken_for_a_model(tmp_path):
    (tmp_path / "yolo.pt").touch()
    with pytest.raises(InputError, match="not the folder of a transformers model"):
        TransformersDetector(str(tmp_path / "yolo.pt"))


def test_without_the_extra_the_message_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"pip install .*\[torch\]"):
        TransformersDetector()(numbered(1))
