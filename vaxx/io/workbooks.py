"""xlsx workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import pyarrow as pa
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from vaxx.exceptions import VaxxError
from vaxx.io import limits
from vaxx.io.headers import SEARCH_ROWS, Expected, filled


class _Sheet(NamedTuple):
    title: str
    rank: tuple[bool, int]
    header_row: int
    rows: Iterator[list[str]]  # from the header on


class _RawStringReader(ExcelReader):
    """A workbook reader that leaves `_xHHHH_` escapes in shared strings intact.

    openpyxl deletes every `x005F_`, after which the text `_x0041_` looks like an escaped "A".
    """

    def read_strings(self) -> None:
        self.shared_strings = []
        if (part := self.package.find(SHARED_STRINGS)) is not None:
            with self.archive.open(part.PartName[1:]) as source:
                for _, node in iterparse(source):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(_join_runs(Text.from_tree(node)))
                        node.clear()


def _join_runs(text: Text) -> str:
    """Join a shared string's rich-text runs, still escaped. No escape spans two runs."""
    if not text.r:
        return text.content
    runs = [text.t, *(run.t for run in text.r)]
    return "".join(_unescape_cell(run) for run in runs if run).replace("_x", "_x005F_x")


def _unescape_cell(text: str) -> str:
    if "_x" not in text:
        return text
    # The escapes are UTF-16 code units, so surrogates must be paired.
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def parse_workbook(data: bytes, expected: Expected) -> tuple[pa.Table, int, str]:
    """Parse the one visible sheet that has the expected header, as `parse_delimited` does."""
    limits.check_zip(zipfile.ZipFile(BytesIO(data)))
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists
            reader = _RawStringReader(BytesIO(data), read_only=True, data_only=True)
            reader.read()
            visible = [each for each in reader.wb.worksheets if each.sheet_state == "visible"]
            sheet = _choose([_find_header(each, expected) for each in visible], expected)
            columns = list(zip_longest(*sheet.rows, fillvalue=""))
    except (KeyError, SyntaxError, OSError) as error:
        raise VaxxError("it is not an xlsx workbook. Unzip it, or save it as .xlsx.") from error
    arrays = [pa.array(column[1:], pa.large_string()) for column in columns]
    cells = pa.table(arrays, [column[0] for column in columns])
    return cells, sheet.header_row + 1, f"the sheet {sheet.title!r}"


def _rows(worksheet: Any) -> Iterator[list[str]]:
    worksheet.reset_dimensions()  # the size that a sheet declares is often wrong
    for row in worksheet.iter_rows(values_only=True):
        cells = ["" if cell is None else _unescape_cell(str(cell)) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        limits.check_columns(len(cells))
        yield cells


def _find_header(worksheet: Any, expected: Expected) -> _Sheet:
    rows = _rows(worksheet)
    top = list(islice(rows, SEARCH_ROWS))
    ranks = [expected.rank(row, reversed(top[:at])) for at, row in enumerate(top)] or [(False, 0)]
    at = ranks.index(max(ranks))
    return _Sheet(worksheet.title, ranks[at], at + 1, chain(top[at:], rows))


def _choose(sheets: list[_Sheet], expected: Expected) -> _Sheet:
    highest = max((sheet.rank for sheet in sheets), default=(False, 0))
    if not highest[1]:
        raise expected.not_found(next(filter(filled, chain(*(s.rows for s in sheets))), []))
    best = [sheet for sheet in sheets if sheet.rank == highest or sheet.rank[0]]
    if len(best) > 1:
        raise VaxxError(
            f"the sheets {' and '.join(repr(sheet.title) for sheet in best)} could both be meant. "
            "Save the one you want as a file of its own."
        )
    return best[0]
