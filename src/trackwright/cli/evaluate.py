"""`trackwright evaluate`."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trackwright.evaluation.summary import HEADINGS, MAIN_FIELDS, describe_protocols, format_figure, side_by_side

if TYPE_CHECKING:
    from trackwright.evaluation.scores import Scores

log = logging.getLogger(__name__)


def evaluate(
    truth: Annotated[Path, typer.Argument(help="Ground truth: a file, a sequence's folder, or a folder of either.")],
    tracks: Annotated[
        list[Path],
        typer.Argument(help="A file of tracks, or a folder with one named after each sequence. Several are compared."),
    ],
    protocol: Annotated[
        str | None,
        typer.Option(help="MOT15, MOT16, MOT17 or MOT20. By default MOT17 if the truth has its classes, else MOT15."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
    errors: Annotated[
        Path | None, typer.Option(help="Write each miss, false positive, switch and fragment to this CSV file.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Explain the scores in this self-contained HTML page.")] = None,
    crops: Annotated[bool, typer.Option(help="Show errors in the report on crops of the sequences' footage.")] = True,
) -> None:
    """Score tracks against ground truth by HOTA, CLEAR and Identity."""
    from trackwright.evaluation.inputs import name_trackers
    from trackwright.evaluation.report import check_report_path, write_report
    from trackwright.evaluation.scores import evaluate as score
    from trackwright.io.atomic import refuse_overwrite

    if errors:
        _check_errors_path(errors, truth, *tracks)
    if report:
        check_report_path(report)
        refuse_overwrite(report, truth, *tracks)
    trackers = {name: score(truth, path, protocol) for name, path in name_trackers(tracks).items()}
    protocols = "\n".join(describe_protocols(trackers))
    if as_json:
        log.info("%s", protocols)
        figures = {name: {"combined": one.combined, "sequences": one.sequences} for name, one in trackers.items()}
        print(json.dumps({"trackers": figures} if len(figures) > 1 else next(iter(figures.values())), indent=2))
    else:
        print(format_scores(trackers), protocols, sep="\n\n")
    if errors:
        _write_errors(trackers, errors)
    if report:
        write_report(trackers, report, crops=crops)
        log.info("Wrote %s", report)


def format_scores(scores: "Scores | Mapping[str, Scores]") -> str:
    """The main figures as a table. It is plain text, which no terminal width cuts short."""
    trackers = scores if isinstance(scores, Mapping) else {"": scores}
    labels = min(len(trackers), 2)
    rows = [[*("Sequence", "Tracker")[:labels], *HEADINGS]]
    for sequence, group in side_by_side(trackers):
        for tracker, figures in group.items():
            rows.append([*(sequence, tracker)[:labels], *(format_figure(figures[field]) for field in MAIN_FIELDS)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([*map(str.ljust, row[:labels], widths), *map(str.rjust, row[labels:], widths[labels:])])
        for row in rows
    )


def _check_errors_path(path: Path, *inputs: Path) -> None:
    from trackwright.core.errors import InputError
    from trackwright.io.atomic import check_destination, refuse_overwrite

    if path.suffix.lower() != ".csv":
        raise InputError(f"The list of errors is written as CSV, so {path} must end in .csv.")
    check_destination(path)
    refuse_overwrite(path, *inputs, *(found for given in inputs for found in given.glob("**/*.[cC][sS][vV]")))


def _write_errors(trackers: Mapping[str, "Scores"], path: Path) -> None:
    import csv

    from trackwright.evaluation.clear import Error
    from trackwright.io.atomic import atomic_path
    from trackwright.io.formats.csv import as_text

    several = len(trackers) > 1
    with atomic_path(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow([*Error._fields, *["tracker"] * several])
        for name, scores in trackers.items():
            tracker = [as_text(name)] * several
            writer.writerows((as_text(error.sequence), *error[1:], *tracker) for error in scores.errors)
