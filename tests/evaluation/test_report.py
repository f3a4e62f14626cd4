import base64
import re

import cv2
import numpy as np
import pytest

import trackwright as tw
from trackwright.evaluation.report import write_report
from trackwright.evaluation.report.sequences import MAX_INCIDENTS

BOX = [40, 20, 60, 70]


def still(frames, ids=1, box=BOX):
    return tw.Tracks(frame=list(frames), id=ids, box=np.tile(box, (len(frames), 1)))


@pytest.fixture
def report(tmp_path):
    def report(scores, **options):
        write_report(scores, tmp_path / "report.html", **options)
        return (tmp_path / "report.html").read_text("utf-8")

    return report


@pytest.fixture
def sequence(tmp_path):
    """Five frames, in which the object's grey is 40 times the frame's number."""
    (tmp_path / "walk/img1").mkdir(parents=True)
    still(range(1, 6)).save(tmp_path / "walk/gt/gt.txt")
    for frame in range(1, 6):
        image = np.zeros((100, 200, 3), np.uint8)
        image[20:70, 40:60] = 40 * frame
        cv2.imwrite(tmp_path / f"walk/img1/{frame}.png", image)
    return tmp_path / "walk"


def greys_of_crops(page):
    jpegs = (np.frombuffer(base64.b64decode(text), np.uint8) for text in re.findall(r'base64,([^"]+)', page))
    crops = (cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE) for jpeg in jpegs)
    return [round(crop[crop.shape[0] // 2, crop.shape[1] // 2] / 40) for crop in crops]


def test_crops_show_the_object_in_the_frames_of_its_errors(report, sequence):
    page = report(tw.evaluate(sequence, still([1, 5], ids=[7, 8])))
    assert re.findall(r"<figcaption><b>(.*?)</b>", page) == ["Object 1 missed", "Object 1 goes from track 7 to 8"]
    assert greys_of_crops(page) == [3, 1, 5]
    assert str(sequence.parent) not in page


def test_without_crops_the_page_has_sketches_and_no_pixels(report, sequence):
    page = report(tw.evaluate(sequence, still([1, 5])), crops=False)
    assert "base64" not in page
    assert page.count('class="truth subject"') == 1


def test_errors_outside_the_footage_are_sketched(report, sequence):
    tracks = tw.Tracks.concatenate([still(range(1, 6)), still([9], 2), still([2], 3, [900, 0, 950, 50])])
    page = report(tw.evaluate(sequence, tracks))
    assert (page.count('class="track subject"'), greys_of_crops(page)) == (2, [])


def test_footage_that_cannot_be_read_costs_only_the_crops(report, tmp_path, caplog):
    still([1, 2]).save(tmp_path / "walk/gt/gt.txt")
    (tmp_path / "walk/video.mp4").write_text("not a video")
    assert "Object 1 missed" in report(tw.evaluate(tmp_path / "walk", still([1])))
    assert "sketched without pixels" in caplog.text


def test_the_curves_average_to_the_scores():
    scores = tw.evaluate(still(range(1, 9)), still(range(1, 7), [1, 1, 2, 2, 2, 2], [43, 20, 63, 70]))
    for field in ("HOTA", "DetA", "AssA"):
        assert scores.curves[field].mean() == pytest.approx(scores.combined[field])
        assert scores.curves[field][0] > scores.curves[field][-1] == 0


@pytest.mark.parametrize(
    "tracks",
    [still([]), still([1, 2]), still([10**12]), still([1], box=[5, 5, 5, 5]), still([1], box=[np.nan, 0, np.inf, 1])],
)
def test_odd_results_still_give_a_small_page(report, tracks):
    page = report(tw.evaluate({"a": still([1, 2]), "empty": still([])}, {"a": tracks, "empty": still([])}))
    assert page.count('class="timeline"') == 2
    assert len(page) < 20_000


def test_the_page_stays_small_and_every_sequence_gets_a_picture(report):
    frames = np.arange(1, 400)
    truth, tracks = still(frames), still(frames[::2], frames[::2])
    page = report(tw.evaluate(*({f"s{number}": table for number in range(60)} for table in (truth, tracks))))
    assert page.count("<figure") == MAX_INCIDENTS
    assert all("<figure" in section for section in page.split("<details")[1:])
    assert len(page) < 500_000


def test_scores_on_different_truth_are_not_compared(report):
    with pytest.raises(tw.InputError, match="different ground truth"):
        report({"a": tw.evaluate(still([1]), still([1])), "b": tw.evaluate(still([1, 2]), still([1]))})


@pytest.mark.parametrize("scores", [{}, "tracks.txt", {"a": None}])
def test_a_report_needs_scores(report, scores):
    with pytest.raises(tw.InputError, match="evaluate"):
        report(scores)


def test_in_a_browser_names_stay_text_and_nothing_is_fetched(report, sequence, tmp_path):
    from browsing import CHROMIUM, chromium

    if not CHROMIUM:
        pytest.skip("chromium is not on PATH")
    name = '</title></svg>"><h4>Zoë & co</h4>'
    truth = {name: still([1, 2]), **{f"s{number}": still([1]) for number in range(9)}}
    report({name: tw.evaluate(truth, truth | {name: still([1])}), "other": tw.evaluate(truth, truth)})
    with chromium() as browser:
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("h4").count() == 0
        assert page.locator("h3").first.text_content() == page.locator("tbody a").first.text_content() == name
        assert not page.get_by_text("Object 1 missed").is_visible()
        page.locator("tbody a").first.click()
        page.get_by_text("Object 1 missed").wait_for()
    assert len(requests) == 1
