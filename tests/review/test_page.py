"""The editor from end to end, by mouse and key. What an edit did is read from the project file."""

import cv2
import numpy as np
import pytest
from browsing import CHROMIUM, Server, chromium
from clips import make_clip, number_in
from playwright.sync_api import expect
from reviewing import box_at, spans, walk

import trackwright as tw
from trackwright.review.project import Project
from trackwright.scene.cameras.calibration import read_calibration
from trackwright.scene.counting.count import count
from trackwright.scene.marks import read_marks

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
expect.set_options(timeout=90_000)  # The first doubts may wait for compiling.
LOADED = {1: (1, 60, 60), 2: (1, 25, 25), 3: (30, 60, 31)}


class Tab:
    def __init__(self, browser, server):
        self.server, self.errors = server, []
        self.page = browser.new_page(viewport={"width": 1280, "height": 720})
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.goto(server.address)
        self.shows(1)

    def shows(self, frame):
        expect(self.page.locator("#stage")).to_have_attribute("data-frame", str(frame))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def settle(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        expect(self.page.locator("#saved")).to_have_text("Saved")

    def go(self, frame):
        self.page.fill("#frame", str(frame))
        self.press("Enter")
        self.shows(frame)

    def on_screen(self, *box):
        area = self.page.locator("#stage").bounding_box()
        found = self.page.evaluate("async (box) => (await import('./stage.js')).toScreen(box)", list(box))
        return [value + area["xy"[place % 2]] for place, value in enumerate(found)]

    def click(self, x, y):
        self.page.mouse.click(*self.on_screen(x, y))
        self.settle()

    def drag(self, *path):
        x1, y1, x2, y2 = self.on_screen(*path)
        self.page.mouse.move(x1, y1)
        self.page.mouse.down()
        self.page.mouse.move(x2, y2, steps=3)
        self.page.mouse.up()
        self.settle()

    def button(self, name):
        within = self.page.locator("dialog[open]") if self.page.locator("dialog[open]").count() else self.page
        within.get_by_role("button", name=name).first.click()
        self.settle()

    def select(self, track):
        self.page.click(f"[data-track='{track}']")
        self.settle()

    def saved(self):
        return Project(self.server.folder / "clip.review")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    make_clip(folder / "clip.mp4", 60)
    tracks = tw.Tracks.concatenate(
        [walk(1, 1, 60, 5, 100, 0), walk(2, 1, 25, 50, 70, 0.2), walk(3, 30, 60, 50, 70, 0.2)]
    )
    tracks.save(folder / "tracks.txt")
    server = Server(folder, "clip.mp4", "tracks.txt")
    yield server
    server.kill()


@pytest.fixture
def tab(browser, server):
    project = Project(server.folder / "clip.review")
    while project.position:
        project.undo()
    tab = Tab(browser, server)
    yield tab
    tab.page.close()
    assert not tab.errors


def test_keys_step_to_the_exact_frame_and_play(tab):
    for key, frame in ("f", 2), ("v", 12), ("ArrowRight", 13), ("d", 12), ("End", 60), ("c", 50), ("ArrowLeft", 49):
        tab.press(key)
        tab.shows(frame)
    x1, y1, x2, y2 = tab.on_screen(0, 0, 128, 96)
    shot = tab.page.screenshot(clip={"x": x1, "y": y1, "width": x2 - x1, "height": y2 - y1})
    assert number_in(cv2.resize(cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR), (128, 96))) == 49
    tab.press("Space")
    tab.shows(60)
    tab.press("?")
    expect(tab.page.locator("dialog")).to_contain_text("Split at this frame")


def test_the_page_shows_the_saved_boxes_after_each_edit_without_asking_for_them_again(tab):
    script = """async () => {
        const { boxesAt, loadBoxes } = await import("./boxes.js");
        for (const frame of [1, 17, 33, 49]) await loadBoxes(frame);
        return Array.from({ length: 60 }, (_, at) => boxesAt(at + 1).map(({ id, box }) => [at + 1, id, ...box])).flat();
    }"""
    tab.go(20)
    tab.select(1)
    tab.page.evaluate(script)
    asked = []
    tab.page.on("request", lambda request: asked.append(request.url))
    for key in ("x", "Alt+m", "Delete", "Control+z", "Control+z"):
        tab.press(key)
        saved = tab.saved().tracks()
        assert sorted(tab.page.evaluate(script)) == np.column_stack([saved.frame, saved.id, saved.box]).tolist()
    assert tab.saved().position == 1 and not any("api/boxes" in url for url in asked)


