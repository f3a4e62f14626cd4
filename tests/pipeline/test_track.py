from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from clips import find_square, make_clip, make_sequence, number_in, overwrite, packet_spans

import trackwright as tw
from trackwright.io.formats import read_detections, read_tracks
from trackwright.pipeline import batch
from trackwright.pipeline.settings import Settings


def test_a_function_detects_each_frame_once_and_its_object_is_tracked(tmp_path):
    seen = []

    def detector(image):
        seen.append(number_in(image))
        return find_square(image)

    tracks = tw.track(make_clip(tmp_path / "a.mp4"), detector=detector)
    assert seen == list(range(1, 41)) and set(tracks.id) == {1} and len(tracks) > 35
    np.testing.assert_allclose(tracks.box[:, 0], 10 + tracks.frame, atol=3)


def test_a_function_may_find_nothing(tmp_path):
    assert len(tw.track(make_clip(tmp_path / "a.mp4", 3), detector=lambda image: None)) == 0


def test_a_track_goes_on_through_a_damaged_frame(tmp_path):
    path = make_clip(tmp_path / "a.mp4", codec="mjpeg", options={})
    overwrite(path, *packet_spans(path)[17])
    tracks = tw.track(path, detector=find_square)
    assert set(tracks.id) == {1} and tracks.frame.max() == 40
    np.testing.assert_allclose(tracks.box[:, 0], 10 + tracks.frame, atol=3)


def test_a_sequence_its_file_and_its_table_give_the_same_tracks(tmp_path):
    file = make_sequence(tmp_path) / "det/det.txt"
    results = [tw.track(tmp_path), tw.track(file), tw.track(read_detections(file), fps=25)]
    assert len(results[0]) > 15 and all(np.array_equal(result.frame, results[0].frame) for result in results)


def test_classes_choose_among_given_detections():
    boxes = [[0, 0, 20, 40], [100, 0, 120, 40]] * 20
    names = {0: "cow", 1: "dog"}
    table = tw.Detections(frame=np.repeat(np.arange(1, 21), 2), box=boxes, class_id=[0, 1] * 20, class_names=names)
    tracks = tw.track(table, classes="dog")
    assert set(tracks.class_id) == {1} and tracks.class_names == names
    assert set(tracks.detection_index) == {1}
    with pytest.raises(tw.InputError, match="no box of the chosen classes"):
        tw.track(table[::2], classes="dog")


def test_a_detector_needs_pixels(tmp_path):
    with pytest.raises(tw.InputError, match="no video or images"):
        tw.track(make_sequence(tmp_path), detector=find_square)


def test_jobs_run_on_the_caller_s_executor_and_a_bad_one_fails_alone(tmp_path):
    make_sequence(tmp_path / "in/good")
    (tmp_path / "in/bad.mp4").write_text("no video")
    with ThreadPoolExecutor(2) as executor:
        outcomes = list(batch.run(batch.plan(tmp_path / "in", tmp_path / "out"), Settings(), executor))
    assert {outcome.job.source.name: outcome.error is None for outcome in outcomes} == {"good": True, "bad": False}
    assert set(read_tracks(tmp_path / "out/good.txt").id) == {1}


def test_no_job_may_write_over_any_job_s_input(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("1,-1,0,0,9,9,1\n")
    with pytest.raises(tw.InputError, match="overwrite"):
        batch.plan(tmp_path, tmp_path)


def test_results_of_an_earlier_run_are_not_taken_for_sources(tmp_path):
    make_clip(tmp_path / "a.mp4", 2)
    make_clip(tmp_path / "drawn/a.mp4", 2)
    (job,) = batch.plan(tmp_path, tmp_path / "out", video=tmp_path / "drawn")
    assert (job.output, job.video) == (tmp_path / "out/a.txt", tmp_path / "drawn/a.mp4")


def test_many_sources_take_detections_from_a_folder_or_from_inside_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = [make_sequence(tmp_path / "in" / name) for name in "ab"]
    (tmp_path / "boxes").mkdir()
    (tmp_path / "boxes/a.csv").touch()

    def chosen(detections):
        return [job.detections for job in batch.plan(tmp_path / "in", tmp_path / "out", detections=detections)]

    assert chosen(tmp_path / "boxes") == [tmp_path / "boxes/a.csv", tmp_path / "boxes/b.txt"]
    assert chosen((tmp_path / "det/x.txt").relative_to(tmp_path)) == [folder / "det/x.txt" for folder in folders]
    with pytest.raises(tw.InputError, match="several recordings"):
        chosen(tmp_path / "boxes/a.csv")
