import json
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import trackwright as tw
from trackwright.io.formats import FORMATS, read_table, write_table
from trackwright.io.formats.mot import has_mot_classes

CLIP = {"frame_size": (641, 481), "fps": 23.976}
NAMES = {0: "Fußgänger", 1: '=<b>"a",&', 2: "car"}
WRITABLE = [name for name, entry in FORMATS.items() if entry.writer]
GAPPED = tw.Tracks(frame=[1, 2, 5], id=9, box=np.tile([10, 20, 30, 60], (3, 1)), class_names={0: "car"})

sizes = st.tuples(*[st.floats(-100, 3000)] * 2, *[st.floats(0.01, 500)] * 2)
scenes = st.dictionaries(st.tuples(st.integers(1, 12), st.sampled_from([0, 1, 2, 7, 10**12])), sizes, max_size=25)


@pytest.mark.parametrize("name", WRITABLE)
@given(scene=scenes)
@example(scene={})
def test_a_round_trip_keeps_boxes_and_identities(tmp_path_factory, name, scene):
    frame, ids = np.array(sorted(scene), int).reshape(-1, 2).T
    box = [(x, y, x + width, y + height) for _, (x, y, width, height) in sorted(scene.items())]
    tracks = tw.Tracks(frame=frame, id=ids, box=box, class_id=ids % 3, class_names=NAMES)
    path = tmp_path_factory.getbasetemp() / f"{name}{FORMATS[name].extension}"
    write_table(tracks, path, name, **CLIP)
    back = tw.read_tracks(path)
    back = back[np.lexsort((back.id, back.frame))]
    assert (back.frame.tolist(), back.id.tolist()) == (frame.tolist(), ids.tolist())
    np.testing.assert_allclose(back.box, tracks.box, atol=1e-6, rtol=0)
    if name not in ("mot", "mot-truth", "kitti"):
        assert [back.class_names[number] for number in back.class_id] == [NAMES[n] for n in tracks.class_id]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_our_tables_keep_every_column(tmp_path, name):
    extras = {"filled": [False, True], "link_confidence": [0.25, np.nan], "detection_index": [3, -1]}
    tracks = tw.Tracks(frame=[1, 2], id=4, box=np.ones((2, 4)), score=[-2.5, 80], class_id=17, **extras)
    tracks.save(tmp_path / name)
    np.testing.assert_equal(vars(tw.read_tracks(tmp_path / name)), vars(tracks))


@pytest.mark.parametrize("name", ["gt.txt", "out.csv", "out.parquet", "out.zip", "out.json"])
def test_ground_truth_keeps_its_ignored_rows_and_distractors(tmp_path, name):
    (tmp_path / "in.txt").write_text("1,1,0,0,5,5,1,1,1\n1,2,9,9,5,5,0,7,1\n")
    read_table(tmp_path / "in.txt").save(tmp_path / name)
    back = tw.read_truth(tmp_path / name)
    assert (back.score.tolist(), back.class_id.tolist(), has_mot_classes(back)) == ([1, 0], [1, 7], True)


@pytest.mark.parametrize("name", [name for name in WRITABLE if not FORMATS[name].needs_identities])
def test_detections_stay_detections(tmp_path, name):
    path = tmp_path / f"out{FORMATS[name].extension}"
    write_table(tw.Detections(frame=[2], box=[1, 2, 3, 4], score=0.5), path, name)
    back = read_table(path)
    assert (type(back), back.frame[0], back.box.tolist(), back.score[0]) == (tw.Detections, 2, [[1, 2, 3, 4]], 0.5)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"frame": 2, "tracks": [{"id"', "line 3 is not"),
        ('{"frame": 0, "tracks": [{"id": 1, "box": [0, 0, 5, 5]}]}', "line 3"),
        ('{"source": "b", "frame": 1, "tracks": []}', "2 recordings"),
    ],
)
def test_json_lines_are_refused_by_line(tmp_path, second, message):
    path, first = tmp_path / "a.jsonl", '{"frame": 1, "tracks": [{"id": 1, "box": [0, 0, 5, 5]}]}\r\n\r\n'
    path.write_text(first, "utf-16", newline="")  # As PowerShell redirects it.
    assert tw.read_tracks(path).box.tolist() == [[0, 0, 5, 5]]
    path.write_text(first + second, newline="")
    with pytest.raises(tw.InputError, match=message):
        tw.read_tracks(path)


