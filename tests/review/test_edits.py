from contextlib import suppress

import numpy as np
import pytest
from clips import make_clip
from hypothesis import given, settings
from hypothesis import strategies as st
from reviewing import box_at, do, project_of, snapshot, spans, walk

from trackwright import InputError
from trackwright.io.formats.rows import repeated_identity
from trackwright.io.sources import find_source
from trackwright.review.edits import OverlapError
from trackwright.review.opening import create_project
from trackwright.review.project import Project


def test_a_swap_exchanges_identities_from_a_frame_on_and_is_undone_in_one_step(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 100), walk(2, 1, 100, y=100))
    loaded = snapshot(project)
    do(project, "swap", track=1, other=2, frame=50)
    assert [box_at(project, track, frame)[1] for track in (1, 2) for frame in (49, 50, 100)] == [0, 100, 100, 100, 0, 0]
    project.undo()
    assert snapshot(project) == loaded


@pytest.mark.parametrize("other, expected", [((1, 40), (1, 100, 91)), ((60, 90), (50, 100, 51))])
def test_a_swap_works_where_one_track_has_no_box(tmp_path, other, expected):
    project = project_of(tmp_path, walk(1, 1, 100), walk(2, *other, y=100))
    do(project, "swap", track=1, other=2, frame=50)
    assert spans(project)[2] == expected


def test_a_split_leaves_the_earlier_part_its_identity_and_moves_no_box(tmp_path):
    project = project_of(tmp_path, walk(7, 1, 100))
    do(project, "split", track=7, frame=30)
    assert spans(project) == {7: (1, 29, 29), 8: (30, 100, 71)}
    assert np.array_equal(project.tracks().box, walk(7, 1, 100).box)


@pytest.mark.parametrize("keep, y", [(1, 0), (2, 5)])
def test_a_merge_of_overlapping_tracks_waits_for_the_conflict_to_be_settled(tmp_path, keep, y):
    project = project_of(tmp_path, walk(1, 1, 60), walk(2, 51, 100, y=5))
    with pytest.raises(OverlapError, match="10 frames, from 51 to 60"):
        do(project, "merge", track=2, other=1)
    do(project, "merge", track=2, other=1, keep=keep)
    assert spans(project) == {1: (1, 100, 100)}
    assert box_at(project, 1, 55)[1] == y


@pytest.mark.parametrize("extent, left", [("box", {1: (1, 100, 99)}), ("onward", {1: (1, 39, 39)}), ("track", {})])
def test_there_are_three_kinds_of_delete(tmp_path, extent, left):
    project = project_of(tmp_path, walk(1, 1, 100))
    do(project, "delete", track=1, frame=40, extent=extent)
    assert spans(project) == left


def test_a_dragged_box_becomes_a_keyframe_and_its_neighbours_follow(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 300))
    do(project, "place", track=1, frame=150, box=(300, 30, 320, 70))
    rows = project.board.track(1)
    assert rows["frame"][rows["key"]].tolist() == [150]
    assert [box_at(project, 1, frame)[1] for frame in (1, 135, 145, 150, 155, 165)] == pytest.approx(
        [0, 0, 20, 30, 20, 0]
    )
    do(project, "place", track=1, frame=155, box=(310, 90, 330, 130))
    assert box_at(project, 1, 150) == [300, 30, 320, 70]


def test_a_drawn_track_is_interpolated_between_its_keyframes(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 300))
    do(project, "draw", frame=10, box=(0, 0, 10, 10))
    do(project, "place", track=2, frame=210, box=(200, 0, 210, 10))
    do(project, "place", track=2, frame=110, box=(100, 50, 110, 60))
    assert box_at(project, 2, 60) == pytest.approx([50, 25, 60, 35])
    do(project, "unkey", track=2, frame=110)
    assert box_at(project, 2, 60) == pytest.approx([50, 0, 60, 10])


def test_a_gap_is_filled(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 10), walk(1, 21, 30), walk(1, 41, 50))
    do(project, "fill", track=1, frame=29)
    assert project.tracks().frame[project.tracks().filled].tolist() == list(range(31, 41))
    assert box_at(project, 1, 35) == pytest.approx([70, 0, 90, 40])


