"""The report's section for each sequence: every tracker's timeline and worst incidents."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from trackwright.evaluation.clear import Matches
from trackwright.evaluation.comparison import Side
from trackwright.evaluation.incidents import Incident, by_damage, worst_incidents
from trackwright.evaluation.report.charts import Timeline, colour_class
from trackwright.evaluation.report.markup import counted, tag
from trackwright.evaluation.report.pictures import Shot, draw_shots
from trackwright.evaluation.scores import Scores

MAX_INCIDENTS, MAX_INCIDENTS_A_TIMELINE = 150, 5
_MAX_OPEN_TIMELINES = 12


def sequence_sections(trackers: Mapping[str, Scores], crops: bool) -> Iterator[Element]:
    first, shown = next(iter(trackers.values())), _choose_incidents(trackers)
    unfolded = {"open": ""} if len(trackers) * len(first.sequences) <= _MAX_OPEN_TIMELINES else {}
    for number, (name, figures) in enumerate(first.sequences.items()):
        everyone = [scores.matches[name] for scores in trackers.values()]
        shots = [Shot(matches, view) for matches in everyone for incident in shown[matches] for view in incident.views]
        pictures, timeline = draw_shots(shots, first.footage[name] if crops else None), Timeline.spanning(everyone)
        lanes, chips = [], []
        for place, ((tracker, scores), matches) in enumerate(zip(trackers.items(), everyone, strict=True)):
            incidents, dot = by_damage(shown[matches]), f"dot.{colour_class(place)}"
            cards = (_card(rank, incident, matches, pictures) for rank, incident in enumerate(incidents, 1))
            heading = tag("header", tag(f"b.{dot}", tracker), *_error_counts(scores.sequences[name]))
            lanes.append(tag("div.lane", heading, timeline.draw(matches, incidents), tag("div.incidents", *cards)))
            chips.append(tag(f"span.{dot}", f"{scores.sequences[name]['HOTA']:.1f}", title=f"HOTA of {tracker}"))
        size = f"{counted(timeline.frames, 'frame')}, {counted(figures['GT_IDs'], 'object')}"
        scale = f"; the tallest bar is {timeline.peak:.3g} a frame" if timeline.peak else ""
        summary = tag("summary", tag("b", name), tag("small", size + scale), *chips)
        # Browsers unfold a section when a link leads inside it.
        yield tag("details.panel", summary, tag("div", *lanes, id=f"sequence{number}"), **unfolded)


def _choose_incidents(trackers: Mapping[str, Scores]) -> Mapping[Matches, list[Incident]]:
    """Every timeline gets one before any gets two, until the page is full."""
    candidates = [
        (rank, incident, matches)
        for scores in trackers.values()
        for matches in scores.matches.values()
        for rank, incident in enumerate(worst_incidents(matches, MAX_INCIDENTS_A_TIMELINE))
    ]
    shown = defaultdict(list)
    for _, incident, matches in sorted(candidates, key=lambda each: (each[0], -each[1].damage))[:MAX_INCIDENTS]:
        shown[matches].append(incident)
    return shown


def _error_counts(figures: dict[str, float]) -> Iterator[Element]:
    yield tag("span.key.miss", counted(figures["CLR_FN"], "miss", "misses"))
    yield tag("span.key.false_positive", counted(figures["CLR_FP"], "false box", "false boxes"))
    yield tag("span.key.switch", counted(figures["IDSW"], "switch", "switches"))


def _card(rank: int, incident: Incident, matches: Matches, pictures: Mapping[Shot, Element]) -> Element:
    before, after = incident.views[0], incident.views[-1]
    subject, track = _identity(matches.truth, after.truth_row), _identity(matches.tracks, after.track_row)
    title = {
        "miss": f"Object {subject} missed",
        "false_positive": f"Track {track} unmatched",
        "switch": f"Object {subject} goes from track {_identity(matches.tracks, before.track_row)} to {track}",
    }[incident.kind]
    first, last = incident.first_frame, incident.last_frame
    frames = f"frame {first}" if first == last else f"frames {first}\N{EN DASH}{last}"
    views = (tag("div", pictures[Shot(matches, view)], tag("small", str(view.frame))) for view in incident.views)
    return tag(
        f"figure.{incident.kind}",
        tag("div.views", *views, tag("i", str(rank))),
        tag("figcaption", tag("b", title), tag("small", f"{counted(incident.damage, 'box', 'boxes')}, {frames}")),
    )


def _identity(side: Side, row: int | None) -> int | None:
    return None if row is None else int(side.ids[side.owner[row]])
