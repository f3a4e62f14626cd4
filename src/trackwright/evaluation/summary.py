"""The main figures and the protocol in words, for the terminal and the report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trackwright.evaluation.scores import Scores

MAIN_FIELDS = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "CLR_FP", "CLR_FN", "IDSW", "Frag", "MT", "PT", "ML")
HEADINGS = tuple(field.removeprefix("CLR_") for field in MAIN_FIELDS)


def format_figure(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.1f}"


def side_by_side(trackers: Mapping[str, "Scores"]) -> list[tuple[str, dict[str, dict[str, float]]]]:
    """Each sequence with every tracker's figures, and last their combination, if there are several."""
    names = next(iter(trackers.values())).sequences
    groups = [(name, {tracker: scores.sequences[name] for tracker, scores in trackers.items()}) for name in names]
    combined = "Combined", {tracker: scores.combined for tracker, scores in trackers.items()}
    return [*groups, combined] if len(groups) > 1 else groups


def describe_protocols(trackers: Mapping[str, "Scores"]) -> list[str]:
    lines = []
    for tracker, scores in trackers.items():
        for protocol in sorted({applied.protocol for applied in scores.applied.values()}):
            group = {name: applied for name, applied in scores.applied.items() if applied.protocol == protocol}
            ignored = sum(applied.marked_rows + applied.other_class_rows for applied in group.values())
            excused = sum(applied.excused_boxes for applied in group.values())
            scope = f" ({', '.join(group)})" if len(group) < len(scores.applied) else ""
            scope += f" for {tracker}" if len(trackers) > 1 else ""
            left_out = f"{ignored} rows of ground truth and {excused} results on distractors"
            lines.append(f"Protocol {protocol}{scope}: ignored {left_out}.")
    return lines
