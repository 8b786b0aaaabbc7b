"""Parquet files, with every value turned into text."""

import json

import pyarrow as pa
import pyarrow.parquet

from vaxx.io import limits


def parse_parquet(data: bytes) -> pa.Table:
    """Parse a file into string columns, with nested names joined by dots."""
    file = pyarrow.parquet.ParquetFile(pa.py_buffer(data))
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    cells = file.metadata.num_rows * file.metadata.num_columns
    limits.check_size(max(8 * cells, sum(group.total_byte_size for group in groups)))
    batches, size = [], 0
    for batch in file.iter_batches(2048):  # repeated values unpack to more than the metadata says
        limits.check_size(size := size + batch.nbytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, file.schema_arrow)
    while any(pa.types.is_struct(column.type) for column in table.columns):
        table = table.flatten()
    return pa.table([_as_text(column) for column in table.columns], table.column_names)


def _as_text(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_nested(column.type):
        values = [v and json.dumps(v, default=str, ensure_ascii=False) for v in column.to_pylist()]
        return pa.array([value or "" for value in values], pa.large_string())
    if pa.types.is_floating(column.type):  # Arrow would write 12345678901 with an exponent
        values = ["" if v is None or v != v else repr(v) for v in column.to_pylist()]
        return pa.array(values, pa.large_string())
    return column.cast(pa.large_string())
