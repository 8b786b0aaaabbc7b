"""A study's loose files: labelled posts, posts to label, and edges."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from vaxx.data.context import Context
from vaxx.data.corpus import no_author_in_edges
from vaxx.data.layouts import (
    SPLITS,
    Files,
    describe_unused_files,
    edge_files,
    find_files,
    name_words,
)
from vaxx.data.parts import read_parts
from vaxx.data.posts import differs_by_encoding, find_posts, merged, numbered_rows
from vaxx.data.sheets import ANNOTATION_COLUMNS, is_random_draw, mark_as_random, normalize_sheet
from vaxx.data.topics import about, names_topics, topics_of
from vaxx.exceptions import VaxxError
from vaxx.io.options import Reading
from vaxx.io.predictions import check_not_model_labelled
from vaxx.io.readers import interactions, read_edges, read_posts
from vaxx.io.tables import blaming


class Topic(NamedTuple):
    """One topic's labelled posts, each once, and its rows to label. `name` is None if unnamed.

    `unresolved` holds the posts of the training files that were skipped, or on which coders tie.
    """

    name: str | None
    labelled: pd.DataFrame
    new: pd.DataFrame
    unresolved: pd.DataFrame

    @property
    def phrase(self) -> str:
        """How a message names it."""
        return "" if self.name is None else f" for the topic {self.name!r}"


class TrainingData(NamedTuple):
    """The rows of each training path, the edges in its directories' exports, and notes."""

    tables: dict[Path, pd.DataFrame]
    edges: list[tuple[str, pd.DataFrame]]
    notes: list[str]


