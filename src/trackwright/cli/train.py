"""`trackwright train`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from trackwright.cli.track import DetectorName
from trackwright.core.errors import InputError

log = logging.getLogger(__name__)


def train(
    context: typer.Context,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Labelled sequences, folders of them, or review projects.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="The model to start from.")] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="'mdp' trains that tracker.")] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Only some of the objects are labelled.")] = False,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Learn from the footage's own rewound tracks. DATA is any source.")
    ] = False,
    event_aware: Annotated[
        bool, typer.Option("--event-aware", help="Train all the weights. It takes minutes and needs torch.")
    ] = False,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Event-aware training that does not start from a model.")
    ] = False,
    rounds: Annotated[int | None, typer.Option(metavar="N", min=1, help="Of event-aware training.")] = None,
    detector: DetectorName = None,
    classes: Annotated[
        list[str] | None, typer.Option(metavar="NAME,...", help="As for `track`, with commas between them.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The same seed and data give the same model.")] = 0,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, help="How many processes roll the tracker out.")] = 1,
) -> None:
    """Adapt the tracker to your labelled footage, and check on held-out frames that it helped."""
    if rounds and not (event_aware or from_scratch):
        context.fail("--rounds goes with --event-aware.")
    from trackwright.cli.workers import workers
    from trackwright.io.atomic import check_destination, refuse_overwrite
    from trackwright.pipeline import train as training
    from trackwright.review.learning import recording_of
    from trackwright.review.store import SUFFIX
    from trackwright.tracking.model import Model

    check_destination(output)
    refuse_overwrite(output, model, *data)
    if output.exists():
        try:
            Model.load(output)
        except InputError as error:
            raise InputError(f"{output} exists and is no model that can be read, so it is not replaced.") from error
    checkpoint = output.with_name(output.name + ".partial")
    full = training.EventAware(from_scratch, rounds or training.EventAware.rounds, checkpoint)
    with workers(jobs) as executor:
        trained = training.train(
            [recording_of(path) if path.suffix.lower() == SUFFIX else path for path in data],
            method=method,
            model=model,
            event_aware=full if event_aware or from_scratch else False,
            partial=partial,
            unlabelled=unlabelled,
            detector=detector,
            classes=classes,
            seed=seed,
            executor=executor,
        )
    trained.save(output)
    if event_aware or from_scratch:
        checkpoint.unlink(missing_ok=True)
    log.info("Wrote %s. Track with it by adding: --model %s", output, output)
