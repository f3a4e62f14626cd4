import numpy as np
import pytest

import trackwright as tw
from trackwright.io.formats import check_writable

PLAIN = "1,7,1010.5,20,30.25,40,0.9\n2,7,11,21,31,41,0.8\n"
HEADER = "frame,id,left,top,width,height,conf\n"
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="boxes.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        *(PLAIN.replace(",", separator) for separator in (";", "\t", " ", "   ", ", ", "|")),
        *(PLAIN.replace("\n", ending) for ending in ("\r\n", "\r", ",\n", "\n\n", "\n,,,,,,\n", " \n")),
        *((HEADER + PLAIN).encode(encoding) for encoding in ("utf-8-sig", "utf-16")),
        PLAIN.encode("utf-8-sig"),
        GERMAN,
        GERMAN.replace("1010", "1.010"),
        PLAIN.replace("1010.5", '"1,010.5"'),
        PLAIN.replace("2,7", "2.0,7.000e+00"),
        "Tracks of camera 2\n\n" + PLAIN,
        "2024 survey, north gate\n" + HEADER + PLAIN,
        "Übersicht;;;\n;;;\n".encode("cp1252") + (HEADER.replace(",", ";") + GERMAN).encode(),
        "# " + HEADER + PLAIN + "# the end",
        "Frame Number,Track_ID,BB_Left,BB_Top,W (px),H (px),Confidence\n" + PLAIN,
        ",score,xmin,ymin,xmax,ymax,tracker_id,frame\n0,0.9,1010.5,20,1040.75,60,7,1\n1,0.8,11,21,42,62,7,2",
        "frame,id,cx,cy,w,h,score\n1,7,1025.625,40,30.25,40,0.9\n2,7,26.5,41.5,31,41,0.8",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, content):
    tracks = tw.read_tracks(saved(content))
    assert tracks.box.tolist() == [[1010.5, 20, 1040.75, 60], [11, 21, 42, 62]]
    assert (tracks.frame.tolist(), tracks.id.tolist(), tracks.score.tolist()) == ([1, 2], [7, 7], [0.9, 0.8])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN + "\n3,7,oops,1,1,1,1", "line 4: 'oops' is not a number"),
        ("1,7,a,b,c,d,e\n" + PLAIN, "line 1: 'a' is not a number"),
        (HEADER + "x,y,a,b,c,d,e\n" + PLAIN, "line 2: 'x' is not a number"),
        (PLAIN + "3,7,1,1", "line 3: expected 7 values, found 4"),
        (HEADER + "1,7,10,5,20,30,25,40,0,9", "line 2: expected 7 values, found 10"),
        (PLAIN + "1000000000000,7,1,1,1,1,1", "line 3: the frame number is above the limit"),
        (PLAIN + "2.5,7,1,1,1,1,1", "line 3: the frame number is missing or not a whole"),
        (PLAIN + "3,7,nan,1,1,1,1", "line 3: a coordinate"),
        (PLAIN + "3,-1,1,1,1,1,1", "line 3: the box has no identity"),
        ("1;7;1,234;20;30;40", "line 1: the mark in '1,234' may be for decimals or thousands"),
        ("1;7;1.234;20;30;40", "line 1: the mark in '1.234'"),
        (PLAIN + "#REF!,7,1,1,1,1,1", "line 3: '#REF!' is not a number"),
        ("frame,id,a,b,c,d,e\n" + PLAIN, "names no box"),
        ("Dear reader,\nthis is a letter.", "expected rows of numbers"),
        (bytes(range(256)), ""),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_line(saved, content, message):
    with pytest.raises(tw.InputError, match=f"boxes.csv.*{message}"):
        tw.read_tracks(saved(content))


@pytest.mark.parametrize("content", ["", "\n\n", HEADER])
def test_a_file_without_rows_is_an_empty_table(saved, content):
    assert tw.read_tracks(saved(content)).box.shape == (0, 4)


def test_unusable_detections_are_left_for_the_tracker_to_count(saved):
    found = tw.read_detections(saved("1,-1,nan,1,1,1,1\n1,-1,1,1,0,0,1\n1,-1,,1,1,1,1"))
    assert np.isnan(found.box[:, 0]).tolist() == [True, False, True]


def test_an_empty_score_in_the_first_row_does_not_hide_the_others(saved):
    assert tw.read_detections(saved("1,-1,1,1,1,1,\n" + PLAIN)).score[1:].tolist() == [0.9, 0.8]


def test_coordinates_are_written_as_they_were_read(saved, tmp_path):
    row = "1,7,10.1,-0.123456789,20.2,1234.5678,0.9,-1,-1,-1\n"
    tw.read_tracks(saved(row)).save(tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == row


def test_classes_may_be_given_by_name(saved):
    found = tw.read_detections(saved("frame,x,y,w,h,class\n1,1,1,1,1,dog\n1,1,1,1,1,cat"))
    assert [found.class_names[number] for number in found.class_id] == ["dog", "cat"]


@pytest.mark.parametrize("name", ["=1+1", "@home", "-x", "007", "'quoted"])
def test_a_class_name_stays_text_in_a_spreadsheet(tmp_path, name):
    tw.Detections(frame=[1], box=[0, 0, 1, 1], class_names={0: name}).save(tmp_path / "out.csv")
    assert f',"\'{name}"' in (tmp_path / "out.csv").read_text()
    assert tw.read_detections(tmp_path / "out.csv").class_names == {0: name}


def test_an_unknown_extension_is_refused_before_any_work(tmp_path):
    with pytest.raises(tw.InputError, match=r"\.txt, \.csv"):
        check_writable(tmp_path / "out.xlsx")


@pytest.mark.parametrize("cells", [("3", "0"), ("3.00", "0.00"), ("3.000e+00", "0.000e+00"), ("3", "NA")])
def test_class_numbers_stay_however_they_are_spelled(saved, cells):
    found = tw.read_detections(saved("frame,x,y,w,h,class\n" + "".join(f"1,1,1,1,1,{cell}\n" for cell in cells)))
    assert (found.class_id.tolist(), found.class_names) == ([3, 0], {})


def test_rows_without_a_header_may_name_their_class(saved):
    found = tw.read_detections(saved("1,-1,1,1,5,5,0.9,dog\n1,-1,1,1,5,5,0.9,cat"))
    assert [found.class_names[number] for number in found.class_id] == ["dog", "cat"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,10.5,20.5,40.5,80.5,0.9", "line 1: the second value is no identity"),
        ("2 0.5 0.5 0.2 0.4 0.9", "YOLO's files as their folder"),
        ("1,-1,10,5,20,25,30,5,40,75,0,9", "line 1: 12 whole numbers may be fewer with decimal commas"),
        ("video,frame,x,y,w,h\na.mp4,1,1,1,5,5\nb.mp4,1,1,1,5,5", "2 videos"),
        (b"PK\3\4\x14\0\6\0\x08\0\0\0!\0", "saved as CSV"),
    ],
)
def test_another_kind_of_table_is_not_taken_for_detections(saved, content, message):
    with pytest.raises(tw.InputError, match=message):
        tw.read_detections(saved(content))
