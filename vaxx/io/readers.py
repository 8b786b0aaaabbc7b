"""Tweets, edges, users and labels, each from any file that the table reader opens."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.columns import DATES, EDGES, INTERACTIONS, LABELS, TWEETS, USERS, find_column, plain
from vaxx.io.conditions import match_conditions, normalize_values
from vaxx.io.dates import normalize_date_order, parse_dates
from vaxx.io.formats import ROLES
from vaxx.io.identifiers import has_handle_column, mark_handles
from vaxx.io.news import LOG
from vaxx.io.options import Pairs, Reading
from vaxx.io.tables import blaming, read_table, require
from vaxx.io.values import parse_counts, parse_ids, parse_labels, refuse_first

FIRST = ["tweet_id", "user_id", "text", "label"]
NO_EDGES = pd.DataFrame({"source": [], "target": []}, dtype="str").assign(weight=1.0)


def read_tweets(
    path: str | Path,
    labels: Pairs = None,
    columns: Pairs = None,
    dates: bool = True,
    classes: Sequence[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read tweets as `tweet_id, user_id, text, label`, then the file's other columns.

    A platform's export also gives whom each post reposts, quotes or answers. Ids are strings. An
    unknown author or an absent label is missing; a file without ids gets row numbers. `classes`
    lists your own labels, if they are not the three stances. `labels` maps the file's labels to
    those, as in {"pro": "FAVOR"}, and `columns` maps our column names to the file's, as in
    {"text": "body"}. With `dates`, a date column becomes `created_at`, in UTC. `encoding`, as in
    "cp1252", replaces detection for a text file that is not UTF-8.
    """
    posts = read_posts(path, Reading.of(labels, columns, classes, encoding=encoding), dates)
    posts.attrs.pop("aside", None)  # pandas could not save it in Parquet
    return posts.reset_index(drop=True)


def read_posts(
    path: str | Path, reading: Reading, dates: bool = True, labels: bool = True
) -> pd.DataFrame:
    """`read_tweets`, indexed by the file's row numbers. Without `labels`, none is even parsed."""
    cells = read_tweet_cells(path, reading)
    with blaming(path):
        tweets = tweets_from(cells)
        if labels and "label" in cells:
            tweets["label"] = parse_labels(
                cells["label"], reading, cells.attrs.get("from_r", False)
            )
        if dates and "created_at" in cells:
            tweets["created_at"] = parse_dates(cells["created_at"], path)
    return tweets


def read_tweet_cells(path: str | Path, reading: Reading) -> pd.DataFrame:
    """A file of tweets with its columns named, and every cell as it was written."""
    with blaming(path):
        cells = read_table(
            path, TWEETS, "text", columns=reading.tweet_columns, encoding=reading.encoding
        )
        if cells.empty:
            raise VaxxError("none of its rows holds a post with text. Is it an export of posts?")
        if "tweet_id" in cells and not _has_prose(cells):
            raise VaxxError(
                "it has ids but no text column. The tweets need rehydrating: fetch their text "
                "first. If the text is there under another name, use --columns text=NAME."
            )
        require(cells, ["text"])
        return _filter_rows(cells, reading, path)


def _filter_rows(cells: pd.DataFrame, reading: Reading, path: str | Path) -> pd.DataFrame:
    """Apply the conditions whose columns this file has, and list those in `attrs["where"]`."""
    conditions = [c for c in reading.where if find_column(cells, c.column)]
    cells.attrs["where"] = [condition.column for condition in conditions]
    if not conditions:
        return cells
    if "tweet_id" not in cells:  # a row keeps the number that it has in the whole file
        cells = cells.assign(tweet_id=_tweet_ids(cells))
    mask = match_conditions(cells, conditions)
    where = ",".join(map(str, conditions))
    if not mask.any():
        examples = []
        for column in dict.fromkeys(find_column(cells, c.column) for c in conditions):
            values = normalize_values(cells[column]).value_counts().index[:8]
            examples.append(f"{column} has {', '.join(repr(value[:30]) for value in values)}")
        raise VaxxError(f"--where: no row is left with {where}. The column {'; '.join(examples)}.")
    LOG.info(f"{Path(path).name}: --where {where} keeps {mask.sum():,} of {len(cells):,} rows.")
    if "created_at" in cells:  # the remaining rows alone may not determine the day-month order
        with suppress(VaxxError):  # `parse_dates` reports it, if the dates are used
            cells = cells.assign(created_at=normalize_date_order(cells["created_at"].str.strip()))
    return cells[mask]


def check_where(reading: Reading, tables: Iterable[pd.DataFrame], path: Path) -> None:
    """Refuse a condition on a column that no file has."""
    applied = {name for table in tables for name in table.attrs["where"]}
    for name in (c.column for c in reading.where if c.column not in applied):
        raise VaxxError(f"{path}: it has no column {name!r}. Check the name after --where.")


def _has_prose(cells: pd.DataFrame) -> bool:
    """Whether the text column has anything in it, or another column might be the text."""
    if "text" in cells and (cells["text"] != "").any():
        return True
    others = cells.drop(columns=list(TWEETS), errors="ignore").head(1000)
    wordy = others.apply(lambda column: column.str.contains(r"\pL\s+\pL|[^\x00-\x7f]{4}").any())
    return "text" not in cells and bool(np.any(wordy))


