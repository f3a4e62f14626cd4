"""The scene in a browser, drawn by viser."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from trackwright.core.arrays import Floats, Image
from trackwright.core.observations import DEFAULT_FPS
from trackwright.io.drawing import draw_tracks
from trackwright.io.formats import read_tracks
from trackwright.scene.building.keyframes import shrink
from trackwright.scene.viewing.private_server import private_server
from trackwright.scene.viewing.stage import Stage, View
from trackwright.scene.viewing.texture import ground_texture

_MAX_POINTS, _MAX_LINES, _MAX_LABELS = 1_000_000, 100_000, 60
_POINT_METRES = 0.08
_TRAIL_SECONDS = 3.0
_REDRAWS_A_SECOND = 20
_PICTURE_SIDE = 480
_SPEEDS = {"0.25": 0.25, "0.5": 0.5, "1": 1.0, "2": 2.0, "4": 4.0, "16": 16.0}
_WHITE = 235, 235, 235
_PAWN = np.array([(0, 0), (0.16, 0), (0.2, 1.25), (0.06, 1.42), (0.13, 1.52), (0.12, 1.64), (0, 1.7)])
"""The outline of a marker as tall as a person: radius and height."""


def serve(stage: Stage, port: int, announce: Callable[[str], object]) -> None:
    """Run until interrupted. `announce` is given the page's address."""
    with private_server(port) as server:
        viewer = Viewer(server, stage)
        announce(f"http://127.0.0.1:{server.get_port()}/")
        while True:
            before = time.monotonic()
            viewer.draw()
            time.sleep(max(0.005, before + 1 / _REDRAWS_A_SECOND - time.monotonic()))
            viewer.advance(time.monotonic() - before)


