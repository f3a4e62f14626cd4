import lzma
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from networks import TINY, tiny_network

import trackwright as tw

torch = pytest.importorskip("torch")
IMAGE = np.random.default_rng(0).integers(256, size=(200, 300, 3), dtype=np.uint8)
BOXES = torch.tensor([[10.0, 20, 60, 150], [250, 100, 340, 260], [-900, -900, -899, -899]])


def verdicts(network, image=IMAGE):
    maps = network.features(network.fixed_features(network.scaled(image)))
    return network(network.pool(maps, BOXES, (300, 200)), BOXES, torch.ones(3, 3))


@pytest.mark.parametrize(
    "changes", [{}, {"pyramid": True}, {"trained_blocks": 0}, {"trained_blocks": 99}, {"backbone": "test_efficientnet"}]
)
def test_an_untrained_network_leaves_boxes_alone_and_believes_the_detections(changes):
    logits, boxes, looks = verdicts(tiny_network(replace(TINY, **changes)))
    assert (logits > 0).all()
    torch.testing.assert_close(boxes, BOXES)
    torch.testing.assert_close(looks.norm(dim=1), torch.ones(3))


def test_a_stored_network_of_version_1_gives_the_same_verdicts(tmp_path):
    """Its weights repeat, so that the file packs small."""
    pytest.importorskip("timm")
    from trackwright.methods.network_model import network_of

    (tmp_path / "model").write_bytes(lzma.decompress(Path(__file__).with_name("version1.network.xz").read_bytes()))
    with torch.no_grad():
        logits, boxes, looks = verdicts(network_of(tw.Model.load(tmp_path / "model")).cpu())
    np.testing.assert_allclose(logits, [3.3083, 3.3183, 3.3216], atol=1e-3)
    np.testing.assert_allclose(boxes[0], [7.153, 23.435, 57.067, 151.308], atol=0.01)
    np.testing.assert_allclose(looks[:, 0], [-0.0843, -0.1571, -0.1638], atol=1e-3)


def test_the_backbones_maps_are_those_of_timm():
    timm, backbone = pytest.importorskip("timm"), tiny_network().backbone
    torch.manual_seed(0)
    reference = timm.create_model(TINY.backbone, features_only=True, out_indices=(2, 3)).eval()
    images = 255 * torch.rand(1, 3, 64, 96)
    expected = reference((images - backbone.mean) / backbone.deviation)
    torch.testing.assert_close(backbone(backbone.fixed(images))[1:], expected)


def test_a_region_is_sampled_where_its_box_lies():
    network, image = tiny_network(), np.zeros((96, 160, 3), np.uint8)
    image[20:80, 40:72, 2] = 255
    maps = network.features(network.fixed_features(image))
    red = network.pool(maps, torch.tensor([[80.0, 40, 144, 160]]), (320, 192))[0, :, :, 0]
    inside = torch.zeros(12, 8, dtype=torch.bool)
    inside[1:11, 2:6] = True
    assert torch.equal(red > (red.min() + red.max()) / 2, inside)


def test_mixed_precision_gives_nearly_the_same_verdicts():
    network = tiny_network(replace(TINY, pyramid=True))
    exact = verdicts(network).looks
    network.mixed_precision = True
    rounded = verdicts(network).looks
    assert not torch.equal(exact, rounded)
    torch.testing.assert_close(rounded, exact, atol=0.05, rtol=0)


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (2000, 3)])
def test_a_frame_may_have_any_shape(shape):
    assert verdicts(tiny_network(), np.zeros((*shape, 3), np.uint8)).looks.isfinite().all()


@pytest.mark.parametrize("name", ["hf-hub:timm/resnet18", "local-dir:/tmp", "timm/resnet18", "resnet18.a/b", "none"])
def test_only_timms_own_architectures_are_built(name):
    with pytest.raises(tw.InputError, match="not the name of one of timm's"):
        tiny_network(replace(TINY, backbone=name))


def test_a_transformer_is_refused_as_the_backbone():
    with pytest.raises(tw.InputError, match="cannot be the backbone"):
        tiny_network(replace(TINY, backbone="test_vit"))
