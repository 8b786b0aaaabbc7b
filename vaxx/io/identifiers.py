"""Column-level checks of ids: which users are handles, and whether a post id identifies posts."""

import re
from collections.abc import Iterable

import pandas as pd

from vaxx.io.columns import INTERACTIONS, TWEETS, known_names, plain
from vaxx.io.formats import ROLES
from vaxx.io.values import UNKNOWN

ADDRESS = r"[\w@-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}"
# These forms are handles in any column.
EXPLICIT_HANDLE = rf"@\S+|{ADDRESS}"
# These are handles only where there is other evidence, since an opaque id can look the same.
POSSIBLE_HANDLE = rf"{EXPLICIT_HANDLE}|[\pL\d_-]{{1,20}}|\w{{1,20}}_\w{{0,20}}"
USER_COLUMNS = ("user_id", *INTERACTIONS, ROLES["reposter"])
MAX_ID_COLLISION_RATE = 0.25


def is_handle_column(name: str) -> bool:
    """Whether a column's name says that it holds handles, as `author.username` does."""
    return bool(re.search(r"(?:username|screenname|handle)$", plain(name)))


def normalize_handles(table: pd.DataFrame) -> pd.DataFrame:
    """Convert to lower case the users that a file shows to be handles.

    If the author column is a handle column, these are all of the file's users, and that column is
    also kept as written, under its own name. Otherwise they are the names that the file also
    writes with an @. `table` has canonical column names, and `attrs["original_names"]`.
    """
    columns = list(table.columns.intersection(list(USER_COLUMNS)))
    if not columns:
        return table
    all_handles = has_handle_column(table, ["user_id"])
    handles = pd.concat([table[name][table[name].str.startswith("@")] for name in columns])
    if not all_handles and handles.empty:
        return table
    table = table.copy(deep=False)
    if all_handles:
        author_column = table.attrs["original_names"]["user_id"]
        table[author_column] = table.get(author_column, table["user_id"])
    handles = handles.drop_duplicates().str.strip().str.removeprefix("@").str.lower()
    for name in columns:
        users = table[name].str.strip()
        lowercase = users.str.lower()
        is_handle = users.str.fullmatch(POSSIBLE_HANDLE) & ~users.isin(UNKNOWN)
        if not all_handles:
            is_handle &= pd.Index(handles.unique()).get_indexer(lowercase) >= 0
        table[name] = table[name].mask(is_handle, lowercase)
    return table


def mark_handles(users: pd.Series) -> pd.Series:
    """Prefix handles with @, so that a graph or user table matches them in any case."""
    is_unmarked = users.str.fullmatch(POSSIBLE_HANDLE) & ~users.str.startswith("@")
    return users.mask(is_unmarked, "@" + users)


def has_handle_column(table: pd.DataFrame, roles: Iterable[str]) -> bool:
    """Whether the file's own name for any of the `roles` is that of a handle column."""
    return any(is_handle_column(table.attrs["original_names"].get(role, "")) for role in roles)


def diagnose_id_column(table: pd.DataFrame, position: int, roles: dict[str, int]) -> str | None:
    """Return the reason why the column at `position` cannot be the post id, or None if it can.

    Rows may share an id if their words agree, as several coders' rows do, or their topics differ.
    `roles` maps canonical column names to positions.
    """
    ids = table.iloc[:, position]
    has_id = ~ids.str.strip().isin(UNKNOWN)
    if not has_id.any():
        return "it is empty"
    text_position = _find_position(table, "text", roles)
    if text_position is None or ids.is_unique:
        return None
    rows = pd.DataFrame({"id": ids, "topic": "", "text": table.iloc[:, text_position]})
    if (topic_position := _find_position(table, "target", roles)) is not None:
        rows["topic"] = table.iloc[:, topic_position]
    rows = rows[has_id].drop_duplicates()
    id_count = len(rows.drop_duplicates(["id", "topic"]))
    repeated = rows[rows.duplicated(["id", "topic"], keep=False)]
    words = repeated["text"].str.lower().str.replace(r"[^\pL\pN]+", "", regex=True)
    text_count = len(rows) - repeated.assign(text=words).duplicated().sum()
    if text_count - id_count > max(1, MAX_ID_COLLISION_RATE * text_count):
        return f"{text_count:,} different texts share {id_count:,} values"
    return None


def _find_position(table: pd.DataFrame, role: str, roles: dict[str, int]) -> int | None:
    """Find a role's column, also in a file of labels, whose schema has no text or topic."""
    names = known_names({role: TWEETS[role]})
    positions = (position for position, name in enumerate(table) if plain(name) in names)
    return roles.get(role, next(positions, None))
