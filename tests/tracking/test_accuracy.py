"""Floors on real data, a little under today's scores, so that a loss of accuracy is noticed."""

import pytest

import trackwright as tw

FLOORS = {"dancetrack": (49, 53), "kitti-car": (70.5, 72.5), "mot17-sdp": (61.5, 65)}


@pytest.mark.parametrize("suite", FLOORS)
def test_hota_stays_above_its_floor(data, suite):
    folder = data / "boxes" / suite / "val"
    for online, floor in zip((True, False), FLOORS[suite], strict=True):
        tracks = {sequence.name: tw.track(sequence, online=online) for sequence in folder.iterdir()}
        assert tw.evaluate(folder, tracks).combined["HOTA"] > floor
