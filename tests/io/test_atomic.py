import sys
from subprocess import PIPE, Popen

import numpy as np
import pytest

from trackwright import InputError, Tracks
from trackwright.io.atomic import atomic_path, refuse_overwrite
from trackwright.io.files import entries_in
from trackwright.io.formats import FORMATS, write_table
from trackwright.io.tensors import write_arrays


def test_a_file_appears_with_its_folders_and_usual_permissions(tmp_path):
    target, usual = tmp_path / "new/out.mp4", tmp_path / "usual"
    usual.touch()
    with atomic_path(target) as temporary:
        temporary.write_text("done")
        assert temporary.suffix == ".mp4"
        assert not target.exists()
    assert (target.read_text(), target.stat().st_mode) == ("done", usual.stat().st_mode)


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.txt", "old")]


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="folder"), atomic_path(tmp_path):
        pass


def test_an_input_is_recognised_under_another_name(tmp_path):
    (tmp_path / "in.txt").touch()
    (tmp_path / "link.txt").symlink_to("in.txt")
    refuse_overwrite(tmp_path / "other.txt", tmp_path / "in.txt", None)
    with pytest.raises(InputError, match="overwrite"):
        refuse_overwrite(tmp_path / "link.txt", tmp_path / "in.txt")


@pytest.mark.parametrize("name", [*(name for name, entry in FORMATS.items() if entry.writer), "model"])
def test_a_full_disk_leaves_the_earlier_file_whole(tmp_path, name):
    resource = pytest.importorskip("resource")
    boxes = np.random.default_rng(0).random((3000, 4))
    target, usual = tmp_path / "out", resource.getrlimit(resource.RLIMIT_FSIZE)
    target.write_text("old")
    with pytest.raises(InputError, match="Cannot write"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
        try:
            if name == "model":
                write_arrays(target, name, 1, {"boxes": boxes}, {})
            else:
                write_table(Tracks(frame=np.arange(1, 3001), id=1, box=boxes), target, name, frame_size=(9, 9), fps=9)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_kill_during_a_write_leaves_the_earlier_file_whole(tmp_path):
    target = tmp_path / "out.txt"
    target.write_text("old")
    program = """
import sys
from trackwright.io.atomic import atomic_path
with atomic_path(sys.argv[1]) as temporary:
    temporary.write_text("half")
    print(flush=True)
    input()
"""
    with Popen([sys.executable, "-c", program, target], stdin=PIPE, stdout=PIPE) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert [(path.name, path.read_text()) for path in entries_in(tmp_path)] == [("out.txt", "old")]
