import tracemalloc

import numpy as np
import pytest

import trackwright as tw
from trackwright.evaluation.protocols import on_distractors, split_truth

BOX, ELSEWHERE = "10,10,20,40", "100,10,20,40"
RESULT = f"1,5,{BOX},1,-1,-1,-1\n2,5,{BOX},1,-1,-1,-1\n"


@pytest.fixture
def score(tmp_path):
    def score(truth, result=RESULT, **options):
        (tmp_path / "labels.txt").write_text(truth)
        (tmp_path / "mine.txt").write_text(result)
        return tw.evaluate(tmp_path / "labels.txt", tmp_path / "mine.txt", **options)

    return score


def still(frames, ids, left=0):
    return tw.Tracks(frame=frames, id=ids, box=np.tile([left, 0, left + 10, 10], (len(frames), 1)))


@pytest.mark.parametrize("ending", ["1,0,1", "1,1,1", "1,3,1", "1,7,1", "1,80,1", "1", "1,-4.1,7.3,0"])
def test_two_loose_files_of_any_class_are_scored(score, ending):
    assert score(f"1,1,{BOX},{ending}\n2,1,{BOX},{ending}\n").combined["HOTA"] == 100


@pytest.mark.parametrize("protocol", [None, "MOT15", "mot17"])
@pytest.mark.parametrize("ending", ["-1,1,1", "0.9,1,1", "1,-1,1", "-1,-1,-1,-1"])
def test_only_zero_means_ignore(score, ending, protocol):
    assert score(f"1,1,{BOX},{ending}\n2,1,{BOX},{ending}\n", protocol=protocol).combined["GT_Dets"] == 2


@pytest.mark.parametrize(
    ("truth", "protocol", "cause"),
    [(f"1,1,{BOX},0,1,1", None, "0 in column 7"), (f"1,1,{BOX},1,3,1", "MOT17", "class 1"), ("", None, "no rows")],
)
def test_having_no_ground_truth_left_is_an_error(score, truth, protocol, cause):
    with pytest.raises(tw.InputError, match=cause):
        score(truth, protocol=protocol)


def test_the_class_column_brings_mot17s_rules(score):
    truth, result = f"1,1,{BOX},1,1,1\n1,2,{ELSEWHERE},0,7,1\n", f"1,1,{BOX}\n1,2,{ELSEWHERE}\n"
    assert score(truth, result).applied == {"labels": ("MOT17", 1, 0, 1)}
    assert score(truth, result).combined["CLR_FP"] == 0
    assert score(truth, result, protocol="MOT15").combined["CLR_FP"] == 1


def test_classes_scored_as_one_are_pointed_out_once_and_only_where_they_are(score, caplog):
    assert score(f"1,1,{BOX},1,1,1\n1,2,{ELSEWHERE},1,7,1\n").combined["GT_Dets"] == 1
    assert not caplog.messages
    tables = dict.fromkeys("abc", tw.Tracks(frame=[1, 2], id=1, box=[[0, 0, 9, 9]] * 2, class_id=[1, 2]))
    tw.evaluate(tables, tables)
    assert len(caplog.messages) == 1 and "2 more" in caplog.text


@pytest.mark.parametrize("other", [2, 3, 13])
def test_ground_truth_with_its_own_classes_counts_in_full(score, caplog, other):
    truth = f"1,1,{BOX},1,1,1\n1,2,{ELSEWHERE},1,{other},1\n"
    assert score(truth, f"1,1,{BOX}\n").combined["CLR_FN"] == 1
    assert "2 classes, scored as one" in caplog.text
    assert score(truth, f"1,1,{BOX}\n", protocol="MOT17").combined["CLR_FN"] == 0


def test_own_classes_do_not_get_motchallenges_names(tmp_path):
    (tmp_path / "gt.txt").write_text(f"1,1,{BOX},1,1,1\n1,2,{ELSEWHERE},1,2,1\n")
    assert tw.read_truth(tmp_path / "gt.txt").class_names == {}


def test_results_numbered_from_zero_are_refused_with_the_cause(score):
    with pytest.raises(tw.InputError, match=r"mine.txt: line 1: frame 0, but frames count from 1"):
        score(f"1,1,{BOX}", f"0,1,{BOX}\n1,1,{BOX}")
    with pytest.raises(tw.InputError, match="count from 1"):
        tw.evaluate(still([1], 1), still([0], 1))


