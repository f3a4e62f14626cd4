"""One self-contained HTML page that explains a score."""

from collections.abc import Mapping
from pathlib import Path

from trackwright.core.errors import InputError
from trackwright.evaluation.report.markup import as_document
from trackwright.evaluation.report.page import page
from trackwright.evaluation.scores import Scores
from trackwright.io.atomic import PathLike, atomic_path, check_destination


def write_report(scores: Scores | Mapping[str, Scores], path: PathLike, *, crops: bool = True) -> None:
    """Write a page on what `evaluate` gave for one tracker, or for several by name.

    Without `crops` the page holds no pixels of the footage, and errors are sketched.
    """
    check_report_path(path)
    trackers = {str(name): one for name, one in scores.items()} if isinstance(scores, Mapping) else {"Tracks": scores}
    if not trackers or not all(isinstance(one, Scores) for one in trackers.values()):
        raise InputError("A report is made from what `evaluate` returns, or from a dict of those by tracker.")
    first, *others = trackers
    for other in others:
        if _truth_sizes(trackers[other]) != _truth_sizes(trackers[first]):
            raise InputError(f"{first} and {other} were scored on different ground truth, so they cannot be compared.")
    document = as_document(page(trackers, crops))
    with atomic_path(path) as temporary:
        temporary.write_text(document, "utf-8", "replace")


def check_report_path(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so {path} must end in .html.")
    check_destination(path)


def _truth_sizes(scores: Scores) -> dict[str, float]:
    return {name: figures["GT_Dets"] for name, figures in scores.sequences.items()}
