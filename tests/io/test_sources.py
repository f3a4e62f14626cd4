import pickle
from pathlib import Path

import cv2
import pytest
from clips import make_clip, make_sequence, number_in, numbered

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections
from trackwright.io.sources import find_source, find_sources


def make_images(folder, count=3):
    folder.mkdir(parents=True)
    for number in range(1, count + 1):
        cv2.imwrite(str(folder / f"{number:06}.jpg"), numbered(number))


def test_a_folder_holds_sources_of_every_kind(tmp_path):
    make_clip(tmp_path / "clip.mp4", 5)
    make_images(tmp_path / "frames")
    make_sequence(tmp_path / "boxes", 7, fps=14)
    make_images(make_sequence(tmp_path / "with-images", 3) / "img1")
    make_clip(make_sequence(tmp_path / "with-video", 4) / "video.mp4", 4)
    make_clip(tmp_path / "with-video/rendered.mp4", 2)
    (tmp_path / "README.txt").write_text("Not detections.")
    cv2.imwrite(str(tmp_path / "thumbnail.jpg"), numbered(1))
    found = {s.name: (s.fps, s.length, bool(s.pixels), bool(s.detections)) for s in find_sources(tmp_path)}
    assert found == {
        "clip": (25, 5, True, False),
        "frames": (30, 3, True, False),
        "boxes": (14, 7, False, True),
        "with-images": (25, 3, True, True),
        "with-video": (25, 4, True, True),
    }


def test_a_recorder_s_deep_folders_are_searched_once_and_a_closed_one_is_passed_over(tmp_path, monkeypatch, caplog):
    deep = make_clip(tmp_path / "site/camera/2026/01/04/13/00.mp4", 2).parent
    (deep / "back").symlink_to(tmp_path)
    (tmp_path / "lost+found").mkdir()

    def listed(folder, iterdir=Path.iterdir):
        if folder.name == "lost+found":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", listed)  # Permissions do not bind root.
    assert [source.name for source in find_sources(tmp_path)] == ["00"]
    assert "lost+found is passed over: Permission denied" in caplog.text


def test_sources_of_one_name_get_different_names(tmp_path):
    for name in ("a/clip.mp4", "b/Clip.mp4", "a/clip.avi", "a-clip-avi.mp4", "other.mp4"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    names = {source.name for source in find_sources(tmp_path)}
    assert names == {"a-clip-mp4", "b-Clip-mp4", "a-clip-avi", "a-clip-avi_", "other"}


def test_a_sequence_s_detections_file_has_the_sequence_s_rate(tmp_path):
    source = find_source(make_sequence(tmp_path, fps=7) / "det/det.txt")
    assert (source.fps, source.frame_size) == (7, (128, 96))


def test_seqinfo_is_read_as_people_save_it_or_refused_by_line(tmp_path):
    seqinfo = make_sequence(tmp_path) / "seqinfo.ini"
    seqinfo.write_bytes(b"\xef\xbb\xbfFRAMERATE = 12.5\r\n\r\nname=100% caf\xe9\r\n")
    assert find_source(tmp_path).fps == 12.5
    seqinfo.write_text("[Sequence]\nframeRate=fast\n")
    source = find_source(tmp_path)
    with pytest.raises(InputError, match="line 2: frameRate"):
        _ = source.fps


def test_observations_pair_boxes_with_pixels_and_real_times(tmp_path, caplog):
    path = make_clip(tmp_path / "a.mp4", 3, millis=[0, 100, 500])
    boxes = Detections(frame=[5, 2, 2], box=[[0, 0, 9, 9]] * 3)
    seen = list(find_source(path).observations(boxes))
    expected = [(1, 0, 1), (2, 2, 2), (3, 0, 3), (4, 0, None), (5, 1, None)]
    assert [(o.number, len(o.detections), number_in(o.image)) for o in seen] == expected
    assert [o.time for o in seen] == pytest.approx([0, 0.1, 0.5, 0.75, 1])
    assert "ends at frame 3" in caplog.text
    assert [o.time for o in find_source(path, fps=2).observations(boxes)] == [0, 0.5, 1, 1.5, 2]


def test_an_open_source_can_be_sent_to_another_process(tmp_path):
    source = find_source(make_clip(tmp_path / "a.mp4", 3))
    assert source.length == pickle.loads(pickle.dumps(source)).length == 3


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_an_impossible_rate_is_refused(tmp_path, fps):
    with pytest.raises(InputError, match="frame rate"):
        find_sources(make_sequence(tmp_path), fps)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "line", ["frameRate=12,5", "FrameRate: 25/2", 'frameRate = "12.5" ; measured', "framerate=12.5 fps"]
)
def test_a_rate_is_read_as_people_type_it(tmp_path, line, encoding):
    (make_sequence(tmp_path) / "seqinfo.ini").write_text(f"[Sequence]\n;frameRate=1\n{line}\nimWidth=\n", encoding)
    assert find_source(tmp_path).fps == 12.5


@pytest.mark.parametrize("lines", ["seqLength=1000000000", "seqLength=1.200", "imWidth=100000\nimHeight=100000"])
def test_a_size_that_is_enormous_or_ambiguous_is_refused(tmp_path, lines):
    (make_sequence(tmp_path) / "seqinfo.ini").write_text(lines)
    with pytest.raises(InputError, match=r"seqinfo\.ini.*limit"):
        _ = find_source(tmp_path).length


@pytest.mark.parametrize("name", ["DET.TXT", "det.csv", "det.txt.txt"])
def test_a_sequence_is_found_in_any_letter_case_and_with_its_own_image_folder(tmp_path, name):
    for path in (f"Det/{name}", "GT/Gt.txt"):
        (tmp_path / path).parent.mkdir()
        (tmp_path / path).touch()
    (tmp_path / "SeqInfo.INI").write_text("imDir=./frames/\nframeRate=7")
    make_images(tmp_path / "Frames")
    source = find_source(tmp_path)
    assert (source.detections.name, source.truth.name, source.pixels.name) == (name, "Gt.txt", "Frames")
    assert source.fps == find_source(source.detections).fps == 7
    assert find_source(source.detections).name == source.name


def test_images_are_in_order_of_number_and_a_break_is_reported(tmp_path, caplog):
    for number in range(1, 11):
        cv2.imwrite(str(tmp_path / f"{number}.{'JPG' if number % 2 else 'jpg'}"), numbered(number))
    assert [number_in(frame.image) for frame in find_source(tmp_path).frames()] == list(range(1, 11))
    assert not caplog.text
    cv2.imwrite(str(tmp_path / "4 - Copy.jpg"), numbered(4))
    assert find_source(tmp_path).length == 11
    assert "4 - Copy.jpg does not follow 4.jpg" in caplog.text
