import gc
import os
import shutil
import weakref
from concurrent.futures import Executor, Future
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from clips import find_square, make_clip, make_sequence
from faults import treacherous

import trackwright as tw
from trackwright.cli.workers import workers
from trackwright.io import sources
from trackwright.pipeline import batch, receipts
from trackwright.pipeline.settings import Settings


@pytest.fixture
def tracked(tmp_path, monkeypatch):
    """Tracks an archive of two, and gives the names of those that were not skipped."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(receipts, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(batch, "version", lambda: "1")
    for name in "ab":
        make_sequence(tmp_path / "in" / name)
    tw.Model.untrained().save("model")

    def tracked(force=False, fps=None, video=None, detections=None, **changes):
        jobs = batch.plan(tmp_path / "in", tmp_path / "out", fps=fps, video=video, detections=detections)
        outcomes = list(batch.run(jobs, replace(Settings(model="model"), **changes), skip_done=True, force=force))
        assert all(outcome.error or outcome.result.tracks == 1 for outcome in outcomes)
        return "".join(outcome.job.source.name for outcome in outcomes if not outcome.skipped)

    assert tracked() == "ab"
    return tracked


def test_a_second_run_skips_what_is_done_unless_forced(tracked, tmp_path):
    make_sequence(tmp_path / "in/c")
    assert [tracked(), tracked(), tracked(force=True), tracked()] == ["c", "", "abc", ""]


@pytest.mark.parametrize("name", ["in/a/det/det.txt", "in/a/seqinfo.ini", "out/a.txt"])
def test_a_changed_file_is_noticed_even_with_its_size_and_date_kept(tracked, tmp_path, name):
    path, before = tmp_path / name, (tmp_path / name).stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(path.read_text().replace("9", "8"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [tracked(), tracked()] == ["a", ""]


def test_other_settings_models_and_versions_are_tracked_again(tracked, tmp_path, monkeypatch):
    for change in ({"online": True}, {"fps": 5}, {"model": None}, {"video": tmp_path / "drawn"}):
        assert [tracked(**change), tracked(**change), tracked()] == ["ab", "", "ab"]
    replace(tw.Model.untrained(), notes={"new": True}).save("model")
    assert tracked() == "ab"
    monkeypatch.setattr(batch, "version", lambda: "2")
    assert tracked() == "ab"
    assert [tracked(model=tw.Model.untrained()) for _ in range(2)] == ["ab", "ab"]


def test_a_change_among_the_labels_of_a_yolo_folder_is_noticed(tracked, tmp_path):
    for name in "ab":
        (labels := tmp_path / "in" / name / "yolo/labels").mkdir(parents=True)
        for number in range(1, 21):
            (labels / f"{number}.txt").write_text("0 0.5 0.5 0.2 0.3 0.9\n")
    again = partial(tracked, detections=Path("yolo"))
    assert [again(), again()] == ["ab", ""]
    (labels / "9.txt").write_text("0 0.51 0.5 0.2 0.3 0.9\n")
    assert again() == "b"


@pytest.mark.parametrize("name", ["config.json", "preprocessor_config.json", "detector.onnx.data"])
def test_a_change_in_a_file_that_belongs_to_an_onnx_detector_is_noticed(tracked, tmp_path, monkeypatch, name):
    monkeypatch.setattr(batch, "_do", lambda job, settings: batch.Result(1, 1))
    (tmp_path / "detector.onnx").touch()
    again = partial(tracked, detector="detector.onnx")
    assert [again(), again()] == ["ab", ""]
    (tmp_path / name).write_text("{}")
    assert again() == "ab"


def test_a_missing_detector_is_one_error_for_the_whole_archive(tracked):
    with pytest.raises(tw.InputError, match="onnx does not exist"):
        tracked(detector="missing.onnx")


def test_a_lost_output_a_failure_and_a_damaged_receipt_are_tracked_again(tracked, tmp_path):
    (tmp_path / "out/b.txt").unlink()
    assert tracked() == "b"
    for receipt in (tmp_path / "cache/receipts").iterdir():
        receipt.write_text("[")
    (tmp_path / "in/a/det/det.txt").write_text("nonsense")
    assert [tracked(), tracked()] == ["ab", "a"]


def test_a_video_that_raises_anything_or_kills_its_worker_fails_alone(tmp_path):
    for width in range(128, 140, 2):
        make_clip(tmp_path / f"in/{width}.mp4", 5, size=(width, 96))
    jobs, settings = batch.plan(tmp_path / "in", tmp_path / "out"), Settings(detector=partial(treacherous, tmp_path))
    with workers(2) as executor:
        errors = {done.job.source.name: str(done.error) for done in batch.run(jobs, settings, executor) if done.error}
    assert errors.keys() == {"130", "134", "136"} and "died" in errors["130"] and "RuntimeError" in errors["134"]
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {"128", "132", "138"}


def test_jobs_that_waited_on_a_worker_that_died_get_a_try_on_their_own(tmp_path):
    handed = []

    class Blaming(Executor):
        def submit(self, function, job, settings):
            handed.append(job.source.name)
            future = Future()
            if len(handed) <= 3 or job.source.name == "b":
                future.set_exception(RuntimeError("The worker died."))
            else:
                future.set_result(function(job, settings))
            return future

    for name in "abc":
        make_sequence(tmp_path / "in" / name)
    outcomes = batch.run(batch.plan(tmp_path / "in", tmp_path / "out"), Settings(), Blaming())
    assert [done.job.source.name for done in outcomes if done.error] == ["b"] and sorted(handed) == list("aabbcc")
    assert {path.stem for path in (tmp_path / "out").iterdir()} == {"a", "c"}


def test_the_largest_recordings_are_handed_out_first(tmp_path):
    for name, count in {"a": 5, "b": 90, "c": 5, "d": 30}.items():
        make_sequence(tmp_path / "in" / name, count)
    jobs = batch.largest_first(batch.plan(tmp_path / "in", tmp_path / "out"))
    assert [job.source.name for job in jobs] == list("bdac")


def test_footage_is_let_go_when_its_job_is_done(tmp_path, monkeypatch):
    shutil.copy(make_clip(tmp_path / "in/a.mp4", 3), tmp_path / "in/b.mp4")
    opened, open_footage = weakref.WeakSet(), sources.open_footage
    monkeypatch.setattr(sources, "open_footage", lambda path: opened.add(found := open_footage(path)) or found)
    jobs = batch.plan(tmp_path / "in", tmp_path / "out")
    assert [done.error for done in batch.run(jobs, Settings(detector=find_square))] == [None, None]
    gc.collect()
    assert not opened
