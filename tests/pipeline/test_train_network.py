import shutil
from dataclasses import replace

import numpy as np
import pytest
from networks import TINY, small_scene, tiny_model

import trackwright as tw
from trackwright.pipeline.labelled import read_recordings
from trackwright.pipeline.train_network import NetworkTraining
from trackwright.synthetic.painting import paint_frames
from trackwright.synthetic.sequence import write_sequence

pytest.importorskip("timm")
BRIEF = NetworkTraining(architecture=TINY, pretrained=False, head_steps=3, steps=2)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    return write_sequence(small_scene(), tmp_path_factory.mktemp("walk"))


def same_weights(a, b):
    return all(np.array_equal(a.weights[name], b.weights[name]) for name in a.weights)


def test_a_seed_fixes_the_model_and_the_baseline_is_another(walk):
    first, again, baseline = (
        tw.train(walk, method=name, network=BRIEF) for name in ("motdt", "motdt", "motdt:baseline")
    )
    assert same_weights(first, again)
    assert not same_weights(first, baseline)
    assert (baseline.method, baseline.notes["variant"].split(",")[0]) == ("motdt", "baseline")


def test_labels_and_images_are_enough_whatever_their_class_and_damage(walk, tmp_path):
    import cv2

    truth = small_scene().truth
    (tmp_path / "img1").mkdir()
    (tmp_path / "gt").mkdir()
    for number, image in enumerate(paint_frames(small_scene()), 1):
        (tmp_path / f"img1/{number}.jpg").write_bytes(b"" if number % 7 == 1 else cv2.imencode(".jpg", image)[1])
    replace(truth, class_id=truth.id % 2 + 20)[truth.frame % 5 > 0].save(tmp_path / "gt/gt.txt")
    assert tw.train(tmp_path, method="tracktor", network=BRIEF, partial=True).notes["after"] > 30


def test_a_model_that_training_does_not_better_is_kept(walk):
    kept = tw.train(walk, model=tiny_model(), network=NetworkTraining(head_steps=0, steps=0))
    assert kept.notes["improved"] == (not same_weights(kept, tiny_model()))
    assert kept.notes["improved"] == (kept.notes["after"] > kept.notes["before"])


def test_what_cannot_be_trained_is_refused_with_its_cause(walk, tmp_path):
    blind = shutil.copytree(walk, tmp_path / "blind", ignore=shutil.ignore_patterns("*.mp4"))
    for data, options, message in [
        (blind, {"method": "tracktor"}, "learns from pixels"),
        (read_recordings([walk])[0].part(np.arange(1, 3)), {"method": "motdt"}, "too little"),
        (walk, {"network": BRIEF}, "not for 'builtin'"),
        (walk, {"model": tiny_model(), "network": BRIEF}, "brings its own network"),
        (walk, {"method": "tracktor", "event_aware": True}, "steps, not rounds"),
        (walk, {"method": "tracktor", "unlabelled": True}, "only adapts the built-in"),
    ]:
        with pytest.raises(tw.InputError, match=message):
            tw.train(data, **options)
