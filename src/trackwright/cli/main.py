"""The `trackwright` command. Commands import what they need when they run, which keeps `--help` quick."""

import logging
import os
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from trackwright.cli.convert import convert
from trackwright.cli.count import count
from trackwright.cli.demo import demo
from trackwright.cli.evaluate import evaluate
from trackwright.cli.messages import explain, show_log, without_secrets
from trackwright.cli.render import render
from trackwright.cli.review import review
from trackwright.cli.scene import scene
from trackwright.cli.track import track
from trackwright.cli.train import train
from trackwright.core.errors import InputError
from trackwright.io.progress import showing_progress

log = logging.getLogger(__name__)


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "message"):  # A usage error quotes the argument, which may hold a password.
                error.message = without_secrets(str(error.message))
            raise


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo)
app.command(context_settings={"allow_extra_args": True})(track)  # For `--classes car truck`.
app.command()(review)
app.command()(render)
app.command()(evaluate)
app.command()(train)
app.command()(convert)
app.command()(count)
app.add_typer(scene, name="scene")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"trackwright {version('trackwright')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """A multi-object tracker that learns: from its own mistakes, from hindsight, and from your corrections."""


def main() -> None:
    show_log()
    # By default torch's threads spin while they wait, and then collapse when another program is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Cleans up as Ctrl-C does, which Typer ends with 130.
    try:
        with showing_progress():
            app(prog_name="trackwright")
    except (InputError, OSError) as error:
        log.error("%s", explain(error))
        sys.exit(1)
