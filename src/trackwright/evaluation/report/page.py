"""The report from top to bottom: each tracker at a glance, the curves, the table and the sequences."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from trackwright.evaluation.report.charts import colour_class, threshold_chart
from trackwright.evaluation.report.markup import counted, tag
from trackwright.evaluation.report.sequences import sequence_sections
from trackwright.evaluation.scores import Scores
from trackwright.evaluation.summary import HEADINGS, MAIN_FIELDS, describe_protocols, format_figure, side_by_side

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_MEANINGS = {
    "HOTA": "Detection and association together",
    "DetA": "Were the objects found?",
    "AssA": "Did they keep their identities?",
    "MOTA": "100, less the misses, false boxes and switches for 100 true boxes",
    "MOTP": "Mean IoU of the matched boxes",
    "IDF1": "Boxes that are right if each object may have one track",
    "CLR_FP": "False boxes",
    "CLR_FN": "Missed boxes",
    "IDSW": "Switches of identity",
    "Frag": "Interruptions",
    "MT": "Objects mostly tracked",
    "PT": "Objects partly tracked",
    "ML": "Objects mostly lost",
}
_FEWER_IS_BETTER = {"CLR_FP", "CLR_FN", "IDSW", "Frag", "ML"}
_MOTA_LOSSES = ("miss", "CLR_FN", "misses"), ("false_positive", "CLR_FP", "false boxes"), ("switch", "IDSW", "switches")


def page(trackers: Mapping[str, Scores], crops: bool) -> Element:
    first = next(iter(trackers.values()))
    sizes = (
        counted(len(first.sequences), "sequence"),
        counted(first.combined["GT_IDs"], "object"),
        counted(first.combined["GT_Dets"], "true box", "true boxes"),
    )
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Tracking report: {', '.join(trackers)}"),
        tag("style", Path(__file__).with_name("style.css").read_text("utf-8")),
    )
    body = tag(
        "body",
        tag("h1", "Tracking report"),
        tag("p", ", ".join(sizes)),
        tag("div.trackers", *(_glance(place, *tracker) for place, tracker in enumerate(trackers.items()))),
        tag("h2", "Against the threshold"),
        tag("p", "The IoU that a match needs rises from left to right. A score is the mean of its curve."),
        tag("div.curves", *(_curves(field, trackers) for field in ("HOTA", "DetA", "AssA"))),
        tag("h2", "By sequence"),
        tag("div.panel.scrolls", _table(trackers)),
        tag("h2", "Errors"),
        tag(
            "p",
            "Along the frames, misses rise above the line, false boxes hang below it and switches cross it, all at an "
            "IoU of 0.5. The pictures show the errors that spoil the most boxes: true boxes are dashed, tracks solid.",
        ),
        *sequence_sections(trackers, crops),
        tag("footer", *(tag("p", line) for line in describe_protocols(trackers)), tag("p", "Made by Trackwright.")),
    )
    return tag("html", head, body, lang="en")


def _glance(place: int, name: str, scores: Scores) -> Element:
    """The headline figures, and what MOTA loses to each kind of error."""
    figures = scores.combined
    headline = (
        tag("div", tag("b", format_figure(figures[field])), tag("small", field), title=_MEANINGS[field])
        for field in ("HOTA", "DetA", "AssA", "MOTA", "IDF1")
    )
    losses = [(kind, 100 * figures[field] / figures["GT_Dets"], label) for kind, field, label in _MOTA_LOSSES]
    return tag(
        "section.panel",
        tag(f"h3.dot.{colour_class(place)}", name),
        tag("div.headline", *headline),
        tag("small", "MOTA's errors for 100 true boxes"),
        tag("div.losses", *(tag(f"i.{kind}", style=f"width:{loss:.2f}%") for kind, loss, _ in losses)),
        tag("small", *(tag(f"span.key.{kind}", f"{loss:.1f} {label}") for kind, loss, label in losses)),
    )


def _curves(field: str, trackers: Mapping[str, Scores]) -> Element:
    chart = threshold_chart(field, {name: scores.curves[field] for name, scores in trackers.items()})
    return tag("section.panel", tag("h3", field, tag("small", _MEANINGS[field])), chart)


def _table(trackers: Mapping[str, Scores]) -> Element:
    names = [tag("th.name", heading) for heading in ("Sequence", "Tracker")[: len(trackers)]]
    fields = (tag("th", heading, title=_MEANINGS[field]) for heading, field in zip(HEADINGS, MAIN_FIELDS, strict=True))
    sequences, groups = len(next(iter(trackers.values())).sequences), []
    for number, (name, figures) in enumerate(side_by_side(trackers)):
        rows = list(_rows(figures))
        label = tag("a", name, href=f"#sequence{number}") if number < sequences else name
        rows[0].insert(0, tag("th.name", label, rowspan=len(rows)))
        groups.append(tag("tbody" if number < sequences else "tfoot", *rows))
    return tag("table", tag("thead", tag("tr", *names, tag("th"), *fields)), *groups)


def _rows(trackers: Mapping[str, dict[str, float]]) -> Iterator[Element]:
    """A row for each tracker, with the best figure of each column marked."""
    best = {}
    for field in MAIN_FIELDS:
        values = {figures[field] for figures in trackers.values()}
        if len(values) > 1 and field != "PT":
            best[field] = min(values) if field in _FEWER_IS_BETTER else max(values)
    for place, (name, figures) in enumerate(trackers.items()):
        label = [tag("td.name", name)] if len(trackers) > 1 else []
        bar = tag("td.bar", tag(f"i.{colour_class(place)}", style=f"width:{figures['HOTA']:.1f}%"))
        cells = (
            tag("td.best" if figures[field] == best.get(field) else "td", format_figure(figures[field]))
            for field in MAIN_FIELDS
        )
        yield tag("tr", *label, bar, *cells)
