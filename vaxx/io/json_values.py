"""The values in a JSON file: one on each line, or spread over many. Lines are streamed."""

import json
import re
from collections.abc import Callable, Iterator
from io import BytesIO
from itertools import chain
from typing import Any

from vaxx.exceptions import VaxxError
from vaxx.io.decoding import as_utf8
from vaxx.io.limits import MAX_JSON_DEPTH

BLOCK_BYTES = 2**25
ARCHIVE = r"window\.YTD\.[\w.]+\s*=\s*"  # X's archive is JSON behind a line of JavaScript
# Numbers stay as they were written, so that no id loses a digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
SPACE = re.compile(r"[\s\ufeff]*")


def is_json(start: bytes) -> bool:
    """Whether a file that starts with these bytes holds JSON records, in UTF-8 or UTF-16."""
    text = start.translate(None, b"\0\xef\xbb\xbf\xff\xfe").decode("latin-1")
    return bool(re.match(rf"\s*(?:{ARCHIVE})?(?:\[\s*)?[{{\]]", text))


def json_values(stream: Any, decode: Callable[..., bytes] = as_utf8) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the number of the line on which it starts."""
    lines = _lines(stream, decode)
    for row, line in enumerate(lines, start=1):
        if not (text := line.decode().strip().lstrip("\ufeff")):
            continue
        try:
            value = DECODER.decode(text)
        except (json.JSONDecodeError, RecursionError):
            yield from _spread(b"\n".join(chain([line], lines)).decode(), row)
            return
        yield row, _shallow(value, row)


def _lines(stream: Any, decode: Callable[..., bytes]) -> Iterator[bytes]:
    # UTF-16 cannot be cut at a byte that looks like a line's end.
    if b"\0" in stream.peek(100)[:100]:
        stream, decode = BytesIO(decode(stream.read())), as_utf8
    row = 1
    while block := stream.read(BLOCK_BYTES) + stream.readline():
        lines = decode(block, row).splitlines()
        row += len(lines)
        yield from lines


def _spread(text: str, row: int) -> Iterator[tuple[int, Any]]:
    """The values of indented JSON, which may be several pages pasted end to end."""
    first_row, end = row, 0
    text = re.sub(rf"\A\s*{ARCHIVE}", "", text)
    while (start := SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        row += text.count("\n", end, start)
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # A line that is cut short shows as a fault at the start of the next.
            cut = text.startswith("{", error.pos) and error.colno == 1
            raise VaxxError(
                f"row {first_row + error.lineno - 1 - cut} is not valid JSON ({error.msg}). "
                "The file is damaged or cut short; export it again."
            ) from error
        except RecursionError as error:
            raise _too_deep(row) from error
        yield row, _shallow(value, row)
        row += text.count("\n", start, end)


def _shallow(value: Any, row: int) -> Any:
    level = value if type(value) is list else [value]
    for _ in range(MAX_JSON_DEPTH + 1):
        if not (nested := [item for item in level if type(item) in (dict, list)]):
            return value
        level = [x for item in nested for x in (item.values() if type(item) is dict else item)]
    raise _too_deep(row)


def _too_deep(row: int) -> VaxxError:
    return VaxxError(
        f"row {row} is nested more than {MAX_JSON_DEPTH} levels deep, the limit. "
        "Export flatter records."
    )
