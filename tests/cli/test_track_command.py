import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from clips import make_clip, make_sequence

from trackwright.io.footage import open_footage
from trackwright.io.formats import read_tracks


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "trackwright", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "track" in done.stdout and "typer" in imported and not imported & {"numpy", "numba", "rich", "av"}


def test_version(run):
    status, said = run("--version")
    assert status == 0 and said.startswith("trackwright 0.")


def test_a_video_and_its_detections_give_tracks_and_a_rendering(run, tmp_path):
    make_clip(tmp_path / "a.mp4", 20)
    make_sequence(tmp_path / "s")
    assert run("track a.mp4 -d s/det/det.txt -o a.csv --render b.mp4")[0] == 0
    assert run("render a.mp4 a.csv -o c.mp4 --fps 5")[0] == 0
    assert set(read_tracks("a.csv").id) == {1}
    assert [(len(video), video.fps) for video in map(open_footage, ["b.mp4", "c.mp4"])] == [(20, 25), (20, 5)]


def test_the_folder_that_track_wrote_can_be_rendered(run, tmp_path):
    make_sequence(tmp_path / "s")
    assert [run(line)[0] for line in ("track s", "render s tracks -o a.mp4")] == [0, 0]
    assert len(open_footage("a.mp4")) == 20


def test_classes_may_follow_one_another(run, tmp_path):
    rows = [f"{n},-1,{100 * kind},0,20,40,0.9,{kind},-1,-1\n" for n in range(1, 21) for kind in range(3)]
    (tmp_path / "a.txt").write_text("".join(rows))
    assert run("track a.txt --classes 0 2 -o a.csv")[0] == 0
    assert set(read_tracks("a.csv").class_id) == {0, 2}


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_source_is_reported_and_does_not_stop_the_rest(run, tmp_path, jobs):
    (make_sequence(tmp_path / "in/a") / "seqinfo.ini").write_text("frameRate=0")
    make_sequence(tmp_path / "in/b")
    status, said = run(f"track in --jobs {jobs}")
    assert status == 1 and "frameRate must be a positive number" in said and "1 of 2 sources failed: a" in said
    assert [path.name for path in (tmp_path / "tracks").iterdir()] == ["b.txt"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("track missing.mp4", "does not exist"),
        ("track s -d missing.txt", "does not exist"),
        ("track s -o s/det/det.txt", "overwrite"),
        ("track s -o out.docx", "format"),
        ("track s --render out.gif", ".mp4"),
        ("track s --fps 0", "frame rate"),
        ("track s --method magic", "magic"),
        ("track s --model missing.safetensors", "missing.safetensors"),
        ("render s s/det/det.txt -o out.mp4", "identities"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, tmp_path, line, message):
    make_sequence(tmp_path / "s")
    status, said = run(line)
    assert status == 1 and said.startswith("Error: ") and message in said and said.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["s"]


@pytest.mark.parametrize(
    "line",
    [
        "track s -o s/det/other.txt",
        "track s/det/det.txt -o s/gt/gt.txt",
        "track s/video.mp4 -d s/det/det.txt -o s/gt/gt.txt",
        "track s/det/det.txt --render s/video.mp4",
        "render s/det/det.txt s/gt/gt.txt -o s/video.mp4",
    ],
)
def test_no_part_of_a_sequence_is_replaced_by_a_result(run, tmp_path, line):
    make_clip(make_sequence(tmp_path / "s") / "video.mp4", 2)
    (tmp_path / "s/gt").mkdir()
    for name in ("gt/gt.txt", "det/other.txt"):
        (tmp_path / "s" / name).write_text("1,1,0,0,9,9,1\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    status, said = run(line)
    assert status == 1 and "would overwrite" in said
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_the_detections_of_two_sequences_give_results_named_after_each(run, tmp_path):
    for name in "ab":
        make_sequence(tmp_path / name)
        run(f"track {name}/det/det.txt")
    assert {path.name for path in (tmp_path / "tracks").iterdir()} == {"a.txt", "b.txt"}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_stopped_rendering_leaves_a_video_that_plays(tmp_path):
    make_sequence(tmp_path / "s")
    (tmp_path / "long.txt").write_text("90000,1,0,0,9,9,1\n")
    command = [sys.executable, "-m", "trackwright", "render", "s", "long.txt", "-o", "out.mp4"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(tmp_path.glob(".out.*")):
            time.sleep(0.05)
        time.sleep(0.3)
        process.terminate()
        said = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in said
    frames = list(open_footage(tmp_path / "out.mp4"))
    assert frames and all(frame.image is not None for frame in frames)


WITH_A_MODEL_THAT_IS_KILLED = """
import os, pathlib, signal
from types import SimpleNamespace
import numpy as np
from clips import find_square, number_in
from trackwright.cli.main import main
from trackwright.pipeline import detection_cache
from trackwright.vision.detector import ModelDetector

def detect(images):
    if number_in(images[0]) > int(os.environ["LAST"]):
        os.kill(os.getpid(), signal.SIGKILL)
    print(*map(number_in, images), flush=True)
    return [np.array([[*find_square(image)[0], 0]]) for image in images]

detection_cache.cache_folder = lambda: pathlib.Path(os.environ["CACHE"])
ModelDetector.network = SimpleNamespace(detect=detect, class_names={0: "person"}, min_score=0.1, batch_size=1)
main()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_a_killed_run_resumes_and_gives_the_unbroken_result(tmp_path):
    make_clip(tmp_path / "long.mp4", 90)
    (tmp_path / "model.onnx").touch()

    def detected_in(cache, last=90):
        command = [sys.executable, "-c", WITH_A_MODEL_THAT_IS_KILLED, "track", "long.mp4", "--detector", "model.onnx"]
        environment = os.environ | {"LAST": str(last), "CACHE": cache, "PYTHONPATH": str(Path(__file__).parents[1])}
        done = subprocess.run([*command, "-o", f"{cache}.csv"], cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
        assert done.returncode == (0 if last == 90 else -signal.SIGKILL)
        return done.stdout.split()

    before = detected_in("resumed", last=50)
    assert len(before) > 3 and not (tmp_path / "resumed.csv").exists()
    assert before + detected_in("resumed") == detected_in("unbroken")
    assert (tmp_path / "resumed.csv").read_text() == (tmp_path / "unbroken.csv").read_text()
    assert set(read_tracks(tmp_path / "resumed.csv").frame) == set(range(1, 91))
