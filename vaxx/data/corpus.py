"""One language of one corpus."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from vaxx.data.context import Context
from vaxx.data.ids import author_keys
from vaxx.data.topics import names_topics
from vaxx.exceptions import VaxxError
from vaxx.labels import STANCES, label_set

LANGUAGE_NAMES = {
    "eu": "Basque",
    "es": "Spanish",
    "it": "Italian",
    "en": "English",
    "pt": "Portuguese",
}
UNKNOWN_LANGUAGE = "und"


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Tweets, with what is known about their authors.

    `train` is labelled throughout. `test` and `unlabelled` may be empty, and `test` may lack its
    labels. `edges` maps each relation to its table. `task` names the benchmark, if any, whose
    published scores apply. `codebook` lists the classes in order, where the labels alone should not
    decide them. `notes` says which posts were merged or left out as the files were read.
    `topic` says what the stance is toward, in words, where the posts have one topic that is known.
    """

    name: str
    language: str
    train: pd.DataFrame
    test: pd.DataFrame
    unlabelled: pd.DataFrame
    users: pd.DataFrame | None = None
    edges: dict[str, pd.DataFrame] = field(default_factory=dict)
    task: str | None = None
    files: tuple[Path, ...] = ()
    codebook: tuple[Any, ...] | None = None
    notes: tuple[str, ...] = ()
    topic: str | None = None

    @cached_property
    def classes(self) -> tuple[Any, ...]:
        """The labels that a tweet can have, in the order of every table of probabilities."""
        classes = self.codebook or label_set(self.train["label"])
        if self.codebook or classes == STANCES:
            return tuple(classes)
        return label_set([*classes, *self.test.get("label", [])])

    @cached_property
    def context(self) -> Context:
        """The network and the user table, in the form that models take."""
        context = Context(self.edges, self.users, self.tweets)
        authors = author_keys(self.tweets).dropna()
        for relation, edges in self.edges.items():
            if len(authors) and not context.has_edge(authors, relation).any():
                raise no_author_in_edges(f"{self.name}, {relation} edges", authors, edges["source"])
        return context

    @property
    def tweets(self) -> pd.DataFrame:
        """Training, test and unlabelled tweets together."""
        return pd.concat([self.train, self.test, self.unlabelled], ignore_index=True)

    @property
    def has_topic(self) -> bool:
        """Whether we know what each post's stance is toward: from `topic`, or from its `target`."""
        return bool(self.topic) or names_topics(self.train)

    @property
    def synthetic(self) -> bool:
        """Whether the generator made this corpus."""
        return self.task == "synthetic"

    @property
    def has_gold(self) -> bool:
        """Whether there are test tweets, with labels to score against."""
        return (
            len(self.test) > 0 and "label" in self.test and bool(self.test["label"].notna().all())
        )

    @property
    def title(self) -> str:
        """The corpus and its language, as figures and tables name them."""
        language = LANGUAGE_NAMES.get(self.language, self.language)
        title = self.name if self.language == UNKNOWN_LANGUAGE else f"{self.name}, {language}"
        return f"{title} (synthetic)" if self.synthetic else title

    @property
    def graph_note(self) -> str:
        """What a table must say about the graph behind closeness."""
        if self.context.follow_relation:
            return "follow graph"
        return f"{' + '.join(self.edges)} stand-in" if self.edges else "no network"

    def __repr__(self) -> str:
        return f"Corpus({self.title}: {len(self.train):,} training, {len(self.test):,} test tweets)"


def no_author_in_edges(source: str, authors: pd.Series, users: pd.Series) -> VaxxError:
    """The error for edges that name none of the authors: their ids must be of another kind."""
    if authors.empty or users.empty:
        cause = "The tweets have no author column" if authors.empty else "No edge has both its ends"
        return VaxxError(f"{source}: the edges cannot be used. {cause}: add it, or drop the edges.")
    return VaxxError(
        f"{source}: no author appears in the edges. The tweets name users like "
        f"{authors.iloc[0]!r}, the edges like {users.iloc[0]!r}. Use the same kind of id in both."
    )
