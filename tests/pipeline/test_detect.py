import shutil
import subprocess
import sys
from itertools import islice

import numpy as np
import pytest
from clips import make_clip, make_model, number_in

from trackwright.core.errors import InputError
from trackwright.io.sources import find_source
from trackwright.pipeline.detect import detect
from trackwright.vision.detector import TransformersDetector


class Scripted(TransformersDetector):
    """A person, a duplicate, a car in the same place and a weak person, on every frame."""

    class_names = {1: "person", 3: "Car"}  # noqa: RUF012
    model_type = "detr"

    def __init__(self, name="scripted"):
        super().__init__(name)
        self.seen = []

    def __call__(self, image):
        self.seen.append(number_in(image))
        return np.array(
            [[0, 0, 9, 20, 0.9, 1], [0, 0, 9, 21, 1 - 1e-12, 1], [0, 0, 9, 20, 0.85, 3], [50, 0, 59, 20, 0.2, 1]]
        )


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKWRIGHT_CACHE", str(tmp_path / "cache"))
    return find_source(make_clip(tmp_path / "a.mp4", 4))


def boxes(source, detector, classes=None):
    return [observation.detections.tolist() for observation in detect(source, detector, classes)[0]]


def test_people_are_kept_without_duplicates_or_junk_and_at_full_precision(source):
    assert boxes(source, Scripted()) == boxes(source, Scripted()) == [[[0, 0, 9, 21, 1 - 1e-12, 1]]] * 4


@pytest.mark.parametrize(("classes", "kept"), [("car", [3]), ([3], [3]), ("person, car", [1, 3]), (["all"], [1, 3])])
def test_other_classes_do_not_run_the_detector_again(source, classes, kept):
    boxes(source, Scripted())
    detector = Scripted()
    assert [row[5] for row in boxes(source, detector, classes)[0]] == kept
    assert not detector.seen


def test_an_unknown_class_is_refused_with_the_choices(source):
    with pytest.raises(InputError, match=r"no class 'cars'.*Car, person"):
        detect(source, Scripted(), "cars")


def test_an_interrupted_run_goes_on_where_it_stopped(source):
    list(islice(detect(source, Scripted())[0], 2))
    boxes(source, detector := Scripted())
    assert detector.seen == [3, 4]


def test_the_cache_follows_content_and_detector_but_not_the_file_s_name(source, tmp_path):
    boxes(source, Scripted())
    boxes(find_source(shutil.copy(source.path, tmp_path / "b.mp4")), copied := Scripted())
    boxes(source, other := Scripted("other"))
    boxes(find_source(make_clip(source.path, 3)), changed := Scripted())
    assert (copied.seen, other.seen, changed.seen) == ([], [1, 2, 3, 4], [1, 2, 3])


def test_a_damaged_cache_is_replaced(source, tmp_path):
    expected = boxes(source, Scripted())
    next(tmp_path.rglob("*.sqlite")).write_bytes(b"damaged" * 999)
    assert boxes(source, Scripted()) == boxes(source, Scripted()) == boxes(source, last := Scripted()) == expected
    assert not last.seen


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(source, tmp_path, caplog):
    (tmp_path / "cache").touch()
    assert len(boxes(source, Scripted())) == 4
    assert "not cached" in caplog.text


def test_a_cache_hit_does_not_import_torch(source, tmp_path):
    pytest.importorskip("transformers")
    model = make_model(tmp_path / "model")
    expected = boxes(source, model)
    program = (
        "import sys; sys.modules['torch'] = None\n"
        "from trackwright.io.sources import find_source\n"
        "from trackwright.pipeline.detect import detect\n"
        "print([o.detections.tolist() for o in detect(find_source(sys.argv[1]), sys.argv[2])[0]])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, source.path, model], text=True)
    assert all(expected) and printed.strip() == str(expected)
