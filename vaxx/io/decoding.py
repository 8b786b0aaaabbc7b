"""From the bytes of a text file to UTF-8."""

import codecs
import re
from contextlib import suppress
from io import BytesIO
from itertools import islice

import chardet

from vaxx.exceptions import VaxxError
from vaxx.io.news import LOG

# What spreadsheets and editors save. With every encoding on offer, a short file is misjudged.
ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 "
    "cp1255 cp1256 cp1257 cp874 koi8-r mac-roman gb18030 big5 cp932 cp949 euc-jp"
)
ACCENT_IN_A_WORD = rb"[A-Za-z]\xc3[\x80-\xbf][a-z]"  # in UTF-8
BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def validate_encoding(encoding: str | None) -> None:
    """Raise VaxxError unless `encoding` is None or the name of a text encoding."""
    try:
        b"a".decode(encoding or "utf-8", "ignore")
    except (LookupError, ValueError) as error:
        raise VaxxError(
            f"--encoding {encoding}: unknown text encoding. Use a name such as cp1252, cp1251, "
            "mac-roman, gb18030 or utf-16."
        ) from error


def as_utf8(
    data: bytes, first_row: int = 1, encoding: str | None = None, file_name: str = ""
) -> bytes:
    """Convert text to UTF-8 without a byte-order mark.

    `encoding` replaces detection, except for data that has a byte-order mark or is valid UTF-8.
    Without it, one of ENCODINGS is detected, and a legacy one is logged with `file_name`.
    """
    if encoding and not data.startswith(BYTE_ORDER_MARKS):
        return _transcode(data, encoding, first_row)
    found = chardet.detect(
        _telling_part(data),
        prefer_superset=True,
        include_encodings=ENCODINGS.split(),
        no_match_encoding=None,
    )
    encoding = found["encoding"] or "utf-8"
    if not encoding.lower().startswith("utf-"):
        _refuse_damaged_utf8(data, first_row)
        if not data.isascii():
            LOG.warning(
                f"{file_name}: not UTF-8; the detected encoding is {encoding}. If letters look "
                "wrong, name the encoding with --encoding (in Python, encoding=)."
            )
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        raise _damaged(data, error, first_row) from error


def _transcode(data: bytes, encoding: str, first_row: int) -> bytes:
    # UTF-16 and ISO 2022 can be valid UTF-8 byte by byte; their NUL and ESC bytes rule it out.
    if b"\0" not in data[:2] and not (data.isascii() and b"\x1b$" in data):
        with suppress(UnicodeDecodeError):
            return data.decode().encode()
    try:
        return data.decode(encoding).encode(errors="replace")
    except UnicodeDecodeError as error:
        row = first_row + data[: error.start].count(b"\n")
        raise VaxxError(
            f"row {row} has a byte that is not valid in --encoding {encoding}. Name the file's "
            "encoding, or omit the option to detect it."
        ) from error


def _telling_part(data: bytes) -> bytes:
    """The first lines that are not plain ASCII. Those that are would only drown them out."""
    if b"\0" in data[:1000]:  # UTF-16 has no such lines
        return data
    lines = (line for line in BytesIO(data) if not line.isascii())
    return b"".join(islice(lines, 1000)) or b"ascii"


def _refuse_damaged_utf8(data: bytes, first_row: int) -> None:
    """One stray byte makes UTF-8 pass for an old code page, in which every accent is garbled."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        text = data.decode(errors="replace")
        broken = text.count("\ufffd")
        sound = len(text) - len(text.encode("ascii", "ignore")) - broken
        if sound >= broken or re.search(ACCENT_IN_A_WORD, data):
            raise _damaged(data, error, first_row) from error


def _damaged(data: bytes, error: UnicodeDecodeError, first_row: int) -> VaxxError:
    before = data[: error.start].decode(error.encoding, "replace")
    row = len(re.findall("\r\n|\r|\n", before)) + first_row
    return VaxxError(
        f"row {row} has a byte that is not valid {error.encoding.upper()}: the file is damaged or "
        "cut short, or mixes two encodings. Mend that row, or export it again. Save it as UTF-8, "
        "or name its encoding with --encoding."
    )
