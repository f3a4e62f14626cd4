import pytest

from trackwright.core.errors import InputError
from trackwright.evaluation.scores import evaluate
from trackwright.io.video import Video
from trackwright.pipeline.demo import run_demo
from trackwright.synthetic.scene import SceneSettings, generate_scene

SHORT = SceneSettings(seconds=1, frame_size=(320, 180))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_later_demo_replaces_an_earlier_one_and_leaves_other_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    first = run_demo(tmp_path, generate_scene(0, SHORT))
    second = run_demo(tmp_path, generate_scene(1, SHORT))
    assert first.combined != second.combined == evaluate(tmp_path, tmp_path / "tracks.txt").combined
    assert len(Video(tmp_path / "tracks.mp4")) == SHORT.length
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["video.mp4", "gt/gt.txt", "tracks.txt", "det"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        run_demo(tmp_path, generate_scene(0, SHORT))
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_a_demo_file_that_the_user_edited_is_never_replaced(tmp_path):
    run_demo(tmp_path, generate_scene(0, SHORT))
    (tmp_path / "tracks.txt").write_text("1,1,0,0,5,5,1,-1,-1,-1\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="has changed"):
        run_demo(tmp_path, generate_scene(0, SHORT))
    assert contents(tmp_path) == before
