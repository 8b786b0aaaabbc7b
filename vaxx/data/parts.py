"""A folder's files of posts, joined into training, test and unlabelled tweets."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from vaxx.data.copies import copies_of
from vaxx.data.layouts import Files, has_sheet_name
from vaxx.data.posts import ROW_NUMBER, find_posts, merged, numbered_rows
from vaxx.data.sheets import (
    ANNOTATION_COLUMNS,
    UNSPECIFIED_VALUES,
    is_random_draw,
    is_reviewed,
    mark_as_random,
    normalize_sheet,
)
from vaxx.data.topics import about, topic_key, topics_of
from vaxx.exceptions import VaxxError
from vaxx.io.options import Reading
from vaxx.io.pairing import match_labels, nth_to_nth
from vaxx.io.predictions import check_not_model_labelled
from vaxx.io.readers import (
    check_chosen_columns,
    has_ids,
    interactions,
    read_dates,
    read_labels,
    read_posts,
)

ROLES = ("test", "train", "unlabelled")  # a post in two files takes the earlier role


class Parts(NamedTuple):
    """A corpus's tweets, news of how they were sorted, and the edges that their files record."""

    train: pd.DataFrame
    test: pd.DataFrame
    unlabelled: pd.DataFrame
    notes: list[str]
    edges: dict[str, pd.DataFrame]


def read_parts(
    files: Files,
    target: str | None,
    reading: Reading,
    as_published: bool,
    dates: bool = True,
    is_sample: bool = False,
) -> Parts:
    """The tweets about one topic. A benchmark is left `as_published`, with all its repeats.

    With `is_sample`, every row of the training file is a random draw, unless it says otherwise.
    """
    tables = _read_tables(files, reading, dates, is_sample)
    edges = _recorded_edges(list(tables.values()))
    topics_of({files[role][0]: table for role, table in tables.items()})
    topic = _choose_topic(tables["train"], target, files["train"][0])
    tables = {role: about(topic, table) for role, table in tables.items()}
    posts, role, notes = _as_published(tables) if as_published else _each_post_once(tables)
    gold = (role == "test") & posts["label"].notna().to_numpy()
    if files["lists"]:
        sheets = {
            path: about(topic, normalize_sheet(read_posts(path, reading, dates=False)))
            for path in files["lists"]
        }
        annotations, sheet_notes = _merge_sheets(sheets, posts, bool(reading.where))
        notes += sheet_notes
        posts = _apply_annotations(posts, annotations, gold)
    if dates and files["dates"]:
        table = pd.concat([read_dates(path, reading.encoding) for path in files["dates"]]).dropna()
        joined = table[~table.index.duplicated()].reindex(posts["tweet_id"]).set_axis(posts.index)
        posts["created_at"] = posts.get("created_at", joined).fillna(joined)
    # A row without a label is never taken for NONE.
    train = posts["label"].notna().to_numpy() & ~gold
    test = gold if gold.any() else (role == "test") & ~train
    if gold.any() and not as_published:
        leaked = np.zeros(len(posts), bool)
        leaked[train] = copies_of(posts["text"][train], posts["text"][test])
        if leaked.any():
            notes.append(f"Posts left out of training, as copies of test posts: {leaked.sum():,}.")
            train, posts["label"] = train & ~leaked, posts["label"].mask(leaked)
    if not train.any():
        cause = " ".join([*notes, "Label posts that are not in a test file."])
        raise VaxxError(f"{files['train'][0]}: no row has a label to train on. {cause}")
    parts = (posts[rows].reset_index(drop=True) for rows in (train, test, ~train & ~test))
    return Parts(next(parts), next(parts), next(parts), notes, edges)


def _read_tables(
    files: Files, reading: Reading, dates: bool, is_sample: bool
) -> dict[str, pd.DataFrame]:
    tables = {}
    for role in ROLES:
        if len(files[role]) > 1:
            rivals = " and ".join(map(str, files[role]))
            raise VaxxError(f"{rivals} could both be the {role} file. Move one out of the folder.")
        if files[role]:
            # Labels among the posts to label may be a model's own guesses, so they are not read.
            table = read_posts(files[role][0], reading, dates, role != "unlabelled")
            if is_sample and role == "train":
                table = mark_as_random(table, include_unlabelled=True)
            tables[role] = normalize_sheet(table)
    check_not_model_labelled(tables["train"], files["train"][0])
    check_chosen_columns(reading, tables.values(), files["train"][0])
    if "test" in tables and files["gold"] and tables["test"]["label"].isna().all():
        gold = read_labels(files["gold"][0], reading, complete=True)
        tables["test"]["label"] = match_labels(tables["test"], gold, files["gold"][0])
    for role, table in tables.items():
        if role != "train" and not has_ids(table):
            table["tweet_id"] = f"{role}-" + table["tweet_id"]  # row numbers repeat across files
    return tables


