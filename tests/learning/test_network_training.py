from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from networks import TINY, small_scene, tiny_network

from trackwright.learning.events import Event
from trackwright.pipeline.labelled import read_recordings
from trackwright.synthetic.sequence import write_sequence

torch = pytest.importorskip("torch")
pytest.importorskip("timm")
from trackwright.learning import takes as taking  # noqa: E402
from trackwright.learning.event_clips import clip_losses, simulated_matrices  # noqa: E402
from trackwright.learning.head_losses import head_loss  # noqa: E402
from trackwright.learning.network_training import TRACKERS, train_heads, train_whole  # noqa: E402
from trackwright.methods.hungarian_network import small_hungarian_network  # noqa: E402


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return read_recordings([write_sequence(small_scene(), tmp_path_factory.mktemp("walk"))])[0]


def takes_of(*recordings, network=None, seed=0):
    return taking.takes_of(recordings, network or tiny_network(), np.random.default_rng(seed))


def matrices(network, method, takes, count):
    return list(
        filter(None, islice(simulated_matrices(network, TRACKERS[method], takes, np.random.default_rng(0)), count))
    )


@pytest.mark.parametrize(
    ("method", "pyramid", "heads"),
    [("tracktor", True, {"classifier", "regressor", "embedder"}), ("motdt", False, {"classifier", "embedder"})],
)
def test_the_event_aware_loss_alone_reaches_the_backbone_and_each_head_that_the_tracker_uses(
    recording, method, pyramid, heads
):
    network = tiny_network(replace(TINY, pyramid=pyramid, trained_blocks=99, pixels=96 * 64))
    takes = takes_of(recording, network=network)
    train_heads(network, takes, 2, 0)
    network.zero_grad()
    clip_losses(matrices(network, method, takes, 4), small_hungarian_network()).total().backward()
    reached = {name for name, values in network.named_parameters() if values.grad is not None and values.grad.any()}
    assert {name.split(".")[0] for name in reached} == {"backbone", "trunk", *heads, *["pyramid"] * pyramid}
    assert any(name.startswith("backbone.blocks.0.") for name in reached)


def test_the_heads_learn_first_and_the_backbones_last_block_after_them(recording):
    def moved():
        return {name for name, values in network.state_dict().items() if not torch.equal(values, start[name])}

    def loss():
        return sum(head_loss(network, takes, np.random.default_rng(seed)).item() for seed in range(3))

    network, start, takes = tiny_network(), tiny_network().state_dict(), takes_of(recording)
    untrained = loss()
    train_heads(network, takes, 30, 0)
    assert loss() < 0.9 * untrained
    assert not any(name.startswith("backbone") for name in moved())
    train_whole(network, takes, 2, 0, None)
    assert {int(name.split(".")[2]) for name in moved() if name.startswith("backbone")} == {network.backbone.n_fixed}


def test_a_missing_target_is_given_its_true_box_and_a_false_one_no_partner(recording):
    truth = recording.counted_truth()
    lone = truth[truth.id == np.bincount(truth.id).argmax()]
    ghost = replace(lone, box=np.tile([2.0, 2, 12, 22], (len(lone), 1)))
    detections = lone.concatenate([lone[lone.frame % 3 > 0], ghost]).by_frame()
    takes = takes_of(replace(recording, truth=lone, detections=detections))
    seen = set()
    for _, association, (_, _, rows, columns) in matrices(tiny_network(), "tracktor", takes, 20):
        seen |= set(rows.tolist())
        real = (rows == Event.SUCCESS) | (rows == Event.MISSING)
        assert torch.equal(association > 0, real[:, None] & (rows[:, None] == columns))
        assert torch.equal(association.sum(1) == 1, real)
    assert seen == {Event.SUCCESS, Event.MISSING, Event.FALSE_POSITIVE}


def test_a_mirrored_take_mirrors_its_boxes_with_its_pixels(recording, monkeypatch):
    monkeypatch.setattr(taking, "_MOST_FEATURE_BYTES", 0)
    stills = {
        still.picture.mirrored: still for seed in range(4) for still in takes_of(recording, seed=seed)[0].stills[:1]
    }
    plain, mirrored = (stills[flag].picture.pixels.mean((0, 2)) for flag in (False, True))
    plain = np.interp(np.linspace(0, 1, len(mirrored)), np.linspace(0, 1, len(plain)), plain)
    assert np.corrcoef(plain, mirrored[::-1])[0, 1] > 0.9
    for boxes in (lambda still: still.truth.box, lambda still: still.sight.boxes):
        np.testing.assert_allclose(boxes(stills[True])[:, 0], 320 - boxes(stills[False])[:, 2])


def test_one_footage_under_two_detectors_is_held_once(recording):
    first, second = takes_of(recording, replace(recording, detections=recording.detections[::2]))
    assert first.stills[0].picture is second.stills[0].picture
