from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from clips import find_square, make_clip
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewing import box_at, do, project_of, snapshot, spans, walk

import trackwright as tw
from trackwright.io.formats.rows import repeated_identity
from trackwright.io.sources import Source, find_source
from trackwright.learning.adaptation import adapt
from trackwright.pipeline import train
from trackwright.review import learning
from trackwright.review.holding import fit_round_edits, fixed_rows
from trackwright.review.opening import create_project
from trackwright.review.project import Project, model_from
from trackwright.review.rows import from_table, joined, to_tracks
from trackwright.tracking.model import Model, as_model

TWO = walk(1, 1, 200), walk(2, 1, 200, y=100)


def tracked_again(project):
    project.commit(learning.track_again(project))
    return spans(project)


def test_only_what_a_person_edited_or_reviewed_is_truth(tmp_path):
    project = project_of(tmp_path, *TWO)
    with pytest.raises(tw.InputError, match="nothing to learn from"):
        learning.recording_of(project)
    do(project, "mark", first=1, last=20)
    do(project, "split", track=1, frame=100)
    recording = learning.recording_of(project)
    assert np.flatnonzero(recording.complete).tolist() == list(range(1, 21))
    beyond = recording.truth[recording.truth.frame > 20]
    assert (beyond.frame.min(), beyond.frame.max(), set(beyond.id)) == (84, 115, {1, 3})


def test_a_split_and_a_swap_win_over_the_tracker(tmp_path):
    project = project_of(tmp_path, *TWO)
    do(project, "swap", track=1, other=2, frame=60)
    do(project, "split", track=1, frame=150)
    edited = spans(project)
    assert tracked_again(project) == edited
    assert [box_at(project, 2, frame)[1] for frame in (1, 59, 60, 200)] == pytest.approx([100, 100, 0, 0], abs=3)


def test_a_merge_and_a_class_win_over_the_tracker(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 60), walk(2, 140, 200, y=300))
    do(project, "merge", track=1, other=2)
    do(project, "classify", track=1, name="cow")
    assert list(tracked_again(project)) == [1]
    assert set(project.tracks().class_id) == {1}


def test_deleted_boxes_stay_deleted_and_moved_ones_stay_moved(tmp_path):
    project = project_of(tmp_path, *TWO, walk(3, 1, 200, y=200))
    do(project, "delete", track=1, frame=1, extent="track")
    do(project, "delete", track=2, frame=50, extent="box")
    do(project, "delete", track=2, frame=150, extent="onward")
    do(project, "place", track=3, frame=100, box=(200, 260, 220, 300))
    assert tracked_again(project) == {2: (1, 149, 148), 3: (1, 200, 200)}
    assert box_at(project, 3, 100) == [200, 260, 220, 300]


def test_what_nobody_touched_is_mended_and_the_change_is_reported(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 120), walk(5, 121, 200), TWO[1])
    do(project, "mark", first=1, last=30)
    assert tracked_again(project) == {1: (1, 200, 200), 2: (1, 200, 200)}
    assert [(link["text"], link["frame"]) for link in project.note("tracked")["links"]] == [("1 and 5 joined", 121)]


def test_a_better_model_is_kept_with_the_edit_and_undone_with_it(tmp_path, monkeypatch):
    model = tw.Model.untrained()
    monkeypatch.setattr(train, "learn", lambda *given: SimpleNamespace(model=model, improved=True, summary="Better."))
    project = project_of(tmp_path, *TWO)
    do(project, "mark", first=1, last=100)
    before = snapshot(project)
    project.commit(learning.learn(project)[1])
    saved = model_from(Project(project.store.path, project.source).model_file())
    assert all(np.array_equal(saved.weights[name], values) for name, values in model.weights.items())
    project.undo()
    assert (snapshot(project), project.model_file()) == (before, None)


CUTS = st.lists(st.tuples(st.sampled_from(["swap", "split"]), st.integers(1, 4), st.integers(2, 200)), max_size=5)


@settings(max_examples=20)
@given(CUTS, CUTS, st.integers(1, 200))
def test_no_new_tracks_can_put_an_identity_in_a_frame_twice_or_touch_a_reviewed_one(tmp_path_factory, ours, theirs, at):
    projects = [project_of(tmp_path_factory.mktemp("fit"), *TWO, walk(3, 50, 150, y=200)) for _ in "ab"]
    for project, script in zip(projects, (ours, theirs), strict=True):
        for action, track, frame in script:
            with suppress(tw.InputError):
                do(project, action, track=track, frame=frame, **({"other": track % 3 + 1} if action == "swap" else {}))
    project, old = projects[0], projects[0].board.rows()
    do(project, "mark", first=at, last=at + 10)
    added = fit_round_edits(project, from_table(projects[1].tracks()))
    result = to_tracks(joined([old[fixed_rows(project, old)], added]))
    assert repeated_identity(result) is None
    assert len(result) == len(old)
    assert not project.is_reviewed(added["frame"]).any()


def test_interpolated_tracks_learn_from_the_detector_s_boxes_in_the_labelled_stretch(tmp_path):
    clip, rng = make_clip(tmp_path / "a.mp4", 80), np.random.default_rng(0)
    tracks = tw.track(clip, detector=lambda image: find_square(image) + rng.uniform(0, 1, 5), detect_every=5)
    project = create_project(tmp_path / "a.review", find_source(clip), tracks)
    do(project, "mark", first=1, last=20)
    boxes = learning.recording_of(project, find_square).boxes
    assert boxes.frame.tolist() == list(range(1, 46)) and (boxes.score == 0.9).all()
    with pytest.raises(tw.InputError, match="finds few of the labelled objects"):
        learning.recording_of(project, lambda image: [[100, 0, 120, 20, 0.9]])


def test_a_class_named_in_the_editor_is_not_asked_of_the_detector(tmp_path):
    def detector(image):
        return find_square(image) + rng.uniform(0, 1, 5)

    detector.class_names = {0: "square"}
    clip, rng = make_clip(tmp_path / "a.mp4", 40), np.random.default_rng(0)
    project = create_project(
        tmp_path / "a.review", find_source(clip), tw.track(clip, detector=detector, detect_every=5)
    )
    do(project, "classify", track=1, name="red square")
    do(project, "mark", first=1, last=40)
    assert project.note("interpolated") and len(learning.recording_of(project, detector).boxes) == 40


def test_a_model_learned_from_a_tracker_s_own_boxes_still_tracks_detections(data, tmp_path):
    source = find_source(data / "video/train/PETS09-S2L1-a")
    truth, detections = tw.read_truth(source.truth), tw.read_detections(source.detections)
    tracks = tw.track(detections, fps=source.fps)
    project = create_project(tmp_path / "a.review", Source("a", tmp_path, given_fps=source.fps), tracks)
    do(project, "mark", first=1, last=project.length)
    model = Model.of_policy(adapt(as_model(None).policy, [replace(learning.recording_of(project), truth=truth)]))
    before, after = (tw.evaluate(truth, each) for each in (tracks, tw.track(detections, fps=source.fps, model=model)))
    assert after.combined["HOTA"] > before.combined["HOTA"] - 5