def _recorded_edges(tables: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Each relation's ties, from all the rows of these files. A tie that two files hold is one."""
    found = [interactions(table) for table in tables]
    for table in tables:
        table.attrs.pop("aside", None)
    authors = pd.concat([table["user_id"] for table in tables]).dropna()
    relations = {}
    for name in dict.fromkeys(name for each in found for name in each):
        counted = [each[name].groupby(["source", "target"]).sum() for each in found if name in each]
        edges = pd.concat(counted).groupby(["source", "target"]).max().reset_index()
        if edges["source"].isin(authors).any() or edges["target"].isin(authors).any():
            relations[name] = edges
    return relations


def _as_published(tables: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    roles = np.repeat(list(tables), [len(table) for table in tables.values()])
    return pd.concat(tables.values(), ignore_index=True), roles, []


def _each_post_once(tables: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """One row for each post, and its role. People label part of an export, then supply it all."""
    rows = numbered_rows(list(tables.values()))
    roles = pd.Series(list(tables)).iloc[rows.index.get_level_values("file")].set_axis(rows.index)
    role = roles.groupby("post").first()
    leaked = (roles == "train") & (roles.groupby("post").transform("first") == "test")
    posts, notes = merged(rows.assign(label=rows["label"].mask(leaked)))
    if count := rows[leaked].index.get_level_values("post").nunique():
        notes.append(f"Posts left out of training, since the test file has them too: {count:,}.")
    # Different posts that share an id, as when each file numbers its own rows, are told apart.
    ids = posts["tweet_id"]
    for earlier, later in [(["train"], "test"), (["train", "test"], "unlabelled")]:
        clash = (role == later) & ids.isin(ids[role.isin(earlier)].dropna())
        ids = ids.mask(clash, f"{later}-" + ids)
    order = np.argsort(role != "train", kind="stable")
    posts = posts.assign(tweet_id=ids).iloc[order].reset_index(drop=True)
    return posts, role.iloc[order].to_numpy(), notes


def _merge_sheets(
    sheets: dict[Path, pd.DataFrame], posts: pd.DataFrame, is_filtered: bool
) -> tuple[pd.DataFrame, list[str]]:
    """Merge the sheets' annotations into one row per position in `posts`, with notes.

    If `posts` `is_filtered`, a sheet may list others too.
    """
    tables: list[pd.DataFrame] = []
    notes = []
    for path, sheet in sheets.items():
        sheet = sheet.reindex(columns=["tweet_id", "text", *ANNOTATION_COLUMNS]).astype("str")
        sheet = sheet[sheet["label"].notna() | is_random_draw(sheet)]
        matches = sheet.drop_duplicates(["tweet_id", "text"])[["tweet_id", "text"]]
        matches["post"] = find_posts(matches, posts)
        # A coder may have edited a text. Its id then decides, unless that may be a row's number.
        issued_ids = posts["tweet_id"][~posts["tweet_id"].str.fullmatch(ROW_NUMBER)].dropna()
        ids = matches["tweet_id"][matches["post"] < 0].fillna("")
        matches.loc[ids.index, "post"] = np.append(issued_ids.index, -1)[
            nth_to_nth(ids, issued_ids)
        ]
        unmatched = matches[(matches["post"] < 0) & sheet["label"][matches.index].notna()]
        if len(unmatched) and not is_filtered:
            problem = (
                f"row {unmatched.index[0]}, with the id {unmatched['tweet_id'].iloc[0]}, is not "
                "among the folder's posts. Put the sheet beside the files it was drawn from."
            )
            if has_sheet_name(path):
                raise VaxxError(f"{path}: {problem}")
            notes.append(f"{path.name} is not used: {problem}")
        else:
            tables.append(sheet.merge(matches[matches["post"] >= 0]).assign(file=len(tables)))
    if not tables:
        return pd.DataFrame(columns=ANNOTATION_COLUMNS, dtype="str"), notes
    rows = pd.concat(tables).set_index(["file", "post"])
    rows["checked"] = rows["checked"].mask(is_reviewed(rows), "yes")
    annotations, agreement_notes = merged(rows)
    return annotations[ANNOTATION_COLUMNS], notes + agreement_notes


def _apply_annotations(
    posts: pd.DataFrame, annotations: pd.DataFrame, is_gold: np.ndarray
) -> pd.DataFrame:
    """Override the posts' annotation columns with the sheets'. A test label never changes."""
    annotations = annotations.reindex(posts.index).astype("str")
    previous = posts.reindex(columns=ANNOTATION_COLUMNS).astype("str")
    annotations["sampled"] = annotations["sampled"].mask(
        annotations["sampled"].isin(UNSPECIFIED_VALUES) | is_random_draw(previous)
    )
    updated = annotations.fillna(previous).fillna({"sampled": ""})
    labels = updated["label"].mask(annotations["tied"].notna()).mask(is_gold, posts["label"])
    return posts.assign(**updated.dropna(axis="columns", how="all")).assign(label=labels)


def _choose_topic(train: pd.DataFrame, target: str | None, path: Path) -> str | None:
    topics = topics_of({path: train})
    if target is None and len(topics) < 2:
        return next(iter(topics.values()), None)
    if target is None or topic_key(target) not in topics:
        cause = "holds several topics" if target is None else f"has no topic {target!r}"
        raise VaxxError(
            f"{path}: it {cause}, and topics are never pooled. Choose one with -p target NAME, "
            f"from: {', '.join(map(repr, topics.values())) or 'none'}."
        )
    return topics[topic_key(target)]
