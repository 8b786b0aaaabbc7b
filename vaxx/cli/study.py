"""What `predict`, `sample` and `shares` share: reading a study's files, and choosing its model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from vaxx.data.ids import author_keys
from vaxx.data.study import (
    Topic,
    files_read,
    read_context,
    read_training,
    relation_files,
    split_by_topic,
)
from vaxx.exceptions import VaxxError
from vaxx.io.columns import find_column
from vaxx.io.dates import parse_dates
from vaxx.io.options import Reading
from vaxx.io.readers import (
    check_chosen_columns,
    read_tweet_cells,
    tweets_from,
)
from vaxx.io.tables import blaming
from vaxx.systems.hints import Hint
from vaxx.systems.stacking import StanceClassifier
from vaxx.text.ensemble import TextEnsemble
from vaxx.text.names import LABSE
from vaxx.text.ngrams import NgramClassifier

MIN_LABELS = 10
LONGEST_TOPIC = 200
HINT = "another model's label"  # our name for that column, which no file will have


@dataclass
class Study:
    """A study as the command line gives it. `toward` is the topic, or True if the files name it.

    `read` adds the `cells` and the tweets (`new`) of POSTS, the `topics` and the `context`.
    """

    posts: Path
    train: Sequence[Path]
    edges: Sequence[str]
    reading: Reading
    toward: str | bool | None = None
    encoder: str | None = None
    hint: str | None = None

    @property
    def inputs(self) -> list[Path]:
        """Every file that is read."""
        edges = [p for paths in relation_files(self.edges, self.train).values() for p in paths]
        return [self.posts, *files_read(self.train), *edges]

    def read(self, dates: bool = False, all_random: bool = False) -> Iterator[str]:
        """Read the files, and yield news of them. `all_random` is the option --random."""
        self.cells = read_tweet_cells(self.posts, self.reading)
        # The unlabelled rows of a file as long as POSTS were never drawn.
        max_sample_size = len(self.cells) - 1 if all_random else 0
        training, directory_edges, notes = read_training(self.train, self.reading, max_sample_size)
        check_chosen_columns(self.reading, [*training.values(), self.cells], self.posts)
        with blaming(self.posts):
            self.new = tweets_from(self.cells)  # any labels that it has are not even parsed
            if dates and "created_at" not in self.new:
                raise VaxxError("it has no dates. Name their column: --columns created_at=NAME.")
            if dates:
                self.new["created_at"] = parse_dates(self.cells["created_at"], self.posts)
        if self.hint:
            training = self._with_hints(training)
        self.topics, more = split_by_topic(training, self.posts, self.new, [HINT] * bool(self.hint))
        self._check_topic()
        labelled = pd.concat([topic.labelled for topic in self.topics])
        yield f"Read {len(labelled):,} labelled tweets, and {len(self.new):,} in {self.posts.name}."
        yield from notes + more
        if self.hint:
            shares = [
                (t[HINT].fillna("") != "").sum() / max(1, len(t)) for t in (self.new, labelled)
            ]
            yield "Posts with a hint: {:.0%} of all, {:.0%} of those labelled.".format(*shares)
            if len(labelled) and not shares[1]:
                raise VaxxError("--hint: no labelled post has one, so its worth cannot be learned.")
        relations = relation_files(self.edges, self.train)
        tables = training | {self.posts: self.new}
        self.context = read_context(relations, tables, self.reading, directory_edges)
        yield from self._coverage(labelled)
        if len(relations) > 1:
            yield "  If two files are parts of one relation, give both one name: --edges NAME=FILE."

    def words(self, topic: Topic) -> str | None:
        """What the model is told that a topic's stance is toward, if anything."""
        return topic.name if self.toward is True else self.toward or None

    def model(self, topic: Topic) -> StanceClassifier:
        """The unfitted stack for one topic."""
        text: Any = NgramClassifier()
        if words := self.words(topic):
            from vaxx.text.topic import TopicEnsemble  # torch is slow to import

            text = TopicEnsemble(words, encoder=self.encoder or LABSE)
        elif self.encoder:
            from vaxx.text.frozen import FrozenEncoder

            text = TextEnsemble([text, FrozenEncoder(self.encoder)])
        sources = {"hint": Hint(HINT)} if self.hint else None
        return StanceClassifier(self.context, text, sources=sources)

    def check_labels(self) -> None:
        """Refuse a topic that has too few labels to train on."""
        for topic in self.topics:
            labels = topic.labelled["label"]
            if len(labels) < MIN_LABELS or labels.nunique() < 2:
                raise VaxxError(
                    f"{' and '.join(map(str, self.train))}: {len(labels)} posts have a label"
                    f"{topic.phrase}, of {labels.nunique()} classes. Label at least {MIN_LABELS} "
                    "tweets, of at least two, in a column named label."
                )

    def _with_hints(self, training: dict[Path, pd.DataFrame]) -> dict[Path, pd.DataFrame]:
        """Put the hints under our name. A training file may lack them: POSTS then supplies them."""
        if (column := find_column(self.cells, self.hint or "")) is None:
            raise VaxxError(f"{self.posts}: it has no column {self.hint!r}. Check --hint.")
        if column == "label" and any(path.samefile(self.posts) for path in self.train):
            raise VaxxError(
                f"--hint {self.hint}: that column holds the training labels themselves."
            )
        self.new[HINT] = self.cells[column]
        for table in training.values():
            own = find_column(table, self.hint or "")
            table[HINT] = None if own in (None, "label") else table[own].mask(table[own] == "")
        return {path: table.astype({HINT: "str"}) for path, table in training.items()}

    def _check_topic(self) -> None:
        if self.toward is True and self.topics[0].name is None:
            raise VaxxError(
                f"{self.posts}: no Target column names the topic. Say what the stance is toward, "
                'as in --topic "vaccines", or name that column with --columns target=NAME.'
            )
        if isinstance(self.toward, str) and not 0 < len(self.toward.strip()) <= LONGEST_TOPIC:
            raise VaxxError(f'--topic takes 1 to {LONGEST_TOPIC} characters, such as "vaccines".')
        if isinstance(self.toward, str) and len(self.topics) > 1:
            raise VaxxError(
                f"{self.posts}: it holds {len(self.topics)} topics, so one --topic cannot describe "
                "them. Give --topic with no text, and each row's own topic is used."
            )

    def _coverage(self, labelled: pd.DataFrame) -> Iterator[str]:
        if not (names := list(self.context.matrices)):
            yield "No network was given: 0% of authors are in the graph."
            return
        authors = [author_keys(table).dropna().unique() for table in (self.new, labelled)]

        def shares(relation: str | None) -> str:
            found = [self.context.has_edge(a, relation).sum() / max(1, len(a)) for a in authors]
            return "{:.0%} of those to label, {:.0%} of those labelled".format(*found)

        yield f"Authors found in the graph: {shares(None)} (relations: {', '.join(names)})."
        if len(names) > 1:
            yield from (f"  In {name}: {shares(name)}." for name in names)
