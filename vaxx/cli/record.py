"""`run.json`: how each part of a report was made, and which files are the report's own."""

import json
import platform
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from joblib import cpu_count

from vaxx.cache import library_versions
from vaxx.data.manifest import checksum
from vaxx.exceptions import VaxxError
from vaxx.io.drafts import move_all, unused_name

FORMAT = 1


def environment() -> dict[str, Any]:
    """The versions and the hardware that a run used."""
    versions = {"python": platform.python_version(), "vaxx": version("vaxx")} | library_versions()
    return {"versions": versions, "machine": f"{platform.machine()}, {cpu_count()} cores"}


def compute_checksum(path: Path) -> str:
    """Compute a file's SHA-256, with CRLF read as LF in text files, since git may convert them."""
    content = path.read_bytes()
    is_binary = b"\0" in content
    return sha256(content if is_binary else content.replace(b"\r\n", b"\n")).hexdigest()


def read_record(report: Path, overwrite: bool = False) -> dict[str, Any]:
    """The record in a report's folder; an empty one if there is no report yet.

    An unrecognised `run.json` is an error, or counts as empty if `overwrite` is True.
    """
    path = report / "run.json"
    if path.exists():
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            record = json.loads(path.read_bytes())
            file_tables = [entry["files"] for entry in record["notebooks"].values()]
            file_tables.append(record.get("files", {}))
            if record["format"] == FORMAT and all(isinstance(t, dict) for t in file_tables):
                return record
        if not overwrite:
            raise VaxxError(
                f"{path}: this vaxx did not write that file. Choose another directory with --out, "
                "or replace it with --overwrite."
            )
    return {"format": FORMAT, "notebooks": {}}


def get_recorded_files(report: Path, record: dict[str, Any], notebooks: list[str]) -> list[Path]:
    """List the existing files of `report` that a run of `notebooks` supersedes.

    A file that another notebook also wrote is excluded, since the report still needs it.
    """
    names = {"run.json", "index.html"} if record["notebooks"] else set()
    retained_names: set[str] = set()
    for notebook, entry in record["notebooks"].items():
        (names if notebook in notebooks else retained_names).update(entry["files"])
    paths = [report / name for name in sorted(names - retained_names)]
    return [p for p in paths if p.resolve().is_relative_to(report.resolve()) and p.is_file()]


def publish(
    draft: Path,
    report: Path,
    notebooks: list[str],
    input_paths: Iterable[Path] = (),
    overwrite: bool = False,
) -> list[str]:
    """Move a finished draft into the report, in place of those notebooks' files: all, or none.

    An existing file is replaced or deleted only if it matches a recorded checksum or its new
    content. Any other file is renamed if the draft needs its name, and otherwise left in place.

    Parameters
    ----------
    draft, report : Path
        Source and destination directories.
    notebooks : list of str
        Names of the notebooks that were executed.
    input_paths : iterable of Path
        Files that the run read. They are never replaced or deleted.
    overwrite : bool, default=False
        Replace an edited or unverifiable file instead of renaming it.

    Returns
    -------
    list of str
        A message for each file that was renamed or left in place.
    """
    record, input_paths = read_record(report, overwrite), list(filter(Path.exists, input_paths))
    recorded_checksums = defaultdict(set)
    for entry in [record, *record["notebooks"].values()]:
        for name, digest in entry.get("files", {}).items():
            recorded_checksums[report / name].add(digest)
    files = sorted((p for p in draft.rglob("*") if p.is_file()), key=lambda p: p.name == "run.json")
    draft_paths = {report / path.relative_to(draft): path for path in files}

    def is_replaceable(path: Path) -> bool:
        if not path.is_file() or any(map(path.samefile, input_paths)):
            return False
        # The new run.json is the existing one, as validated by read_record, with updated entries.
        if path == report / "run.json" or (overwrite and path in draft_paths):
            return True
        digest = compute_checksum(path)
        if path in draft_paths and digest == compute_checksum(draft_paths[path]):
            return True
        # Records of earlier releases hold the checksums of the unconverted bytes.
        return digest in recorded_checksums[path] or checksum(path) in recorded_checksums[path]

    backups, renames, messages = {}, {}, []
    existing_paths = filter(Path.exists, draft_paths)
    for path in sorted({*existing_paths, *get_recorded_files(report, record, notebooks)}):
        if is_replaceable(path):
            backups[path] = unused_name(path, "old")
        elif path in draft_paths:
            renames[path] = unused_name(path, "yours")
            messages.append(f"A file of yours was in the way. It is now {renames[path]}")
        else:
            messages.append(f"No longer part of the report, but kept as it may be yours: {path}")
    draft_moves = [(source, destination) for destination, source in draft_paths.items()]
    move_all([*renames.items(), *backups.items(), *draft_moves])
    for path in backups.values():
        path.unlink()
    return messages
