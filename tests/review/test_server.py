import time

import cv2
import numpy as np
import pytest
from clips import make_clip, number_in
from fastapi.testclient import TestClient
from reviewing import spans, walk

import trackwright as tw
from trackwright.io.formats import FORMATS
from trackwright.io.sources import find_source
from trackwright.review import pictures
from trackwright.review.editor import Editor
from trackwright.review.opening import create_project
from trackwright.review.server import listen, make_app
from trackwright.scene.marks import read_marks


@pytest.fixture
def editor(tmp_path):
    source = find_source(make_clip(tmp_path / "clip.mp4"))
    editor = Editor(create_project(tmp_path / "clip.review", source, walk(1, 1, 40)))
    yield editor
    editor.pictures.close()


@pytest.fixture
def client(editor):
    """Calls the application directly, with no socket."""
    return TestClient(make_app(editor), base_url="http://127.0.0.1:8000")


def edit(client, action, base=None, revision=None, headers=None, **arguments):
    query = {"action": action, "base": base or client.get("/api/pulse").json()["revision"]}
    return client.post(
        "/api/edit", params=query | {"revision": revision or time.time_ns()}, json=arguments, headers=headers
    )


def upload(client, name, content):
    query = {"name": name, "base": client.get("/api/pulse").json()["revision"], "revision": time.time_ns()}
    return client.post("/api/import", params=query, content=content)


def decoded(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)


def test_an_edit_sent_twice_is_made_once_and_a_stale_one_never(client, editor):
    base = editor.project.revision
    assert [edit(client, "draw", base, "a", frame=1, box=[0, 0, 9, 9]).status_code for _ in "12"] == [200, 200]
    assert edit(client, "delete", base, "b", track=1, frame=1, extent="track").status_code == 409
    assert sorted(spans(editor.project)) == [1, 2]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test:8000"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_origins_and_host_names_are_refused(client, editor, headers):
    assert client.get("/api/frame?number=1", headers=headers).status_code == 403
    assert edit(client, "split", headers=headers, track=1, frame=5).status_code == 403
    assert editor.project.position == 0


@pytest.mark.parametrize(
    "path", ["/docs", "/redoc", "/openapi.json", "/server.py", "/..%2Fserver.py", "/?name=../server.py"]
)
def test_nothing_but_the_page_is_served(client, path):
    assert client.get(path).status_code == 404


def test_the_page_may_load_nothing_from_elsewhere(client):
    assert "default-src 'self'" in client.get("/").headers["content-security-policy"]


def test_requests_are_not_traced_even_where_a_provider_is_set(editor, monkeypatch):
    from opentelemetry import trace

    class Provider(trace.NoOpTracerProvider.__base__):
        def get_tracer(self, *arguments, **keywords):
            pytest.fail("a request was traced")

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert TestClient(make_app(editor), base_url="http://localhost").get("/api/pulse").status_code == 200


def test_the_server_listens_on_loopback_and_explains_a_taken_port():
    with listen(0) as listener:
        address, port = listener.getsockname()
        assert address == "127.0.0.1"
        with pytest.raises(tw.InputError, match="--port"):
            listen(port)


def test_frames_are_exact_in_any_order(client):
    numbers = [33, 2, 40, 13, 12]
    assert [number_in(decoded(client.get(f"/api/frame?number={number}").content)) for number in numbers] == numbers
    assert client.get("/api/frame?number=41").status_code == 204


def test_a_video_too_long_for_full_previews_has_small_ones(editor, monkeypatch, tmp_path):
    monkeypatch.setattr(pictures, "_PREVIEW_BYTES", 70_000)
    small = pictures.Pictures(editor.project.source.footage)
    while small.prepared < 40:
        time.sleep(0.01)
    preview, sharp = (decoded(small.frame(21, sharp)) for sharp in (False, True))
    assert preview.shape[1] < sharp.shape[1] == 128
    assert number_in(cv2.resize(preview, (128, 96))) == number_in(sharp) == 21


@pytest.mark.parametrize("format", [each for each in FORMATS.values() if each.writer], ids=lambda each: each.name)
def test_edits_survive_export_and_import(client, editor, format):
    edit(client, "split", track=1, frame=15)
    edit(client, "place", track=2, frame=20, box=[30, 30, 50, 60])
    edited = editor.project.tracks()
    exported = client.get("/api/export", params={"format": format.name}).content
    edit(client, "delete", track=1, frame=1, extent="track")
    assert upload(client, f"mine{format.extension}", exported).status_code == 200
    assert editor.project.tracks().id.tolist() == edited.id.tolist()
    assert np.allclose(editor.project.tracks().box, edited.box, atol=0.01)
    edit(client, "undo")
    assert list(spans(editor.project)) == [2]


def test_a_bad_import_is_named_and_loses_nothing(client, editor):
    refusal = upload(client, "my tracks.txt", b"1,1,0,0,5,5,1\n1,1,9,9,5,5,1\n")
    assert refusal.json()["message"].startswith("my tracks.txt: identity 1 is in frame 1 twice")
    assert editor.project.position == 0


def test_a_class_name_stays_text_in_a_spreadsheet(client):
    edit(client, "classify", track=1, name="=1+1")
    assert "'=1+1" in client.get("/api/export?format=csv").text


def test_marks_are_saved_beside_the_project_and_never_over_newer_or_unreadable_ones(client, editor, tmp_path):
    def save(base, name):
        return client.post("/api/marks", params={"base": base}, json={"lines": [{"name": name, "points": ends}]})

    path, ends = tmp_path / "clip.marks.json", [[0, 0], [9, 9]]
    base = client.get("/api/project").json()["marked"]["revision"]
    assert [save(base, name).status_code for name in ("", "door", "door", "gate")] == [422, 200, 200, 409]
    marks, source = read_marks(path), editor.project.source
    assert (marks.lines[0].name, marks.frame_size, marks.fps) == ("door", source.frame_size, source.fps)
    path.write_text("{ damaged")
    assert "clip.marks.json" in client.get("/api/project").json()["marked"]["fault"]
    assert (save(base, "door").status_code, path.read_text()) == (422, "{ damaged")
