"""What the page can ask of a project, whatever carries the requests."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from trackwright.core.arrays import Floats, Records
from trackwright.core.errors import InputError
from trackwright.io.formats import FORMATS, read_tracks, write_table
from trackwright.review import edits
from trackwright.review.board import Change
from trackwright.review.doubts import describe, still_open
from trackwright.review.marking import Marking
from trackwright.review.pictures import Pictures
from trackwright.review.project import Project
from trackwright.review.rows import NO_ROWS, between, from_table, joined
from trackwright.review.store import StaleError, check_size

Json = dict[str, Any]
_PATCH_TRACKS, _PATCH_FRAMES = 8, 64


class Editor:
    """Any thread may call it. Edits are made one at a time, and a slow one does not hold up looking."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.pictures = Pictures(project.source.footage) if project.source.footage else None
        self.marking = Marking(project)
        self._editing, self._reading = threading.Lock(), threading.RLock()
        self._suspects: tuple[object, Future[Records]] | None = None

    def overview(self) -> Json:
        with self._editing, self._reading:
            project = self.project
            if project.store.head()[0] != project.revision:  # Another server has the same file open.
                project.load()
                self._suspects = None
            formats = [[each.name, each.title, each.extension] for each in FORMATS.values() if each.writer]
            facts = {"name": project.note("name"), "file": str(project.store.path.resolve()), "formats": formats}
            footage = {"fps": project.fps, "size": self._frame_size, "pixels": bool(self.pictures)}
            return facts | footage | self.marking.describe() | self._state(None)

    def pulse(self) -> Json:
        return {"revision": self.project.revision, "prepared": self.pictures.prepared if self.pictures else 0}

    def boxes(self, first: int, last: int) -> bytes:
        with self._reading:
            return _for_page(self.project.board.window(first, last)).tobytes()

    def patch(self, state: Json, near: int) -> Json | None:
        """The boxes around frame `near` of the tracks that an edit changed, which spares the page asking for all."""
        if state["whole"] or len(identities := [line[0] for line in state["tracks"]]) > _PATCH_TRACKS:
            return None
        first, last = near - _PATCH_FRAMES, near + _PATCH_FRAMES
        rows = joined(between(self._track(identity), first, last) for identity in identities)
        return {"ids": identities, "first": first, "last": last, "values": _for_page(rows).ravel().tolist()}

    def lane(self, identity: int) -> Json:
        """Runs of first frame, last frame and kind (1 if filled plus 2 if edited), and the keyframes."""
        rows = self._track(identity)
        frames, kinds = rows["frame"], rows["filled"] + 2 * rows["held"]
        lasts = np.flatnonzero((np.diff(frames, append=-1) != 1) | (np.diff(kinds, append=-1) != 0))
        firsts = np.append(0, lasts + 1)[:-1]
        runs = np.column_stack([frames[firsts], frames[lasts], kinds[firsts]])
        return {"runs": runs.tolist(), "keys": frames[rows["key"]].tolist()}

    def outline(self, identity: int, frame: int) -> list[float] | None:
        """Where the track would be in a frame in which it has no box."""
        rows = self._track(identity)
        return [float(np.interp(frame, rows["frame"], side)) for side in rows["box"].T] if len(rows) else None

    def thumbnail(self, identity: int) -> bytes:
        rows = self._track(identity)
        if not len(rows) or not self.pictures:
            return b""
        ready = rows[: max(rows["frame"].searchsorted(self.pictures.prepared, "right"), 1)]
        best = ready[(np.nan_to_num(ready["score"]) - 1e9 * ready["filled"]).argmax()]
        return self.pictures.thumbnail(int(best["frame"]), best["box"])

    def doubts(self, limit: int) -> Json:
        """The search runs on a thread of its own, again whenever the tracks have been replaced."""
        with self._reading:
            project = self.project
            replaced = max(project.noted_at("loaded") + project.noted_at("tracked"))
            if self._suspects is None or self._suspects[0] is not project.log[replaced]:
                self._suspects = (
                    project.log[replaced],
                    _in_background(_search, project, [*project.board.tracks.values()]),
                )
            if not self._suspects[1].done():
                return {"searching": True, "count": 0, "doubts": []}
            left = still_open(project, self._suspects[1].result())
            return {
                "searching": False,
                "count": len(left),
                "doubts": [describe(project, each) for each in left[:limit]],
            }

    def edit(self, base: str, revision: str, action: str, arguments: Json) -> Json:
        """Do `action` to the project as it was at `base`. Sending it twice does it once."""
        return self._commit(base, revision, lambda: self._plan(action, arguments), action)

    def load(self, base: str, revision: str, path: Path, name: str) -> Json:
        """Replace every track with those of a file, which the person knows as `name`."""

        def plan() -> tuple[Change, Json]:
            try:
                tracks = read_tracks(path, **self._format_options())
            except InputError as error:
                raise InputError(str(error).replace(str(path), name)) from None
            check_size(rows := from_table(tracks))
            names = {str(number): name for number, name in tracks.class_names.items()}
            notes = {"loaded": True, "reviewed": [], "class_names": names}
            return Change(f"Import {name}", self.project.board.rows(), rows, notes), {}

        return self._commit(base, revision, plan)

    def export(self, path: Path, format: str) -> None:
        with self._reading:
            tracks = self.project.tracks()
        write_table(tracks, path, format, **self._format_options())

    def model(self) -> bytes:
        with self._reading:
            if data := self.project.model_file():
                return data
        raise InputError("There is no model to save until Learn has improved on the built-in one.")

    def _commit(
        self, base: str, revision: str, plan: Callable[[], tuple[Change | None, Json]], action: str = ""
    ) -> Json:
        project = self.project
        with self._editing:
            if project.revision == revision:
                return self._state(None)
            if project.revision != base:
                raise StaleError
            if action in ("undo", "redo"):
                with self._reading:
                    state = self._state(project.undo(revision) if action == "undo" else project.redo(revision))
                return state | {"title": f"Undid: {state['redo']}" if action == "undo" else f"Redid: {state['undo']}"}
            change, remarks = plan()
            if change is None:
                return self._state([]) | remarks
            with self._reading:
                state = self._state(project.commit(change, revision))
            return state | remarks | {"title": change.title, "select": change.select}

    def _plan(self, action: str, arguments: Json) -> tuple[Change | None, Json]:
        if action == "follow" and self.pictures:
            return self.pictures.decoder.submit(edits.plan, self.project, action, arguments).result(), {}
        if action not in ("learn", "track_again"):
            return edits.plan(self.project, action, arguments), {}
        from trackwright.review import learning

        summary, change = (
            learning.learn(self.project) if action == "learn" else ("", learning.track_again(self.project))
        )
        return change, {"summary": summary}

    def _state(self, identities: Iterable[int] | None) -> Json:
        """With a line for each of these tracks, or for all: identity, first and last frame, boxes and class."""
        project, lines = self.project, []
        for identity in project.board.tracks if identities is None else identities:
            if len(rows := self._track(identity)):
                frames = rows["frame"]
                lines.append([identity, frames.item(0), frames.item(-1), len(rows), rows["class_id"].item(0)])
            else:
                lines.append([identity])
        done, undone = project.log[1 : project.position + 1], project.log[project.position + 1 :]
        return {
            "revision": project.revision,
            "whole": identities is None,
            "tracks": lines,
            "length": project.length,
            "reviewed": project.reviewed,
            "classes": project.note("class_names"),
            "undo": done[-1].title if done else None,
            "redo": undone[0].title if undone else None,
            "learned": any(entry.has_model for entry in done),
            "changes": project.note("tracked"),
        }

    def _track(self, identity: int) -> Records:
        with self._reading:
            return self.project.board.tracks.get(identity, NO_ROWS)

    def _format_options(self) -> Json:
        return self.project.source.format_options | {"length": self.project.length, "frame_size": self._frame_size}

    @property
    def _frame_size(self) -> Any:
        return self.project.source.frame_size or self.project.note("frame_size")


def _for_page(rows: Records) -> Floats:
    """Eight doubles a box: frame, identity, x1, y1, x2, y2, class, and 1 if filled plus 2 for a keyframe."""
    columns = rows["frame"], rows["id"], rows["box"], rows["class_id"], rows["filled"] + 2 * rows["key"]
    return np.column_stack(columns).astype("<f8")


def _search(project: Project, tracks: list[Records]) -> Records:
    from trackwright.review.suspects import find_suspects

    return find_suspects(tracks, project.fps, project.source.frame_size)


def _in_background(function: Callable[..., Records], *arguments: Any) -> Future[Records]:
    """Unlike an executor's thread, this one does not delay the program's exit."""
    future: Future[Records] = Future()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
