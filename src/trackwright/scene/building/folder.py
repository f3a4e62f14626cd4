"""The folder that `scene build` writes. Nothing here needs pycolmap.

scene.json              `Built`: the videos, and where the model's images are
model/, images/         the COLMAP model, in metres with the ground at z = 0, and its pictures
cloud.ply               its points
cameras/NAME.npz        each video's lens, and its pose in every frame that has one
tracks/NAME.csv         each video's tracks
trajectories/NAME.csv   and where they are on the ground
"""

import json
from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveFloat, ValidationError

from trackwright.core.camera import Camera
from trackwright.core.errors import InputError
from trackwright.io.atomic import PathLike, atomic_path
from trackwright.io.files import reading
from trackwright.io.paths import stored_path
from trackwright.scene.cameras.calibration import Pinhole

INDEX, MODEL, IMAGES, CLOUD = "scene.json", "model", "images", "cloud.ply"
_STAMP = {"format": "trackwright-scene", "version": 1}


class BuiltVideo(BaseModel):
    name: str
    source: Path
    """For `find_source`."""
    fps: PositiveFloat | None
    """None where neither the footage nor the user stated one."""
    frame_size: tuple[int, int]


class Built(BaseModel):
    folder: Path
    images: Path
    videos: list[BuiltVideo] = []
    failed: dict[str, str] = {}
    """The videos that this run could not place, and why. They are not stored."""

    def tracks_file(self, name: str) -> Path:
        return self.folder / "tracks" / f"{name}.csv"

    def trajectories_file(self, name: str) -> Path:
        return self.folder / "trajectories" / f"{name}.csv"

    def camera_file(self, name: str) -> Path:
        return self.folder / "cameras" / f"{name}.npz"

    def video(self, name: str | None = None) -> BuiltVideo:
        """`name` may be left out if there is only one."""
        chosen = [video for video in self.videos if name in (None, video.name)]
        if len(chosen) != 1:
            names = ", ".join(video.name for video in self.videos)
            advice = f"Choose one of its videos with --name: {names}." if names else "Add one with `scene build --add`."
            raise InputError(f"{self.folder} has {'several cameras' if chosen else 'no such video'}. {advice}")
        return chosen[0]

    def camera(self, name: str | None = None) -> Pinhole:
        """That of the `video` of this name."""
        video = self.video(name)
        path = self.camera_file(video.name)
        with reading(path, "a camera"), np.load(path) as stored:
            camera = Camera(stored["intrinsics"], stored["rotation"], stored["position"])
            footage = {"frame_size": video.frame_size, "fps": video.fps}
            return Pinhole(camera, stored["distortion"], stored.get("frames"), **footage)  # type: ignore[arg-type]

    def save_camera(self, name: str, camera: Pinhole) -> None:
        arrays = {key: getattr(camera.camera, key) for key in ("intrinsics", "rotation", "position")}
        arrays |= {"distortion": camera.distortion} | ({} if camera.frames is None else {"frames": camera.frames})
        with atomic_path(self.camera_file(name)) as temporary:
            np.savez_compressed(temporary, **arrays)

    def save(self) -> None:
        videos = [
            video.model_dump() | {"source": stored_path(video.source, self.folder).as_posix()} for video in self.videos
        ]
        index = _STAMP | {"images": stored_path(self.images, self.folder).as_posix(), "videos": videos}
        with atomic_path(self.folder / INDEX) as temporary:
            temporary.write_text(json.dumps(index, indent=2))


def is_built(path: PathLike) -> bool:
    return (Path(path) / INDEX).is_file()


def read_built(folder: PathLike) -> Built:
    """What `scene build` wrote to `folder`, with paths that can be opened from here."""
    folder = Path(folder)
    if not is_built(folder):
        raise InputError(f"{folder} has no {INDEX}. Give a folder that `trackwright scene build` wrote.")
    with reading(folder / INDEX, "the result of `scene build`"):
        stored = json.loads((folder / INDEX).read_bytes())
        if stored["format"] != _STAMP["format"]:
            raise InputError("it was not written by `trackwright scene build`.")
        if stored["version"] != _STAMP["version"]:
            raise InputError(f"it has format version {stored['version']}, and needs a newer Trackwright.")
        try:
            built = Built(folder=folder, images=folder / stored["images"], videos=stored["videos"])
        except ValidationError as error:
            raise ValueError(f"{error.errors()[0]['loc'][-1]}: {error.errors()[0]['msg']}") from None
    for video in built.videos:
        video.source = (folder / video.source).resolve()
    return built
