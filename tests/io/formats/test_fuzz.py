"""Whatever a file holds, it gives a sound table or a message, and a table reads the same however it is saved."""

import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trackwright as tw
from trackwright.io.formats import FORMATS, read_table, write_table
from trackwright.io.seqinfo import read_numbers

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CLIP = {"frame_size": (640, 480), "fps": 25}
SAMPLE = tw.Tracks(frame=[1, 2, 2], id=[1, 1, 2], box=[[1.5, 2, 30, 40]] * 3, class_names={0: "car"})
TEXTS = {
    "yolo": b"0 0.5 0.5 0.2 0.4 0.9 3\n1 0.2 0.2 0.1 0.1 0.8 4\n",
    "seqinfo": b"[Sequence]\nframeRate=30000/1001\nseqLength=20\nimWidth=640\nimHeight=480\n",
}
WORDS = b'nan inf -inf -1 0 0.5 1e30 1e999 1e-999 99999999999999999999 null true [] {} "a" , ; " # - / \xff \0'.split()
pieces = st.sampled_from([*WORDS, b"", b" ", b"\n", b"\r"])
edits = st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 3), pieces), min_size=1, max_size=4)


def damaged(data, changes):
    """Each change starts at a digit, since most damage to the rest gets no further than the syntax."""
    for place, length, piece in changes:
        digits = [index for index, byte in enumerate(data) if chr(byte).isdigit()] or [0]
        start = digits[place % len(digits)]
        data = data[:start] + piece + data[start + length :]
    return data


@pytest.fixture(scope="module", params=[name for name in FORMATS if name != "parquet"])
def sample(request, tmp_path_factory):
    """The path to read, the file to damage, and its content."""
    path = tmp_path_factory.mktemp("fuzz") / f"1{FORMATS[request.param].extension or '.txt'}"
    if request.param in TEXTS:
        return path.parent, path, TEXTS[request.param]
    write_table(SAMPLE, path, request.param, **CLIP)
    return path, path, path.read_bytes()


@given(changes=edits)
def test_a_damaged_file_gives_a_sound_table_or_is_refused_by_name(sample, changes):
    path, file, content = sample
    file.write_bytes(damaged(content, changes))
    try:
        table = read_table(path, **CLIP)
    except tw.InputError as error:
        assert str(path) in str(error)
        assert not isinstance(error.__cause__, RuntimeWarning)
        return
    assert (table.frame >= 1).all()
    if isinstance(table, tw.Tracks):
        assert np.isfinite(table.box).all()
        assert len(set(zip(table.frame, table.id, strict=True))) == len(table)


@given(changes=edits)
def test_a_damaged_seqinfo_gives_usable_numbers_or_is_refused(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "seqinfo.ini"
    path.write_bytes(damaged(TEXTS["seqinfo"], changes))
    with suppress(tw.InputError):
        assert all(0 < number <= 1e8 for number in read_numbers(path).values())


@given(
    boxes=st.lists(st.tuples(*[st.integers(-99_999, 999_999)] * 4), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Caméra nord\n", "# 25 fps\n\n"]),
    name=st.none() | st.sampled_from(["Fußgänger", "é", "big car", "a,b;c"]),
    padding=st.integers(0, 2),
)
def test_any_way_of_saving_gives_the_same_table(
    tmp_path_factory, boxes, separator, mark, quoting, ending, encoding, title, name, padding
):
    rows = [[n, 7, *(f"{side / 100:.2f}".replace(".", mark) for side in box)] for n, box in enumerate(boxes, 1)]
    if name:
        rows = [["Frame", "ID", "X", "Y", "W", "H", "Label"], *([*row, name] for row in rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending)
    writer.writerows([*row, *[""] * padding] for row in [*rows, [""] * len(rows[0])])
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_bytes((title + text.getvalue()).encode(encoding))
    tracks = tw.read_tracks(path)
    np.testing.assert_allclose(
        tracks.box - np.pad(tracks.box[:, :2], ((0, 0), (2, 0))), np.divide(boxes, 100), atol=1e-9
    )
    assert list(tracks.class_names.values()) == [name] * bool(name)
