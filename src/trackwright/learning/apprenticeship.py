"""Apprenticeship learning of the MDP tracker's rewards (Rewind to Track, Algorithm 1).

With no discount, each mistake in the Lost state is one constraint of a max-margin fit. Fitting the reward is the
inverse reinforcement step, and the policy is greedy in it.
"""

import logging
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trackwright.core.arrays import Floats, Integers
from trackwright.core.errors import InputError
from trackwright.io.paths import with_absolute_paths
from trackwright.learning.apprenticeship_lessons import Lesson, Sweep
from trackwright.learning.recording import Recording
from trackwright.methods.mdp.policies import (
    FEATURES,
    LOOK_FEATURE,
    METHOD,
    N_FEATURES,
    Evidence,
    Rewards,
    default_model,
)
from trackwright.methods.mdp.tracker import GROUP_LENGTH
from trackwright.tracking.model import Model

log = logging.getLogger(__name__)

_MOST_ROUNDS = 100
_POLLING_PASSES, _POLLING_ATTEMPTS, _MOST_EPISODES = 3, 11, 10_000
_MOST_SAMPLES = 5000
"""In one fit, whose time grows with their square."""


class Progress(NamedTuple):
    refits: int
    steps: int
    """Decisions made so far: agents times frames."""
    finished: float
    """The share of the identities that have been followed to their end."""


def train_mdp(
    recordings: Sequence[Recording],
    model: Model | None = None,
    *,
    executor: Executor | None = None,
    polling: bool = False,
    group_length: int = GROUP_LENGTH,
    reidentify: bool = True,
    report: Callable[[Progress], object] | None = None,
) -> Model:
    """Learn the Active and Lost policies from labelled recordings.

    Args:
        recordings: With detections. Each trains the Lost policy for the evidence that it has: pixels, looks or boxes.
        model: The `mdp` model to start from, which also keeps whatever the recordings cannot teach. Without one,
            learning starts afresh, and the default model fills in.
        executor: Rolls out the recordings side by side. If they have pixels, workers on other machines must see the
            footage and the working folder under the same paths.
        polling: Train one identity at a time, from its start after every refit, as the original tracker does.
        group_length: Once the online tracker is trained, go on with observation groups of this length, unless it is 0.
        reidentify: Whether the Lost policy may use the look of a detection.
        report: Called after each round, or each episode of polling.
    """
    for recording in recordings:
        if recording.detections is None:
            raise InputError(f"{recording.name} has no detections, which training the method '{METHOD}' needs.")
    run: Callable[..., Iterator[Any]] = executor.map if executor else map
    recordings = [replace(one, source=one.source and with_absolute_paths(one.source)) for one in recordings]
    with _films(recordings, executor) as films:
        lessons = list(run(Lesson, recordings, films))
        if not any(lesson.apprentices() for lesson in lessons):
            raise InputError("No labelled object is ever detected in plain view, so there is nothing to learn from.")
        learner = _Learner(model, lessons, reidentify, report)
        teach = _poll if polling else partial(_teach_in_parallel, run=run)
        for length in (0, group_length) if group_length else (0,):
            if length:
                lessons = list(run(partial(Lesson.rewound, rewards=learner.rewards, group_length=length), lessons))
            teach(learner, lessons)
            # Mistakes alone are too few to place the margin well, and resuming never looks back.
            review = partial(Lesson.sweep, rewards=learner.rewards, review=True)
            learner.learn(list(run(review, lessons, [lesson.apprentices() for lesson in lessons])))
    notes = {"recordings": sorted({recording.name for recording in recordings}), "refits": learner.refits}
    return Model(METHOD, vars(learner.rewards), notes)


@contextmanager
def _films(recordings: Sequence[Recording], executor: Executor | None) -> Iterator[list[Path]]:
    """A file for each recording's decoded frames. The machines of a cluster do not share their temporary folders."""
    filmed = [recording.has_pixels for recording in recordings]
    remote = any(filmed) and not isinstance(executor, ThreadPoolExecutor | ProcessPoolExecutor | None)
    with tempfile.TemporaryDirectory(prefix=".trackwright-", dir=Path.cwd() if remote else None) as folder:
        yield [Path(folder, str(index)) if has_pixels else Path(os.devnull) for index, has_pixels in enumerate(filmed)]


