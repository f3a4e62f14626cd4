"""JSON, through pydantic's parser and writer, which are several times as fast as Python's."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from trackwright.io.files import decode


def read_json(path: Path) -> Any:
    return from_json(decode(path.read_bytes()))


def write_json(path: Path, template: Any, **lists: Iterable[list[Any]]) -> None:
    """Write `template`, with each of `lists` in place of the `...` under its key.

    A list comes in parts, so that memory stays flat.
    """
    rest = json.dumps(template, default=lambda _: [None])
    with path.open("wb") as file:
        for key, parts in lists.items():
            before, _, rest = rest.partition(f'"{key}": [null]')
            file.write(f'{before}"{key}": ['.encode())
            for number, part in enumerate(parts):
                file.write(b"," * bool(number) + to_json(part, ensure_ascii=True)[1:-1])
            file.write(b"]")
        file.write(rest.encode())
