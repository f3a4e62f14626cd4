"""How far the regression head may move a detector's boxes. Needs torch."""

import numpy as np

from trackwright.core.arrays import Floats
from trackwright.core.boxes import paired_iou
from trackwright.methods.sights import Regions, Sight

_ACCURATE_IOU, _ROUGH_IOU = 0.86, 0.76
"""The mean IoU of a detector's boxes with their regressed ones, at which they are left alone and at which they are
replaced. The head's own error accounts for the first."""
_BOXES_REMEMBERED = 500


class Refinement:
    """A head that has learned from little footage mends a rough detector's boxes, and spoils an accurate one's.

    It tells the two apart without labels, by how much it has disagreed with the detector so far.
    """

    def __init__(self) -> None:
        self._agreements: Floats = np.empty(0)

    def applied(self, sight: Sight, found: Regions) -> Regions:
        """The regions start with those of the sight's detections, and only their boxes change."""
        boxes, count = found.boxes.copy(), len(sight.boxes)
        if sight.maps is not None:
            agreements = paired_iou(sight.boxes, boxes[:count])[found.scores[:count] > 0.5]
            self._agreements = np.append(self._agreements, agreements)[-_BOXES_REMEMBERED:]
        agreement = self._agreements.mean() if len(self._agreements) else 1.0
        share = np.interp(agreement, (_ROUGH_IOU, _ACCURATE_IOU), (1, 0))
        boxes[:count] = sight.boxes + share * (boxes[:count] - sight.boxes)
        return found._replace(boxes=boxes)
