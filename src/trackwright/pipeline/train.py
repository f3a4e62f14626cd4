"""Training a model on labelled footage, and checking that it helped."""

import hashlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from trackwright.core.errors import InputError, needs_extra
from trackwright.core.tables import Tracks
from trackwright.io.progress import progress
from trackwright.learning.adaptation import adapt
from trackwright.learning.recording import Recording
from trackwright.learning.validation import labelled_parts, scores_of, split, tracks_of
from trackwright.methods import choose_method
from trackwright.methods.variant import NETWORK_METHODS
from trackwright.pipeline.detect import Classes, Detector
from trackwright.pipeline.keyframes.track import knows_keyframes
from trackwright.pipeline.labelled import Data, read_recordings
from trackwright.pipeline.train_network import NetworkTraining, train_network
from trackwright.tracking.model import BUILTIN, Model, ModelLike, as_model

if TYPE_CHECKING:
    from trackwright.learning.training import Schedule

log = logging.getLogger(__name__)
_TRAINING_SHARE = 0.7


@dataclass(frozen=True)
class EventAware:
    """Asks for SEAT's training of all the built-in tracker's weights, which takes minutes and needs torch."""

    from_scratch: bool = False
    rounds: int = 24
    """Two thirds go to the online networks and the rest to rewind's."""
    checkpoint: Path | None = None
    """Written after every round. A run that finds its own checkpoint goes on from there."""


class Outcome(NamedTuple):
    model: Model
    """The new model, or the old one if the new is no better."""
    before: float
    after: float
    """HOTA on held-out frames: the mean of tracking online and with hindsight."""
    improved: bool

    @property
    def summary(self) -> str:
        change = f"HOTA on held-out frames went from {self.before:.1f} to {self.after:.1f}"
        return f"{change}." if self.improved else f"{change}, which is no better, so the old model is kept."


