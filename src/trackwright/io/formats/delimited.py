"""Tables of text, as programs and people save them. Every text format is read here."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from trackwright.core.errors import InputError
from trackwright.io.files import decode
from trackwright.io.formats.rows import MISSING

_SEPARATORS = ",;\t| "
_HEAD_LINES = 30
_BLOCK = 1 << 20
_ROWS_PER_WRITE = 100_000
_NUMERIC = re.compile(r"[+\u2212-]?([.,]?\d[\d.,]*(e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_SPELLINGS = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}([{group}'\u2019\s]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?")
    for mark, group in (".,", ",.")
}
"""How a number may be written, for each decimal mark."""


class Delimited:
    """Rows of numbers, perhaps under a title and a header, with any common separator and decimal mark."""

    def __init__(self, source: Path | bytes, min_names: int = 5) -> None:
        """A line of words is a header if it has `min_names` or more, and otherwise a title."""
        self._open = _as_utf8(source)
        self.header: list[str] = []
        """The cells of the line that names the columns, if there is one."""
        self.first: list[str] = []
        """The cells of the first row, without the columns at its end that are empty."""
        self._skipped = 0
        head = list(islice((line for line in self._lines() if line.strip(_SEPARATORS + '"\r\n')), _HEAD_LINES))
        if any(len(line) > _BLOCK for line in head):
            raise InputError(f"a line is longer than the limit of {_BLOCK:,} characters.")
        self.separator = max(_SEPARATORS, key=lambda mark: _fit(head[:3] + head[-2:], mark))
        self._find_start(list(islice(self._rows(), _HEAD_LINES)), min_names)

    def _find_start(self, head: list[tuple[int, list[str]]], min_names: int) -> None:
        """Tell the titles, the header and the first row apart."""
        above = list(takewhile(lambda row: _count_numbers(row[1]) < 3, head))
        if rows := head[len(above) :]:
            line, cells = rows[0]
            self.first, self._skipped = cells[: max(len(_trimmed(cells)) for _, cells in rows)], line - 1
        titles = [(line, _trimmed(cells)) for line, cells in above if not _count_numbers(cells)]
        line, widest = max(titles, key=lambda row: sum(map(bool, row[1])), default=(0, []))
        # Spaces split a title into many cells too.
        if sum(map(bool, widest)) >= max(min_names, len(self.first) - 1 if self.separator == " " else 0):
            self.header, self._skipped = widest, line
        elif above and not rows:
            raise InputError(f"line {above[0][0]}: expected rows of numbers, such as frame,id,left,top,width,height.")
        elif damaged := [line for line, cells in above if _NUMERIC.fullmatch(cells[0]) and self.separator != " "]:
            self._skipped = damaged[0] - 1

    def read(self, columns: Mapping[str, int], text: Collection[str] = ()) -> pa.Table:
        """The columns at the given places: floats, or categories for those in `text`."""
        types = {name: pa.dictionary(pa.int32(), pa.string()) if name in text else pa.float64() for name in columns}
        numeric = [place for name, place in columns.items() if name not in text]
        # Semicolons are saved where a point may well group thousands.
        mark = self._decimal_mark(numeric) if self.separator == ";" or "," in "".join(self.first) else "."
        for opener, skipped in (self._open, self._skipped), (self._tidied, 0):
            with suppress(pa.ArrowInvalid, pa.ArrowKeyError), opener() as file:
                if table := self._read_quickly(file, skipped, columns, types, mark):
                    return table
        return pa.table(self._read_by_line(columns, text, self._decimal_mark(numeric)), pa.schema(types))

    def locate(self, row: int) -> str:
        return f"line {next(islice(self._rows(), row, None))[0]}"

    def _read_quickly(
        self, file: BinaryIO, skipped: int, columns: Mapping[str, int], types: Mapping[str, Any], mark: str
    ) -> pa.Table | None:
        """The table, if Arrow, which knows nothing of empty rows and padding, sees the same cells as `_rows`."""
        names = {place: name for name, place in columns.items()}
        width = len(next(self._rows(), (0, []))[1])
        table = pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(
                use_threads=False,
                skip_rows=skipped,
                column_names=[names.get(place, f"_{place}") for place in range(width)],
            ),
            pyarrow.csv.ParseOptions(delimiter=self.separator),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(columns), null_values=MISSING, decimal_point=mark
            ),
        )
        padded = self.separator == " " and any(column.null_count for column in table.columns)
        fits_header = not self.header or len(self.first) <= len(self.header) <= width
        return table if fits_header and not padded and not table.column(0).null_count else None

    def _tidied(self) -> BinaryIO:
        """The rows, without empty ones and without the spaces that align columns."""
        lines: Iterator[str] = islice(self._lines(), self._skipped, None)
        if self.separator == " ":
            lines = (" ".join(filter(None, line.strip().split(" "))) + "\n" for line in lines)
        return io.BytesIO("".join(line for line in lines if line.strip(self.separator + " \r\n")).encode())

    def _read_by_line(self, columns: Mapping[str, int], text: Collection[str], mark: str) -> dict[str, Any]:
        """Slower, but it takes every spelling of a number and can say what is wrong where."""
        values: dict[str, Any] = {name: [] if name in text else array("d") for name in columns}
        number = _number_parser(mark)
        width = len(self.header or self.first)
        needed = max(columns.values()) + 1
        for line, cells in self._rows():
            if len(cells) < needed or any(cells[width:]):
                raise InputError(f"line {line}: expected {width} values, found {len(_trimmed(cells))}.")
            for name, place in columns.items():
                try:
                    values[name].append(cells[place] if name in text else number(cells[place]))
                except ValueError:
                    raise InputError(f"line {line}: {cells[place][:40]!r} is not a number ({name}).") from None
        return {name: column if name in text else np.asarray(column) for name, column in values.items()}

    def _decimal_mark(self, places: Sequence[int]) -> str:
        """As the first number that can be read in one way only has it."""
        doubt = ""
        if not any("." in line or "," in line for line in islice(self._lines(), self._skipped, None)):
            return "."
        for line, cells in self._rows():
            for cell in (cells[place] for place in places if place < len(cells)):
                marks = [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(cell)]
                if len(marks) == 1:
                    return marks[0]
                if marks and not doubt and ("," in cell or ("." in cell and self.separator == ";")):
                    doubt = f"line {line}: the mark in {cell!r} may be for decimals or thousands. Save it as plain CSV."
        if doubt:
            raise InputError(doubt)
        return "."

    def _lines(self) -> Iterator[str]:
        with io.TextIOWrapper(self._open(), "utf-8", newline="") as file:
            yield from file

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """The line number and cells of each row that is not empty or a comment."""
        reader = _split(islice(self._lines(), self._skipped, None), self.separator)
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells) and not (self.first and cells[0].startswith("#") and _count_numbers(cells) < 3):
                yield self._skipped + reader.line_num, cells


def _as_utf8(source: Path | bytes) -> Callable[[], BinaryIO]:
    """A way to open the text again and again. An ASCII file, which any large one is, stays on disk."""
    if isinstance(source, Path) and source.is_file():
        with source.open("rb") as file:
            if b"\0\0\0" in file.read(64):  # As videos, workbooks and arrays begin.
                raise InputError("it is not a text file. A spreadsheet has to be saved as CSV.")
            file.seek(0)
            if all(block.isascii() for block in iter(partial(file.read, _BLOCK), b"")):
                return lambda: source.open("rb")
    return partial(io.BytesIO, decode(source.read_bytes() if isinstance(source, Path) else source).encode())


def _number_parser(mark: str) -> Callable[[str], float]:
    plain = str.maketrans({mark: "."} | dict.fromkeys(".,'\u2019 \xa0\u202f".replace(mark, "")))

    def number(cell: str) -> float:
        if cell in MISSING:
            return np.nan
        cell = cell.replace("\u2212", "-")
        if _SPELLINGS[mark].fullmatch(cell):
            return float(cell.translate(plain))
        if cell.lstrip("+-").isalpha():
            return float(cell)
        raise ValueError(cell)

    return number


def read_labels(data: bytes, first: int) -> dict[int, str]:
    """Class names, one a line."""
    return dict(enumerate((line.strip() for line in decode(data).strip().splitlines()), first))


def write_delimited(path: Path, length: int, columns: Callable[[slice], list[Any]], separator: str = ",") -> None:
    """Append rows to `path`, asking `columns` for a part of them at a time so that memory stays flat."""
    quoting = "needed" if separator == "," else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    with path.open("ab") as file:
        for start in range(0, length, _ROWS_PER_WRITE):
            part = columns(slice(start, start + _ROWS_PER_WRITE))
            part = [np.full(len(part[0]), column) if isinstance(column, int) else column for column in part]
            pyarrow.csv.write_csv(pa.table(part, names=list(map(str, range(len(part))))), file, options)


def _split(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True)


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How well a separator suits the lines: the numbers that it sets free, then the cells."""
    rows = list(_split(lines, separator)) if any(separator in line for line in lines) else []
    return sum(map(_count_numbers, rows)), 0 if separator == " " else sum(map(len, rows))


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMERIC.fullmatch(cell.strip())) for cell in cells)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(place for place, cell in enumerate(cells) if cell) + 1]
