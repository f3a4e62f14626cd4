import itertools

import numpy as np
import pytest
from clips import make_clip, make_sequence, number_in
from hypothesis import given
from hypothesis import strategies as st

from trackwright.core.errors import InputError
from trackwright.core.tables import Tracks
from trackwright.io.drawing import colour_of, draw_tracks
from trackwright.io.footage import open_footage
from trackwright.io.render import render
from trackwright.io.sources import Source, find_source

BLACK = np.zeros((96, 128, 3), np.uint8)


def walking(count=20, **columns):
    boxes = [[4 * n, 40, 4 * n + 40, 80] for n in range(1, count + 1)]
    return Tracks(frame=np.arange(1, count + 1), id=1, box=boxes, **columns)


def test_near_identities_differ_in_colour():
    colours = np.array([colour_of(identity) for identity in range(1, 13)])
    assert min(np.abs(a - b).sum() for a, b in itertools.combinations(colours, 2)) > 50


def test_a_detected_box_is_solid_and_a_filled_one_dashed():
    solid, dashed = (draw_tracks(BLACK, walking(filled=filled), 5)[42:79, 60] for filled in (False, True))
    assert (solid == colour_of(1)).all()
    assert 0.3 < dashed.any(axis=1).mean() < 0.8
    assert not BLACK.any()


def test_a_trail_fades_with_age():
    behind = draw_tracks(BLACK, walking(), 20, trail_frames=16)[80].sum(axis=1)
    assert 0 == behind[28] < behind[42] < behind[58] < behind[74]


@given(
    st.lists(st.lists(st.floats(), min_size=4, max_size=4), min_size=1, max_size=4),
    st.booleans(),
    st.integers(0, 2**63 - 1),
)
def test_any_box_can_be_drawn(boxes, filled, identity):
    tracks = Tracks(frame=np.arange(1, len(boxes) + 1), id=identity, box=boxes, filled=filled)
    assert draw_tracks(BLACK, tracks, len(boxes), 4, name_classes=True).shape == BLACK.shape


def test_each_frame_of_a_rendering_shows_its_own_boxes(tmp_path):
    render(find_source(make_clip(tmp_path / "a.mp4", 20)), walking()[::-1], tmp_path / "b.mp4")
    frames = list(open_footage(tmp_path / "b.mp4"))
    assert [number_in(frame.image) for frame in frames] == list(range(1, 21))
    assert all(np.abs(image[74, 4 * n + 40] - np.array(colour_of(1))).max() < 60 for n, _, image in frames)


def test_a_rendering_is_upright_and_has_no_tag_of_its_own(tmp_path):
    source = find_source(make_clip(tmp_path / "a.mp4", 3, rotation=90))
    render(source, walking(0), tmp_path / "b.mp4")
    assert np.abs(open_footage(tmp_path / "b.mp4").image(2).astype(int) - source.footage.image(2)).mean() < 3


def test_boxes_without_pixels_are_drawn_on_a_plain_ground(tmp_path):
    render(find_source(make_sequence(tmp_path, 25, fps=5)), walking(), tmp_path / "b.mp4")
    written = open_footage(tmp_path / "b.mp4")
    assert (len(written), written.fps, written.frame_size) == (25, 5, (128, 96))
    assert written.image(20).max() > 200 > written.image(25).max()


def test_an_endless_rendering_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="limit"):
        render(Source("a", tmp_path), Tracks(frame=[999_999], id=1, box=[0, 0, 9, 9]), tmp_path / "b.mp4")


def test_the_source_is_never_overwritten(tmp_path):
    path = make_clip(tmp_path / "a.mp4", 3)
    with pytest.raises(InputError, match="overwrite"):
        render(find_source(path), walking(), path)


@pytest.mark.parametrize("name", ["tracks.mp4", "video.mp4", "street.mp4"])
def test_a_rendering_inside_a_sequence_is_not_taken_for_its_footage(tmp_path, name):
    folder = make_sequence(tmp_path / "street", 3)
    for _ in range(2):
        render(find_source(folder), walking(3), folder / name)
        assert find_source(folder).pixels is None
    assert find_source(folder / name).length == 3
