"""Comma-, semicolon- and tab-separated text."""

import csv
import re
from io import StringIO
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from vaxx.exceptions import VaxxError
from vaxx.io.headers import SEARCH_ROWS, Expected, filled
from vaxx.io.limits import MAX_FIELD_CHARACTERS, field_too_long

BLOCK_BYTES = 16 * MAX_FIELD_CHARACTERS
R_TABLE = "a table as R writes it"
R_HEADER = re.compile(rb'"[^"\r\n]*"(?:[,;\t ]"[^"\r\n]*")+(?:\r\n|\r|\n)')  # all in quotes


def parse_delimited(data: bytes, expected: Expected) -> tuple[pa.Table, int, str]:
    """Parse UTF-8 text into string columns. Also gives the first data row's number, and a name."""
    header, separator, header_row, start = _find_header(data, expected)
    origin = "a table"
    if (quoted := R_HEADER.match(data)) and quoted.end() == start:
        # write.table puts a backslash before a quote, and gives the row names no heading.
        if _first_bad_quote(memoryview(data)[start:], separator, strays_allowed=False) is not None:
            data = data.replace(b'\\"', b'""')
        lines = StringIO(data[start : start + 100_000].decode(errors="ignore"), newline="")
        first = next(csv.reader(lines, delimiter=separator), [])
        header = [""] * (len(first) == len(header) + 1 and bool(first[-1])) + header
        if not header[0] or re.search(
            f"(?m)(?:^|{separator})NA(?:{separator}|\r?$)".encode(), data
        ):
            origin = R_TABLE
    return _parse_body(data, start, header, separator, header_row), header_row + 1, origin


def _parse_body(
    data: bytes, start: int, header: list[str], separator: str, header_row: int
) -> pa.Table:
    body = memoryview(data)[start:]
    broken_at = _first_bad_quote(body, separator, strays_allowed=separator != "\t")

    def parse(quote: str | bool) -> pa.Table:
        return _parse(body, header, separator, quote, header_row)

    if separator == "\t" and data.find(b'"', start) >= 0:
        # Tab-separated files are often written with no quoting at all. If every line is a whole
        # row, a quote that would join two lines is part of a tweet.
        try:
            lines = parse(False)
        except VaxxError:
            broken_at = _first_bad_quote(body, separator, strays_allowed=True)
        else:
            quoted = lines if broken_at is not None else parse('"')
            return quoted if len(quoted) == len(lines) else lines
    if broken_at is not None:
        line = len(data[: start + broken_at + 1].splitlines())
        raise VaxxError(
            f"row {line} opens a quoted field that is not closed properly: the file is cut short, "
            'or a quote inside the field is not doubled (""). Export the file again.'
        )
    return parse('"')


def _find_header(data: bytes, expected: Expected) -> tuple[list[str], str, int, int]:
    """The header and the separator are the pair that shows the most names we know."""
    lines = list(islice(re.finditer(rb"([^\r\n]*)(?:\r\n|\r|\n|$)", data[: 2**20]), SEARCH_ROWS))
    texts = [line[1][:100_000].decode(errors="ignore") for line in lines]
    candidates, first_rows = [], []
    for separator in ",\t;|" + " " * bool(R_HEADER.match(data)):
        rows = [
            next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            for text in texts
        ]
        first_rows.append(next(filter(filled, rows), []))
        for at, cells in enumerate(rows):
            rank = expected.rank(cells, reversed(rows[:at])), -at, len(filled(cells))
            candidates.append((rank, (cells, separator, at + 1, lines[at].end())))
    ((_, known), *_), best = max(candidates, key=lambda candidate: candidate[0])
    if not known:
        raise expected.not_found(max(first_rows, key=len))
    return best


def _first_bad_quote(body: memoryview, separator: str, strays_allowed: bool) -> int | None:
    """Where quoting first breaks the rules. Parsers would merge rows there without a word."""
    inside = f"[^{separator}\r\n]"
    stray = f'|(?<={inside})"' if strays_allowed else ""
    padding = "" if separator == " " else " *+"
    pattern = f'(?:[^"]++|(?<!{inside})"(?:[^"]++|"")*+"{padding}(?!{inside}){stray})*+'
    match = re.match(pattern.encode(), body)
    return match.end() if match and match.end() < len(body) else None


def _parse(
    body: memoryview, header: list[str], separator: str, quote: str | bool, header_row: int
) -> pa.Table:
    if len(header) == 1 and separator == ",":
        separator = "\x1f"  # with one column, a comma is part of the text
    positions = [str(position) for position in range(len(header))]
    ragged = []

    def on_ragged_row(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t{separator}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(body or b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=positions, use_threads=False, block_size=BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=quote,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(positions, pa.large_string())),
        ).rename_columns(header)
    except pa.ArrowInvalid as error:
        if not ragged:  # all that is left is a row longer than a block
            longest = max(enumerate(bytes(body).splitlines()), key=lambda line: len(line[1]))
            raise field_too_long(header_row + 1 + longest[0]) from error
        raise VaxxError(
            f"row {header_row + ragged[0].number} has {ragged[0].actual_columns} fields where the "
            f"header has {len(header)}. The row is cut short, or a field with a separator or a "
            "line break in it lacks quotes. Mend the row, or export the file again."
        ) from error