def check_chosen_columns(reading: Reading, tables: Iterable[pd.DataFrame], path: Path) -> None:
    """Refuse a chosen column that no file has. One file of several may well use our own name."""
    check_where(reading, tables := list(tables), path)
    found = {plain(name) for table in tables for name in table.attrs["original_names"].values()}
    for theirs in reading.tweet_columns.values():
        if plain(theirs) not in found:
            raise VaxxError(f"{path}: it has no column {theirs!r}. Check the name after --columns.")


def has_ids(tweets: pd.DataFrame) -> bool:
    """Whether the tweets' file gave their ids, which are otherwise row numbers."""
    return "tweet_id" in tweets.attrs.get("original_names", tweets)


def tweets_from(cells: pd.DataFrame) -> pd.DataFrame:
    """Give a table of cells its ids. Labels are left missing, and dates as text."""
    nothing = pd.Series(None, cells.index, "str")
    tweets = cells.assign(
        tweet_id=_tweet_ids(cells),
        user_id=parse_ids(cells["user_id"]) if "user_id" in cells else nothing,
        label=nothing,
    )
    for name in tweets:
        if plain(name) in map(plain, INTERACTIONS):
            tweets[name] = parse_ids(tweets[name])
    if "target" in tweets:
        tweets["target"] = tweets["target"].str.strip()
    return tweets[FIRST + [name for name in tweets if name not in FIRST]]


def _tweet_ids(cells: pd.DataFrame) -> pd.Series:
    if "tweet_id" in cells:
        return parse_ids(cells["tweet_id"])
    return pd.Series(np.arange(1, len(cells) + 1), cells.index).astype("str")


def read_edges(
    path: str | Path, columns: Pairs = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read edges as `source, target, weight`, from an edge list or from an export of tweets."""
    reading = Reading.of(columns=columns)
    chosen = dict(reading.columns)
    if "target" in reading.tweet_columns:
        del chosen["target"]
    with blaming(path):
        cells = read_table(path, EDGES, "target", columns=chosen, encoding=encoding)
        if "aside" in cells.attrs or not {"source", "target"} <= set(cells):
            relations = [*interactions(cells).values()]
            if relations or "aside" in cells.attrs:
                return pd.concat([NO_EDGES, *relations], ignore_index=True)
        require(cells, ["source", "target"])
        edges = pd.DataFrame({end: parse_ids(cells[end]) for end in ("source", "target")})
        if has_handle_column(cells, ["source", "target"]):
            edges = edges.apply(mark_handles)
        edges["weight"] = parse_counts(cells["weight"], whole=False) if "weight" in cells else 1.0
    edges = edges.fillna({"weight": 1.0}).dropna()
    if "type" in cells:  # Gephi writes a mutual tie once
        mutual = edges[cells["type"][edges.index].str.strip().str.lower() == "undirected"]
        edges = pd.concat([edges, mutual.rename(columns={"source": "target", "target": "source"})])
    return edges.reset_index(drop=True)


def interactions(tweets: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The retweets, quotes and replies that an export records in its own rows."""
    ends = [("user_id", column, relation) for column, relation in INTERACTIONS.items()]
    ends.append((ROLES["reposter"], "user_id", "retweet"))
    relations: dict[str, list[pd.DataFrame]] = defaultdict(list)
    for table in [tweets, *([tweets.attrs["aside"].rows] if "aside" in tweets.attrs else [])]:
        names = {plain(name): name for name in table.columns}
        for *pair, relation in ends:
            if all(plain(name) in names for name in pair):
                source, target = (parse_ids(table[names[plain(n)]].fillna("")) for n in pair)
                edges = pd.DataFrame({"source": source, "target": target, "weight": 1.0}).dropna()
                relations[relation] += [edges] * bool(len(edges))
    return {name: pd.concat(found, ignore_index=True) for name, found in relations.items() if found}


def read_users(path: str | Path, encoding: str | None = None) -> pd.DataFrame:
    """Read a user table: `user_id`, and whichever account statistics it has."""
    with blaming(path):
        cells = read_table(path, USERS, "user_id", required=["user_id"], encoding=encoding)
        users = pd.DataFrame({"user_id": parse_ids(cells["user_id"])})
        if has_handle_column(cells, ["user_id"]):
            users["user_id"] = mark_handles(users["user_id"])
        for name in cells.columns.intersection(list(USERS)[1:]):
            users[name] = (parse_dates if name == "created_at" else parse_counts)(cells[name])
    return users.reset_index(drop=True)


def read_dates(path: str | Path, encoding: str | None = None) -> pd.Series:
    """Read a side table of tweets' dates, indexed by tweet id."""
    with blaming(path):
        cells = read_table(path, DATES, "created_at", required=list(DATES), encoding=encoding)
        return parse_dates(cells["created_at"], path).set_axis(
            pd.Index(parse_ids(cells["tweet_id"]))
        )


def read_labels(path: str | Path, reading: Reading, complete: bool = False) -> pd.DataFrame:
    """Read predictions or gold: `tweet_id`, `label` and the rest. `complete` refuses a blank."""
    with blaming(path):
        cells = read_table(path, LABELS, "label", ["label"], reading.columns, reading.encoding)
        cells = _filter_rows(cells, reading, path)
        labels = parse_labels(cells["label"], reading, cells.attrs.get("from_r", False))
        if complete:
            refuse_first(cells["label"], labels.isna(), "but gold needs one in every row.")
        return cells.assign(tweet_id=_tweet_ids(cells), label=labels)
