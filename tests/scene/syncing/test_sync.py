import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from events import small_event, witnesses
from typer.testing import CliRunner

import trackwright as tw
from trackwright.cli.main import app
from trackwright.io.sound import Sound
from trackwright.io.video_writer import write_video
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cameras.opencv_file import write_opencv_calibration
from trackwright.scene.syncing.folder import read_sync
from trackwright.scene.syncing.sync import synchronise
from trackwright.scene.trajectories import read_trajectories

BLACK = np.zeros((180, 320, 3), np.uint8)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Videos a, b and c of one event, of which c is also there `mute`, and a `stranger` of another."""
    folder = tmp_path_factory.mktemp("event")
    event, hushed = small_event(), small_event()[2]._replace(sound=Sound(np.zeros(8000), 8000))
    late = event[1].sound._replace(samples=event[1].sound.samples[24_000:], start=1.5)
    filmed = event[0], event[1]._replace(sound=late), event[2], hushed, small_event(2)[0]
    seen = *witnesses(), witnesses()[2], witnesses(2)[0]
    for name, (shot, scene, sound), view in zip(["a", "b", "c", "mute", "stranger"], filmed, seen, strict=True):
        write_video([BLACK] * scene.length, folder / f"{name}.mp4", shot.fps, sound=sound)
        write_opencv_calibration(Pinhole(scene.camera[0], frame_size=scene.frame_size), folder / f"{name}.yml")
        view.tracks.save(folder / "tracks" / f"{name}.txt")
    return folder


@pytest.fixture(autouse=True)
def here(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(recorded, tmp_path / "event"))


def run(*names, **options):
    cameras = [f"{name}.yml" for name in names]
    return synchronise([f"{name}.mp4" for name in names], "out", **{"cameras": cameras, "tracks": ["tracks"]} | options)


def placing(result):
    return [(view.offset and pytest.approx(view.offset, abs=0.04), view.placed_by) for view in result.views]


def test_videos_are_placed_by_sound_and_fused_into_a_folder_that_can_be_moved(tmp_path):
    run("a", "b", "c")
    result = read_sync(Path.cwd().rename(tmp_path / "moved") / "out")
    assert placing(result) == [(0, "reference"), (-1, "sound"), (2.37, "sound")]
    assert all(view.source.exists() and view.camera.exists() for view in result.views)
    everyone = set(read_trajectories(result.trajectories).id)
    assert all(len(everyone & set(tw.read_tracks(view.tracks).id)) >= 10 for view in result.views)
    assert len(everyone) < 16


def test_the_folder_is_counted_on_its_own_clock():
    file, zones = run("a", "b").trajectories, {"all": [-9, -9, 9, 9]}
    expected = tw.count(file, zones=zones).zones
    assert expected["all"]["visits"] >= 10
    assert tw.count("out", zones=zones).zones == tw.count(file, zones=zones, source="b.mp4").zones == expected
    command = "count out --zone -9,-9,9,9 -o out/trajectories.csv"
    assert "overwrite" in str(CliRunner().invoke(app, command.split()).exception)
    with pytest.raises(tw.InputError, match="Give a file of tracks"):
        tw.lift("out", "a.yml")
    with pytest.raises(tw.InputError, match="takes no --name"):
        tw.export_scene("out", "out.png", name="a")


def test_a_silent_video_is_placed_by_its_trajectories_and_a_stranger_is_not():
    result = run("stranger", "a", "mute")
    assert placing(result) == [(None, None), (0, "reference"), (2.37, "trajectories")]
    assert "sound matches no other" in result.views[0].problem
    assert result.views[0].tracks is None


def test_sound_that_is_out_of_step_with_its_picture_is_overruled(caplog):
    shot, scene, sound = small_event()[2]
    write_video([BLACK] * scene.length, "c.mp4", shot.fps, sound=sound._replace(start=0.6))
    assert placing(run("a", "c")) == [(0, "reference"), (2.37, "trajectories")]
    assert "out of step" in caplog.text


def test_others_are_placed_through_a_video_whose_offset_is_given():
    result = synchronise(["mute.mp4", "a.mp4", "b.mp4"], "out", offsets={"a": -2.37})
    assert placing(result) == [(0, "reference"), (-2.37, "manual"), (-3.37, "sound")]
    assert result.trajectories is None


def test_videos_of_one_name_are_told_apart_and_another_rate_stretches_the_sound():
    for name in ("a", "c"):
        Path(name).mkdir()
        shutil.copy(f"{name}.mp4", f"{name}/video.mp4")
    result = synchronise(["a/video.mp4", "c/video.mp4"], "out", fps=10)
    assert [view.name for view in result.views] == ["a-video-mp4", "c-video-mp4"]
    assert result.views[1].offset == pytest.approx(2 * 2.37, abs=0.08)


def test_a_video_that_states_a_wrong_rate_is_noticed_and_can_be_given_its_own(caplog):
    run("a", "b", "c")
    assert "times as fast" not in caplog.text
    shot, scene, _ = small_event()[1]
    write_video([BLACK] * scene.length, "b.mp4", 4 * shot.fps)
    assert f"filmed at {4 * shot.fps:g} frames a second?" in run("a", "b").views[1].problem
    assert re.search(r"[34]\.\d times as fast in b.*--fps NAME=N", caplog.text)
    command = f"scene sync a.mp4 b.mp4 --camera a.yml --camera b.yml --tracks tracks --fps b={shot.fps}"
    CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert placing(read_sync("synced")) == [(0, "reference"), (-1, "trajectories")]


def test_the_command_prints_the_offsets_and_fails_for_a_video_that_it_cannot_place():
    result = CliRunner().invoke(app, ["scene", "sync", "a.mp4", "b.mp4", "c.mp4", "mute.mp4", "--offset", "c=2.5"])
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert lines[3] == "c 2.500 50.0 manual"
    assert lines[4] == "mute not placed It has no sound, and trajectories can be compared only with --camera."
    assert "--offset mute=SECONDS" in str(result.exception)
    assert len(read_sync("synced").placed) == 3


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        (["a"], {}, "from 2 to"),
        (["a", "a"], {}, "given twice"),
        (["a", "b"], {"cameras": ["a.yml"]}, "--camera once for each recording, in this order: a, b"),
        (["a", "b"], {"cameras": []}, "--tracks needs a --camera"),
        (["a", "b"], {"tracks": ["."]}, "no tracks of a"),
        (["a", "b"], {"offsets": {"d": 1}}, "named a, b"),
        (["a", "b"], {"fps": {"d": 7}}, "frame rate for 'd'"),
        (["a", "b"], {"offsets": {"a": 1}}, "first recording"),
        (["a", "b"], {"offsets": {"b": np.nan}}, "must be within"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(names, options, message):
    with pytest.raises(tw.InputError, match=message):
        run(*names, **options)
    assert not Path("out").exists()


def test_only_an_earlier_result_is_replaced_and_never_an_input():
    Path("out").mkdir()
    Path("out/trajectories.csv").write_text("mine")
    with pytest.raises(tw.InputError, match="not from `scene sync`"):
        run("a", "b")
    Path("out/trajectories.csv").unlink()
    assert run("a", "b") == run("a", "b")
    with pytest.raises(tw.InputError, match="overwrite the input"):
        run("a", "b", tracks=["out/tracks"])
    Path("out/tracks/c.csv").write_text("mine")
    with pytest.raises(tw.InputError, match="not from `scene sync`"):
        run("a", "b", "c")


def test_a_stored_result_opens_and_a_newer_or_damaged_one_gets_a_message():
    stored = Path(__file__).parent / "stored/sync-1"
    assert placing(read_sync(stored)) == [(0, "reference"), (-1.5, "sound"), (None, None)]
    for change, message in ({"version": 2}, "newer Trackwright"), ({"views": [{}]}, "views: 0: name"):
        Path("sync.json").write_text(json.dumps(json.loads((stored / "sync.json").read_text()) | change))
        with pytest.raises(tw.InputError, match=message):
            read_sync(".")


def test_trimming_real_trajectories_moves_the_offset_by_as_much(data):
    half = data / "video/train/PETS09-S2L1-a"
    found = tw.track(half / "det/det.txt")
    cameras = [data / "cameras/PETS2009/View_001.xml"] * 2
    for k in (3, 170):
        tracks = [half / "gt/gt.txt", replace(found, frame=found.frame - k)[found.frame > k]]
        result = synchronise([half, half / "det/det.txt"], "out", cameras=cameras, tracks=tracks)
        assert result.views[1].offset * 7 == pytest.approx(k, abs=0.5)