class Viewer:
    """All drawing is done by the thread that calls `draw`, so a slow video skips frames and queues none."""

    def __init__(self, server: viser.ViserServer, stage: Stage) -> None:
        self.server, self.stage = server, stage
        self.origin = np.append(stage.bounds.mean(0), 0)
        """Is drawn at 0, since a browser's 32-bit floats cannot hold map coordinates."""
        self.extent = float(np.ptp(stage.bounds, axis=0).max())
        self.lift = np.array([0, 0, self.extent / 1000]) - self.origin
        """Keeps lines from flickering in the ground."""
        self.labels: dict[int, Any] = {}
        self.drawn: float | None = None
        self._add_controls()
        self._add_scenery()
        self._add_paths()
        self._aim()
        self.cameras = [_Camera(self, number, view) for number, view in enumerate(stage.views)]
        self.draw()

    def _add_controls(self) -> None:
        gui, sources = self.server.gui, [view for view in self.stage.views if view.source and view.source.length]
        ends = [view.offset + view.source.times[[0, -1]] for view in sources if view.source]
        times = np.concatenate([self.stage.paths.time, *ends])
        self.start, self.end = (float(times.min()), float(times.max())) if len(times) else (0.0, 0.0)
        self.frame_seconds = 1 / max((view.source.fps for view in sources if view.source), default=DEFAULT_FPS)
        self.now = self.slid = round(self.start, 2)
        shown = self.end > self.start
        self.slider: Any = gui.add_slider("Time (s)", self.now, round(self.end, 2), 0.01, self.now, visible=shown)
        self.playing = gui.add_checkbox("Play", False, visible=shown)
        self.speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1", visible=shown)
        self.whole_paths = gui.add_checkbox("Whole paths", True, visible=shown)
        self.count: Any = gui.add_number("Present", 0, disabled=True, visible=shown)

    def _add_scenery(self) -> None:
        scene, stage, (width, depth) = self.server.scene, self.stage, np.ptp(self.stage.bounds, axis=0).tolist()
        scene.configure_default_lights(cast_shadow=False)
        if stage.cloud:
            points, colours = (part[:: len(part) // _MAX_POINTS + 1] for part in stage.cloud)
            size = self.extent / np.clip(5 * len(points) ** 0.5, 250, 1500)
            size = min(size, _POINT_METRES * max(1, self.extent / 50))
            looks: dict[str, Any] = {"point_size": size, "point_shape": "circle", "precision": "float32"}
            cloud = scene.add_point_cloud(
                "/cloud", points - self.origin, (40 + 0.84 * colours).astype(np.uint8), **looks
            )
            sizing = self.server.gui.add_slider("Point size", 0.2, 4.0, 0.1, 1.0)
            sizing.on_update(lambda _: setattr(cloud, "point_size", float(size * sizing.value)))
        if (texture := ground_texture(stage)) is not None:
            texture[..., :3] = 0.55 * texture[..., :3]  # The paths' colours are light.
            # An image's rows run along its y, as a camera's do.
            scene.add_image("/ground", texture[..., [2, 1, 0, 3]], width, depth, wxyz=(0, 1, 0, 0), cast_shadow=False)
        else:
            cell = 10.0 ** round(np.log10(self.extent / 30))
            lines: dict[str, Any] = {
                "cell_size": cell,
                "section_size": 5 * cell,
                "fade_distance": 10 * self.extent,
                "shadow_opacity": 0,
            }
            centre = np.round(self.origin / (5 * cell)) * 5 * cell - self.origin
            sides = (np.ceil(np.array([width, depth]) / (10 * cell)) * 10 * cell).tolist()
            scene.add_grid("/grid", *sides, cell_color=(60,) * 3, section_color=(95,) * 3, position=centre, **lines)

    def _aim(self) -> None:
        """At the ground and the cameras, from behind the first of them, so that the scene lies as in its video."""
        cameras = np.concatenate([np.empty((0, 3)), *(view.path for view in self.stage.views)]) - self.origin
        corners = np.pad(self.stage.bounds, ((0, 0), (0, 1))) - self.origin
        shown = np.concatenate([corners, cameras[np.linalg.norm(cameras, axis=1) < 1.5 * self.extent]])
        middle = (shown.min(0) + shown.max(0)) * [0.5, 0.5, 0.3]
        bearing = (np.arctan2(cameras[0, 1], cameras[0, 0]) if len(cameras) else -np.pi / 2) - 0.6
        away = 0.85 * np.linalg.norm(np.ptp(shown, axis=0)) * np.array([np.cos(bearing), np.sin(bearing), 0.5])
        eye = self.server.initial_camera
        eye.position, eye.look_at, eye.fov, eye.far = middle + away, middle, 0.8, 100 * self.extent

    def _add_paths(self) -> None:
        scene, paths, steps = self.server.scene, self.stage.paths, self.stage.steps
        rows = np.arange(len(paths))
        # Each line leaps some rows of a long table, but never past the end of its path.
        stride, ends = len(steps) // _MAX_LINES + 1, np.setdiff1d(rows, steps, assume_unique=True)
        first = steps[(steps - np.append(0, ends + 1)[np.searchsorted(ends, steps)]) % stride == 0]
        pairs = np.column_stack([first, np.minimum(first + stride, ends[np.searchsorted(ends, first)])])
        self.whole = self.add_lines("/paths", paths.position[pairs], self.stage.colours[pairs] * 0.9, 2)
        self.trails = self.add_lines("/trails", np.empty((0, 2, 3)), _WHITE, 4)
        self.by_time = np.argsort(paths.time, kind="stable")
        self.times = paths.time[self.by_time]
        self.following = rows.copy()
        self.following[steps] += 1
        self.longest_step = float((paths.time[self.following] - paths.time).max(initial=0))
        pawn = _lathe(_PAWN * min(1, self.extent / 8))
        self.tall = pawn[0][:, 2].max()
        self.pawns = scene.add_batched_meshes_simple("/people", *pawn, np.empty((0, 4)), np.empty((0, 3)), lod="off")

    def add_lines(self, name: str, ends: Floats, colours: Any, pixels: float) -> viser.LineSegmentsHandle:
        points, colours = ends + self.lift, np.asarray(colours, np.uint8)
        return self.server.scene.add_line_segments(name, points, colours, thickness=pixels, thickness_units="screen")

    def advance(self, seconds: float) -> None:
        """Follow the slider if it was moved, and otherwise play on."""
        if self.slider.value != self.slid:
            self.now = self.slid = self.slider.value
        elif self.playing.value:
            self.now = (
                self.start if self.now >= self.end else min(self.end, self.now + seconds * _SPEEDS[self.speed.value])
            )
            self.slider.value = self.slid = round(self.now, 2)

    def draw(self) -> None:
        self.whole.visible = self.whole_paths.value
        if self.drawn == self.now:
            return
        self.drawn = self.now
        with self.server.atomic():
            self._draw_people(self.now)
            for camera in self.cameras:
                camera.draw(self.now)

    def _draw_people(self, now: float) -> None:
        paths, colours, slack = self.stage.paths, self.stage.colours, self.frame_seconds / 2
        since = now - max(_TRAIL_SECONDS, self.longest_step)
        recent = self.by_time[slice(*np.searchsorted(self.times, [since, now + slack]))]
        passed = (self.following[recent] > recent) & (paths.time[self.following[recent]] < now + slack)
        pairs = np.column_stack([recent, self.following[recent]])
        self.trails.points = (paths.position[pairs[passed]] + 2 * self.lift + self.origin).astype(np.float32)
        self.trails.colors = colours[pairs[passed]]

        rows, later = pairs[~passed & (paths.time[pairs[:, 1]] > now - slack)].T
        share = ((now - paths.time[rows]) / (paths.time[later] - paths.time[rows]).clip(1e-9)).clip(0, 1)[:, None]
        places = paths.position[rows] * (1 - share) + paths.position[later] * share - self.origin
        self.pawns.batched_wxyzs = np.tile(np.float32([1, 0, 0, 0]), (len(rows), 1))  # type: ignore[arg-type]
        self.pawns.batched_positions = places.astype(np.float32)
        self.pawns.batched_colors = colours[rows]
        self.count.value = len(rows)
        named = dict(zip(paths.id[rows].tolist(), places, strict=True)) if len(rows) <= _MAX_LABELS else {}
        for identity in self.labels.keys() - named.keys():
            self.labels.pop(identity).remove()
        for identity, place in named.items():
            if identity not in self.labels:
                label = self.server.scene.add_label(f"/labels/{identity}", str(identity), anchor="bottom-center")
                self.labels[identity] = label
            self.labels[identity].position = place + np.array([0, 0, 1.05 * self.tall])


class _Camera:
    """A view's frustum in the scene, and its frame there and in the panel."""

    def __init__(self, viewer: Viewer, number: int, view: View) -> None:
        self.viewer, self.view, self.name = viewer, view, f"/cameras/{number}"
        self.footage = view.source.footage if view.source else None
        self.tracks = (
            read_tracks(view.tracks).by_frame() if self.footage and view.tracks and view.tracks.exists() else None
        )
        self.number: int | None = 0
        self.frustum: viser.CameraFrustumHandle | None = None
        self.panel = (
            viewer.server.gui.add_image(np.zeros((1, 1, 3), np.uint8), label=view.name) if self.footage else None
        )
        if len(view.path) > 1:
            path = view.path[:: len(view.path) // 5000 + 1]
            viewer.add_lines(f"/routes/{number}", np.stack([path[:-1], path[1:]], 1), _WHITE, 2)

    def draw(self, now: float) -> None:
        number, calibration = self.view.frame_at(now), self.view.camera
        if number == self.number:
            return
        self.number, picture = number, self._picture(number)
        if self.panel and self.footage:
            width, height = self.footage.frame_size
            self.panel.image = np.zeros((max(1, 64 * height // width), 64, 3), np.uint8) if picture is None else picture
            self.panel.label = f"{self.view.name}: " + (f"frame {number}" if number else "not recording")
        pose = calibration.pose(number or 0) if calibration else None
        if calibration and pose and not self.frustum:
            width, height = calibration.frame_size or 2 * pose.intrinsics[:2, 2]
            shape = 2 * float(np.arctan(height / 2 / pose.intrinsics[1, 1])), float(width / height)
            looks: dict[str, Any] = {"color": _WHITE, "thickness": 1.5, "thickness_units": "screen", "format": "jpeg"}
            self.frustum = self.viewer.server.scene.add_camera_frustum(
                self.name, *shape, scale=self.viewer.extent / 40, **looks
            )
        if self.frustum:
            self.frustum.visible = pose is not None
            if pose:
                self.frustum.wxyz = np.roll(Rotation.from_matrix(pose.rotation.T).as_quat(), 1)
                self.frustum.position = pose.position - self.viewer.origin
                self.frustum.image = picture

    def _picture(self, number: int | None) -> Image | None:
        """Small, in red, green and blue, with the boxes."""
        image = self.footage.image(number) if self.footage and number else None
        if image is None or number is None:
            return None
        small = shrink(image, _PICTURE_SIDE)
        if self.tracks is not None:
            boxes = self.tracks[slice(*np.searchsorted(self.tracks.frame, [number, number + 1]))]
            boxes.box = boxes.box * small.shape[1] / image.shape[1]
            small = draw_tracks(small, boxes, number)
        return small[..., ::-1]


def _lathe(outline: Floats, sides: int = 10) -> tuple[Floats, Any]:
    """The vertices and triangles of an outline turned about the vertical."""
    round_about = np.outer(outline[:, 0], np.exp(2j * np.pi * np.arange(sides) / sides)).ravel()
    below = np.arange((len(outline) - 1) * sides)
    beside = below - below % sides + (below + 1) % sides
    faces = np.array([[below, beside, beside + sides], [below, beside + sides, below + sides]]).transpose(0, 2, 1)
    return np.column_stack([round_about.real, round_about.imag, outline[:, 1].repeat(sides)]), faces.reshape(-1, 3)