@pytest.mark.parametrize("name", ["a.xml", "a.zip", "a.json", "a.parquet"])
@pytest.mark.parametrize("content", ["", "[1]", '{"images": 3}', "<a/>"])
def test_a_damaged_file_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(tw.InputError, match=name):
        tw.read_tracks(tmp_path / name)


def test_cvat_is_told_where_each_run_ends_but_not_past_the_last_frame(tmp_path):
    GAPPED.save(tmp_path / "out.xml")
    boxes = ElementTree.parse(tmp_path / "out.xml").iter("box")
    assert [box.get("frame") + box.get("outside") for box in boxes] == ["00", "10", "21", "40"]


def cvat_track(*keys):
    box = '<box frame="{0}" xtl="{0}" ytl="0" xbr="20" ybr="9" outside="{1}"/>'
    return f'<annotations><track id="0" label="a">{"".join(box.format(*key) for key in keys)}</track></annotations>'


def test_cvats_keyframes_are_interpolated_also_in_its_archive(tmp_path):
    with ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("annotations.xml", cvat_track((0, 0), (2, 0), (4, 1), (9, 0)))
    tracks = tw.read_tracks(tmp_path / "in.zip")
    assert (tracks.frame.tolist(), tracks.box[:, 0].tolist()) == ([1, 2, 3, 4, 10], [0, 1, 2, 3, 9])


def test_a_real_cvat_export_is_read(data):
    tracks = tw.read_truth(data / "exports/cvat-JAAD-0003.xml")
    assert (len(tracks), set(tracks.id), set(tracks.class_names.values())) == (495, {1, 2, 3}, {"ped", "pedestrian"})


def test_label_studios_keyframes_hide_after_disabled_and_hold_after_enabled(tmp_path):
    keys = [(1, True), (3, False), (6, True)]
    sequence = [{"frame": n, "enabled": on, "x": n, "y": 0, "width": 10, "height": 10} for n, on in keys]
    region = {"id": "aB3", "type": "videorectangle", "value": {"framesCount": 7, "sequence": sequence}}
    path = tmp_path / "in.json"
    path.write_text(json.dumps([{"data": {"video": "a.mp4"}, "annotations": [{"result": [region]}]}]))
    tracks = tw.read_tracks(path, frame_size=(200, 100))
    assert (tracks.frame.tolist(), tracks.box[:, 0].tolist()) == ([1, 2, 3, 6, 7], [2, 4, 6, 12, 12])
    with pytest.raises(tw.InputError, match="size of the frames"):
        tw.read_tracks(path)
    with pytest.raises(tw.InputError, match="another frame rate"):
        tw.read_tracks(path, frame_size=(200, 100), length=20)


def test_pycocotools_loads_our_coco_file(tmp_path):
    GAPPED.save(tmp_path / "out.json")
    coco = pytest.importorskip("pycocotools.coco").COCO(tmp_path / "out.json")
    assert [(entry["bbox"], entry["track_id"]) for entry in coco.imgToAnns[5]] == [([10, 20, 20, 40], 9)]


def test_coco_results_are_detections(tmp_path):
    (tmp_path / "in.json").write_text('[{"image_id": 4, "category_id": 3, "bbox": [1, 2, 3, 4], "score": 0.5}]')
    found = tw.read_detections(tmp_path / "in.json")
    assert (found.frame[0], found.class_id[0], found.box.tolist()) == (4, 3, [[1, 2, 4, 6]])


def test_kittis_regions_are_not_objects(tmp_path):
    rest = "0 0 -1.5 10 20 30 60 1.5 1.6 3.9 1 1 9 0.1"
    (tmp_path / "0001.txt").write_text(f"0 -1 DontCare {rest}\n0 0 Van {rest}\n")
    truth = tw.read_truth(tmp_path / "0001.txt")
    assert (truth.frame.tolist(), truth.class_names[truth.class_id[0]]) == ([1], "Van")


