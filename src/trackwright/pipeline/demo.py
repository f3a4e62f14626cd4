"""The whole product on a generated scene, with nothing to download."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
_RECEIPT = ".trackwright-demo"
"""Lists the SHA-256 of each file that a demo put in the folder. Only such files are replaced."""


def demo_scene() -> Scene:
    """Its seed is chosen for how the picture looks."""
    return generate_scene(338, SceneSettings(seconds=10, fps=20))


def run_demo(folder: Path, scene: Scene) -> Scores:
    """Write `scene` as a sequence in `folder`, with its `TRACKS` and their `RENDERING`, and score them."""
    with drafting(folder, (*SEQUENCE_FILES, TRACKS, RENDERING)) as draft:
        write_sequence(scene, draft)
        tracks = track(draft)
        tracks.save(draft / TRACKS)
        render(find_source(draft), tracks, draft / RENDERING)
        return evaluate(draft, draft / TRACKS)


@contextmanager
def drafting(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder to write the files `names` in. They are then copied to `folder`, where they replace only a demo's."""
    _earlier_digests(folder, names)
    with TemporaryDirectory() as temporary:
        draft = Path(temporary) / "demo"
        yield draft
        # The receipt goes first and covers old and new, so a run that is cut short can be repeated.
        digests = _earlier_digests(folder, names) | {_digest(draft / name) for name in names}
        (draft / _RECEIPT).write_text("".join(f"{digest}\n" for digest in sorted(digests)))
        for name in (_RECEIPT, *names):
            with atomic_path(folder / name) as path:
                shutil.copyfile(draft / name, path)


def _earlier_digests(folder: Path, names: Sequence[str]) -> set[str]:
    """Those in the receipt. Refuses to replace any file that is not as an earlier demo left it."""
    for name in (_RECEIPT, *names):
        check_destination(folder / name)
    receipt = (folder / _RECEIPT).read_text(errors="replace").split() if (folder / _RECEIPT).exists() else []
    for path in (folder / name for name in names):
        if path.exists() and _digest(path) not in receipt:
            raise InputError(f"{path} is not the demo's, or has changed since. Choose another folder with -o.")
    return set(receipt)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
