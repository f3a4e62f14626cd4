"""What the command line says on standard error."""

import logging
import os
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trackwright.io.address import Address, is_url


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        # `sys.stderr` is looked up for each line, since a progress bar replaces it while it is shown.
        print(prefix + without_secrets(self.format(record)), file=sys.stderr, flush=True)


def show_log() -> None:
    """Show the library's messages, from INFO up."""
    logger = logging.getLogger("trackwright")
    logger.handlers = [_Lines()]
    logger.setLevel(logging.INFO)


def explain(error: Exception) -> str:
    """One line for an error, without the number that Python puts before the system's."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def without_secrets(text: str) -> str:
    """With each URL of the command line cut down to its host, also where it was taken for a file's name."""
    for argument in sys.argv[1:]:
        if is_url(url := argument.partition("=")[2] if argument.startswith("--") else argument):
            text = text.replace(url, str(Address(url))).replace(str(Path(url)), str(Address(url)))
    return text


@contextmanager
def until_pipe_closes() -> Iterator[None]:
    """A reader that has had enough, as `head` does, is no error."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.


def announce_page(name: str, browser: bool, address: str) -> None:
    print(f"The {name} is at {address} until you press Ctrl-C.", flush=True)
    if browser:  # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
