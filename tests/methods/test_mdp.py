import logging
import weakref

import cv2
import numpy as np
import pytest

import trackwright as tw
from trackwright.core.observations import Observation
from trackwright.methods import track_frames
from trackwright.methods.mdp.agent import Action
from trackwright.methods.mdp.policies import Rewards, default_model
from trackwright.methods.mdp.tracker import rewind, track_mdp
from trackwright.methods.mdp.views import views_of
from trackwright.tracking.state import State

SIZE = 320, 160
WIDTH, HEIGHT = 30, 60


def box_at(left):
    return [left, 50, left + WIDTH, 50 + HEIGHT]


def walk(lefts, undetected=(), pixels=True):
    """`lefts[frame][object]` is a left edge, or None while the object is hidden. Each object has its own colour."""
    for number, row in enumerate(lefts, 1):
        image, boxes = np.full((SIZE[1], SIZE[0], 3), 120, np.uint8), []
        for index, left in enumerate(row):
            if left is not None:
                image[50 : 50 + HEIGHT, left : left + WIDTH] = _coat(index)
                boxes += [] if number in undetected else [[*box_at(left), 0.9, 0]]
        yield Observation(number, number / 25, np.array(boxes).reshape(-1, 6), image if pixels else None)


def _coat(index):
    shades = np.random.default_rng(index).uniform(0.3, 1, (12, 6, 1)) * np.roll([255, 60, 60], index)
    return cv2.resize(shades.astype(np.uint8), (WIDTH, HEIGHT))


def track(frames, **options):
    return track_mdp(frames, fps=25, frame_size=SIZE, **options)


def rewound(frames, length=5):
    return rewind(views_of(frames, SIZE), Rewards.of(default_model()), SIZE, length)


def test_seven_actions_join_the_four_states_and_none_leaves_inactive():
    assert len(Action) == 7
    assert {action.value[0] for action in Action} == set(State) - {State.INACTIVE}


def test_flow_carries_a_target_through_a_missed_detection_as_it_turns():
    lefts = [[100 + 2 * min(n, 28 - n)] for n in range(20)]
    tracks = track(walk(lefts, undetected={16}), online=True)
    carried = tracks[tracks.frame == 16]
    assert carried.filled.tolist() == [True]
    assert carried.box[0] == pytest.approx(box_at(lefts[15][0]), abs=1)
    assert 16 not in track(walk(lefts, undetected={16}, pixels=False), online=True).frame


SWAPPED = [[100, 150]] * 15 + [[None, None]] * 8 + [[135, 102]] * 15
"""Two objects vanish, and each comes back nearer to the other's place."""


def kept_identity(tracks):
    first = tracks[tracks.detection_index == 0]
    return len(set(first.id)) == 1


@pytest.mark.parametrize("online", [True, False])
def test_pixels_reidentify_targets_that_geometry_would_swap(online):
    assert kept_identity(track(walk(SWAPPED), online=online))
    assert not kept_identity(track(walk(SWAPPED, pixels=False), online=online))


def test_given_embeddings_reidentify_without_pixels():
    frames = [frame._replace(embeddings=np.eye(len(frame.detections), 8)) for frame in walk(SWAPPED, pixels=False)]
    assert kept_identity(track(frames))


def test_embeddings_that_change_length_are_refused():
    frames = [frame._replace(embeddings=np.ones((1, frame.number))) for frame in walk([[9], [9]], pixels=False)]
    with pytest.raises(tw.InputError, match="frame 2"):
        track(frames)


@pytest.mark.parametrize("pixels", [True, False])
def test_it_says_when_it_had_no_pixels(caplog, pixels):
    with caplog.at_level(logging.INFO):
        track(walk([[100]] * 3, pixels=pixels))
    assert ("no pixels" in caplog.text) != pixels


def test_groups_of_no_length_decide_as_the_online_tracker_does():
    online, mixed = track(walk(SWAPPED), online=True), track(walk(SWAPPED), group_length=0)
    shown = mixed[mixed.frame >= 3]
    for name in ("frame", "id", "box", "detection_index"):
        np.testing.assert_array_equal(getattr(online, name), getattr(shown, name))


def test_a_group_is_the_next_detections_of_the_backward_tracklet_up_to_a_long_gap():
    views = list(rewound(walk([[100 + n] for n in range(30)], undetected={4, *range(10, 18)}, pixels=False)))
    numbers = {view.number: [at.number for at, _ in view.groups.get(0, ())] for view in views}
    assert (numbers[1], numbers[7], numbers[9], numbers[28]) == ([2, 3, 5, 6, 7], [8, 9], [], [29, 30])


def test_a_group_rescues_a_link_whose_first_detection_is_poor():
    lefts = [[100]] * 15 + [[None]] * 3 + [[117], [110], [105]] + [[100]] * 10
    mixed, online = (track(walk(lefts, pixels=False), group_length=length) for length in (5, 0))
    assert mixed.detection_index[(mixed.frame == 19) & (mixed.id == 1)].tolist() == [0]
    assert online.detection_index[(online.frame == 19) & (online.id == 1)].tolist() != [0]


def test_rewinding_holds_one_window_and_its_groups_cross_into_the_next():
    alive, most = weakref.WeakSet(), 0
    for view in rewound(walk([[100]] * 900, pixels=False)):
        alive.add(view)
        most = max(most, len(alive))
        assert len(view.groups.get(0, ())) == min(5, 900 - view.number)
    assert view.number == 900
    assert most < 300


def test_large_frames_and_a_change_of_size_are_followed():
    frames = [
        frame._replace(
            image=cv2.resize(frame.image, None, fx=4, fy=4), detections=frame.detections * (4, 4, 4, 4, 1, 1)
        )
        for frame in walk([[100 + 2 * n] for n in range(20)], undetected={12})
    ]
    frames[16] = frames[16]._replace(image=frames[16].image[:50, :70])
    tracks = track_mdp(frames, fps=25, frame_size=None, online=True)
    assert tracks.box[tracks.frame == 12][0] == pytest.approx(4 * np.array(box_at(122)), abs=4)
    assert set(tracks.id) == {1}


def test_a_target_that_walks_out_is_ended_and_one_detected_half_outside_is_not():
    def at(number, left):
        return Observation(number, number / 25, np.array([[*box_at(left), 0.9]]))

    leaving = [at(n, 240 + 4 * n) for n in range(1, 13)]
    empty = [Observation(n, n / 25, np.empty((0, 5))) for n in range(13, 20)]
    assert set(track([*leaving, *empty, *(at(n, 240 + 4 * 19) for n in range(20, 30))]).id) == {1, 2}
    assert len(track([at(n, 305) for n in range(1, 11)])) == 10


def test_a_model_file_chooses_the_method_and_its_active_policy_is_obeyed(tmp_path):
    weights = default_model().weights | {"active": np.array([1.0, 0, 0, 0, 0, -0.5])}
    tw.Model("mdp", weights).save(tmp_path / "right.model")
    frames = walk([[40, 240]] * 10, pixels=False)
    assert set(track_frames(frames, fps=25, frame_size=SIZE, model=tmp_path / "right.model").detection_index) == {1}


def test_a_model_without_the_weights_is_refused():
    with pytest.raises(tw.InputError, match="weights"):
        track([], model=tw.Model("mdp", {"active": np.zeros(3)}))
