"""`tracktor` and `motdt`, with a script in place of the network where its verdicts matter."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from networks import small_scene, tiny_model

import trackwright as tw
from trackwright.core.boxes import paired_iou
from trackwright.core.observations import Observation, observations
from trackwright.methods import choose_method, track_frames
from trackwright.methods.variant import AFFINITIES, NETWORK_METHODS, Variant
from trackwright.synthetic.painting import paint_frames

pytest.importorskip("timm")
from trackwright.methods import lending, motdt, sights, tracktor
from trackwright.methods.targets import Target

FORMS = [f"{method}:{form}" for method in NETWORK_METHODS for form in ("baseline", "seat")]
BLANK = np.zeros((360, 640, 3), np.uint8)


def box(left):
    return np.array([left, 100.0, left + 40, 200])


def track(frames, method, model=None, fps=25):
    return track_frames(frames, fps=fps, frame_size=None, method=method, model=model or tiny_model(), online=True)


@pytest.fixture
def watch(monkeypatch):
    """Track 30 frames with a faultless network. Both functions give, for a frame, {identity: left edge}."""

    def run(method, objects, detected):
        def examine(network, sight, boxes):
            present = objects(sight.number) | {63: -999}
            truth = np.array([box(left) for left in present.values()])
            ious = paired_iou(boxes[:, None], truth[None])
            on_object, nearest = ious.max(1) > 0.5, ious.argmax(1)
            looks = np.eye(64)[np.where(on_object, np.array(list(present))[nearest], 63)]
            return sights.Regions(0.05 + 0.9 * on_object, np.where(on_object[:, None], truth[nearest], boxes), looks)

        for module in (tracktor, motdt, lending):
            monkeypatch.setattr(module, "examine", examine)
        rows = {n: [[*box(left), 0.9] for left in detected(n).values()] for n in range(1, 31)}
        return track([Observation(n, n / 25, rows[n], BLANK) for n in rows], method)

    return run


@pytest.mark.parametrize("method", FORMS)
def test_only_a_given_box_starts_a_track(watch, method):
    tracks = watch(method, lambda n: {1: 100, 2: 300}, lambda n: {1: 100})
    assert (len(tracks), set(tracks.id)) == (30, {1})


@pytest.mark.parametrize("method", FORMS)
def test_the_classifier_keeps_a_false_detection_out(watch, method):
    assert watch(method, lambda n: {1: 100}, lambda n: {1: 100, 2: 300}).box[:, 0].max() < 110


@pytest.mark.parametrize("method", FORMS)
def test_a_visible_object_is_followed_while_the_detector_misses_it(watch, method):
    tracks = watch(method, lambda n: {1: 3 * n}, lambda n: {} if 12 <= n < 20 else {1: 3 * n})
    assert (len(tracks), set(tracks.id), tracks.frame[tracks.filled].tolist()) == (30, {1}, list(range(12, 20)))
    assert np.abs(tracks.box[:, 0] - 3 * tracks.frame).max() < 5


@pytest.mark.parametrize("method", FORMS)
@pytest.mark.parametrize(("returning", "identities"), [(1, {1}), (2, {1, 2})])
def test_looks_decide_whether_an_object_has_come_back(watch, method, returning, identities):
    def objects(n):
        return {1: 100} if n < 10 else {} if n < 22 else {returning: 130}

    assert set(watch(method, objects, objects).id) == identities


@pytest.mark.parametrize("method", FORMS[2:])
def test_motdt_does_not_leap_to_a_lookalike_that_its_motion_rules_out(watch, method):
    def objects(n):
        return {1: 100} if n < 20 else {} if n < 22 else {1: 150}

    assert set(watch(method, objects, objects).id) == {1, 2}


@pytest.mark.parametrize("method", FORMS[:2])
def test_tracktor_follows_a_turn_that_no_detection_shows(watch, method):
    tracks = watch(method, lambda n: {1: 100 + 4 * abs(n - 15)}, lambda n: {1: 100 + 4 * (15 - n)} if n < 5 else {})
    assert (len(tracks), tracks.box[-1, 0]) == (30, 160)


def test_the_built_in_tracker_borrows_refined_boxes(watch):
    tracks = watch("builtin", lambda n: {1: 100}, lambda n: {1: 110})
    assert abs(np.median(tracks.box[:, 0]) - 100) < 2


def test_a_tracklets_confidence_falls_while_it_goes_undetected():
    targets = [
        Target(box(0), np.zeros(64), 0, run=run, undetected=k) for run, k in [(9, 0), (29, 20), (2, 0), (99, 40)]
    ]
    np.testing.assert_allclose(motdt.tracklet_confidence(targets), [1, 1 - np.log(2), 0, 0])


def test_a_target_moves_with_the_camera():
    target = Target(box(100), np.zeros(64), 0)
    target.predict(1, np.array([[2.0, 0, 30], [0, 2, -10]]))
    np.testing.assert_allclose([target.box, target.filtered], [[230, 190, 310, 390]] * 2)


@pytest.mark.parametrize(
    "method",
    ["builtin", "motdt:baseline", "motdt:dhn", "tracktor:dhn", *(f"tracktor:{kind}" for kind in AFFINITIES[1:])],
)
def test_variants_track_a_painted_scene_with_a_damaged_frame(method):
    scene = small_scene()
    pairs = zip(observations(scene.truth, scene.fps), paint_frames(scene), strict=False)
    frames = [frame._replace(image=None if frame.number == 5 else image) for frame, image in pairs]
    assert tw.evaluate(scene.truth, track(frames, method, fps=scene.fps)).combined["MOTA"] > 70


def test_a_method_names_variants_over_those_of_the_model():
    method, model = choose_method("motdt:DHN, iou", choose_method("tracktor:baseline,giou", tiny_model())[1])
    assert (method, Variant.of(model.notes["variant"])) == ("motdt", Variant("baseline", "dhn", "iou"))
    for method, message in [("tracktor:fast", "no variant 'fast'.*dhn"), ("mdp:dhn", "has no variants")]:
        with pytest.raises(tw.InputError, match=message):
            choose_method(method, tiny_model())


@pytest.mark.parametrize("method", NETWORK_METHODS)
def test_without_a_model_it_says_how_to_train_one(method):
    with pytest.raises(tw.InputError, match=f"trackwright train .* --method {method}"):
        track_frames([], fps=25, frame_size=None, method=method)


def test_without_pixels_it_says_that_the_network_was_idle(caplog):
    with caplog.at_level(logging.WARNING):
        track([Observation(1, 0, [[*box(0), 1]])], "tracktor")
    assert "without its network" in caplog.text


def test_a_frame_with_too_many_boxes_is_refused():
    with pytest.raises(tw.InputError, match="2,001 boxes"):
        track([Observation(1, 0, [[*box(0), 1]] * 2001)], "motdt")


@pytest.mark.parametrize(
    ("notes", "message"),
    [
        ({"architecture": {"backbone": "hf-hub:someone/something"}}, "not the name"),
        ({"architecture": {"backbone": "test_efficientnet"}}, "damaged"),
        ({"architecture": {"backbone": "test_resnet", "pixels": 10**12}}, "pixels"),
        ({"architecture": {"backbone": ["test_resnet"]}}, "not the settings"),
        ({"architecture": {"checkpoint_path": "weights.pt"}}, "damaged"),
        ({"architecture": None}, "damaged"),
        ({"variant": 3}, "no variant"),
        ({"network_version": 2}, "upgrade"),
    ],
)
def test_a_models_notes_are_not_trusted(notes, message):
    with pytest.raises(tw.InputError, match=message):
        track([], None, replace(tiny_model(), notes=tiny_model().notes | notes))


def test_weights_that_are_no_numbers_are_refused():
    weights = tiny_model().weights | {"trunk.0.bias": np.full(32, np.nan, np.float32)}
    with pytest.raises(tw.InputError, match="no numbers"):
        track([], None, replace(tiny_model(), weights=weights))
