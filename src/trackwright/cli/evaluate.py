"""`trackwright evaluate`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from trackwright.evaluation.scores import Scores

log = logging.getLogger(__name__)

_SHOWN = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "CLR_FP", "CLR_FN", "IDSW", "Frag", "MT", "PT", "ML")


def evaluate(
    truth: Annotated[Path, typer.Argument(help="Ground truth: a file, a sequence's folder, or a folder of either.")],
    tracks: Annotated[Path, typer.Argument(help="A file of tracks, or a folder with one named after each sequence.")],
    protocol: Annotated[
        str | None,
        typer.Option(help="MOT15, MOT16, MOT17 or MOT20. By default MOT17 if the truth has its classes, else MOT15."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    errors: Annotated[
        Path | None, typer.Option(help="Write each miss, false positive, switch and fragment to this CSV file.")
    ] = None,
) -> None:
    """Score tracks against ground truth by HOTA, CLEAR and Identity."""
    from trackwright.evaluation.scores import evaluate as score

    if errors:
        _check_errors_path(errors, truth, tracks)
    scores = score(truth, tracks, protocol)
    if as_json:
        log.info("%s", describe_protocols(scores))
        print(json.dumps({"combined": scores.combined, "sequences": scores.sequences}, indent=2))
    else:
        print(format_scores(scores), describe_protocols(scores), sep="\n\n")
    if errors:
        _write_errors(scores, errors)


def format_scores(scores: "Scores") -> str:
    """The main figures as a table. It is plain text, which no terminal width cuts short."""
    named = [*scores.sequences.items(), *[("Combined", scores.combined)] * (len(scores.sequences) > 1)]
    rows = [["Sequence", *(field.removeprefix("CLR_") for field in _SHOWN)]]
    for name, figures in named:
        rows.append([name, *(f"{figures[key]:{'d' if isinstance(figures[key], int) else '.1f'}}" for key in _SHOWN)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)


def describe_protocols(scores: "Scores") -> str:
    lines = []
    for protocol in sorted({applied.protocol for applied in scores.applied.values()}):
        group = {name: applied for name, applied in scores.applied.items() if applied.protocol == protocol}
        ignored = sum(applied.marked_rows + applied.other_class_rows for applied in group.values())
        excused = sum(applied.excused_boxes for applied in group.values())
        scope = f" ({', '.join(group)})" if len(group) < len(scores.applied) else ""
        lines.append(
            f"Protocol {protocol}{scope}: ignored {ignored} rows of ground truth and {excused} results on distractors."
        )
    return "\n".join(lines)


def _check_errors_path(path: Path, *inputs: Path) -> None:
    from trackwright.core.errors import InputError
    from trackwright.io.atomic import check_destination, refuse_overwrite

    if path.suffix.lower() != ".csv":
        raise InputError(f"The list of errors is written as CSV, so {path} must end in .csv.")
    check_destination(path)
    refuse_overwrite(path, *inputs, *(found for given in inputs for found in given.glob("**/*.[cC][sS][vV]")))


def _write_errors(scores: "Scores", path: Path) -> None:
    import csv

    from trackwright.evaluation.clear import Error
    from trackwright.io.atomic import atomic_path
    from trackwright.io.formats.csv import as_text

    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([Error._fields, *((as_text(error.sequence), *error[1:]) for error in scores.errors)])
