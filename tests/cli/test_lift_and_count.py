import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from grounds import points_text, view, walking
from typer.testing import CliRunner

from trackwright import InputError
from trackwright.cli.main import app
from trackwright.io.sources import find_source
from trackwright.review.opening import create_project
from trackwright.scene.cameras.opencv_file import write_opencv_calibration
from trackwright.scene.trajectories import read_trajectories

TRACKS = walking(np.linspace([-5, 4], [5, 4], 251))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TRACKS.save("tracks.csv")
    Path("points.csv").write_text(points_text())
    return lambda command: CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_lift_and_then_count_in_metres(run):
    run("scene lift tracks.csv --camera points.csv --fps 25 -o out.csv")
    assert np.allclose(read_trajectories("out.csv").speed, 1, atol=0.01)
    printed = json.loads(run("count out.csv --line -1,0,-1,9 --zone yard=-2,0,2,9 --json"))
    assert (printed["unit"], printed["lines"]["line 1"]["forward"]) == ("metres", 1)
    assert printed["zones"]["yard"]["mean_dwell_seconds"] == pytest.approx(4, abs=0.05)


def test_a_line_in_the_wrong_unit_is_noticed(run, caplog):
    run("count tracks.csv --camera points.csv --line 0,0,0,9 --zone -9,0,9,9")
    assert "No track comes near" not in caplog.text
    run("count tracks.csv --camera points.csv --line door=640,700,640,0")
    assert "No track comes near 'door': they lie between (-5.0, 4.0) and (5.0, 4.0). Is it given in m" in caplog.text


def test_the_source_gives_the_size_and_the_rate(run):
    Path("small").mkdir()
    Path("small/seqinfo.ini").write_text("frameRate=50\nimWidth=1280\nimHeight=720\n")
    write_opencv_calibration(view().for_size((640, 360), rescaled=True), "camera.yml")
    with pytest.raises(InputError, match=r"640x360.*1280x720.*--rescaled"):
        run("scene lift tracks.csv --camera camera.yml --source small")
    run("scene lift tracks.csv --camera camera.yml --source small --rescaled")
    assert np.allclose(read_trajectories("trajectories.csv").speed, 2, atol=0.01)


def test_a_project_brings_its_tracks_and_marks(run, request):
    create_project(Path("test.review"), find_source("tracks.csv"), TRACKS)
    with pytest.raises(InputError, match="click ground points"):
        run("scene lift test.review")
    shutil.copy(request.path.parents[1] / "scene/version1.marks.json", "test.marks.json")
    run("scene lift test.review")
    assert np.allclose(read_trajectories("trajectories.csv").speed, 1, atol=0.01)
    assert run("count test.review").splitlines()[1].split() == ["gate", "1", "0", "right"]


def test_count_writes_sums_events_and_occupancy_in_which_names_stay_text(run):
    run(
        "count tracks.csv --fps 25 --line =1=641,700,641,0 --zone 0,0,641,700 -o a.csv --events b.csv --occupancy c.csv"
    )
    assert [(row["name"], row["forward"], row["visits"]) for row in rows_of("a.csv")] == [
        ("'=1", "1", ""),
        ("zone 1", "", "1"),
    ]
    assert [(row["event"], row["frame"], row["dwell_seconds"]) for row in rows_of("b.csv")] == [
        ("visit", "1", "5.04"),
        ("forward", "127", ""),
    ]
    assert [row["zone 1"] for row in rows_of("c.csv")] == ["1"] * 126 + ["0"] * 125


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("scene lift tracks.csv --camera points.csv -o points.csv", "overwrite"),
        ("scene lift tracks.csv --camera points.csv -o out.xlsx", "end the name in .csv"),
        ("count tracks.csv --line 1,2,3,4 --events tracks.csv", "overwrite"),
        ("count tracks.csv --line 1,2,3,4 --events a.csv -o a.csv", "of their own"),
        ("count tracks.csv --line door", "must look like"),
        ("count tracks.csv --line a=1,2,3,4 --line a=5,6,7,8", "Two lines"),
        ("count missing.csv --line 1,2,3,4", "does not exist"),
    ],
)
def test_mistakes_are_refused(run, command, cause):
    with pytest.raises(InputError, match=cause):
        run(command)