class _Learner:
    """The rewards, and the set S that they are fitted to."""

    def __init__(
        self, model: Model | None, lessons: list[Lesson], reidentify: bool, report: Callable[[Progress], object] | None
    ) -> None:
        self.rewards, self.reidentify, self._report = Rewards.of(model or default_model()), reidentify, report
        self.samples = np.empty((0, N_FEATURES + 2))
        self.refits = self.steps = 0
        if model is None:
            self._fit({lesson.evidence for lesson in lessons})
        traits, labels = map(np.concatenate, zip(*(lesson.active_samples() for lesson in lessons), strict=True))
        clear = _at_most(np.flatnonzero(labels))
        if len(np.unique(labels[clear])) == 2:
            self.rewards.active = _max_margin(traits[clear], labels[clear])

    def learn(self, sweeps: Sequence[Sweep]) -> None:
        """Add the sweeps' samples to S, and refit once."""
        self.steps += sum(sweep.steps for sweep in sweeps)
        if new := [samples for sweep in sweeps for samples in sweep.samples]:
            self.samples = np.concatenate([self.samples, *new])
            self._fit({Evidence(kind) for kind in np.concatenate(new)[:, -2]})
            self.refits += 1

    def report(self, finished: float) -> None:
        log.debug("%d refits: %.0f%% of the identities are followed to their end.", self.refits, 100 * finished)
        if self._report:
            self._report(Progress(self.refits, self.steps, finished))

    def _fit(self, kinds: set[Evidence]) -> None:
        """S starts with one perfect link and one hopeless one."""
        for kind in kinds:
            samples = self.samples[_at_most(np.flatnonzero(self.samples[:, -2] == kind))]
            used = np.isin(np.arange(N_FEATURES), FEATURES[kind])
            used[LOOK_FEATURE] &= self.reidentify
            features = np.vstack([np.ones(N_FEATURES), np.zeros(N_FEATURES), samples[:, :-2]]) * used
            self.rewards.lost[kind] = _max_margin(features, np.append([1, -1], samples[:, -1]))


def _teach_in_parallel(learner: _Learner, lessons: list[Lesson], run: Callable[..., Iterator[Sweep]]) -> None:
    """All apprentices advance together, each from its last failure, and share one refit a round."""
    unfinished = {lesson: apprentices for lesson in lessons if (apprentices := lesson.apprentices())}
    total = sum(map(len, unfinished.values()))
    for _ in range(_MOST_ROUNDS):
        sweeps = list(run(partial(Lesson.sweep, rewards=learner.rewards), unfinished, unfinished.values()))
        learner.learn(sweeps)
        unfinished = {lesson: sweep.failed for lesson, sweep in zip(unfinished, sweeps, strict=True) if sweep.failed}
        learner.report(1 - sum(map(len, unfinished.values())) / total)
        if not unfinished:
            break


def _poll(learner: _Learner, lessons: list[Lesson]) -> None:
    """The identities take turns. Each starts from its first frame, and each mistake is a refit."""
    everyone = [(lesson, one) for lesson in lessons for one in lesson.apprentices()]
    episodes = 0
    for _ in range(_POLLING_PASSES):
        queue, finished = deque((*entry, 1) for entry in everyone), 0
        while queue and episodes < _MOST_EPISODES:
            lesson, start, attempt = queue.popleft()
            sweep = lesson.sweep([replace(start)], learner.rewards)
            learner.learn([sweep])
            if sweep.failed and attempt < _POLLING_ATTEMPTS:
                queue.append((lesson, start, attempt + 1))
            episodes, finished = episodes + 1, finished + (not sweep.failed)
            learner.report(finished / len(everyone))


def _at_most(rows: Integers) -> Integers:
    return rows if len(rows) <= _MOST_SAMPLES else np.random.default_rng(0).choice(rows, _MOST_SAMPLES, replace=False)


def _max_margin(features: Floats, labels: Integers) -> Floats:
    """The weights and the bias that minimise |w|^2 / 2 + the sum of the hinge losses."""
    from sklearn.svm import SVC

    machine = SVC(kernel="linear", C=1.0).fit(features, labels)
    return np.append(machine.coef_[0], machine.intercept_)
