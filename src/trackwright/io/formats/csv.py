"""CSV with a header."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from trackwright.core.tables import Detections
from trackwright.io.formats.columns import TEXT_COLUMNS, find_columns, from_arrow, to_columns
from trackwright.io.formats.delimited import Delimited, write_delimited
from trackwright.io.formats.rows import Options, Rows, tidy


def parse(text: Delimited) -> Rows:
    rows = from_arrow(text.read(find_columns(text.header), TEXT_COLUMNS))
    names = {number: name.removeprefix("'") for number, name in rows.class_names.items()}
    return replace(rows, class_names=names, locate=text.locate)


def as_text(name: str) -> str:
    """After an apostrophe, a spreadsheet does not take a name for a formula, a number or a date."""
    return name if name[:1].isalpha() else f"'{name}"


def write(table: Detections, path: Path, options: Options) -> None:
    names = {number: as_text(name) for number, name in table.class_names.items() if name}

    def columns(rows: slice) -> list[Any]:
        part = table[rows]
        return list(to_columns(replace(part, box=tidy(part.box), class_names=names)).values())

    path.write_text(",".join(to_columns(table[:0])) + "\n", newline="")
    write_delimited(path, len(table), columns)
