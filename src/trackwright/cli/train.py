"""`trackwright train`."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from trackwright.cli.options import ClassNames, DetectorName
from trackwright.cli.workers import Cluster, Jobs, workers
from trackwright.core.errors import InputError

log = logging.getLogger(__name__)


def _of_network(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="For tracktor and motdt", **settings)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value is not False}


def train(
    context: typer.Context,
    data: Annotated[
        list[Path], typer.Argument(metavar="DATA...", help="Labelled sequences, folders of them, or review projects.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="The model to start from.")] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="'mdp', 'tracktor' or 'motdt' trains that tracker.")
    ] = None,
    partial: Annotated[bool, typer.Option("--partial", help="Only some of the objects are labelled.")] = False,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Learn from the footage's own rewound tracks. DATA is any source.")
    ] = False,
    event_aware: Annotated[
        bool, typer.Option("--event-aware", help="Train all the weights. It takes minutes and needs torch.")
    ] = False,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start from no model, and from no pretrained backbone.")
    ] = False,
    rounds: Annotated[int | None, typer.Option(metavar="N", min=1, help="Of event-aware training.")] = None,
    detector: DetectorName = None,
    classes: ClassNames = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The same seed and data give the same model.")] = 0,
    jobs: Jobs = 1,
    cluster: Cluster = None,
    backbone: Annotated[str | None, _of_network("A convolutional network of timm's.", metavar="NAME")] = None,
    pyramid: Annotated[bool, _of_network("Add a feature pyramid.", "--pyramid")] = False,
    trained_blocks: Annotated[
        int | None, _of_network("How many of the backbone's last blocks learn.", metavar="N", min=0)
    ] = None,
    pixels: Annotated[int | None, _of_network("Frames are scaled to this many.", metavar="N")] = None,
    head_steps: Annotated[int | None, _of_network("Of the heads alone.", metavar="N", min=0)] = None,
    steps: Annotated[int | None, _of_network("Of training end to end.", metavar="N", min=0)] = None,
    mixed_precision: Annotated[bool, _of_network("Use bfloat16 on a GPU.", "--mixed-precision")] = False,
) -> None:
    """Adapt the tracker to your labelled footage, and check on held-out frames that it helped."""
    if rounds and not (event_aware or from_scratch):
        context.fail("--rounds goes with --event-aware.")
    from trackwright.io.atomic import check_destination, refuse_overwrite
    from trackwright.methods import choose_method
    from trackwright.methods.variant import NETWORK_METHODS
    from trackwright.pipeline import train as training
    from trackwright.pipeline.train_network import NetworkTraining
    from trackwright.review.learning import recording_of
    from trackwright.review.store import SUFFIX
    from trackwright.tracking.model import Model
    from trackwright.vision.architecture import Architecture

    check_destination(output)
    refuse_overwrite(output, model, *data)
    if output.exists():
        try:
            Model.load(output)
        except InputError as error:
            raise InputError(f"{output} exists and is no model that can be read, so it is not replaced.") from error
    checkpoint = output.with_name(output.name + ".partial")
    full = training.EventAware(from_scratch, rounds or training.EventAware.rounds, checkpoint)
    shape = _given(backbone=backbone, pyramid=pyramid, trained_blocks=trained_blocks, pixels=pixels)
    network = _given(head_steps=head_steps, steps=steps, mixed_precision=mixed_precision)
    network |= {"architecture": Architecture(**shape)} if shape else {}
    if from_scratch and not rounds and choose_method(method, model)[0] in NETWORK_METHODS:
        network["pretrained"], from_scratch = False, False
    with workers(jobs, cluster) as executor:
        trained = training.train(
            [recording_of(path, detector, classes) if path.suffix.lower() == SUFFIX else path for path in data],
            method=method,
            model=model,
            event_aware=full if event_aware or from_scratch else False,
            network=NetworkTraining(**network) if network else None,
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
