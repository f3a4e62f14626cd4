"""Small files that stand for enormous ones."""

import struct
from zipfile import ZIP_DEFLATED, ZipFile

import cv2
import pytest
from clips import make_clip, numbered

import trackwright as tw
from trackwright.io.footage import open_footage
from trackwright.io.formats import FORMATS, parquet, write_table

BOX = '<box frame="{}" xtl="0" ytl="0" xbr="20" ybr="9"/>'
ENTITIES = '<!DOCTYPE a [<!ENTITY x "ha"><!ENTITY y "&x;&x;">]><annotations>&y;</annotations>'
BOMBS = {
    "entities.xml": (ENTITIES, "entities"),
    "late-entities.xml": (f"<!--{' ' * 50_000}-->{ENTITIES}", "entities"),
    "keyframes.xml": (f"<annotations><track>{BOX.format(0)}{BOX.format(10**12)}</track></annotations>", "limit"),
    "nested.xml": ("<annotations>" + "<a>" * 100_000, "nested"),
    "nested.json": ("[" * 100_000, "recursion limit"),
    "crowded.txt": ("1,-1,1,1,5,5\n" + "2,-1,1,1,5,5\n" * 20_001, "line 2: this frame has more boxes"),
    "wide.txt": ("1," * 1_000_000, "line is longer"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_file_past_a_limit_is_refused(tmp_path, name):
    content, cause = BOMBS[name]
    (tmp_path / name).write_text(content)
    with pytest.raises(tw.InputError, match=cause):
        tw.read_detections(tmp_path / name)


@pytest.mark.parametrize("name", [name for name, entry in FORMATS.items() if entry.writer])
def test_a_stray_frame_number_is_refused_in_every_format(tmp_path, name):
    stray = tw.Tracks(frame=[1, 10**12], id=1, box=[[0, 0, 9, 9]] * 2)
    with pytest.raises(tw.InputError, match="above the limit"):
        write_table(stray, tmp_path / "in", name, frame_size=(9, 9), fps=9)  # COCO's writer is the one to refuse.
        tw.read_tracks(tmp_path / "in", name, frame_size=(9, 9), fps=9)


def test_a_zip_bomb_is_not_unpacked(tmp_path):
    with ZipFile(tmp_path / "in.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", "<annotations>" + "<a/>" * 250_000)
    with pytest.raises(tw.InputError, match="unpacks to 1,000,013 bytes"):
        tw.read_tracks(tmp_path / "in.zip")


def test_parquets_rows_are_counted_before_they_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "MAX_PARQUET_ROWS", 1)
    tw.Detections(frame=[1, 2], box=[[0, 0, 9, 9]] * 2).save(tmp_path / "in.parquet")
    with pytest.raises(tw.InputError, match="2 rows"):
        tw.read_detections(tmp_path / "in.parquet")


def with_claimed_side(jpeg, side):
    start = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:start] + struct.pack(">HH", side, side) + jpeg[start + 4 :]


@pytest.mark.filterwarnings("ignore:Image size")
@pytest.mark.parametrize("side", [13_000, 30_000])
def test_an_image_that_claims_an_enormous_size_is_not_decoded(tmp_path, side):
    jpeg = cv2.imencode(".jpg", numbered(1))[1].tobytes()
    (tmp_path / "1.jpg").write_bytes(jpeg)
    (tmp_path / "2.jpg").write_bytes(with_claimed_side(jpeg, side))
    with pytest.raises(tw.InputError, match=r"2\.jpg.*limit"):
        list(open_footage(tmp_path))


def test_a_video_that_claims_an_enormous_size_is_not_decoded(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W15000 H15000 F25:1 C420\nFRAME\n" + bytes(1000))
    with pytest.raises(tw.InputError, match="150,000,000"):
        open_footage(tmp_path / "a.y4m")


def test_one_enormous_frame_in_a_video_counts_as_damaged(tmp_path):
    path = make_clip(tmp_path / "a.avi", 3, codec="mjpeg", options={})
    data = path.read_bytes()
    last = data.rindex(b"\xff\xd8\xff")
    path.write_bytes(data[:last] + with_claimed_side(data[last:], 15_000))
    assert [frame.image is None for frame in open_footage(path)] == [False, False, True]
