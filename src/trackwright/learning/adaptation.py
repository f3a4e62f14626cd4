"""Apprenticeship learning for the built-in tracker: seconds of work, without torch.

As in Algorithm 1, all the tracks advance together and share one refit a round, on the samples of every round so
far. Only each network's last layer is refitted, held near its old weights; what it got right has almost no
gradient, so the mistakes decide.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from trackwright.core.arrays import Floats, Records
from trackwright.core.boxes import paired_iou
from trackwright.learning.clips import draw_evenly
from trackwright.learning.events import Event
from trackwright.learning.lessons import Lesson, is_present, join, take, worth_of_showing
from trackwright.learning.recording import Recording
from trackwright.learning.simulation import lessons_of_random_clip
from trackwright.tracking.perceptron import activations, squashed
from trackwright.tracking.policy import FIRST_PULL, NUDGE, NUDGE_UNIT, REPORT, SECOND_PULL, USUAL_PULL
from trackwright.tracking.sweep import link_probabilities

_ROUNDS = (False, False, True, True)
"""Whether each round is one of rewind."""
_LEAST_CLIPS, _MOST_CLIPS = 6, 16
_MOST_SAMPLES = 20_000
_LINK_STIFFNESS, _REPORT_STIFFNESS, _BOX_STIFFNESS = 1000.0, 500.0, 1500.0
"""How many samples' worth of evidence the old weights count for. Less fits one scene at the cost of the next."""


