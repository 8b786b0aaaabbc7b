"""Invented studies, with what makes a cross-validated score go wrong.

As a script, it counts how often the printed interval holds the true score: `studies.py FIRST LAST`.
"""

import re
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import vaxx
from vaxx.cli.main import main

ESTIMATE = r"(\d+\.\d) \[(\d+\.\d), (\d+\.\d)\]"
DISGUISES = ["{}", "{} https://example.org/{}", "RT @user{1}: {0}", "  {}!!"]


def posts(rng, n, per_author, prefix, classes=vaxx.STANCES, shares=None, signal=0.2):
    """Posts of ten words, a share `signal` of which hint at the label. Authors mostly agree."""
    words = ["".join(w) for w in np.random.default_rng(0).choice(list("abcdefghijk"), (400, 5))]
    author = np.arange(n) // per_author
    camp = rng.choice(len(classes), author.max() + 1, p=shares)[author]
    code = np.where(rng.random(n) < 0.9, camp, rng.choice(len(classes), n, p=shares))
    hints = 10 * code[:, None] + rng.integers(10, size=(n, 10))
    chosen = np.where(rng.random((n, 10)) < signal, hints, rng.integers(400, size=(n, 10)))
    return pd.DataFrame(
        {
            "tweet_id": [f"{prefix}{i}" for i in range(n)],
            "user_id": [f"{prefix}{a}" for a in author],
            "text": [" ".join(words[i] for i in row) for row in chosen],
            "label": np.array(classes)[code],
            "camp": camp,
        }
    )


def with_copies(rng, table, times):
    """Each post several times over, by other authors and lightly changed."""
    copied = table.loc[table.index.repeat(times)].reset_index(drop=True)
    forms = rng.choice(DISGUISES, len(copied))
    texts = [
        form.format(text, i)
        for i, (form, text) in enumerate(zip(forms, copied["text"], strict=True))
    ]
    place = np.lexsort([rng.random(len(copied)), copied["camp"]]).argsort()  # camp by camp
    authors = place // rng.choice([1, 3])
    return copied.assign(
        tweet_id=[f"c{i}" for i in copied.index], user_id=[f"c{a}" for a in authors], text=texts
    )


def follows(rng, table, degree, share=1.0):
    """A `share` of the authors each follow `degree` accounts, mostly of their own camp."""
    authors = table.drop_duplicates("user_id").sample(frac=share, random_state=rng)
    rows = authors.loc[authors.index.repeat(degree)]
    camp = np.where(rng.random(len(rows)) < 0.5, rows["camp"], rng.integers(3, size=len(rows)))
    targets = [f"hub{c}-{i}" for c, i in zip(camp, rng.integers(15, size=len(rows)), strict=True)]
    return pd.DataFrame({"source": rows["user_id"].to_numpy(), "target": targets})


def study(seed):
    """Labelled posts, posts to label with their true labels, and edges or None."""
    rng = np.random.default_rng(seed)
    kind = {
        "shares": [None, None, [0.07, 0.53, 0.4]][rng.integers(3)],
        "signal": rng.choice([0, 0.1, 0.2, 0.3]),
    }
    size, per_author = rng.choice([150, 300]), rng.choice([1, 4, 12])
    train = posts(rng, size, per_author, "t", **kind)
    if rng.random() < 0.25:
        train = with_copies(rng, posts(rng, size // 4, 1, "t", **kind), 4)
    new = posts(rng, rng.choice([200, 600]), rng.choice([1, per_author]), "n", **kind)
    edges = None
    if rng.random() < 0.6:
        degree, share = [(8, 1.0), (8, 0.4), (1, 1.0), (8, 0.0)][rng.integers(4)]
        edges = pd.concat([follows(rng, train, 8), follows(rng, new, degree, share)])
    if rng.random() < 0.15:
        new = new.drop(columns="user_id")
    return train, new, edges


def predict(folder, train, new, edges=None, *options):
    """Run `vaxx predict`. Returns what it printed, and the labels that it wrote."""
    train.to_csv(folder / "train.csv", index=False)
    new.drop(columns="label").to_csv(folder / "new.csv", index=False)
    arguments = ["predict", folder / "new.csv", "--train", folder / "train.csv", *options]
    if edges is not None:
        edges.to_csv(folder / "edges.csv", index=False)
        arguments += ["--edges", folder / "edges.csv"]
    with redirect_stdout(StringIO()) as printed:
        assert main([*map(str, arguments), "--out", str(folder / "out.csv")]) == 0
    return printed.getvalue(), pd.read_csv(folder / "out.csv", keep_default_na=False)


def estimates(printed):
    """Each printed score, with the ends of its interval."""
    return [tuple(map(float, found)) for found in re.findall(ESTIMATE, printed)]


def outcome(folder, train, new, edges=None):
    """The first printed score, its interval, and the true score of the labels written.

    The first three are NaN if the score is not estimated.
    """
    printed, out = predict(folder, train, new, edges)
    estimate = [np.nan] * 3 if "not estimated" in printed else estimates(printed)[0]
    return *estimate, vaxx.score(new["label"], out["label"])


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        rows = [outcome(Path(name), *study(seed)) for seed in range(*map(int, sys.argv[1:]))]
    said, low, high, true = pd.DataFrame(rows).dropna().to_numpy().T
    print(f"{len(rows)} studies: {len(rows) - len(said)} not estimated")
    print(f"true score: {np.sum(true < low)} below, {np.sum(true > high)} above")
    print(f"mean width {np.mean(high - low):.1f}; printed minus true {np.mean(said - true):+.1f}")
