import shutil
from itertools import islice

import numpy as np
import pytest
from clips import make_clip, number_in, numbered

from trackwright.core.errors import InputError
from trackwright.io.sources import find_source
from trackwright.pipeline.detect import detect_all, detecting, frame_detector
from trackwright.vision.detector.network import Framing, Network

ROWS = [[0, 0, 9, 20, 0.96, 1], [0, 0, 9, 21, 1 - 1e-12, 1], [0, 0, 9, 20, 0.97, 3], [50, 0, 59, 20, 0.2, 1]]
"""A person, a duplicate, a car in the same place and a weak person."""


@pytest.fixture(autouse=True)
def seen(monkeypatch):
    """The batches of frames that any model was run on. Each finds `ROWS`."""
    batches = []

    class Scripted(Network):
        def detect(self, images):
            batches.append([number_in(image) for image in images])
            return [np.array(ROWS) for _ in images]

    def load(name, key):
        return Scripted(None, Framing(), {1: "person", 3: "Car"}, True, 3 if name == "batched" else 1)

    monkeypatch.setattr("trackwright.vision.detector._load", load)
    return batches


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACKWRIGHT_CACHE", str(tmp_path / "cache"))
    return find_source(make_clip(tmp_path / "a.mp4", 4))


def boxes(source, detector="scripted", classes=None, count=None):
    with detecting(source, detector, classes, "Testing") as (finder, frames):
        return [observation.detections.tolist() for observation in islice(finder.observe(frames), count)]


def test_people_are_kept_without_duplicates_or_junk_and_at_full_precision(source):
    assert boxes(source) == boxes(source) == [[ROWS[1]]] * 4
    assert frame_detector("scripted")[0](numbered(1)).tolist() == [ROWS[1]]


@pytest.mark.parametrize(("classes", "kept"), [("car", [3]), ([3], [3]), ("person, car", [1, 3]), (["all"], [1, 3])])
def test_other_classes_do_not_run_the_detector_again(source, seen, classes, kept):
    boxes(source)
    assert [row[5] for row in boxes(source, classes=classes)[0]] == kept
    assert len(seen) == 4


@pytest.mark.parametrize(("classes", "kept"), [(0, [0]), (np.int64(0), [0]), (np.arange(2), [0, 1]), (None, [1])])
def test_class_0_is_a_choice_like_any_other(monkeypatch, classes, kept):
    rows = np.array([[0, 0, 0.5, 0.5, 0.9, 0], [0, 0, 0.5, 0.5, 0.8, 1]])
    network = Network(lambda pixels: [rows], Framing((8, 8)), {0: "ball", 1: "person"})
    monkeypatch.setattr("trackwright.vision.detector._load", lambda *_: network)
    assert frame_detector("scripted", classes)[0](numbered(1))[:, 5].tolist() == kept


def test_chosen_frames_are_sought_without_decoding_the_whole_video(source, seen, monkeypatch):
    monkeypatch.setattr(source.footage, "_in_order", None)
    assert detect_all(source, "scripted", only={0, 4, 2, 9}).frame.tolist() == [2, 4]
    assert seen == [[2], [4]]
    assert not len(detect_all(source, "scripted", only={9}))


def test_an_unknown_class_is_refused_with_the_choices(source):
    with pytest.raises(InputError, match=r"no class 'cars'.*Car, person"):
        boxes(source, classes="cars")


def test_an_interrupted_run_goes_on_where_it_stopped(source, seen):
    boxes(source, count=2)
    boxes(source)
    assert seen == [[1], [2], [3], [4]]


def test_a_model_that_takes_batches_gets_them(source, seen):
    assert boxes(source, "batched") == [[ROWS[1]]] * 4
    assert seen == [[1, 2, 3], [4]]


def test_the_cache_follows_content_and_detector_but_not_the_file_s_name(source, seen, tmp_path):
    boxes(source)
    boxes(find_source(shutil.copy(source.path, tmp_path / "b.mp4")))
    assert len(seen) == 4
    boxes(source, "other")
    assert len(seen) == 8
    boxes(find_source(make_clip(source.path, 3)))
    assert len(seen) == 11


def test_a_damaged_cache_is_replaced(source, seen, tmp_path):
    expected = boxes(source)
    next(tmp_path.rglob("*.sqlite")).write_bytes(b"damaged" * 999)
    assert boxes(source) == boxes(source) == expected
    seen.clear()
    assert boxes(source) == expected and not seen


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(source, tmp_path, caplog):
    (tmp_path / "cache").touch()
    assert len(boxes(source)) == 4
    assert "not cached" in caplog.text


def test_a_cache_hit_does_not_load_the_model(source, monkeypatch):
    expected = boxes(source)
    monkeypatch.setattr("trackwright.vision.detector._load", None)
    assert boxes(source) == expected
