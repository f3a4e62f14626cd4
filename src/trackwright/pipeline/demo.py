"""The whole product on a generated scene, with nothing to download."""

import hashlib
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from trackwright.core.errors import InputError
from trackwright.evaluation.scores import Scores, evaluate
from trackwright.io.atomic import atomic_path, check_destination
from trackwright.io.render import render
from trackwright.io.sources import find_source
from trackwright.pipeline.track import track
from trackwright.synthetic.scene import Scene, SceneSettings, generate_scene
from trackwright.synthetic.sequence import SEQUENCE_FILES, write_sequence

TRACKS, RENDERING = "tracks.txt", "tracks.mp4"
_FILES = (*SEQUENCE_FILES, TRACKS, RENDERING)
_RECEIPT = ".trackwright-demo"
"""Lists the SHA-256 of each file that a demo put in the folder. Only such files are replaced."""


def demo_scene() -> Scene:
    """Its seed is chosen for how the picture looks."""
    return generate_scene(338, SceneSettings(seconds=10, fps=20))


def run_demo(folder: Path, scene: Scene) -> Scores:
    """Write `scene` as a sequence in `folder`, with its `TRACKS` and their `RENDERING`, and score them."""
    _earlier_digests(folder)
    with TemporaryDirectory() as temporary:
        draft = write_sequence(scene, Path(temporary) / "demo")
        tracks = track(draft)
        tracks.save(draft / TRACKS)
        render(find_source(draft), tracks, draft / RENDERING)
        scores = evaluate(draft, draft / TRACKS)

        # The receipt goes first and covers old and new, so a run that is cut short can be repeated.
        digests = _earlier_digests(folder) | {_digest(draft / name) for name in _FILES}
        (draft / _RECEIPT).write_text("".join(f"{digest}\n" for digest in sorted(digests)))
        for name in (_RECEIPT, *_FILES):
            with atomic_path(folder / name) as path:
                shutil.copyfile(draft / name, path)
    return scores


def _earlier_digests(folder: Path) -> set[str]:
    """Those of the files that the demo would replace. Refuses any that is not as an earlier demo left it."""
    for name in (_RECEIPT, *_FILES):
        check_destination(folder / name)
    receipt = (folder / _RECEIPT).read_text(errors="replace").split() if (folder / _RECEIPT).exists() else []
    found = {folder / name: _digest(folder / name) for name in _FILES if (folder / name).exists()}
    for path, digest in found.items():
        if digest not in receipt:
            raise InputError(f"{path} is not the demo's, or has changed since. Choose another folder with -o.")
    return set(found.values())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
