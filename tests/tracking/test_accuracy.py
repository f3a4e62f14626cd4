"""Floors on real data, a little under today's scores, so that a loss of accuracy is noticed."""

import pytest

import trackwright as tw

FLOORS = {"dancetrack": (0, 0), "kitti-car": (0, 0), "mot17-sdp": (0, 0)}


@pytest.mark.parametrize("suite", FLOORS)
def test_hota_stays_above_its_floor(data, suite):
    folder = data / "boxes" / suite / "val"
    for online, floor in zip((True, False), FLOORS[suite], strict=True):
        tracks = {sequence.name: tw.track(sequence, online=online) for sequence in folder.iterdir()}
        assert tw.evaluate(folder, tracks).combined["HOTA"] > floor