def test_an_identity_twice_in_a_frame_is_refused_with_both_lines(score):
    with pytest.raises(tw.InputError, match="identity 5 is in frame 1 twice, at line 1 and line 4"):
        score(f"1,1,{BOX}", f"{RESULT}\n1,5,{ELSEWHERE},1,-1,-1,-1")
    with pytest.raises(tw.InputError, match="twice"):
        tw.evaluate(still([1], 1), still([1, 1], 1))


def test_detections_are_refused_as_ground_truth(score):
    with pytest.raises(tw.InputError, match="no identities"):
        score(f"1,-1,{BOX},0.9\n1,-1,{ELSEWHERE},0.8")


def test_a_fresh_identity_on_each_of_100000_boxes_takes_little_memory():
    frames = np.arange(1, 100_001)
    tw.evaluate(still([1], 1), still([1], 1))
    tracemalloc.start()
    scores = tw.evaluate(still(frames, frames // 3), still(frames, frames * 10**9)).combined
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores["IDTP"], scores["IDSW"]) == (33_334, 66_666)
    assert peak < 100e6


def test_each_error_is_listed_with_its_frame():
    tracks = tw.Tracks.concatenate([still([1, 3], [7, 8]), still([2], 9, left=50)])
    assert tw.evaluate({"a": still([1, 2, 3], 4)}, {"a": tracks}).errors == [
        ("a", 2, "miss", 4, None, None),
        ("a", 2, "false_positive", None, 9, None),
        ("a", 3, "switch", 4, 8, 7),
        ("a", 3, "fragment", 4, 8, 7),
    ]


def test_sequences_combine_by_their_counts():
    scores = tw.evaluate({"a": still([1, 2, 3], 1), "b": still([1], 1)}, {"a": still([1, 2, 3], 1), "b": still([], 1)})
    assert [scores.sequences["a"]["MOTA"], scores.sequences["b"]["MOTA"], scores.combined["MOTA"]] == [100, 0, 75]


def test_folders_are_paired_by_name_and_a_missing_result_is_an_error(tmp_path):
    for name in "ab":
        still([1, 2], 1).save(tmp_path / f"truth/{name}/gt/gt.txt")
    still([1, 2], 1).save(tmp_path / "out/a.csv")
    with pytest.raises(tw.InputError, match=r"no results in .* for b"):
        tw.evaluate(tmp_path / "truth", tmp_path / "out")
    still([1], 1).save(tmp_path / "out/b.txt")
    assert tw.evaluate(tmp_path / "truth", tmp_path / "out").combined["MOTA"] == 75
    assert tw.evaluate(tmp_path / "out", tmp_path / "out").combined["MOTA"] == 100


@pytest.mark.parametrize("given", [".", "walk", "walk/GT/Gt.TXT"])
def test_a_sequence_is_known_in_any_letter_case(tmp_path, given):
    still([1], 1).save(tmp_path / "walk/GT/Gt.TXT")
    (tmp_path / "walk/SeqInfo.ini").write_text("seqLength=2")
    assert list(tw.evaluate(tmp_path / given, still([1], 1)).sequences) == ["walk"]
    with pytest.raises(tw.InputError, match="ends at 2"):
        tw.evaluate(tmp_path / given, still([3], 1))


@pytest.mark.parametrize("name", ["WALK.TXT", "walk.txt.txt", "Data/Walk.csv"])
def test_results_are_paired_however_their_names_were_saved(tmp_path, name):
    still([1], 1).save(tmp_path / "walk/gt/gt.txt")
    still([1], 1).save(tmp_path / "out" / name)
    assert tw.evaluate(tmp_path / "walk", tmp_path / "out").sequences["walk"]["MOTA"] == 100


def test_results_past_the_end_of_the_sequence_are_refused(tmp_path):
    still([1], 1).save(tmp_path / "gt/gt.txt")
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nseqLength=2\n")
    with pytest.raises(tw.InputError, match=r"frame 3, but .* ends at 2"):
        tw.evaluate(tmp_path, still([3], 1))


def test_a_box_is_on_a_distractor_only_if_no_other_truth_fits_it_better():
    box = [[0, 0, 10, 10], [1, 0, 11, 10], [1, 0, 11, 10]]
    truth = tw.Tracks(frame=[1, 1, 2], id=[1, 2, 2], box=box, class_id=[1, 8, 8], score=[1, 0, 0])
    assert [len(part) for part in split_truth(truth, "MOT17")] == [1, 2]
    assert on_distractors(truth, still([2, 1], 1), "MOT17").tolist() == [True, False]