def test_yolo_files_are_frames_by_their_numbers_or_their_images(tmp_path):
    (tmp_path / "clip_2.txt").write_text("0 0.5 0.5 0.2 0.4 0.9\n")
    (tmp_path / "clip_3.txt").write_text("")
    (tmp_path / "clip_10.txt").write_text("2 0.5 0.5 0.2 0.4 0.8\n")
    found = tw.read_detections(tmp_path, frame_size=(100, 50)).by_frame()
    assert (found.frame.tolist(), found.class_id.tolist(), found.score.tolist()) == ([2, 10], [0, 2], [0.9, 0.8])
    np.testing.assert_allclose(found.box[0], [40, 15, 60, 35])
    images = ["clip_2.png", "clip_3.png", "clip_10.png"]
    assert set(tw.read_detections(tmp_path, frame_size=(100, 50), frame_names=images).frame) == {1, 3}


def test_yolo_frames_before_the_first_identity_are_read_too(tmp_path):
    (tmp_path / "Labels").mkdir()
    (tmp_path / "Labels/CLIP (1).TXT").write_text("1 0.5 0.5 0.2 0.4 0.9\n", "utf-16")
    (tmp_path / "Labels/CLIP (2).TXT").write_text("1 0.5 0.5 0.2 0.4 0.8 7\n")
    (tmp_path / "Classes.txt").write_text("cat\r\ndog\r\n")
    found = tw.read_detections(tmp_path, frame_size=(100, 50))
    assert (found.frame.tolist(), found.score.tolist(), found.class_names[1]) == ([1, 2], [0.9, 0.8], "dog")


def test_coco_images_are_frames_by_the_sources_names_or_else_in_order_of_number(tmp_path):
    images = [{"id": "a", "file_name": "img\\10.jpg"}, {"id": "b", "file_name": "img\\2.jpg"}]
    boxes = [{"image_id": name, "bbox": ["1", 2, 3, 4], "iscrowd": "0", "attributes": None} for name in "ab"]
    (tmp_path / "in.json").write_text(json.dumps({"images": images, "annotations": boxes}), "utf-16")
    found = tw.read_detections(tmp_path / "in.json")
    assert (found.frame.tolist(), found.score.tolist()) == ([2, 1], [1, 1])
    names = [f"{number}.jpg" for number in range(1, 11)]
    assert tw.read_detections(tmp_path / "in.json", frame_names=names).frame.tolist() == [10, 2]


def test_a_long_coco_file_is_whole_whatever_its_names_are(tmp_path):
    table = tw.Detections(frame=np.arange(1, 10_002), box=np.tile([1, 2, 3, 4], (10_001, 1)), class_names={0: "é"})
    write_table(table, tmp_path / "out.json", video='"images": [null]')
    document = json.loads((tmp_path / "out.json").read_text("ascii"))
    assert [entry["id"] for entry in document["annotations"]] == [entry["id"] for entry in document["images"]]
    assert (len(document["images"]), document["videos"][0]["name"]) == (10_001, '"images": [null]')


def test_the_video_chooses_among_label_studios_tasks(tmp_path):
    tasks = []
    for identity, address in enumerate(["/data/upload/1/0a1b2c3d-my%20clip.mp4", "s3://old-my clip.mp4"]):
        table = tw.Tracks(frame=[1], id=identity, box=[1, 2, 3, 4])
        write_table(table, tmp_path / "in.json", "label-studio", video=address, **CLIP)
        tasks += json.loads((tmp_path / "in.json").read_text())
    (tmp_path / "in.json").write_text(json.dumps(tasks))
    assert tw.read_tracks(tmp_path / "in.json", video="my clip.mp4").id.tolist() == [0]
    with pytest.raises(tw.InputError, match="2 Label Studio tasks"):
        tw.read_tracks(tmp_path / "in.json")


def test_an_archive_that_windows_made_is_read(tmp_path):
    with ZipFile(tmp_path / "IN.ZIP", "w") as archive:
        archive.writestr("Export\\GT\\GT.TXT", "frame;id;x;y;w;h\r\n1;4;1,5;2;3;4".encode("utf-16"))
    assert tw.read_truth(tmp_path / "IN.ZIP").box.tolist() == [[1.5, 2, 4.5, 6]]
