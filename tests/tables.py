"""Looking things up in the committed reports."""

import pandas as pd

from vaxx.data.locations import PROJECT

BOTH = ("Basque", "Spanish")
CODES = {"Basque": "eu", "Spanish": "es"}


def table(name):
    corpus = "covid-pol" if name.startswith("07") else "vaxxstance"
    return pd.read_csv(PROJECT / f"reports/{corpus}/standard/{name}.csv")


def row(name, *keys):
    """The one row that has each key as a cell, or else in a cell."""
    rows = table(name)
    for key in keys:
        cells = rows.astype(str)
        exact = (cells == key).any(axis=1)
        rows = rows[
            exact if exact.any() else cells.map(lambda c, key=key: key in str(c)).any(axis=1)
        ]
    assert len(rows) == 1, (name, keys, len(rows))
    return rows.iloc[0]


def cell(name, column, *keys):
    """A number, without its interval. The start of a column's name will do."""
    found = row(name, *keys)
    column = column if column in found else next(c for c in found.index if c.startswith(column))
    return float(str(found[column]).split()[0].strip("'%"))


def score(chapter, language, system, split="cv", track=None):
    rows = table(f"{chapter}_scores").set_index(["language", "system", "split", "track"])["score"]
    found = rows.sort_index()[CODES[language], system, split]
    return found[track] if track else found.iloc[0]


def best(chapter, language, split="cv"):
    rows = table(f"{chapter}_scores").query("system != 'best-text' and track != 'zero-shot'")
    rows = rows[(rows["language"] == CODES[language]) & (rows["split"] == split)]
    return rows.loc[rows["score"].idxmax(), "system"]


def findings(name, where=""):
    return table(name).loc[lambda rows: rows["where"].str.contains(where), "finding"]


def found(name, where, finding):
    return finding in set(findings(name, where))


def glossed(language, stance, english):
    words = row("01_distinctive_words", language, stance)["words"].split(", ")
    return ", ".join(f"*{w}* ({e})" for w, e in zip(words, english.split("; "), strict=True))
