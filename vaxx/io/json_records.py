"""From JSON values to tables of text: one table for each shape of record that a file holds."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from vaxx.exceptions import VaxxError
from vaxx.io import formats
from vaxx.io.columns import plain
from vaxx.io.decoding import as_utf8
from vaxx.io.exports import FOUND, Part
from vaxx.io.formats import Format, Record
from vaxx.io.json_values import json_values
from vaxx.io.limits import check_columns
from vaxx.io.paths import path

BATCH = 20_000
NO_TEXT = ""  # the shape of a record that has no text under a name that we know


class _Dumped(str):
    """A list, written out as JSON."""


class _Rows:
    """The rows of one shape. They move into Arrow a batch at a time, which takes less memory."""

    def __init__(self) -> None:
        self.numbers: list[int] = []
        self.waiting: list[dict[str, str]] = []
        self.batches: list[pa.Table] = []

    def add(self, number: int, row: dict[str, str]) -> None:
        self.numbers.append(number)
        self.waiting.append(row)
        if len(self.waiting) == BATCH:
            self._pack()

    def table(self) -> pa.Table:
        self._pack()
        return pa.concat_tables(self.batches, promote_options="default")

    def _pack(self) -> None:
        keys = dict.fromkeys(key for row in self.waiting for key in row)
        check_columns(len({*keys, *(key for b in self.batches for key in b.column_names)}))
        # An export that truncates a post can leave half an emoji, which UTF-8 cannot hold.
        cells = {k: [r.get(k, "").encode(errors="replace") for r in self.waiting] for k in keys}
        self.batches.append(pa.table({k: pa.array(v, pa.large_string()) for k, v in cells.items()}))
        self.waiting = []


def parse_json(
    stream: Any,
    chosen: Mapping[str, str],
    text_names: Sequence[str],
    recognising: bool,
    decode: Callable[..., bytes] = as_utf8,
) -> list[Part]:
    """Parse records into string columns, with nested keys joined by dots.

    `chosen` holds the user's own paths, and `text_names` the plain names that the text may have,
    best first. Records that hold their text under different names are of different shapes.
    `decode` converts the bytes to UTF-8.
    """
    # In results[].body, the first part says where the records are.
    outer = next((name.rpartition("[].")[0] for name in chosen.values() if "[]." in name), "")
    within = path(f"{outer}[]") if outer else None
    inner = {name: name.removeprefix(f"{outer}[].") for name in chosen.values()}
    paths = {name: path(p) for name, p in inner.items() if "[" in name or _is_dotted(name)}

    @lru_cache(maxsize=4096)
    def text_key(keys: tuple[str, ...]) -> str:
        names = {plain(key): key for key in keys}
        return next((names[name] for name in text_names if name in names), NO_TEXT)

    shapes: dict[Format | str, _Rows] = defaultdict(_Rows)
    number = 0
    for line, value in json_values(stream, decode):
        number = max(number, line - 1)
        try:
            for record in _records(within(value) or value if within else value, line):
                shape = formats.recognise(tuple(record), True) if recognising else None
                own = {n: cell for n, f in paths.items() if (cell := formats.as_cell(f(record)))}
                for row in _mapped(shape, record) if shape else [dict(_flatten(record))]:
                    row |= own
                    key = shape or text_key(tuple(row))
                    if isinstance(row.get(key), _Dumped):  # type: ignore[arg-type]
                        raise VaxxError(
                            f"row {line} has a list under {key!r}, where its text should be. "
                            f"Give the path to the text, as in --columns text={key}[0]."
                        )
                    shapes[key].add(number := number + 1, row)
        except (TypeError, KeyError, AttributeError, formats.PathError) as error:
            raise VaxxError(
                f"row {line} has the keys of a known export, but other kinds of value under them. "
                "Export it again, or rename those keys."
            ) from error
    if not shapes:
        raise VaxxError("it holds no records. Export it again with its data.")
    textless = shapes.pop(NO_TEXT) if len(shapes) > 1 and NO_TEXT in shapes else _Rows()
    parts = [
        Part(rows.table(), np.array(rows.numbers), shape if isinstance(shape, Format) else None)
        for shape, rows in shapes.items()
    ]
    return [parts[0]._replace(skipped=textless.numbers), *parts[1:]]


def _is_dotted(name: str) -> bool:
    return "." in name and all(map(str.isidentifier, name.split("."))) and name.isascii()


def _records(value: Any, line: int) -> Iterator[Record]:
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            raise VaxxError(f"row {line} is not a JSON object. Write one post per line.")
        if (inside := formats.unwrapped(item)) is not None:
            yield from _records(inside, line)
        elif item:
            yield item


def _mapped(shape: Format, record: Record) -> Iterator[dict[str, str]]:
    """A known format's rows. Of the rest, only plain values stay: they may be the user's own."""
    if "fields" in shape.entry:
        rest = dict(_flatten(record[shape.entry["fields"]]))
    elif shape.is_tool:
        rest = dict(_flatten(record))
    else:
        rest = {k: v for k, v in record.items() if type(v) is str}
    for found in shape.rows(record):
        yield rest | {FOUND + column: cell for column, cell in found.items()}


def _flatten(record: Record, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, str):
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        elif value is not None:
            written = json.dumps(value, ensure_ascii=False)
            yield prefix + key, _Dumped(written) if isinstance(value, list) else written
