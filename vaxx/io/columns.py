"""The names that exports give to the columns we need."""

import re
from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from vaxx.exceptions import VaxxError

# Each column lists groups of names, best first. Two names from one group are ambiguous.
Schema = Mapping[str, tuple[str, ...]]

TWEET_ID = ("tweet_id post_id status_id", "id_str", "id uri")
USER_ID = ("user_id author_id author_did did", "user_id_str", "author user", "username screen_name")
LABEL = ("label stance",)
CREATED_AT = ("created_at", "record_created_at", "timestamp", "datetime", "date")

TWEETS: Schema = {
    "tweet_id": TWEET_ID,
    "user_id": (*USER_ID, "handle author_handle"),
    "text": ("full_text", "text tweet body content record_text tweet_text", "post message"),
    "label": LABEL,
    "target": ("target", "topic"),
    "created_at": CREATED_AT,
    "sampled": ("sampled",),
}
LABELS: Schema = {"tweet_id": TWEET_ID, "label": LABEL}
DATES: Schema = {"tweet_id": TWEET_ID, "created_at": CREATED_AT}
INTERACTIONS = {
    "retweeted_user_id": "retweet",
    "quoted_user_id": "quote",
    "in_reply_to_user_id": "reply",
}
EDGES: Schema = {
    "source": ("source", "source_id from"),
    "target": ("target", "target_id to"),
    "weight": ("weight",),
    "type": ("type",),
    "user_id": USER_ID,
} | {name: (name,) for name in INTERACTIONS}
USERS: Schema = {
    "user_id": ("user_id author_id did", "id_str", "id", *USER_ID[2:]),
    "statuses_count": ("statuses_count statuses tweet_count public_metrics_tweet_count",),
    "friends_count": ("friends_count followed following_count public_metrics_following_count",),
    "followers_count": ("followers_count followers public_metrics_followers_count",),
    "created_at": CREATED_AT,
}


def plain(name: str) -> str:
    """A column name without case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


def known_names(schema: Schema, chosen: Iterable[str] = ()) -> set[str]:
    """Every name that marks a row as the header."""
    names = [name for groups in schema.values() for group in groups for name in group.split()]
    return {plain(name) for name in [*names, *chosen]}


def find_column(table: pd.DataFrame, name: str) -> str | None:
    """Find the table's name for the column that its file, or the user, calls `name`."""
    original_names = table.attrs.get("original_names", {})
    columns = {plain(str(column)): column for column in table}
    columns |= {plain(original): c for c, original in original_names.items() if c in table}
    return columns.get(plain(name))


def find_columns(
    table: pd.DataFrame, schema: Schema, chosen: Mapping[str, str], excluded: Collection[int] = ()
) -> dict[str, int]:
    """The position of each of the schema's columns that the table has, except `excluded` ones."""
    names = [plain(name) for name in table.columns]
    taken = {plain(name) for name in chosen.values()}
    found = {}
    for column, groups in schema.items():
        choices = [{plain(name) for name in group.split()} - taken for group in groups]
        if column in chosen:
            choices = [{plain(chosen[column])}, {plain(column)} - taken]
        for choice in choices:
            matches = [i for i, name in enumerate(names) if name in choice and i not in excluded]
            if any(not table.iloc[:, i].equals(table.iloc[:, matches[0]]) for i in matches[1:]):
                rivals = [table.columns[i] for i in matches]
                raise VaxxError(
                    f"the columns {' and '.join(map(repr, rivals))} could both be the {column}. "
                    f"Choose with --columns {column}={rivals[0]}, or rename one."
                )
            if matches:
                found[column] = matches[0]
                break
    return found
