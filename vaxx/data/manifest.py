"""The list of public files, and knowing one by its checksum."""

import csv
from hashlib import file_digest
from pathlib import Path

from vaxx.data.locations import PROJECT

MANIFEST = PROJECT / "data" / "manifest.csv"


def read_manifest() -> list[dict[str, str]]:
    """The `path`, `bytes`, `sha256` and `url` of each public file."""
    with MANIFEST.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def checksum(path: Path) -> str:
    """A file's SHA-256."""
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def public_corpus(paths: list[Path]) -> str | None:
    """The public corpus that all these files come from, byte for byte. Names prove nothing."""
    rows = read_manifest()
    if not {str(path.stat().st_size) for path in paths} <= {row["bytes"] for row in rows}:
        return None
    owners = {row["sha256"]: row["path"].partition("/")[0] for row in rows}
    found = {owners.get(checksum(path)) for path in paths}
    return found.pop() if len(found) == 1 else None