def test_a_drawn_box_is_followed_until_it_meets_another(tmp_path):
    source = find_source(make_clip(tmp_path / "clip.mp4"))
    later = walk(1, 20, 40, y=36, x=6, speed=1)
    later.box[:, 2] += 8
    project = create_project(tmp_path / "clip.review", source, later)
    do(project, "draw", frame=1, box=(7, 36, 35, 74))
    do(project, "follow", track=2, frame=1)
    assert spans(project)[2] == (1, 19, 19)
    assert box_at(project, 2, 19) == pytest.approx([25, 36, 53, 74], abs=3)


def test_a_class_is_found_by_name_or_made(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 9), walk(2, 1, 9), walk(3, 1, 9))
    for track, name in (1, "Cow"), (2, " cow"), (3, "5"):
        do(project, "classify", track=track, name=name)
    assert project.class_names == {1: "Cow"}
    assert project.tracks().class_id[:3].tolist() == [1, 1, 5]


def test_reviewed_ranges_join_and_part(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 100))
    for first, last in (20, 10), (21, 30), (90, 500):
        do(project, "mark", first=first, last=last)
    do(project, "mark", first=15, last=15, reviewed=False)
    assert project.reviewed == [[10, 14], [16, 30], [90, 100]]


def test_undo_stops_at_the_loaded_state(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 100))
    do(project, "split", track=1, frame=30)
    project.undo()
    with pytest.raises(InputError, match="nothing to undo"):
        project.undo()
    assert spans(project) == {1: (1, 100, 100)}


@pytest.mark.parametrize(
    "action, arguments, message",
    [
        ("split", {"track": 9, "frame": 5}, "no track 9"),
        ("split", {"track": 1, "frame": 1}, "both before"),
        ("split", {"track": 1}, "frame: Missing"),
        ("merge", {"track": 1, "other": 1}, "two different"),
        ("draw", {"frame": 1, "box": (0, 0, float("nan"), 5)}, "box"),
        ("draw", {"frame": 1, "box": (5, 5, 5, 9)}, "a width"),
        ("draw", {"frame": 11, "box": (0, 0, 5, 9)}, "last frame is 10"),
        ("follow", {"track": 1, "frame": 1}, "needs the video"),
        ("paint", {}, "no edit"),
    ],
)
def test_an_impossible_edit_is_explained(tmp_path, action, arguments, message):
    project = project_of(tmp_path, walk(1, 1, 10))
    project.source.pixels = None
    with pytest.raises(InputError, match=message):
        do(project, action, **arguments)
    assert project.position == 0


TRACK, FRAME = st.integers(1, 4), st.integers(1, 60)
BOX = st.integers(0, 50).map(lambda at: (at, at, at + 9, 2 * at + 9))
EDIT = st.one_of(
    st.tuples(st.just(action), st.fixed_dictionaries(arguments))
    for action, arguments in {
        "draw": {"frame": FRAME, "box": BOX},
        "place": {"track": TRACK, "frame": FRAME, "box": BOX},
        "unkey": {"track": TRACK, "frame": FRAME},
        "fill": {"track": TRACK, "frame": FRAME},
        "merge": {"track": TRACK, "other": TRACK, "keep": TRACK},
        "split": {"track": TRACK, "frame": FRAME},
        "swap": {"track": TRACK, "other": TRACK, "frame": FRAME},
        "delete": {"track": TRACK, "frame": FRAME, "extent": st.sampled_from(["box", "onward", "track"])},
        "classify": {"track": TRACK, "name": st.sampled_from(["a", "b", "3"])},
        "mark": {"first": FRAME, "last": FRAME, "reviewed": st.booleans()},
    }.items()
)


@settings(max_examples=20)
@given(st.lists(EDIT, min_size=5, max_size=14))
def test_any_edits_keep_identities_unique_and_survive_reopening_undo_and_redo(tmp_path_factory, script):
    walks = walk(1, 1, 60), walk(2, 10, 20, y=50), walk(2, 30, 40, y=50), walk(3, 35, 60, y=99)
    project = project_of(tmp_path_factory.mktemp("edits"), *walks)
    history = [snapshot(project)]
    for action, arguments in script:
        with suppress(InputError):
            do(project, action, **arguments)
            history.append(snapshot(project))
    rows = project.board.rows()
    assert repeated_identity(project.tracks()) is None
    assert len(set(rows["serial"])) == len(rows) == len(project.board.window(1, 60))
    assert (rows["box"][:, 2:] > rows["box"][:, :2]).all()
    reopened = Project(project.store.path, project.source)
    for earlier in history[-2::-1]:
        reopened.undo()
        assert snapshot(reopened) == earlier
    for later in history[1:]:
        reopened.redo()
        assert snapshot(reopened) == later
