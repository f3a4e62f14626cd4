"""`trackwright scene`."""

import typer

from trackwright.cli.scene.build import build
from trackwright.cli.scene.lift import lift
from trackwright.cli.scene.sync import sync
from trackwright.cli.scene.view import view

scene = typer.Typer(no_args_is_help=True, help="Trajectories in metres, in 3D and across cameras.")
for command in lift, build, sync, view:
    scene.command()(command)
