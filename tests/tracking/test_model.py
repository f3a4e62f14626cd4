import numba
import numpy as np
import pytest
from footage import frames_of, hota, run

import trackwright as tw
from trackwright.io.tensors import write_arrays
from trackwright.tracking.model import BUILTIN_FILE, as_model
from trackwright.tracking.perceptron import activations, evaluate, network_dtype, squashed


def test_the_built_in_model_is_small_and_beats_the_hand_set_rules():
    assert BUILTIN_FILE.stat().st_size < 1_000_000
    frames = frames_of(30.0)
    assert hota(run(frames), seconds=30.0) > hota(run(frames, model=tw.Model.untrained()), seconds=30.0) + 1


def test_a_saved_model_tracks_as_before(tmp_path):
    as_model(None).save(tmp_path / "model")
    assert hota(run(frames_of(), model=tmp_path / "model")) == hota(run(frames_of()))


def flip_a_late_byte(content):
    return content[:-99] + bytes([content[-99] ^ 1]) + content[-98:]


@pytest.mark.parametrize("damage", [flip_a_late_byte, lambda content: content[:-50], lambda _: b"", lambda _: b"1,2,3"])
def test_a_damaged_model_is_refused(tmp_path, damage):
    (tmp_path / "model").write_bytes(damage(BUILTIN_FILE.read_bytes()))
    with pytest.raises(tw.InputError, match="damaged"):
        tw.Tracker(model=tmp_path / "model")


def test_a_newer_model_another_kind_of_file_and_another_methods_model_are_refused(tmp_path):
    write_arrays(tmp_path / "newer", "model", 99, {}, {})
    tw.Tracker().save(tmp_path / "state")
    tw.Model("mdp", {}).save(tmp_path / "mdp")
    for name, message in {"newer": "upgrade", "state": "tracker state file", "mdp": "'mdp'", "none": "no such"}.items():
        with pytest.raises(tw.InputError, match=message):
            tw.Tracker(model=tmp_path / name)


@pytest.mark.parametrize("widths", [(8, 32, 32, 16), (13, 64, 8, 1)])
def test_the_compiled_perceptron_equals_plain_arithmetic(widths):
    rng, network = np.random.default_rng(0), np.zeros(1, network_dtype(*widths))
    for name in network.dtype.names:
        network[name] = rng.normal(0, 0.3, network[name].shape)
    cases = np.zeros(9, [("other", "f8"), ("features", "f4", widths[:1])])
    features = cases["features"] = rng.normal(0, 3, (9, widths[0]))
    expected = activations(network[0], features) @ network["weight2"][0] + network["bias2"][0]
    expected[:, 0] += squashed(features) @ network["direct"][0]
    places, outputs = np.array([8, 0, 2, 3, 6, 5]), np.zeros((9, widths[-1]), np.float32)
    expected[[1, 4, 7]] = 0
    numba.njit(lambda networks, a, b, c: evaluate(networks[0], a, b, c))(network, cases, places, outputs)
    np.testing.assert_allclose(outputs, expected, rtol=1e-4, atol=1e-4)
