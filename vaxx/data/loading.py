"""From a corpus's name, or a folder, to a Corpus."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from vaxx.data import semeval, synthetic
from vaxx.data.corpus import UNKNOWN_LANGUAGE, Corpus
from vaxx.data.layouts import (
    PUBLIC,
    Files,
    benchmark,
    describe_unused_files,
    edge_files,
    find_files,
)
from vaxx.data.locations import find_folder
from vaxx.data.parts import read_parts
from vaxx.exceptions import VaxxError
from vaxx.io.conditions import Condition
from vaxx.io.options import Pairs, Reading
from vaxx.io.readers import read_edges, read_users
from vaxx.labels import STANCES

TOPICS = {
    "vaxxstance": "vaccines",
    "cic-es": "the independence of Catalonia",
    "sardistance": "the Sardines movement",
    "covid-pol": "vaccines",
}
COVID_LABELS = {"favorable": "FAVOR", "unfavorable": "AGAINST", "unclear": "NONE"}
COVID_COLUMNS = {"label": "final_stance", "created_at": "post_date"}


def languages(corpus: str | Path) -> list[str]:
    """The languages that a corpus holds; "und" where its files do not say."""
    if corpus == "demo":
        return list(synthetic.LANGUAGES)
    return ["en"] if semeval.is_semeval(corpus) else list(find_files(corpus))


def load_corpus(
    corpus: str | Path,
    language: str | None = None,
    target: str | None = None,
    labels: Pairs | str = None,
    columns: Pairs | str = None,
    classes: Sequence[str] | str | None = None,
    topic: str | None = None,
    where: str | None = None,
    encoding: str | None = None,
) -> Corpus:
    """Load one language of `demo`, a public corpus such as `vaxxstance`, a folder or a file.

    For a folder of your own, `language` states its language, and `target` picks one topic where
    there are several. `topic` says what the stance is toward, if the files do not. `labels`,
    `columns`, `classes` and `encoding` are those of `read_tweets`, and `where` is as for --where.

    >>> load_corpus("demo", "en").title
    'demo, English (synthetic)'
    """
    held = languages(corpus)
    if language is None and len(held) == 1:
        language = held[0]
    if language is None or (language not in held and held != [UNKNOWN_LANGUAGE]):
        cause = "holds several languages" if language is None else f"has no language {language!r}"
        raise VaxxError(f"{corpus}: this corpus {cause}. Choose one of: {', '.join(held)}.")
    reading = Reading.of(labels, columns, classes, where, encoding)
    if corpus != "demo" and not semeval.is_semeval(corpus):
        loaded = _read_folder(corpus, language, target, reading)
    elif reading.classes != STANCES or where:
        raise VaxxError(f"{corpus}: this corpus is read as it is. Leave out --classes and --where.")
    else:
        loaded = synthetic.generate(language) if corpus == "demo" else semeval.load(corpus, target)
    named = loaded.train["target"].unique().tolist() if "target" in loaded.train else []
    if len(named) < 2:
        return replace(loaded, topic=topic or (named[0] if named else loaded.topic))
    if topic:
        raise VaxxError(f"{corpus}: it holds several topics. Choose one with -p target NAME.")
    return loaded


def load_corpora(
    corpus: str | Path,
    language: str | None = None,
    target: str | None = None,
    labels: Pairs | str = None,
    columns: Pairs | str = None,
    classes: Sequence[str] | str | None = None,
    topic: str | None = None,
    where: str | None = None,
    encoding: str | None = None,
) -> dict[str, Corpus]:
    """Every language of a corpus, or just the one asked for, by language code.

    The options may be written as on the command line: "pro=FAVOR,anti=AGAINST".
    """
    target, topic = str(target) if target else None, str(topic or "").strip()
    return {
        code: load_corpus(corpus, code, target, labels, columns, classes, topic, where, encoding)
        for code in ([language] if language else languages(corpus))
    }


def _read_folder(corpus: str | Path, language: str, target: str | None, reading: Reading) -> Corpus:
    found = find_files(corpus)
    files = found.get(language) or found[UNKNOWN_LANGUAGE]
    task = benchmark(files)
    as_scored = reading.classes == STANCES and not (
        reading.labels or reading.where or files["lists"]
    )
    if corpus == "covid-pol":
        task, where = "covid-pol", (Condition("relevant", "=", "True"), *reading.where)
        labels, columns = {**COVID_LABELS, **reading.labels}, {**COVID_COLUMNS, **reading.columns}
        reading = replace(reading, labels=labels, columns=columns, where=where)
    train, test, unlabelled, notes, recorded = read_parts(
        files, target, reading, as_published=bool(task)
    )
    users = [read_users(path, reading.encoding) for path in files["users"]]
    return Corpus(
        name=str(corpus) if corpus in PUBLIC else _name(find_folder(corpus)),
        language=language,
        train=train,
        test=test,
        unlabelled=unlabelled,
        users=pd.concat(users, ignore_index=True).drop_duplicates("user_id") if users else None,
        edges=_read_relations(files, reading, recorded),
        task=task if as_scored else None,
        files=tuple(sorted(path for paths in files.values() for path in paths)),
        codebook=None if reading.classes == STANCES else reading.classes,
        notes=(*notes, *([] if task else describe_unused_files(corpus))),
        topic=TOPICS.get(task or ""),
    )


def _read_relations(
    files: Files, reading: Reading, recorded: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    relations = {name: [edges] for name, edges in recorded.items()}
    for name, paths in edge_files(files).items():
        relations.setdefault(name, []).extend(
            read_edges(p, reading.columns, reading.encoding) for p in paths
        )
    return {name: pd.concat(tables, ignore_index=True) for name, tables in relations.items()}


def _name(path: Path) -> str:
    return path.name.partition(".")[0] if path.is_file() else path.name
