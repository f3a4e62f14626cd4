import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from trackwright import InputError
from trackwright.cli.main import app
from trackwright.evaluation.inputs import name_trackers


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frames in (("truth", 2), ("whole", 2), ("half", 1)):
        Path(f"{name}.txt").write_text("".join(f"{frame + 1},1,0,0,9,9\n" for frame in range(frames)))
    return lambda options: CliRunner().invoke(app, f"evaluate truth.txt {options}", catch_exceptions=False).stdout


def test_several_trackers_get_a_row_each(run):
    header, *rows = (line.split() for line in run("whole.txt half.txt").splitlines()[:3])
    assert [(row[1], row[header.index("MOTA")]) for row in rows] == [("whole", "100.0"), ("half", "50.0")]


def test_json_and_errors_name_the_trackers(run):
    printed = json.loads(run("whole.txt half.txt --json --errors errors.csv"))
    assert printed == {"trackers": {name: json.loads(run(f"{name}.txt --json")) for name in ("whole", "half")}}
    assert Path("errors.csv").read_text().splitlines()[1:] == ["truth,2,miss,1,,,half"]


def test_a_report_leaves_what_is_printed_as_it_was(run):
    assert run("half.txt --report out/report.html") == run("half.txt")
    assert "Object 1 missed" in Path("out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"), [("half.txt --report whole.txt", r"end in \.html"), ("half.txt ./half.txt", "twice")]
)
def test_slips_are_refused(run, options, cause):
    with pytest.raises(InputError, match=cause):
        run(options)


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        ("runs/mine.txt", "mine"),
        ("runs/a/out.txt runs/b/out.txt", "a b"),
        ("a.txt elsewhere/b.txt", "a b"),
        ("out.txt out.csv", "out.txt out.csv"),
        ("a/x.txt a/y.txt b/x.txt", "a/x a/y b/x"),
    ],
)
def test_trackers_are_named_by_what_tells_their_paths_apart(paths, names):
    assert list(name_trackers([Path(path) for path in paths.split()])) == names.split()
