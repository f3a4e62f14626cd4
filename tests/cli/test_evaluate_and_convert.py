import json

import pytest
from typer.testing import CliRunner

from trackwright import InputError, read_tracks
from trackwright.cli.main import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "truth.txt").write_text("1,1,0,0,9,9,1,1,1\n2,1,0,0,9,9,1,1,1\n1,2,50,0,9,9,0,8,1\n")
    (tmp_path / "mine.txt").write_text("1,4,0,0,9,9\n1,5,50,0,9,9\n")
    return lambda command: CliRunner().invoke(app, command.split(), catch_exceptions=False).stdout


def test_evaluate_prints_the_scores_the_protocol_and_what_it_ignored(run):
    header, row, *_, protocol = run("evaluate truth.txt mine.txt").splitlines()
    assert dict(zip(header.split(), row.split(), strict=True))["MOTA"] == "50.0"
    assert protocol == "Protocol MOT17: ignored 1 rows of ground truth and 1 results on distractors."


def test_evaluate_prints_json_and_writes_the_errors(run, tmp_path):
    printed = json.loads(run("evaluate truth.txt mine.txt --json --errors errors.csv"))
    assert printed["combined"]["CLR_FN"] == printed["sequences"]["truth"]["CLR_FN"] == 1
    assert (tmp_path / "errors.csv").read_text().splitlines()[1:] == ["truth,2,miss,1,,"]


def test_convert_passes_on_what_a_format_needs(run):
    with pytest.raises(InputError, match="--frame-size"):
        run("convert mine.txt out.json --to label-studio")
    run("convert mine.txt out.json --to label-studio --frame-size 100x50 --fps 10")
    assert read_tracks("out.json").id.tolist() == [4, 5]


def test_convert_renumbers_frames(run):
    run("convert mine.txt out.csv --first-frame 0")
    assert read_tracks("out.csv").frame.tolist() == [2, 2]


def test_convert_never_overwrites_its_input(run):
    with pytest.raises(InputError, match="overwrite"):
        run("convert mine.txt ./mine.txt")