def test_boxes_are_moved_and_resized_also_when_zoomed(tab):
    tab.go(30)
    tab.drag(110, 25, 100, 30)
    assert box_at(tab.saved(), 1, 30) == pytest.approx([90, 10, 110, 50], abs=0.5)
    assert 90 < box_at(tab.saved(), 1, 33)[0] < 100
    before = tab.on_screen(0, 0)
    tab.page.mouse.wheel(0, -150)
    tab.drag(40, 40, 35, 35)
    assert tab.on_screen(0, 0) != before
    tab.drag(110, 50, 115, 45)
    assert box_at(tab.saved(), 1, 30) == pytest.approx([90, 10, 115, 45], abs=0.5)
    tab.press("v", "k")
    tab.press("e")
    tab.shows(30)
    tab.press("k")
    rows = tab.saved().board.track(1)
    assert rows["frame"][rows["key"]].tolist() == [40]


def test_a_drawn_box_is_followed(tab):
    tab.press("n")
    tab.drag(7, 36, 35, 74)
    expect(tab.page.locator("#toast")).to_contain_text("Follow 4 to frame")
    assert box_at(tab.saved(), 4, 15) == pytest.approx([21, 36, 49, 74], abs=3)


def test_tracks_are_merged_filled_split_and_swapped_and_that_is_undone(tab):
    tab.click(80, 70)
    tab.press("m")
    tab.select(3)
    tab.press("i")
    assert spans(tab.saved()) == {1: (1, 60, 60), 2: (1, 60, 60)}
    tab.go(41)
    tab.press("Alt+m")
    assert spans(tab.saved())[4] == (41, 60, 20)
    tab.go(50)
    tab.button("Swap")
    tab.click(110, 25)
    assert box_at(tab.saved(), 1, 50)[1] == 50
    tab.press(*["Control+z"] * 6)
    assert spans(tab.saved()) == LOADED
    tab.button("Redo")
    assert 3 not in spans(tab.saved())


def test_the_conflict_of_a_merge_is_shown_and_settled(tab):
    tab.select(1)
    tab.button("Merge")
    tab.select(3)
    expect(tab.page.locator("dialog")).to_contain_text("31 frames, from 30 to 60")
    tab.shows(30)
    tab.button("Keep those of 3")
    assert (spans(tab.saved())[1], box_at(tab.saved(), 1, 30)[1]) == ((1, 60, 60), 50)


def test_the_three_deletes_by_key_and_by_mouse(tab):
    tab.go(10)
    tab.select(1)
    tab.press("x", "v", "o")
    assert spans(tab.saved())[1] == (1, 19, 18)
    tab.select(2)
    tab.button("Delete…")
    tab.button("From here on")
    tab.select(3)
    tab.press("Delete")
    assert spans(tab.saved()) == {1: (1, 19, 18), 2: (1, 19, 19)}


def test_a_class_name_stays_text_and_is_exported(tab):
    tab.select(1)
    tab.press("l")
    tab.page.keyboard.type("<b>cow</b>")
    tab.press("Enter")
    expect(tab.page.locator("[data-track='1']")).to_contain_text("<b>cow</b>")
    tab.button("Export")
    with tab.page.expect_download() as download:
        tab.button("CSV")
    download.value.save_as(path := tab.server.folder / download.value.suggested_filename)
    assert "<b>cow</b>" in tw.read_tracks(path).class_names.values()
    tab.press("Delete")
    tab.page.set_input_files("#file", path)
    tab.button("Import")
    expect(tab.page.locator("#toast")).to_have_text("Import clip.csv")
    assert spans(tab.saved()) == LOADED


