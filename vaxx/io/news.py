"""Telling the user how a file was read, so that no guess is silent.

It goes to the logger "vaxx.io". The commands print all of it, and Python shows the warnings.
"""

import logging
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from vaxx.io.columns import INTERACTIONS
from vaxx.io.formats import ROLES

LOG = logging.getLogger("vaxx.io")
LOOKS_LIKE = {
    "created_at": ("a date", "date|datetime|time|timestamp|created|published|posted|day|fecha"),
    "user_id": ("an author", "author|user|username|handle|screen|account|poster|sender|autor"),
    "label": ("a label", "label|stance|class|annotation|choice|sentiment|category|code|gold"),
}
NEVER_SUGGESTED = r"(?<!ac)count|reply|retweet|quot|repost|context|^p_|^label_source|^model_label"
MOST_NAMED = 3
EDGE_ENDS = INTERACTIONS | {ROLES["reposter"]: "retweet"}


def say_columns(path: Path, kind: str, sources: Mapping[str, str]) -> None:
    """Say what kind of file this is, and which of its columns was taken for each of ours."""
    shown = {
        ours: theirs
        for ours, theirs in sources.items()
        if ours not in EDGE_ENDS or "text" not in sources
    }
    ends = [EDGE_ENDS[ours] for ours in sources if ours not in shown]
    taken = [
        ours if ours == theirs else f"{ours} from {_brief(theirs)}"
        for ours, theirs in shown.items()
    ]
    taken += [f"edges for {', '.join(dict.fromkeys(ends))}"] * bool(ends)
    LOG.info(f"{path.name}: read as {kind}, with {'; '.join(taken) or 'no known column'}.")


def say_untaken(path: Path, columns: Sequence[str], roles: Collection[str]) -> None:
    """Name the columns that look like one of the `roles`, for which none was taken."""
    for role, (what, words) in LOOKS_LIKE.items():
        if role not in roles or (role in columns and role != "label"):
            continue
        alike = [
            name
            for name in columns
            if name not in roles
            and re.search(rf"(?<![a-z])(?:{words})s?(?![a-z])", _spaced(name))
            and not re.search(NEVER_SUGGESTED, name.lower())
        ]
        for name in alike[:MOST_NAMED]:
            option = f"{role}={name}" if re.fullmatch(r"[\w.]+", name) else f"{role}=NAME"
            LOG.info(f"  Not used: {name!r} looks like {what}. To use it: --columns {option}")


def say_rows(path: Path, rows: Sequence[int], what: str) -> None:
    """Count some rows to which something happened."""
    if len(rows):
        LOG.warning(f"{path.name}: {what}: {len(rows):,} (the first is row {rows[0]}).")


def warn_about_cells(cells: pd.Series, description: str, path: str | Path | None = None) -> None:
    """Log the number of `cells` of one column, and the first one's row, if there are any."""
    if len(cells):
        prefix = f"{Path(path).name}: " if path else ""
        count = f"{len(cells):,} (the first is row {cells.index[0]})"
        LOG.warning(f"{prefix}{cells.name} has {description}: {count}.")


def _brief(source: str) -> str:
    """The last few fields of a path, of which formats.toml gives the logic."""
    if "||" not in source and "&&" not in source and "(" not in source:
        return source
    bare = re.sub(r"'[^']*'|`[^`]*`|[\w.]+(?=\(| [=!]=)|\[\?type.*?\]\.?\w*", " ", source)
    return ", ".join(list(dict.fromkeys(re.findall(r"[A-Za-z_][\w.]*", bare)))[-4:])


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
