"""The manual's examples run, on generated footage, and its links and paths lead somewhere."""

import logging
import re
import shlex
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer
from manual import POINTS, Files
from reviewing import do
from streaming import file_answer, serving

import trackwright as tw
from trackwright.cli.main import app
from trackwright.pipeline.train_network import NetworkTraining
from trackwright.scene.marks import marks_beside, parse_marks

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = {
    name: examples
    for name, page in PAGES.items()
    if (examples := re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL))
}
NEEDS = {"README.md": "viser", "cameras.md": "viser", "reconstruction.md": "pycolmap"}
NEEDS |= dict.fromkeys(["hungarian.md", "seat.md"], "torch")
ONLY_PARSED = r"track 0 |--cluster|--event-aware|--from-scratch|--photos|--tracks tracks/"
"""Commands that need a camera, a cluster, photos or minutes of training. Their parts have tests of their own."""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return Files(tmp_path_factory.mktemp("manual"))


@pytest.fixture
def stand_ins(files, tmp_path, monkeypatch):
    """For the detector, for a network's long training, and for the person at the browser."""

    def review(project, listener, announce):
        points = [[float(word) for word in line.split(",")] for line in POINTS.split()[1:]]
        marks = {"points": [{"pixel": row[:2], "ground": row[2:]} for row in points], "frame_size": [640, 360]}
        marks["lines"] = [{"name": "door", "points": [[320, 0], [320, 360]]}]
        parse_marks(marks).save(marks_beside(project.store.path))
        do(project, "mark", first=1, last=project.length)

    monkeypatch.chdir(tmp_path)
    for module in "detection_cache", "receipts":
        monkeypatch.setattr(f"trackwright.pipeline.{module}.cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr("trackwright.vision.detector._load", lambda *_: files.detector)
    monkeypatch.setattr("trackwright.review.server.serve", review)
    brief = partial(NetworkTraining, pretrained=False, head_steps=2, steps=1)
    monkeypatch.setattr("trackwright.pipeline.train.NetworkTraining", brief)
    if find_spec("viser"):
        monkeypatch.setattr("trackwright.scene.viewing.viewer.serve", lambda *_: None)


def run_command(line):
    words = shlex.split(line.partition(" | ")[0], comments=True)[1:]
    command = typer.main.get_command(app)
    if not re.search(ONLY_PARSED, line):
        assert not command.main(words, standalone_mode=False), line
        return
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    command.make_context("trackwright", words)


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, files, stand_ins, caplog):
    pytest.importorskip(NEEDS.get(page, "trackwright"))
    clip = (files.sequence("balcony") / "video.mp4").read_bytes()
    names = {"tw": tw}
    with serving(file_answer(clip)) as url:
        for language, text in EXAMPLES[page]:
            text = re.sub(r"(rtsp|http)://[^\s\"]*camera\.local[^\s\"]*", url, text)
            if language == "sh":
                for line in re.findall(r"^trackwright .*", text, re.MULTILINE):
                    files.provide(line)
                    run_command(line)
            elif "ultralytics" not in text:
                files.provide(text)
                exec(text, names)
    assert not [record.message for record in caplog.records if record.levelno >= logging.ERROR]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}


@pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
def test_links_and_paths_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"
    for path in re.findall(r"\b(?:\w+/)+\w+\.py\b", page.read_text()):
        assert (ROOT / path).exists() or (ROOT / "src/trackwright" / path).exists(), path
