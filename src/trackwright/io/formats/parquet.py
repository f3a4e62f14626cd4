"""Parquet, with the columns of our CSV."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from trackwright.core.errors import InputError
from trackwright.core.tables import Detections
from trackwright.io.formats.columns import TEXT_COLUMNS, find_columns, from_arrow, to_columns
from trackwright.io.formats.rows import Options, Rows
from trackwright.io.limits import MAX_PARQUET_ROWS


def read(path: Path, options: Options) -> Rows:
    columns = {}
    with pyarrow.parquet.ParquetFile(path) as file:
        if file.metadata.num_rows > MAX_PARQUET_ROWS:
            raise InputError(f"it has {file.metadata.num_rows:,} rows, and the limit is {MAX_PARQUET_ROWS:,}.")
        header = file.schema_arrow.names
        for name, place in find_columns(header).items():
            column = file.read([header[place]], use_threads=False).column(0)
            text = name in TEXT_COLUMNS
            columns[name] = column.cast(pa.string()).fill_null("").dictionary_encode() if text else column.cast("f8")
    rows = from_arrow(pa.table(columns))
    rows.locate = lambda row: f"row {row + 1}"
    return rows


def write(table: Detections, path: Path, options: Options) -> None:
    pyarrow.parquet.write_table(pa.table(to_columns(table)), path)
