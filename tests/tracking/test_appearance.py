import numpy as np
import pytest
from footage import FPS, busy_scene, frames_of, hota, run

import trackwright as tw
from trackwright.learning.events import Ledger


def embeddings(individuality, length=32, seconds=30.0):
    scene, detections = busy_scene(seconds)
    rng, objects = np.random.default_rng(0), Ledger(scene.truth, detections).identities
    looks = individuality * rng.normal(size=(objects.max() + 2, length))[objects] + rng.normal(
        size=(len(objects), length)
    )
    return np.split(looks, detections.edges(np.arange(2, scene.length + 1))[:-1])


def test_embeddings_tell_apart_two_objects_that_turn_back_while_hidden():
    def identities_at_the_end(with_looks):
        rng, tracker = np.random.default_rng(0), tw.Tracker(FPS)
        for n in range(100):
            apart = 10 + 2.0 * abs(n - 60)
            rows = [[500 + side * apart, 100, 560 + side * apart, 250, 0.9] for side in (-1, 1)]
            looks = np.eye(2, 16) + rng.normal(0, 0.03, (2, 16))
            hidden = 45 < n < 75
            result = tracker.update(None if hidden else rows, embeddings=looks if with_looks and not hidden else None)
        return result[np.argsort(result[:, 7]), 4].tolist()[-2:]

    assert identities_at_the_end(True) == [1, 2]
    assert identities_at_the_end(False) != [1, 2]


def test_embeddings_that_say_nothing_do_no_harm():
    frames = frames_of(30.0)
    without = hota(run(frames), seconds=30.0)
    assert hota(run(frames, embeddings(0.0)), seconds=30.0) > without - 0.3
    assert hota(run(frames, [np.ones((len(rows), 8)) for rows in frames]), seconds=30.0) > without - 0.3


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_embeddings_changes_nothing(scale):
    looks = embeddings(2.0, 300, 8.0)
    assert hota(run(frames_of(), [scale * part for part in looks])) == pytest.approx(hota(run(frames_of(), looks)))


def test_embeddings_may_be_missing_or_broken_in_some_frames():
    looks = [
        None if n % 3 == 0 else part * (np.nan if n % 5 == 0 else 1) for n, part in enumerate(embeddings(2, 32, 8.0))
    ]
    assert hota(run(frames_of(), looks)) > hota(run(frames_of())) - 1
