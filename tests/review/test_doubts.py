import pytest
from reviewing import do, project_of, spans, walk

from trackwright.review.doubts import describe, still_open
from trackwright.review.suspects import find_suspects

BYSTANDERS = [walk(10 + lane, 1, 200, y=300 + 80 * lane) for lane in range(3)]


def suspects_of(project):
    return find_suspects(list(project.board.tracks.values()), project.fps, (1000, 600))


def accept_first(project, suspects):
    fix = describe(project, still_open(project, suspects)[0])["fix"]
    do(project, **fix)
    return fix


def test_a_broken_track_is_merged_and_the_doubt_goes_until_that_is_undone(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 90, 100, 50), walk(2, 100, 200, 100, 50), *BYSTANDERS)
    suspects = suspects_of(project)
    assert accept_first(project, suspects)["action"] == "merge"
    assert spans(project)[1] == (1, 200, 191)
    assert suspects[0] not in still_open(project, suspects)
    project.undo()
    assert suspects[0] in still_open(project, suspects)


def test_identities_exchanged_at_a_crossing_are_swapped_back(tmp_path):
    right, left = {"y": 100, "x": 100}, {"y": 108, "x": 500, "speed": -2}
    walks = walk(1, 1, 100, **right), walk(1, 101, 200, **left), walk(2, 1, 100, **left), walk(2, 101, 200, **right)
    project = project_of(tmp_path, *walks, *BYSTANDERS)
    fix = accept_first(project, suspects_of(project))
    assert (fix["action"], fix["frame"]) == ("swap", pytest.approx(101, abs=3))


def test_a_break_at_the_edge_of_a_stretch_is_found_once(tmp_path, monkeypatch):
    monkeypatch.setattr("trackwright.review.suspects._STRETCH_BOXES", 95)
    project = project_of(tmp_path, walk(1, 1, 95, 100, 50), walk(2, 100, 200, 100, 50))
    assert suspects_of(project)["frames"].tolist().count([95, 100]) == 1


def test_a_jump_is_split(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 100, 50, 50), walk(1, 101, 200, 150, 300), *BYSTANDERS)
    assert accept_first(project, suspects_of(project)) == {"action": "split", "track": 1, "frame": 101}


def test_a_duplicate_is_merged_into_the_longer_track(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 200, 100, 50), walk(2, 60, 140, 102, 51), *BYSTANDERS)
    doubts = [describe(project, each) for each in suspects_of(project)]
    [fix] = [doubt["fix"] for doubt in doubts if doubt["heading"] == "Duplicate"]
    assert (fix["action"], fix["keep"]) == ("merge", 1)


@pytest.mark.parametrize("how", ["confirm", "mark"])
def test_a_rejected_or_reviewed_doubt_does_not_come_back(tmp_path, how):
    project = project_of(tmp_path, walk(1, 1, 90, 100, 50), walk(2, 100, 200, 100, 50))
    suspects = suspects_of(project)
    doubt = describe(project, suspects[0])
    arguments = {"doubt": doubt["name"], "spots": doubt["spots"]} if how == "confirm" else {"first": 80, "last": 110}
    do(project, how, **arguments)
    for queue in suspects, suspects_of(project):
        assert doubt["name"] not in still_open(project, queue)["boxes"].tolist()


@pytest.mark.parametrize("walks", [[], [walk(1, 1, 1)], BYSTANDERS])
def test_sound_tracks_raise_no_strong_doubt_about_identity(tmp_path, walks):
    suspects = suspects_of(project_of(tmp_path, *walks))
    assert not (suspects["join"] & (suspects["probability"] > 0.5)).any()
