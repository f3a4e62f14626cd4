from dataclasses import replace

import numpy as np
from footage import recording

import trackwright as tw
from trackwright.io.formats.mot import CLASSES
from trackwright.learning.validation import scores_of, tracks_of
from trackwright.tracking.model import as_model


def test_held_out_scores_are_those_of_evaluate_without_its_advice(caplog):
    plain, model = recording(3.0, 1), as_model(None)
    third = plain.truth.id % 3 == 0
    own = replace(plain.truth, class_id=plain.truth.id % 3)
    distractors = replace(plain.truth, class_id=np.where(third, 7, 1), score=1.0 - third, class_names=CLASSES)
    for truth in (own, distractors):
        labelled = replace(plain, truth=truth)
        caplog.clear()
        scores = scores_of([(labelled, model)], online=True)
        assert not caplog.messages
        assert scores == tw.evaluate(truth, tracks_of(labelled, model, online=True)).combined
