"""A recognised export's table, with the parts of each post under our own names."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from vaxx.io import cleaning
from vaxx.io.columns import INTERACTIONS, TWEETS, known_names, plain
from vaxx.io.formats import ROLES, Format
from vaxx.io.json_values import DECODER

FOUND = "\0"  # marks a column that a format's path has filled, until it takes its place
BATCH = 20_000


class Part(NamedTuple):
    """Rows of one shape, with their numbers in the file. `skipped` numbers rows that are no post.

    `origin` says what kind of file or sheet they come from, where that is worth telling.
    """

    cells: pa.Table
    rows: np.ndarray | pd.RangeIndex
    shape: Format | None = None
    skipped: Sequence[int] = ()
    origin: str = ""


def with_roles(
    table: pd.DataFrame, shape: Format, chosen: Mapping[str, str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table with the format's columns in place, and where each of those came from.

    A column that the user has `chosen` wins, and so does an id that already has our name for it.
    A part that no row has is left for the usual names to supply.
    """
    marked = table.columns.str.startswith(FOUND)
    found = table.loc[:, marked].rename(columns=lambda name: name.removeprefix(FOUND))
    found = found if marked.any() else _follow_paths(table, shape)
    wanted = {plain(name) for name in chosen.values()}
    hidden = [n.lower() in shape.hidden and plain(n) not in wanted for n in table.columns]
    table, sources = table.loc[:, ~marked & ~np.array(hidden)], dict(shape.sources)
    for role in ("tweet_id", "user_id"):
        if role in found and role in table and sources[role] != role:
            found[role], sources[role] = table[role].mask(table[role] == "", found[role]), role
    columns = {plain(name): name for name in table.columns}
    for role in found.columns.intersection(list(chosen)):
        if plain(chosen[role]) in columns:
            theirs = table[columns[plain(chosen[role])]]
            if role == "user_id":  # both ends of an edge must name users in the same way
                renamed = cleaning.lookup(found[role], theirs)
                for end in found.columns.intersection([*INTERACTIONS, ROLES["reposter"]]):
                    found[end] = found[end].map(renamed).fillna(found[end])
            found[role], sources[role] = theirs, chosen[role]
    taken = {plain(role) for role in found if role == "text" or (found[role] != "").any()}
    own = table.loc[:, [plain(name) not in taken for name in table.columns]]
    posts = pd.concat([own.drop(columns=found.columns, errors="ignore"), found], axis="columns")
    for step in shape.entry.get("clean", []):
        getattr(cleaning, step)(posts)
    posts = posts.fillna("").astype("str")
    for role in [role for role in found if plain(role) not in taken]:
        del posts[role], sources[role]
        if role in own:
            posts[role] = own[role]
    # Several coders' rows need an id to be known as one post. The task's number will do.
    task = posts.pop("task's id") if "task's id" in posts else None
    if task is not None and "id" in wanted and "id" not in posts:
        posts["id"] = task
    ids = known_names({"tweet_id": TWEETS["tweet_id"]}, [chosen.get("tweet_id", "id")])
    if task is not None and task.duplicated().any() and not ids & set(map(plain, posts.columns)):
        posts["tweet_id"], sources["tweet_id"] = "task-" + task, "the task's number"
    posts = posts.drop(columns="author's handle", errors="ignore")
    return posts, {role: source for role, source in sources.items() if role in posts}


def _follow_paths(table: pd.DataFrame, shape: Format) -> pd.DataFrame:
    """Each row of a flat table is a record too."""
    names = table.columns.str.lower()
    read = table.set_axis(names, axis="columns").loc[
        :, names.isin(shape.names) & ~names.duplicated()
    ]
    if read.empty:
        return read
    if "missing" in shape.entry:
        read = read.mask(read == shape.entry["missing"], "")
    batches = pa.Table.from_pandas(read, preserve_index=False).to_batches(BATCH)
    nested = shape.entry.get("holds_json", "")

    def parts(record: dict[str, Any]) -> dict[str, str]:
        if record.get(nested):
            with suppress(ValueError, RecursionError):
                record[nested] = DECODER.decode(record[nested])
        return next(shape.rows(record))

    found = (pd.DataFrame(map(parts, batch.to_pylist()), dtype="str") for batch in batches)
    return pd.concat(found).set_axis(table.index)