def match_labelled_posts(topic: Topic) -> np.ndarray:
    """Return each row of `topic.new`'s position in `topic.labelled`, or -1 if it has no label."""
    posts, post_codes = _deduplicate_posts(topic.new)
    positions = find_posts(topic.labelled, posts)
    matches = np.full(len(posts), -1)
    matches[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
    return matches[post_codes]


def join_annotations(topic: Topic) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the distinct posts to label with their annotations, and the other labelled posts."""
    posts = _deduplicate_posts(topic.new)[0]
    annotated = pd.concat([topic.labelled, topic.unresolved], ignore_index=True)
    positions = find_posts(annotated, posts)
    annotations = annotated.reindex(columns=ANNOTATION_COLUMNS).astype("str")[positions >= 0]
    annotations = annotations.set_axis(positions[positions >= 0]).reindex(posts.index)
    return posts.assign(**annotations), topic.labelled[positions[: len(topic.labelled)] < 0]


def _deduplicate_posts(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the first row of each post, and each row's position among those."""
    post_codes = numbered_rows([rows]).index.get_level_values("post")
    return rows[~post_codes.duplicated()].reset_index(drop=True), pd.factorize(post_codes)[0]


def read_training(
    paths: Sequence[Path], reading: Reading, max_sample_size: int = 0
) -> TrainingData:
    """Read files of labelled posts, and the annotated posts of corpus directories.

    A file of at most `max_sample_size` rows is a random sample, including its unlabelled rows.
    """
    training = TrainingData({}, [], [])
    directory_sheets = {
        sheet.resolve() for path in paths if path.is_dir() for sheet in _folder_files(path)["lists"]
    }
    for path in {p.resolve(): p for p in paths if p.resolve() not in directory_sheets}.values():
        if not path.is_dir():
            table = read_posts(path, reading, dates=False)
            check_not_model_labelled(table, path)
            if len(table) <= max_sample_size:
                table = mark_as_random(table, include_unlabelled=True)
            with blaming(path):
                training.tables[path] = normalize_sheet(table)
            continue
        files = _folder_files(path)
        train_file = read_posts(files["train"][0], reading, dates=False)
        topics: Sequence[str | None] = [*topics_of({files["train"][0]: train_file}).values()]
        tables = []
        for topic in topics or [None]:
            parts = read_parts(
                files,
                topic,
                reading,
                as_published=False,
                dates=False,
                is_sample=len(train_file) <= max_sample_size,
            )
            unresolved = parts.unlabelled[_is_unresolved(parts.unlabelled)]
            tables.append(pd.concat([parts.train, unresolved]).assign(target=topic or ""))
            training.notes.extend(parts.notes)
        training.edges.extend(parts.edges.items())  # they are the same for every topic
        training.notes.extend(describe_unused_files(path))
        training.tables[path] = pd.concat(tables, ignore_index=True)
        training.tables[path].attrs = train_file.attrs
    return training


def _is_unresolved(posts: pd.DataFrame) -> np.ndarray:
    is_tied = posts.reindex(columns=["tied"])["tied"].notna()
    return (posts["label"].isna() & (is_tied | is_random_draw(posts))).to_numpy()


def split_by_topic(
    training: Mapping[Path, pd.DataFrame],
    path: Path,
    new: pd.DataFrame,
    borrowed: Sequence[str] = (),
) -> tuple[list[Topic], list[str]]:
    """The topics of the `new` posts, which `path` holds; and news of any labels that go unused.

    A labelled post from a sheet has no author, nor the `borrowed` columns. `new` supplies them.
    """
    taught, asked = topics_of(training), topics_of({path: new})
    files = " and ".join(map(str, training))
    if taught and (unknown := [name for key, name in asked.items() if key not in taught]):
        raise VaxxError(
            f"{path}: {files} has no labels for the topic {unknown[0]!r}, only for "
            f"{', '.join(map(repr, taught.values()))}. Spell topics alike, or label that one too."
        )
    silent = [file for file, table in [*training.items(), (path, new)] if not names_topics(table)]
    if silent and len(taught | asked) > 1:
        raise VaxxError(
            f"{silent[0]}: it has no Target column, but other files have several topics. Add it."
        )
    topics, notes = [], []
    names: Sequence[str | None] = [*asked.values()]
    for name in names or [None]:
        rows = about(name, new)
        tables = [about(name, table) for table in training.values()] or [rows[:0]]
        labelled, unresolved, news = _merge_training_posts(tables, rows, ["user_id", *borrowed])
        topics.append(Topic(name, labelled, rows, unresolved))
        notes += news
    for name in [name for key, name in taught.items() if asked and key not in asked]:
        unused = sum(about(name, table)["label"].count() for table in training.values())
        notes.append(f"Labels not used, since no post to label is about {name!r}: {unused:,}.")
    return topics, notes


def relation_files(edges: Sequence[str], training: Sequence[Path]) -> Files:
    """The files of each relation, from options of the form `[NAME=]FILE` and from corpus folders.

    A file with no NAME is named after itself, without any "train", "test" or number.
    """
    relations: Files = defaultdict(list)
    for folder in filter(Path.is_dir, training):
        for name, paths in edge_files(_folder_files(folder)).items():
            relations[name] += paths
    for option in dict.fromkeys(edges):
        named = None if Path(option).exists() else re.fullmatch(r"([\w .-]+)=(.+)", option)
        path = Path(named[2] if named else option).expanduser()
        words = [w for w in re.findall(r"[^\d ]+", " ".join(name_words(path))) if w not in SPLITS]
        relations[named[1] if named else "_".join(words) or "edges"].append(path)
    return dict(relations)


def read_context(
    files: Files,
    posts: Mapping[Path, pd.DataFrame],
    reading: Reading,
    directory_edges: Sequence[tuple[str, pd.DataFrame]] = (),
) -> Context:
    """The graph of the edge files, of the posts' own rows, and of a directory's exports."""
    relations = defaultdict(list)
    recorded = {path: interactions(table) for path, table in posts.items()}
    row_edges = [item for by_relation in recorded.values() for item in by_relation.items()]
    for name, edges in [*row_edges, *directory_edges]:
        relations[name].append(edges)
    examples = {}
    for name, paths in files.items():
        for path in (path for path in paths if not recorded.get(path)):
            relations[name].append(edges := read_edges(path, reading.columns, reading.encoding))
            examples[name, path] = pd.concat([edges["source"][:1000], edges["target"][:1000]])
    edge_tables = {name: pd.concat(tables) for name, tables in relations.items()}
    context = Context(edge_tables, posts=pd.concat(posts.values()) if edge_tables else None)
    authors = pd.concat([table["user_id"] for table in posts.values()]).dropna().drop_duplicates()
    for (name, path), users in examples.items():
        if not context.has_edge(authors, name).any():
            raise no_author_in_edges(str(path), authors, users)
    return context


def _merge_training_posts(
    tables: list[pd.DataFrame], new: pd.DataFrame, borrowed: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return each labelled post once, each unresolved post once, and notes."""
    rows = numbered_rows(tables)
    posts, notes = merged(rows)
    if blank_count := int(rows["label"].isna().groupby("post").all().sum()):
        notes.append(f"Left out of training: {blank_count:,} rows without a label.")
    labelled = posts[posts["label"].notna()].reset_index(drop=True)
    positions = find_posts(labelled, new)
    for column in [*borrowed, "text"]:
        values = pd.Series(new[column].array.take(positions, allow_fill=True))
        if column == "text":  # restore the characters that a code page has replaced
            is_damaged = [*map(differs_by_encoding, labelled["text"], values.fillna(""))]
            labelled["text"] = labelled["text"].mask(
                (positions >= 0) & np.array(is_damaged, bool), values
            )
        else:
            labelled[column] = labelled[column].fillna(values)
    return labelled, posts[_is_unresolved(posts)].reset_index(drop=True), notes


def files_read(paths: Sequence[Path]) -> list[Path]:
    """The files among `paths`, and those in the corpus folders among them."""
    folders = [_folder_files(path).values() for path in paths if path.is_dir()]
    return [*paths, *(file for roles in folders for files in roles for file in files)]


def _folder_files(folder: Path) -> Files:
    files, *others = find_files(folder).values()
    if others:
        raise VaxxError(f"{folder}: it holds several languages. Give one language's files instead.")
    return files
