"""Live video on one clock, through drops and reconnections. A thread reads it, and keeps only the newest frame."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain, islice, pairwise
from statistics import mean, median
from typing import NamedTuple

from trackwright.core.arrays import Image
from trackwright.core.errors import InputError
from trackwright.core.observations import DEFAULT_FPS
from trackwright.io.address import Address
from trackwright.io.connections import Connection, Picture, connect

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 0.25, 2.0
_RATE_SECONDS = 0.4
"""The frame rate is measured over this much of the start."""
_JUMP_SECONDS = 5.0
"""Timestamps that leap this much further than the time that passed were reset."""
_LONGEST_WAIT_SECONDS = 0.25


class LiveFrame(NamedTuple):
    number: int
    """From 1. Frames that were dropped, or fell in a gap, are counted."""
    time: float
    """Seconds since the first frame."""
    utc: datetime
    """When it arrived."""
    image: Image


class _Timed(NamedTuple):
    time: float
    utc: datetime
    image: Callable[[], Image]


class Stream:
    """Iterating connects, and gives frames until a file ends or a gap lasts `give_up_after` seconds."""

    def __init__(self, address: Address, fps: float | None = None, give_up_after: float | None = None) -> None:
        self.address, self.dropped = address, 0
        self.fps = fps or 0.0
        """Known by the first frame."""
        self._given_fps, self._give_up_after = fps, math.inf if give_up_after is None else give_up_after
        self._changed = threading.Condition()
        self._newest: tuple[int, _Timed] | None = None
        self._error: Exception | None = None
        self._ended, self._received = False, 0
        self._time, self._arrived, self._offered = -math.inf, 0.0, 0.0
        self._origin = math.inf
        """When time 0 was, by the first connection. Every gap is measured from it, so their errors do not add up."""
        self._number, self._position, self._numbered_time = 0, 1.0, 0.0

    def __iter__(self) -> Iterator[LiveFrame]:
        reader = threading.Thread(target=self._read, daemon=True)
        reader.start()
        try:
            while newest := self._take():
                number, (seconds, utc, image) = newest
                yield LiveFrame(number, seconds, utc, image())
        finally:
            self._end()
            reader.join(0.5)  # One that waits on the network ends at its timeout.
        if self._error:
            raise self._error

    def _take(self) -> tuple[int, _Timed] | None:
        with self._changed:
            while not (self._newest or self._ended):
                self._changed.wait(0.5)  # On Windows, Ctrl-C does not break a wait.
            newest, self._newest = self._newest, None
            self._changed.notify_all()
            return newest

    def _end(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _read(self) -> None:
        try:
            self._reconnect_for_ever()
        except Exception as error:
            self._error = error
        finally:
            self._end()

    def _reconnect_for_ever(self) -> None:
        pause, rushed = _FIRST_RETRY_SECONDS, None
        while not self._ended:
            before, began, is_file, reason, opening = self._received, time.monotonic(), False, None, b""
            try:
                with closing(connect(self.address)) as connection:
                    pictures = connection.pictures()
                    if connection.is_file and self._number:
                        if len(list(islice(pictures, 2))) == 2:
                            return  # A broadcast that is over becomes a recording of what was tracked already.
                        raise ConnectionError("a still picture stands in for it")
                    is_file, first = connection.is_file, next(pictures, None)
                    if (opening := connection.opening) == rushed:
                        return  # A file of unstated length: it came faster than life, and now it starts again.
                    self._receive(connection, chain([first] if first else [], pictures), began)
            except ConnectionError as error:
                reason = str(error)
            if self._ended:
                return
            if not self._number:
                raise InputError(f"Cannot read {self.address}: {reason or 'it sent no picture'}.")
            if is_file and reason:
                raise InputError(f"{self.address} broke off after frame {self._number}: {reason}.")
            if is_file:
                return
            if count := self._received - before:
                pause = _FIRST_RETRY_SECONDS
                rushed = opening if opening and count > 1.5 * self.fps * (time.monotonic() - began) else None
                log.warning("%s stopped after frame %d (%s).", self.address, self._number, reason or "it was closed")
            if time.monotonic() - self._arrived > self._give_up_after:
                raise InputError(f"{self.address} has been gone for {self._give_up_after:g} s.")
            with self._changed:
                self._changed.wait_for(lambda: self._ended, pause)
            pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

    def _receive(self, connection: Connection, pictures: Iterator[Picture], began: float) -> None:
        timed = self._timed(connection, pictures, began)
        if not self.fps:
            timed = self._with_rate(connection, timed)
        for frame in timed:
            if self._ended:
                break
            self._offer(frame, connection.is_file)
            self._received += 1

    def _timed(self, connection: Connection, pictures: Iterator[Picture], began: float) -> Iterator[_Timed]:
        """By the sender's timestamps while they run on, and otherwise by the time that passed here."""
        last, origin, is_first, away = None, math.inf, not self._number, began - self._arrived
        for count, (stamp, image) in enumerate(pictures):
            self._arrived = time.monotonic()
            passed = self._arrived - origin - self._time if count else 0.0
            step = stamp - last if stamp is not None and last is not None else 0.0
            if connection.is_file and (self._given_fps or step <= 0):
                step = 1 / (self._given_fps or connection.stated_fps or DEFAULT_FPS)
            elif not (connection.is_file or 0 < step < passed + _JUMP_SECONDS):
                step = max(passed, 1e-3)
            if not (is_first or count):
                step = max(self._arrived - self._origin - self._time, away, step)  # The sender's clock may be fast.
                log.info("%s is back after %.1f s.", self.address, step)
            self._time, last = max(self._time + step, 0.0), stamp
            origin = min(origin, self._arrived - self._time)  # By the frame that was held up least.
            if is_first:
                self._origin = origin
            yield _Timed(self._time, datetime.now(UTC), image)

    def _with_rate(self, connection: Connection, timed: Iterator[_Timed]) -> Iterator[_Timed]:
        """The stated rate is believed only if the first frames bear it out."""
        first = []
        for frame in timed:
            first.append(frame)
            if frame.time >= _RATE_SECONDS:
                break
        stated, steps = connection.stated_fps, [b.time - a.time for a, b in pairwise(first)]
        if stated and (not steps or abs(median(steps) * stated - 1) < 0.15):
            self.fps = stated
        else:
            self.fps = float(f"{1 / mean(steps):.2g}") if steps else DEFAULT_FPS
        return chain(first, timed)

    def _offer(self, frame: _Timed, patient: bool) -> None:
        """Frames that come in a burst wait their turn at up to twice the speed of life, which still catches up."""
        step, self._numbered_time = frame.time - self._numbered_time, frame.time
        # The count keeps up with the clock, but frames that come faster than the rate take nothing from a later gap.
        self._position = max(self._position + step * self.fps, self._number - 1)
        self._number = self._number + 1 if patient else max(self._number + 1, round(self._position))
        wait = None if patient else self._offered + min(step / 2, _LONGEST_WAIT_SECONDS) - time.monotonic()
        with self._changed:
            self._changed.wait_for(lambda: not self._newest or self._ended, wait)
            self.dropped += self._newest is not None
            self._newest, self._offered = (self._number, frame), time.monotonic()
            self._changed.notify_all()
