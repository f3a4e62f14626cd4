"""The options that several commands share, so that each has one name and one meaning."""

from pathlib import Path
from typing import Annotated

import typer

SourcePath = Annotated[
    Path,
    typer.Argument(
        metavar="SOURCE", help="A video, a folder of images, a detections file or a MOTChallenge sequence folder."
    ),
]
Fps = Annotated[float | None, typer.Option(metavar="N", help="Frames a second, in place of the source's own.")]
DetectorName = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="A transformers detector, by name or folder, or an ONNX file. "
        "A source without boxes gets facebook/detr-resnet-50.",
    ),
]
ClassNames = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME,...", help="Classes by name or number, or 'all'. A detector's default is people."),
]
Method = Annotated[
    str | None, typer.Option(metavar="NAME", help="mdp, lp2d, tracktor or motdt, in place of the built-in tracker.")
]
Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 is any free port.")]
Browser = Annotated[bool, typer.Option(help="Open the page in a browser.")]

CameraPath = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Ground points, the editor's marks, a homography, an OpenCV or Tsai calibration, or a COLMAP model.",
    ),
]
Footage = Annotated[
    Path | None,
    typer.Option("--source", metavar="SOURCE", help="The video or sequence, which gives the frames' size and rate."),
]
Rescaled = Annotated[bool, typer.Option("--rescaled", help="The footage was resized after it was calibrated.")]
VideoName = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="Which video of a COLMAP model that holds several.")
]
Overhead = Annotated[
    bool, typer.Option("--overhead", help="The camera looks straight down: use each box's centre, not its bottom.")
]
