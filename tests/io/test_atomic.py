import pytest

from trackwright import InputError
from trackwright.io.atomic import atomic_path, refuse_overwrite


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
