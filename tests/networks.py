"""A tiny untrained region network, and painted footage to train it on. Nothing is downloaded."""

from functools import cache

import pytest

from trackwright.methods.variant import Variant
from trackwright.synthetic.scene import SceneSettings, generate_scene
from trackwright.vision.architecture import Architecture

TINY = Architecture("test_resnet", pixels=160 * 96)


def tiny_network(architecture=TINY):
    pytest.importorskip("timm")
    from trackwright.learning.network_training import new_network

    return new_network(architecture, pretrained=False, seed=0)


@cache
def tiny_model(method="tracktor"):
    network = tiny_network()
    from trackwright.methods.network_model import model_of

    return model_of(network, method, Variant())


@cache
def small_scene():
    return generate_scene(3, SceneSettings(seconds=3.0, fps=12.0, frame_size=(320, 192), objects=6, occluders=1))
