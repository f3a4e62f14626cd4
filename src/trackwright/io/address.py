"""Where a stream comes from. A URL may hold a password or a token in any part but its host, so only that is shown."""

import os
import re
from pathlib import Path

_URL = re.compile(r"([a-z][a-z0-9+]+):/+(.*)|[^/:]{2,}:/.*|(?:\w+//)?[^/:]+:[^/]*@.*", re.IGNORECASE | re.DOTALL)
"""Also one that lost a slash on its way through `Path`, follows a quote or a space, or lacks its scheme or colon."""
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\w:.%]+\])(?::\d+)?)(?:[/?#].*)?", re.DOTALL)
_AMBIGUOUS = re.compile(r"(?!(?:[^/?#]*@)?(?:\d+\.){3}\d+(?::\d+)?/)[^/?#]*[/?#].*@", re.DOTALL)
"""A late @ may end a password. Unless an IP address comes before it, there is no telling which part is the host."""


def is_url(source: object) -> bool:
    return isinstance(source, str | Path) and bool(_URL.fullmatch(str(source))) and not os.path.lexists(source)


def is_stream(source: str) -> bool:
    """Whether `source` is a URL, a camera's number or a video device."""
    is_number = source.isdecimal() and not Path(source).exists()
    return is_url(source) or is_number or (source.startswith(("/dev/video", "/dev/v4l/")) and not Path(source).is_dir())


class Address:
    """A stream's URL or a camera, which is safe to print."""

    def __init__(self, source: str | int | os.PathLike[str]) -> None:
        given = str(source)
        self.is_camera = not is_url(given)
        self.secret: str | int = int(given) if given.isdecimal() else given
        """What to open."""
        self.is_ambiguous = False
        if self.is_camera:
            self._shown, place = f"camera {given}", f"camera-{Path(given).name}"
        elif (url := _URL.fullmatch(given)) and url[1]:
            self.secret, self.is_ambiguous = f"{url[1].lower()}://{url[2]}", bool(_AMBIGUOUS.match(url[2]))
            host = None if self.is_ambiguous else _HOST.fullmatch(url[2])
            self._shown, place = f"{url[1].lower()}://{host[1] if host else '...'}", host[1] if host else "stream"
        else:
            self._shown, place = "a URL that does not start with rtsp:// or http://", "stream"
        self.name = re.sub(r"\W+", "-", place).strip("-")
        """For files."""

    def __repr__(self) -> str:
        return self._shown
