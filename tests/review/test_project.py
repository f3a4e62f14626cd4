import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from clips import find_square, make_clip, make_sequence
from reviewing import box_at, do, project_of, spans, walk

from trackwright import InputError
from trackwright.review.opening import open_project
from trackwright.review.project import Project
from trackwright.review.store import SaveError, StaleError


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_format_version_1_still_opens():
    project = Project(shutil.copy(Path(__file__).with_name("version1.review"), "old.review"))
    assert spans(project) == {1: (1, 5, 5), 2: (6, 9, 4)}
    assert box_at(project, 1, 2) == [5, 6, 7, 8]
    assert (project.class_names, project.reviewed) == ({1: "cow"}, [[1, 3]])
    project.redo()
    assert spans(project) == {1: (1, 5, 5)}


def test_a_later_format_and_other_files_are_refused_untouched(tmp_path):
    path = project_of(tmp_path, walk(1, 1, 9)).store.path
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        Project(path)
    Path("notes.txt").write_text("Not a database, but long enough to be taken for one.\n" * 9)
    with pytest.raises(InputError, match="not a review project"):
        open_project(make_sequence(tmp_path / "street"), path=Path("notes.txt"))
    assert Path("notes.txt").read_text().startswith("Not a database")


def test_two_servers_on_one_file_cannot_overwrite_each_other(tmp_path):
    first = project_of(tmp_path, walk(1, 1, 9))
    second = Project(first.store.path, first.source)
    do(first, "split", track=1, frame=5)
    with pytest.raises(StaleError):
        do(second, "delete", track=1, frame=1, extent="track")
    assert spans(Project(first.store.path, first.source)) == spans(first)


def test_an_edit_that_cannot_be_saved_changes_nothing(tmp_path):
    project = project_of(tmp_path, walk(1, 1, 9))
    moved = project.store.path.rename("elsewhere")
    with pytest.raises(SaveError):
        do(project, "split", track=1, frame=5)
    assert len(spans(project)) == 1
    moved.rename(project.store.path)
    do(project, "split", track=1, frame=5)
    assert len(spans(project)) == 2


def test_a_source_is_tracked_first_and_the_same_command_finds_its_edits(tmp_path):
    sequence = make_sequence(tmp_path / "street")
    do(open_project(sequence), "split", track=1, frame=5)
    assert len(spans(open_project(sequence))) == len(spans(open_project(Path("street.review")))) == 2


def test_a_video_without_boxes_is_given_to_the_detector(tmp_path):
    project = open_project(make_clip(tmp_path / "clip.mp4"), detector=find_square)
    assert list(spans(project)) == [1]
    assert len(project.store.detections()) == 40


def test_other_inputs_of_the_same_name_get_a_project_of_their_own(tmp_path):
    one, other = make_sequence(tmp_path / "a/street"), make_sequence(tmp_path / "b/street")
    walk(5, 1, 9).save("tracks.txt")
    projects = open_project(one), open_project(other), open_project(one, Path("tracks.txt"))
    assert [project.store.path.name for project in projects] == ["street.review", "street-2.review", "street-3.review"]
    with pytest.raises(InputError, match="started with other tracks"):
        open_project(one, Path("tracks.txt"), path=Path("street.review"))


def test_a_project_takes_another_video_only_if_its_own_has_moved(tmp_path):
    walk(5, 1, 9).save("tracks/a.txt")
    path = open_project(make_clip(tmp_path / "a.mp4"), Path("tracks")).store.path
    with pytest.raises(InputError, match=r"belongs to .*a\.mp4"):
        open_project(make_clip(tmp_path / "b.mp4"), path=path)
    assert spans(open_project(Path("a.mp4").rename("c.mp4"), path=path)) == {5: (1, 9, 9)}


def test_a_file_of_tracks_alone_keeps_its_identities():
    walk(5, 3, 9).save("tracks.csv")
    assert spans(open_project(Path("tracks.csv"))) == {5: (3, 9, 7)}


def test_a_project_opens_after_moving_with_its_source_or_without(tmp_path):
    walk(5, 1, 9).save("tracks.txt")
    open_project(make_clip(tmp_path / "old/clip.mp4"), Path("tracks.txt"), path=Path("old/clip.review"))
    Path("old").rename("new")
    assert Project("new/clip.review").source.length == 40
    Path("new/clip.mp4").unlink()
    assert spans(Project("new/clip.review")) == {5: (1, 9, 9)}
