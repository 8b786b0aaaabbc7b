"""Every interface, on a small and a large synthetic input, start-up included for commands."""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nonsense
from timing import VAXX, measured, timed

import vaxx
from vaxx.data.locations import PROJECT
from vaxx.io.writers import write_table


def best_of_five(*command):
    return min(measured(*command)[0] for _ in range(5))


def python_names(corpus, folder):
    train, context, text = corpus.train, corpus.context, vaxx.NgramClassifier()
    for ending in ("csv", "jsonl", "parquet", "xlsx"):
        path = folder / f"tweets.{ending}"
        write_table(corpus.tweets.astype("str"), path)
        yield f"read_tweets, {ending}", timed(lambda path=path: vaxx.read_tweets(path))[1]
    yield "Context", timed(lambda: vaxx.Context(corpus.edges, corpus.users))[1]
    yield "author_folds", timed(lambda: vaxx.author_folds(train))[1]
    yield "evaluate, n-grams", timed(lambda: vaxx.evaluate(text, corpus).scores)[1]
    yield "the same, cached", timed(lambda: vaxx.evaluate(text, corpus).scores)[1]
    systems = [
        vaxx.StanceClassifier(context),
        vaxx.ContextualMLP(text, context),
        vaxx.BoostedVote(text, context),
    ]
    for model in systems:
        seconds = timed(lambda model=model: model.fit(train, train["label"]).predict(corpus.test))[
            1
        ]
        yield f"{type(model).__name__}, fit and predict", seconds


with TemporaryDirectory() as name:
    folder = Path(name)
    os.environ["VAXX_CACHE"] = name
    pandas = best_of_five(sys.executable, "-c", "import pandas")
    print(f"import pandas: {pandas:.2f} s; vaxx --help: {best_of_five(VAXX, '--help'):.2f} s")
    for size in (1000, 20_000):
        corpus = nonsense.generate("es", size, size // 3, size, 8 * size, seed=23)
        print(f"\n{size:,} tweets")
        for work, seconds in python_names(corpus, folder):
            print(f"  {work}: {seconds:.2f} s", flush=True)
        seconds = best_of_five(VAXX, "score", folder / "tweets.csv", folder / "tweets.csv")
        print(f"  vaxx score: {seconds:.2f} s, {seconds / pandas:.1f} times importing pandas")
    notebook, options = PROJECT / "notebooks/03_graph_features.ipynb", ["-p", "corpus", "demo"]
    papermill = [
        sys.executable,
        "-m",
        "papermill",
        "--no-progress-bar",
        notebook,
        folder / "out.ipynb",
    ]
    print(f"\npapermill, notebook 03: {measured(*papermill, *options)[0]:.0f} s")
    run = [VAXX, "run", "demo", "--only", "03", "--out", folder / "report"]
    print(f"vaxx run demo --only 03: {measured(*run)[0]:.0f} s")
