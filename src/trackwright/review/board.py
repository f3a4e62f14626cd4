"""The tracks as they stand, arranged so that an edit or a look at a frame costs little however many there are."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trackwright.core.arrays import Integers, Records
from trackwright.core.errors import InputError
from trackwright.review.rows import NO_ROWS, between, by_frame, each_track, joined


@dataclass
class Change:
    """One step of undo. A box that is altered is removed, and added again under the same serial number."""

    title: str
    removed: Records = field(default_factory=NO_ROWS.copy)
    added: Records = field(default_factory=NO_ROWS.copy)
    notes: dict[str, Any] = field(default_factory=dict)
    """New values for the project's notes, as JSON."""
    model: bytes | None = None
    select: int | None = None
    """The track that the person will want to go on with."""


class Board:
    """The arrays that it hands out are never written to, so they can be read while edits go on."""

    def __init__(self, rows: Records) -> None:
        self.tracks: dict[int, Records] = {}
        """Each in order of frame."""
        self.owners: Integers = np.full(1, -1)
        """By serial number, the box's identity, or -1 if it is gone."""
        self.next_id = 1
        self._places: dict[int, int] = {}
        self._spans: Integers = np.zeros((0, 3), np.int64)
        """Identity, first frame and last frame, in the row that `_places` gives."""
        self.apply(NO_ROWS, rows)

    def track(self, identity: int) -> Records:
        if identity not in self.tracks:
            raise InputError(f"There is no track {identity}.")
        return self.tracks[identity]

    def rows(self) -> Records:
        """In order of identity, and then of frame."""
        return joined(self.tracks[identity] for identity in sorted(self.tracks))

    def window(self, first: int, last: int) -> Records:
        identities, firsts, lasts = self._spans.T
        present = identities[(firsts <= last) & (lasts >= first)].tolist()
        return joined(between(self.tracks[identity], first, last) for identity in present)

    @property
    def last_frame(self) -> int:
        return int(self._spans[:, 2].max(initial=0))

    def apply(self, removed: Records, added: Records) -> list[int]:
        """Returns the identities that changed."""
        if (lacking := added["serial"].max(initial=0) + 1 - len(self.owners)) > 0:
            self.owners = np.append(self.owners, np.full(lacking, -1))
        self.owners[removed["serial"]] = -1
        fresh = dict(each_track(added))
        touched = sorted({*np.unique(removed["id"]).tolist(), *fresh})
        for identity in touched:
            track = fresh.get(identity, NO_ROWS)
            if (old := self.tracks.pop(identity, None)) is not None:
                track = by_frame(joined([old.compress(self.owners[old["serial"]] >= 0), track]))
            if len(track):
                self.tracks[identity] = track
        self.owners[added["serial"]] = added["id"]
        self.next_id = max(self.next_id, max(fresh, default=0) + 1)
        self._index(touched)
        return touched

    def _index(self, identities: list[int]) -> None:
        places = [self._places.setdefault(identity, len(self._places)) for identity in identities]
        self._spans = np.pad(self._spans, ((0, len(self._places) - len(self._spans)), (0, 0)))
        for identity, place in zip(identities, places, strict=True):
            frames = self.tracks.get(identity, NO_ROWS)["frame"]
            self._spans[place] = (identity, frames[0], frames[-1]) if len(frames) else (identity, -1, -1)
