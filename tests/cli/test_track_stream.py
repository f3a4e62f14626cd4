import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from clips import make_clip, make_sequence
from streaming import PASSWORD, TOKEN, Camera, file_answer, serving

from trackwright.io.footage import open_footage
from trackwright.io.formats import read_tracks

WITH_THE_SQUARE_DETECTOR = """
from clips import find_square
from trackwright.cli.main import main
from trackwright.pipeline import live
live.DEFAULT_DETECTOR = find_square
main()
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")


def started(folder, *arguments):
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-c", WITH_THE_SQUARE_DETECTOR, "track", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=folder, env=os.environ | {"PYTHONPATH": paths}, text=True, **pipes)


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_stream_leaves_whole_files_and_no_secret(tmp_path, stop):
    camera = Camera()
    with serving(camera.answer) as url, started(tmp_path, url, "--render", "tracks") as process:
        while process.poll() is None and sum(at.read_text().count("\n") for at in tmp_path.glob("*/*.txt")) < 10:
            time.sleep(0.05)
        if stop == signal.SIGTERM:
            camera.is_on = False
            time.sleep(0.3)
        process.send_signal(stop)
        said = "".join(process.communicate())
    video, table = sorted((tmp_path / "tracks").iterdir())
    assert process.returncode == 130 and "Traceback" not in said and table.name.startswith("127-0-0-1-")
    assert set(read_tracks(table).id) == {1} and len(read_tracks(table)) >= 10
    assert sum(frame.image is not None for frame in open_footage(video)) >= 9
    everything = f"{said} {table} {video}".encode() + table.read_bytes() + video.read_bytes()
    assert PASSWORD.encode() not in everything and TOKEN.encode() not in everything


@posix
def test_lines_come_as_frames_do_and_a_closed_pipe_ends_quietly(tmp_path):
    with serving(Camera().answer) as url, started(tmp_path, url, "-o", "-", "--render", "a.mp4") as process:
        lines = [json.loads(process.stdout.readline()) for _ in range(5)]
        process.stdout.close()
        said = process.stderr.read()
    assert process.returncode == 0 and "Error" not in said and "Exception" not in said
    assert [line["tracks"][0]["id"] for line in lines] == [1] * 5 and lines[0]["time"] < lines[-1]["time"]
    assert len(open_footage(tmp_path / "a.mp4")) >= 5


def test_a_recording_as_json_lines(run, tmp_path):
    make_sequence(tmp_path / "s")
    status, said = run("track s -o -")
    assert [status, run("track s -o a.jsonl")[0], run("track s -o a.csv")[0]] == [0, 0, 0]
    assert not (tmp_path / "-").exists()
    lines, table = [json.loads(line) for line in said.splitlines() if line[0] == "{"], read_tracks("a.csv")
    assert read_tracks("a.jsonl").box.tolist() == table.box.tolist()
    assert [line["frame"] for line in lines] == table.frame.tolist() and lines[0]["source"] == "s"
    assert [line["tracks"][0]["box"] for line in lines] == table.box.tolist()


@pytest.mark.parametrize(
    "line",
    [
        "{}",
        "demo {}",
        "scene {}",
        "track a.mp4 --fps {}",
        "track {} -o a.xml",
        "track {} --method lp2d",
        "track {} -d boxes.txt",
        "track a.mp4 {}",
        "track s {} --classes 0",
        "track '{}'",
        "track a.mp4 -d {}",
        "track a.mp4 --detections={}",
        "track a.mp4 -d s/det/det.txt -o {}",
        "render {} s/det/det.txt -o b.mp4",
    ],
)
def test_a_url_in_a_mistaken_command_is_not_repeated(run, tmp_path, line):
    make_clip(tmp_path / "a.mp4", 2)
    make_sequence(tmp_path / "s")
    with serving(file_answer(b"")) as url:
        status, said = run(line.format(url.replace(PASSWORD, PASSWORD.title())))
    assert status and "Error" in said and PASSWORD not in said.lower() and TOKEN not in said
    assert {path.name for path in tmp_path.iterdir()} == {"a.mp4", "s"}
