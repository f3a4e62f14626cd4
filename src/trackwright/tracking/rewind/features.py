"""What the networks of rewind are told."""

from trackwright.tracking.features import AXES, feature_record
from trackwright.tracking.state import QUALITY

TWO = ("f4", 2)

GROUP = feature_record(
    "novelty duration belief near_belief end_belief strength covered crowding edge speed unsteadiness sureness"
)
"""An observation group: the detections at one end of a chain."""

JOIN_FEATURES = feature_record(
    "score row_lead column_lead unseen misses interval scene_error turnover class_change "
    "forward_link backward_link forward_track backward_track forward_deep backward_deep "
    "forward_elsewhere backward_elsewhere iou ahead_iou behind_iou quick_ahead_iou quick_behind_iou "
    "slow_turn quick_turn look row_look_lead column_look_lead look_worth row_wait column_wait",
    ahead=TWO,
    behind=TWO,
    between=TWO,
    quick_between=TWO,
    displacement=TWO,
    growth=TWO,
    end_growth=TWO,
    surprise=AXES,
    tail=GROUP,
    head=GROUP,
)

BOX_FEATURES = feature_record(
    "novelty duration density chain_belief peak_belief chain_strength chain_outdone near_belief close_belief "
    "forward_logit backward_logit since_start until_end gap_before gap_after confidence_before confidence_after "
    "extrapolated in_view edge_x edge_y speed size aspect behind inside crowding "
    "journey roughness interval scene_error scene_miss_rate room",
    to_wide=AXES,
    to_narrow=AXES,
    quality=QUALITY,
)
