"""One generated scene, filmed with sound by several known cameras that start at known times."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from trackwright.core.camera import Camera
from trackwright.io.sound import Sound
from trackwright.synthetic.motion import Arena, move_camera
from trackwright.synthetic.scene import Scene, film, populate
from trackwright.synthetic.settings import Motion, SceneSettings, View
from trackwright.synthetic.sound import make_noises, record

_STEPS_A_SECOND = 200
"""The world is simulated so finely that a frame can be taken at any time."""


@dataclass(frozen=True, kw_only=True)
class Shot:
    """One camera's recording. Every camera looks at the world's origin."""

    start: float = 0.0
    """In seconds since the event began."""
    seconds: float = 10.0
    fps: float = 20.0
    bearing_degrees: float = 0.0
    """How far round the origin it stands, anticlockwise from the camera that looks along y."""
    view: View = field(default_factory=View)
    sample_rate: int = 44_100


class Filmed(NamedTuple):
    shot: Shot
    scene: Scene
    """A person has the same identity in every camera's truth."""
    sound: Sound


SHOTS = (
    Shot(start=1.0, seconds=11),
    Shot(seconds=10, fps=15, bearing_degrees=115, view=View(tilt_degrees=38, width=16), sample_rate=48_000),
    Shot(start=3.37, seconds=9, bearing_degrees=230, view=View(tilt_degrees=27, width=17), sample_rate=22_050),
)
GATHERING = SceneSettings(frame_size=(960, 540), objects=12, motion=Motion(confined=True, turn=0.5))


def generate_event(seed: int, shots: Sequence[Shot] = SHOTS, settings: SceneSettings = GATHERING) -> list[Filmed]:
    """The same arguments give the same event. The shots take the place of the settings' length, rate and view."""
    rng = np.random.default_rng(seed)
    seconds, width = max(shot.start + shot.seconds for shot in shots), shots[0].view.width
    whole = replace(settings, seconds=seconds, fps=_STEPS_A_SECOND, view=shots[0].view)
    # Those who are free to leave need ground that reaches beyond every picture.
    side, count = (0.8 * width, settings.objects) if settings.motion.confined else (2 * width, 4 * settings.objects)
    world = populate(rng, whole, move_camera(rng, whole, np.zeros(1)), Arena(0j, complex(side, side), 0.0), count)
    noises = make_noises(rng, seconds, width / 2)

    event = []
    for shot in shots:
        own = replace(settings, seconds=shot.seconds, fps=shot.fps, view=shot.view)
        times = np.arange(own.length) / shot.fps
        camera = _turned(move_camera(rng, own, times), shot.bearing_degrees)
        scene = film(world.at(np.rint((shot.start + times) * _STEPS_A_SECOND).astype(np.int64)), own, camera)
        sound = record(rng, noises, camera.position[0], shot.start, shot.seconds, shot.sample_rate)
        event.append(Filmed(shot, scene, sound))
    last = max(filmed.scene.last_identity for filmed in event)
    return [filmed._replace(scene=replace(filmed.scene, last_identity=last)) for filmed in event]


def _turned(camera: Camera, degrees: float) -> Camera:
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    return Camera(camera.intrinsics, camera.rotation @ turn.T, camera.position @ turn.T)