def test_one_key_rejects_a_doubt_and_one_accepts_it(tab):
    card = tab.page.locator("#card")
    expect(card).to_contain_text("Merge 2 and 3?")
    tab.press("w")
    tab.shows(30)
    tab.press("q")
    expect(card).not_to_contain_text("Merge 2 and 3?")
    tab.press("Control+z")
    tab.button("Merge 2 and 3")
    tab.press("a")
    assert spans(tab.saved())[2] == (1, 60, 56)


def test_learning_keeps_the_edits_and_shows_what_changed(tab):
    tab.press("b", "v", "b")
    tab.select(1)
    tab.go(40)
    tab.press("Alt+m")
    tab.button("Learn")
    if tab.page.get_by_text("The model stays").is_visible():
        tab.button("Track again")
    expect(tab.page.locator("dialog")).to_contain_text("2 and 3 joined")
    assert (spans(tab.saved())[1], tab.saved().reviewed) == ((1, 39, 39), [[1, 11]])
    tab.button("Undo")
    assert spans(tab.saved())[3] == LOADED[3]


def test_a_second_tab_cannot_overwrite_the_first(tab, browser):
    other = Tab(browser, tab.server)
    other.page.route("**/api/pulse*", lambda route: route.abort())
    other.select(1)
    tab.select(2)
    tab.press("Delete")
    other.press("Delete")
    expect(other.page.locator("#toast")).to_contain_text("another tab")
    expect(other.page.locator("#track-count")).to_have_text("2")
    assert sorted(spans(tab.saved())) == [1, 3]
    other.page.close()


def test_edits_outlive_the_server_and_a_failed_save_is_shown_and_retried(tab, browser):
    tab.select(2)
    tab.press("Delete")
    tab.select(3)
    tab.server.kill()
    tab.page.keyboard.press("Delete")
    expect(tab.page.locator("#saved")).to_contain_text("Not saved")
    tab.server.start()
    tab.settle()
    tab.page.reload()
    expect(tab.page.locator("#track-count")).to_have_text("1")
    assert list(spans(tab.saved())) == [1]


def test_ground_points_lines_and_zones_are_saved_as_they_are_made(tab):
    path = tab.server.folder / "clip.marks.json"
    tab.button("Measure")
    for pixel, typed in ((20, 90), "0 0"), ((120, 90), "4,5 0"), ((100, 30), "0 6"), ((40, 30), "4.5 6"):
        tab.click(*pixel)
        tab.page.keyboard.type(typed.split()[0])
        tab.press("Tab")
        tab.page.keyboard.type(typed.split()[1])
    tab.press("Enter")
    expect(tab.page.locator("#verdict")).to_contain_text("exchanged")
    for point, x in (3, "4.5"), (4, "0"):
        tab.page.get_by_label(f"x of point {point}").fill(x)
    tab.press("Enter")
    tab.drag(40, 30, 35, 30)
    expect(tab.page.locator("#verdict")).to_contain_text("squares of 1 m")
    assert np.allclose(read_calibration(path).to_ground(np.array([[35, 30], [120, 90]])), [[0, 6], [4.5, 0]], atol=0.05)

    tab.press("j")
    tab.click(82, 95)
    tab.click(82, 60)
    tab.page.keyboard.type("<b>door")
    tab.press("Enter", "z")
    for corner in (90, 20), (125, 20), (125, 55), (90, 55), (90, 20):
        tab.click(*corner)
    tab.button("Remove zone 1")
    assert not read_marks(path).zones
    tab.press("Control+z")
    counts = count(tab.saved().tracks(), marks=path)
    assert (list(counts.lines), counts.zones["zone 1"]["max_dwell_frames"]) == (["<b>door"], 60)

    tab.page.reload()
    tab.shows(1)
    tab.press("g")
    expect(tab.page.get_by_label("Name of line 1")).to_have_value("<b>door")
    expect(tab.page.locator("#uses")).to_contain_text("trackwright scene lift clip.review")
    tab.press("Escape")
    expect(tab.page.locator("#doubts")).to_be_visible()
    assert spans(tab.saved()) == LOADED