def train(
    data: Data | Iterable[Data],
    *,
    method: str | None = None,
    model: ModelLike = None,
    event_aware: EventAware | bool = False,
    network: NetworkTraining | None = None,
    partial: bool = False,
    unlabelled: bool = False,
    detector: Detector | None = None,
    classes: Classes = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Model:
    """Adapt a model to labelled footage. Its `notes` give the held-out scores before and after.

    Args:
        data: Sequences with `gt/gt.txt`, or folders of them. A frame without labels counts as unlabelled.
        method: "mdp", "tracktor" or "motdt" trains that tracker in place of the built-in one.
        model: The model to start from, in place of the method's own.
        event_aware: Train all the weights, in place of the quick adaptation.
        network: The settings for "tracktor" and "motdt".
        partial: Only some of the objects are labelled, so a box without a label is not known to be false.
        unlabelled: Use no labels: the footage's own rewound tracks teach the model. Nothing can check the result.
        detector: As for `track`. Train on the boxes that you will track.
        classes: As for `track`.
        seed: The same seed and data give the same model.
        executor: Runs the roll-outs side by side. A network's training has none to share.
    """
    name, model = choose_method(method, model)
    has_network = name in NETWORK_METHODS
    if unlabelled and (event_aware or partial or name != BUILTIN):
        raise InputError(
            "Training without labels only adapts the built-in tracker, and takes no other way of training."
        )
    if network and not has_network:
        raise InputError(f"The settings of a network are for {' and '.join(NETWORK_METHODS)}, not for '{name}'.")
    if event_aware and has_network:
        raise InputError(f"'{name}' learns by the event-aware loss as it is. Its length is set in steps, not rounds.")
    items = [data] if isinstance(data, str | PathLike | Recording) else data
    recordings = read_recordings(
        items,
        partial=partial,
        unlabelled=unlabelled,
        detector=detector,
        classes=classes,
        default_detector=not has_network,
    )
    if has_network:
        if executor:
            log.info("A network trains in this process, on its threads or a GPU. Other workers are not used.")
        return train_network(recordings, method or name, model, network or NetworkTraining(), seed)
    if unlabelled:
        return teach_itself(recordings, as_model(model), seed, executor)
    full = EventAware() if event_aware is True else event_aware or None
    outcome = learn(recordings, model, method, event_aware=full, seed=seed, executor=executor)
    log.info("%s", outcome.summary)
    return outcome.model


def learn(
    recordings: Sequence[Recording],
    model: ModelLike = None,
    method: str | None = None,
    *,
    event_aware: EventAware | None = None,
    seed: int = 0,
    executor: Executor | None = None,
) -> Outcome:
    """Train on part of each recording, and compare the old and the new model on the rest."""
    method, given = choose_method(method, model)
    old, teach = _teacher(method, given, event_aware, seed, executor)
    parts = [part for recording in recordings for part in labelled_parts(recording)]
    parts = [part.with_cues() for part in parts] if method == BUILTIN else parts
    unseen = [part for part in parts if part.detections is None]
    if unseen and not event_aware:
        raise InputError(f"{unseen[0].name} has neither det/det.txt nor pixels to run a detector on.")
    parts = [part for part in parts if part.detections]
    quick = method == BUILTIN and not event_aware
    starts, ends = split(parts, 0.5 if quick else _TRAINING_SHARE)
    if not starts:
        raise InputError("There is too little to learn from: training needs detections and several labelled frames.")

    new = teach([*starts, *unseen])
    trials = [(part, new) for part in ends]
    if quick:  # There is time to hold out each half in turn.
        other = teach(ends)
        trials += [(part, other) for part in starts]
    with _each_message_once(logging.getLogger("trackwright.methods.mdp.tracker")):
        before, after = _mean_hota([(part, old) for part, _ in trials]), _mean_hota(trials)
    improved = after > before or bool(event_aware and event_aware.from_scratch)
    kept = (teach(parts) if quick else new) if improved else old
    notes = {
        "trained_on": sorted({part.name for part in parts}),
        "before": before,
        "after": after,
        "improved": improved,
        "keyframes": any(part.has_pixels for part in parts) if improved else knows_keyframes(given),
    }
    return Outcome(replace(kept, notes=notes), before, after, improved)


def teach_itself(
    recordings: Sequence[Recording], model: Model, seed: int = 0, executor: Executor | None = None
) -> Model:
    """Adapt a model to what it makes of the recordings with hindsight."""
    taught = []
    for recording in (recording.with_cues() for recording in recordings if recording.detections):
        tracks = tracks_of(recording, model, online=False)
        truth = Tracks(frame=tracks.frame, box=tracks.box, id=tracks.id)
        taught += labelled_parts(
            replace(recording, truth=truth, complete=np.isin(range(recording.length + 1), truth.frame))
        )
    if not taught:
        raise InputError("There is too little to learn from: nothing was tracked.")
    log.info("There are no labels, so the new model is not checked against the old.")
    notes = {"trained_on": sorted({part.name for part in taught}), "unlabelled": True}
    notes["keyframes"] = any(part.has_pixels for part in taught)
    return Model.of_policy(adapt(model.policy, taught, seed, executor), notes)


def _mean_hota(trials: list[tuple[Recording, Model]]) -> float:
    return (scores_of(trials, online=True)["HOTA"] + scores_of(trials, online=False)["HOTA"]) / 2


@contextmanager
def _each_message_once(logger: logging.Logger) -> Iterator[None]:
    counts: Counter[str] = Counter()

    def is_first(record: logging.LogRecord) -> bool:
        counts[record.getMessage()] += 1
        return counts[record.getMessage()] == 1

    logger.addFilter(is_first)
    try:
        yield
    finally:
        logger.removeFilter(is_first)


def _teacher(
    method: str, given: Model | None, event_aware: EventAware | None, seed: int, executor: Executor | None
) -> tuple[Model, Callable[[Sequence[Recording]], Model]]:
    """The model to start from, and the function that trains it."""
    if method != BUILTIN and event_aware:
        raise InputError(f"Event-aware training is for the built-in tracker, not for '{method}'.")
    if method == "mdp":
        from trackwright.learning.apprenticeship import train_mdp
        from trackwright.methods.mdp.policies import default_model

        return given or default_model(), partial(train_mdp, model=given, executor=executor)
    if method in NETWORK_METHODS:
        raise InputError(f"The network of '{method}' takes minutes to learn. Train it with `trackwright train`.")
    if method != BUILTIN:
        raise InputError(f"The method '{method}' has nothing to learn.")
    if not event_aware:
        old = as_model(given)
        return old, lambda recordings: Model.of_policy(adapt(old.policy, recordings, seed, executor))

    if given and event_aware.from_scratch:
        raise InputError("Training starts either from a model or from scratch, not from both.")
    with needs_extra("torch", "Event-aware training"):
        from trackwright.learning.training import Schedule

    rewind_rounds = event_aware.rounds // 3
    schedule = Schedule(online_rounds=event_aware.rounds - rewind_rounds, rewind_rounds=rewind_rounds, seed=seed)
    if not event_aware.from_scratch:
        schedule = replace(schedule, learning_rate=0.15, steps_a_round=60, clips_a_round=30, varied=False)
    old = Model.untrained() if event_aware.from_scratch else as_model(given)
    return old, partial(train_event_aware, old, schedule=schedule, checkpoint=event_aware.checkpoint, executor=executor)


def train_event_aware(
    model: Model,
    recordings: Sequence[Recording],
    schedule: "Schedule",
    *,
    weights: Sequence[float] | None = None,
    checkpoint: Path | None = None,
    executor: Executor | None = None,
) -> Model:
    """Run the schedule's rounds, or those that `checkpoint` still lacks."""
    from trackwright.learning.training import train_rounds

    digest = hashlib.sha256(
        repr((schedule, weights)).encode() + b"".join(map(bytes, dict(sorted(model.weights.items())).values()))
    )
    for recording in recordings:
        digest.update(repr((recording.fps, recording.frame_size, recording.looks is None)).encode())
        tables = filter(None, (recording.truth, recording.detections))
        for values in (recording.complete, *(column for table in tables for column in table.columns().values())):
            digest.update(values.tobytes())
    done = 0
    if checkpoint and checkpoint.exists():
        saved = Model.load(checkpoint)
        if saved.notes.get("run") != digest.hexdigest():
            raise InputError(f"{checkpoint} is from a training with other data or settings. Delete it to start afresh.")
        model, done = saved, saved.notes["rounds"]
        log.info("Resuming after round %d of %d.", done, schedule.rounds)
    policies = train_rounds(model.policy, recordings, schedule, weights=weights, first_round=done, executor=executor)
    for rounds, policy in enumerate(progress(policies, "Training rounds", schedule.rounds - done), done + 1):
        model = Model.of_policy(policy, {"run": digest.hexdigest(), "rounds": rounds})
        if checkpoint:
            model.save(checkpoint)
    return model
