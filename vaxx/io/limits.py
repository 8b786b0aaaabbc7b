"""How much one input file may hold. Each limit is far above any real export."""

import zipfile

from vaxx.exceptions import VaxxError

MAX_BYTES = 4 * 2**30
MAX_FIELD_CHARACTERS = 1_000_000
MAX_JSON_DEPTH = 50
MAX_COLUMNS = 2000


def check_size(size: int) -> None:
    """Refuse a file that holds more than MAX_BYTES once unpacked."""
    if size > MAX_BYTES:
        raise VaxxError(
            f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB once unpacked. "
            "Split it into smaller files."
        )


def check_columns(count: int) -> None:
    """Refuse a table so wide that its empty cells alone would fill the memory."""
    if count > MAX_COLUMNS:
        raise VaxxError(
            f"it has more than {MAX_COLUMNS:,} columns or distinct keys, the limit. "
            "Export just the columns that you need."
        )


def check_zip(archive: zipfile.ZipFile) -> None:
    """Measure a workbook, which is a zip file."""
    check_size(sum(member.file_size for member in archive.infolist()))


def field_too_long(row: int) -> VaxxError:
    """The error for a cell past MAX_FIELD_CHARACTERS."""
    return VaxxError(
        f"row {row} has a field of more than {MAX_FIELD_CHARACTERS:,} characters, the limit. "
        "Shorten it, or look there for a quote that is never closed."
    )
