import numpy as np

import trackwright as tw
from trackwright.learning.events import FALSE, UNKNOWN, Event, Ledger, Presence, events, true_association


def boxes(places):
    return [[100 * place, 0, 100 * place + 50, 100] for place in places]


# Objects: 0 is detected twice, 1 is then missed, 2 leaves, 3 appears, and 4 is detected only in the second frame.
TRUTH = tw.Tracks(frame=[1, 1, 1, 1, 2, 2, 2, 2], id=[0, 1, 2, 4, 0, 1, 3, 4], box=boxes([0, 1, 2, 4, 0, 1, 3, 4]))
DETECTIONS = tw.Detections(frame=[1, 1, 1, 1, 2, 2, 2, 2], box=boxes([0, 1, 2, 8, 0, 3, 4, 9]))


def test_the_six_events_of_two_frames():
    ledger = Ledger(TRUTH, DETECTIONS)
    targets, found = np.split(ledger.identities, 2)
    of_targets = events(targets, Presence.DETECTED, ledger.presence(targets, np.full(4, 2)))
    of_detections = events(found, ledger.presence(found, np.full(4, 1)), Presence.DETECTED)
    assert of_targets.tolist() == [Event.SUCCESS, Event.MISSING, Event.DISAPPEARED, Event.FALSE_POSITIVE]
    assert of_detections.tolist() == [Event.SUCCESS, Event.NEW, Event.IGNORED, Event.FALSE_POSITIVE]
    assert np.argwhere(true_association(targets[:, None], found)).tolist() == [[0, 0]]


def test_an_unmatched_box_is_false_only_where_the_labels_are_known_to_be_whole():
    identities = Ledger(TRUTH, DETECTIONS, unknown=DETECTIONS.frame == 2).identities
    assert identities.tolist() == [0, 1, 2, FALSE, 0, 3, 4, UNKNOWN]
    assert events(identities[-1:], Presence.ABSENT, Presence.DETECTED).tolist() == [Event.IGNORED]
