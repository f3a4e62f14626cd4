"""What the command line says on standard error."""

import logging
import sys


class _Lines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        # `sys.stderr` is looked up for each line, since a progress bar replaces it while it is shown.
        print(prefix + self.format(record), file=sys.stderr, flush=True)


def show_log() -> None:
    """Show the library's messages, from INFO up."""
    logger = logging.getLogger("trackwright")
    logger.handlers = [_Lines()]
    logger.setLevel(logging.INFO)


def explain(error: Exception) -> str:
    """One line for an error, without the number that Python puts before the system's."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
