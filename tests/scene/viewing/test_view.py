"""`scene view`: its exports, its server and its page."""

import base64
import json
import re
import signal
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from browsing import CHROMIUM, chromium
from playwright.sync_api import expect

from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.io.drawing import colour_of
from trackwright.io.video_writer import write_video
from trackwright.scene.cameras.calibration import Pinhole
from trackwright.scene.cloud import Cloud, read_ply, write_ply
from trackwright.scene.syncing.folder import SyncedView, Synchronised, write_index
from trackwright.scene.trajectories import Trajectories, read_trajectories
from trackwright.scene.viewing.stage import load_stage
from trackwright.scene.viewing.texture import ground_texture
from trackwright.scene.viewing.view import export_scene

FROM_ABOVE = Camera(np.array([[80.0, 0, 80], [0, 80, 60], [0, 0, 1]]), np.diag([1.0, -1, -1]), np.array([4.0, 3, 8]))


def walkers():
    """One crosses for 4 s, and is not placed in one frame. Two stands at (6, 5) for the second half."""
    frame = np.r_[1:41, 21:41]
    position = np.r_[np.linspace([0, 1, 0], [8, 1, 0], 40), [[6, 5, 0]] * 20]
    position[10] = np.nan
    return Trajectories(frame=frame, id=[1] * 40 + [2] * 20, position=position, time=(frame - 1) / 10)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The video shows a red spot on the ground at (2, 5), and something that passes."""
    monkeypatch.chdir(tmp_path)
    walkers().save("paths.csv")
    still = cv2.circle(np.full((120, 160, 3), 120, np.uint8), (60, 40), 6, (0, 0, 255), -1)
    write_video((cv2.circle(still.copy(), (4 * n, 80), 6, (0, 255, 0), -1) for n in range(40)), "clip.mp4", 10)
    write_ply("cloud.ply", Cloud(np.random.default_rng(0).uniform(0, 6, (50, 3)), np.full((50, 3), 200)))
    return tmp_path


def test_the_ground_is_painted_in_its_place_without_what_moves(home):
    stage = load_stage("paths.csv", source="clip.mp4", camera=Pinhole(FROM_ABOVE))
    texture, (low, high) = ground_texture(stage).astype(int), stage.bounds
    y, x = np.nonzero(texture[..., 2] - texture[..., 1] > 150)
    spot = low + [x.mean() / texture.shape[1], 1 - y.mean() / texture.shape[0]] * (high - low)
    assert spot == pytest.approx([2, 5], abs=0.1)
    assert (texture[..., 1] - texture[..., 2]).max() < 40


def test_ply_and_csv_hold_the_positions(home):
    export_scene("paths.csv", ["out.ply", "out.csv"], cloud="cloud.ply")
    points, colours = read_ply("out.ply")
    assert points == pytest.approx(np.r_[walkers().position[walkers().placed], read_ply("cloud.ply").points], abs=1e-4)
    assert tuple(colours[0]) == colour_of(1)[::-1]
    assert b"element edge 57\n" in (home / "out.ply").read_bytes()
    assert read_trajectories("out.csv").position == pytest.approx(walkers().position, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("name", ["out.glb", "out.gltf"])
def test_gltf_opens_in_another_program_upright_and_at_map_coordinates(home, name):
    trimesh, shift = pytest.importorskip("trimesh"), np.array([500_000, 5_000_000, 0])
    camera = Pinhole(replace(FROM_ABOVE, position=FROM_ABOVE.position + shift))
    export_scene(replace(walkers(), position=walkers().position + shift), name, source="clip.mp4", camera=camera)
    scene = trimesh.load(name)
    assert {"track 1", "track 2", "ground", "camera clip"} <= set(scene.graph.nodes)
    for node, expected in ("track 2", [500_006, 0, -5_000_005]), ("camera clip", [500_004, 8, -5_000_003]):
        matrix, geometry = scene.graph[node]
        assert (matrix @ [*scene.geometry[geometry].vertices[0], 1])[:3] == pytest.approx(expected, abs=1e-3)


def test_names_stay_text_in_gltf(home):
    (home / "clip.mp4").rename(home / 'a"b.mp4')
    export_scene("paths.csv", "out.gltf", source='a"b.mp4', camera=Pinhole(FROM_ABOVE))
    document = json.loads((home / "out.gltf").read_text())
    assert 'camera a"b' in [node["name"] for node in document["nodes"]]
    assert (
        len(base64.b64decode(document["buffers"][0]["uri"].partition(",")[2])) == document["buffers"][0]["byteLength"]
    )


def test_the_pictures_have_y_upwards_and_the_heat_where_somebody_stood(home):
    export_scene("paths.csv", "plot.png", heat_map="heat.png")
    plot, heat = cv2.imread("plot.png"), cv2.imread("heat.png")
    crossing, standing = (np.argwhere((plot == colour_of(identity)).all(2)) for identity in (1, 2))
    assert np.ptp(crossing[:, 1]) > 800 and standing[:, 0].max() < crossing[:, 0].min()
    hottest = np.argwhere((heat[:, :-100, 0] < 170) & (heat[:, :-100, 1] > 200)).mean(0)
    assert hottest == pytest.approx(np.median(standing, axis=0), abs=8)


def test_the_pictures_hold_a_short_excursion_but_no_wild_position():
    position = np.r_[np.linspace([0, 0, 0], [10, 10, 0], 998), [[14, 5, 0], [5, 500, 0]]]
    _, high = load_stage(Trajectories(frame=np.r_[1:1001], id=[1] * 1000, position=position)).bounds
    assert high[0] > 14 and high[1] < 14


def test_exports_need_no_extra(home):
    code = "import sys; sys.modules.update(dict.fromkeys(['viser', 'pycolmap', 'trimesh', 'matplotlib']))\n"
    command = [sys.executable, "-c", code + "from trackwright.cli.main import main; main()", "scene", "view"]
    outputs = ["-o", "a.ply", "-o", "a.glb", "-o", "a.png", "--heat-map", "b.png"]
    subprocess.run([*command, "paths.csv", "--cloud", "cloud.ply", *outputs], check=True)
    assert all((home / name).stat().st_size for name in outputs[1::2])


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["a.png", "paths.csv"], "overwrite"),
        ("cloud.ply", "overwrite"),
        ("a.obj", "must end in"),
        (["a.png"] * 2, "one"),
    ],
)
def test_bad_outputs_are_refused_before_any_is_written(home, outputs, message):
    with pytest.raises(InputError, match=message):
        export_scene("paths.csv", outputs, cloud="cloud.ply")
    assert not (home / "a.png").exists()


def test_a_frame_of_the_footage_is_not_written_over(home):
    (home / "frames").mkdir()
    for name in ("frames/1.png", "frames/2.png"):
        cv2.imwrite(name, np.zeros((120, 160, 3), np.uint8))
    with pytest.raises(InputError, match="overwrite"):
        export_scene("paths.csv", "frames/1.png", source="frames")


def test_nothing_to_show_gets_a_message():
    with pytest.raises(InputError, match="nothing to show"):
        load_stage(walkers()[10])


HEADER = "ply\r\nformat {} 1.0\r\ncomment é\r\nelement vertex {}\r\n{}element face 0\r\nend_header\r\n"
COLUMNS = "".join(f"property float32 {name}\r\n" for name in ("z", "nx", "x", "y", "red", "green", "blue"))


@pytest.mark.parametrize("form", ["ascii", "binary_big_endian"])
def test_ply_is_read_as_other_programs_write_it(tmp_path, form):
    row = [3, 0, 1, 2, 1, 0, 0.2]
    body = " ".join(map(str, row)).encode() + b" \r\n" if form == "ascii" else np.array(row, ">f4").tobytes()
    (tmp_path / "a.ply").write_bytes(HEADER.format(form, 1, COLUMNS).encode() + body)
    assert [part.tolist() for part in read_ply(tmp_path / "a.ply")] == [[[1, 2, 3]], [[255, 0, 51]]]
    for count, message in (0, "empty"), (10**12, "ends after 1 of"):
        (tmp_path / "a.ply").write_bytes(HEADER.format(form, count, COLUMNS).encode() + body)
        with pytest.raises(InputError, match=message):
            read_ply(tmp_path / "a.ply")


def test_the_server_talks_only_to_its_own_page_and_cannot_be_shared():
    viser = pytest.importorskip("viser")
    from websockets.exceptions import ConnectionClosed
    from websockets.sync.client import connect

    from trackwright.scene.viewing.private_server import private_server

    with private_server(0) as server:
        address, options = f"127.0.0.1:{server.get_port()}", {"subprotocols": [f"viser-v{viser.__version__}"]}
        assert server.get_host() == "127.0.0.1"
        assert viser._messages.ShareUrlRequest not in server._websock_server._incoming_handlers
        with connect(f"ws://{address}", origin=f"http://{address}", proxy=None, **options) as own:
            assert own.recv(30)
        with (
            pytest.raises(ConnectionClosed),
            connect(f"ws://{address}", origin="http://other.example", proxy=None, **options) as other,
        ):
            other.recv(30)


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")
def test_the_page_shows_every_camera_on_one_clock_and_plays(home):
    pytest.importorskip("viser")
    (home / "camera.csv").write_text("u,v,x,y\n80,60,4,3\n90,60,5,3\n80,50,4,4\n90,50,5,4\n")
    common = {"source": home / "clip.mp4", "fps": 10, "camera": home / "camera.csv"}
    views = [SyncedView(name="early", offset=0, **common), SyncedView(name="<b>late", offset=1.5, **common)]
    write_index(Synchronised(views=views, trajectories=home / "paths.csv"), "synced")
    command = [sys.executable, "-m", "trackwright", "scene", "view", "synced", "--cloud", "cloud.ply", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, requests, errors = re.search(r"http://127\S+", process.stdout.readline())[0], [], []
            with chromium() as browser:
                page = browser.new_page(viewport={"width": 720, "height": 420})
                page.on("request", lambda request: requests.append(request.url))
                page.on("pageerror", lambda error: errors.append(error.stack))
                page.goto(address)
                expect(page.get_by_text("<b>late: not recording")).to_be_visible(timeout=90_000)
                page.locator("input[type=text]:visible").first.fill("3")
                expect(page.get_by_text("<b>late: frame 16")).to_be_attached(timeout=90_000)
                expect(page.get_by_text("early: frame 31")).to_be_attached()
                expect(page.locator("input[type=text]:disabled")).to_have_value("2")
                picture = cv2.imdecode(np.frombuffer(page.screenshot(timeout=90_000), np.uint8), cv2.IMREAD_COLOR)
                blue, green, red = picture[:, :380].astype(int).T
                assert ((red - green > 100) & (red - blue > 100)).sum() > 20, "The spot on the ground is not drawn."
                page.get_by_label("Play").check()
                expect(page.get_by_text("early: not recording")).to_be_attached(timeout=90_000)
            assert not errors and all(url.removeprefix("blob:").startswith((address, "data:")) for url in requests)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()