def adapt(policy: Records, recordings: Sequence[Recording], seed: int = 0, executor: Executor | None = None) -> Records:
    """A policy like `policy` that makes fewer mistakes on these recordings."""
    rng, adapted = np.random.default_rng(seed), policy.copy()
    sizes = np.array([len(recording.boxes) + 1 for recording in recordings])
    n_clips = int(np.clip(sizes.sum() // 1500, _LEAST_CLIPS, _MOST_CLIPS))
    # A tracker's own boxes lack the false ones that it dropped, and would teach that every box is true.
    learns_showing = not all(recording.smoothed for recording in recordings)
    samples: dict[str, list[Lesson]] = {}
    n_shown = {False: 0, True: 0}
    for hindsight in _ROUNDS:
        chosen = draw_evenly(recordings, sizes, n_clips, rng)
        roll_out = partial(lessons_of_random_clip, policy=adapted.copy(), varied=False, hindsight=hindsight)
        lessons = list((executor.map if executor else map)(roll_out, chosen, rng.spawn(n_clips)))
        n_shown[hindsight] += sum(len(lesson["shown" if hindsight else "seen"]["prior"]) for lesson in lessons)
        # Clips overlap, and a frame that is shown twice is no more evidence than once.
        weight = min(1.0, sizes.sum() / max(n_shown[hindsight], 1))
        for name in lessons[0]:
            samples.setdefault(name, []).extend(lesson[name] for lesson in lessons)
            adapted[name] = _refit(policy[name], join(samples[name]), weight, rng, learns_showing)
    return adapted


def _refit(network: Records, lesson: Lesson, weight: float, rng: np.random.Generator, learns_showing: bool) -> Records:
    network, count = network.copy(), len(lesson["prior"])
    if not count:
        return network
    if count > _MOST_SAMPLES:
        kept = rng.random(lesson["batch"].max() + 1)[lesson["batch"]] < _MOST_SAMPLES / count
        lesson, weight = take(lesson, kept), weight * count / _MOST_SAMPLES
    weights, biases, direct = network["weight2"][0], network["bias2"][0], network["direct"][0]
    hidden, features = activations(network[0], lesson["features"]), squashed(lesson["features"])
    outputs = hidden @ weights + biases
    logits = lesson["prior"] + outputs[:, REPORT] + features @ direct
    if "row" in lesson:
        rows, columns = (np.unique(lesson[name], return_inverse=True)[1] for name in ("row", "column"))
        change, shift = _logistic_change(
            np.hstack([hidden, features]),
            logits,
            lesson["truth"],
            _LINK_STIFFNESS / weight,
            partial(link_probabilities, rows=rows, columns=columns),
        )
    else:
        moves = _replace_boxes(weights, biases, hidden, outputs, lesson, _BOX_STIFFNESS / weight)
        boxes = np.hstack([moves[:, :2] - (1 + moves[:, 2:]) / 2, moves[:, :2] + (1 + moves[:, 2:]) / 2])
        truth = worth_of_showing(paired_iou(boxes, lesson["true_box"]), lesson["alignment"]) * is_present(
            lesson["event"]
        )
        known = lesson["showing"] != Event.IGNORED
        if not (learns_showing and known.any()):
            return network
        inputs = np.hstack([hidden, features])[known]
        change, shift = _logistic_change(inputs, logits[known], truth[known], _REPORT_STIFFNESS / weight, _sigmoid)
    weights[:, REPORT] += change[: len(weights)]
    direct += change[len(weights) :]
    biases[REPORT] += shift
    return network


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _standardised(inputs: Floats) -> tuple[Floats, Floats]:
    """The inputs at unit scale with a constant beside them, and the matrix that turns weights on those back."""
    mean, scale = inputs.mean(0), 1 / (inputs.std(0) + 0.2)
    back = np.diag(np.append(scale, 3.0))  # The constant is the freest to move.
    back[-1, :-1] = -mean * scale
    return np.column_stack([(inputs - mean) * scale, np.full(len(inputs), 3.0)]).astype(np.float32), back


def _logistic_change(
    inputs: Floats, logits: Floats, truth: Floats, stiffness: float, probabilities: Callable[[Floats], Floats]
) -> tuple[Floats, float]:
    """Newton's method for the change of weights and bias that best mends the logits."""
    design, back = _standardised(inputs)
    change, ridge = np.zeros(design.shape[1], np.float32), stiffness * np.eye(design.shape[1])
    for _ in range(6):
        chances = probabilities(logits + design @ change).astype(np.float32)
        # Confident mistakes have no curvature of their own, and would make the step overshoot.
        curvature = chances * (1 - chances) + 0.15 * np.abs(truth - chances, dtype=np.float32)
        gradient = design.T @ (truth - chances).astype(np.float32) - stiffness * change
        change += np.linalg.solve(design.T @ (design * curvature[:, None]) + ridge, gradient)
    restored = back @ change
    return restored[:-1], float(restored[-1])


def _replace_boxes(
    weights: Floats, biases: Floats, hidden: Floats, outputs: Floats, lesson: Lesson, stiffness: float
) -> Floats:
    """Refit the pulls and nudges by least absolute error, and return each box's move."""
    box, present = lesson["true_box"], is_present(lesson["event"])
    wanted = np.hstack([(box[:, :2] + box[:, 2:]) / 2, box[:, 2:] - box[:, :2] - 1])
    design, back = _standardised(hidden)
    moves = np.empty_like(wanted)
    for axis in range(4):
        first, second = lesson["first_offset"][:, axis], lesson["second_offset"][:, axis]
        pulls = np.column_stack([first, second]) / NUDGE_UNIT
        move = outputs[:, FIRST_PULL + axis] * first + (USUAL_PULL + outputs[:, SECOND_PULL + axis]) * second
        move += NUDGE_UNIT * outputs[:, NUDGE + axis]
        inputs, errors = np.hstack([design, 3 * pulls]), (wanted[:, axis] - move) / NUDGE_UNIT
        change = np.zeros(inputs.shape[1], np.float32)
        for _ in range(3):
            weighted = inputs * (present / (np.abs(errors - inputs @ change) + 0.2)).astype(np.float32)[:, None]
            normal = weighted.T @ inputs + stiffness * np.eye(len(change))
            change = np.linalg.solve(normal, weighted.T @ errors).astype(np.float32)
        nudge = back @ change[:-2]
        weights[:, NUDGE + axis] += nudge[:-1]
        biases[[NUDGE + axis, FIRST_PULL + axis, SECOND_PULL + axis]] += nudge[-1], *(3 * change[-2:])
        moves[:, axis] = move + NUDGE_UNIT * (inputs @ change)
    return moves
