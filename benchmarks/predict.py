"""`vaxx predict` as a whole command with an empty cache, beside release 0.1.0 and scikit-learn.

Needs a clone, for the release, and the VaxxStance data. The synthetic posts have 5,000 labels.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import nonsense
from timing import measured

import vaxx
from vaxx.data.locations import PROJECT, data_folder

RELEASE = "e8c9cf1"


def save(folder, posts):
    corpus = nonsense.generate("en", posts + 5000, posts // 5, posts // 2, 10 * posts, seed=11)
    tweets = corpus.tweets.drop(columns="created_at").sample(frac=1, random_state=0)
    tweets[:5000].to_csv(folder / "train.csv", index=False)
    tweets[5000:].drop(columns="label").to_csv(folder / "posts.csv", index=False)
    corpus.edges["friend"][["source", "target"]].to_csv(folder / "edges.csv", index=False)
    tweets[:5000].drop(columns="user_id").to_csv(folder / "train_text.csv", index=False)
    tweets[5000:][["tweet_id", "text"]].to_csv(folder / "posts_text.csv", index=False)


def predict(source, arguments, runs):
    """The median seconds and the peak memory, with the package in the folder `source`."""
    command = sys.executable, "-m", "vaxx", "predict", *arguments
    seconds, memory = zip(*(measured(*command, cwd=source) for _ in range(runs)), strict=True)
    return median(seconds), max(memory)


def compare(work, peer, theirs, ours):
    print(
        f"{work}: {peer} {theirs[0]:.1f} s, {theirs[1]:.1f} GB; vaxx {ours[0]:.1f} s, "
        f"{ours[1]:.1f} GB: {theirs[0] / ours[0]:.1f} times",
        flush=True,
    )


with TemporaryDirectory() as name:
    folder = Path(name)
    out, old = ["--out", folder / "out.csv"], folder / "release"
    subprocess.run(["git", "archive", "-o", folder / "old.tar", RELEASE], cwd=PROJECT, check=True)
    shutil.unpack_archive(folder / "old.tar", old)

    vaxx.load_corpus("vaxxstance", "eu")  # downloads it if need be
    raw = data_folder().resolve() / "vaxxstance"
    files = [raw / "eu_test/eu_test.csv", "--train", raw / "eu_train/eu_train.csv", *out]
    files += [f"--edges={p}" for kind in ("friend", "retweet") for p in raw.glob(f"eu_*/*{kind}*")]
    compare("The raw Basque files", "0.1.0", *(predict(each, files, 5) for each in (old, PROJECT)))

    save(folder, 1_000_000)
    files = [folder / "posts.csv", "--train", folder / "train.csv", "--edges", folder / "edges.csv"]
    timings = (predict(each, files + out, 1) for each in (old, PROJECT))
    compare("A million posts, 200,000 authors, 10 million edges", "0.1.0", *timings)

    save(folder, 200_000)
    files = [folder / name for name in ("posts_text.csv", "train_text.csv", "peer.csv")]
    plain = measured(sys.executable, Path(__file__).with_name("plain_pipeline.py"), *files)
    for inputs, suffix in [("text alone", "_text"), ("text and authors", "")]:
        files = [folder / f"posts{suffix}.csv", "--train", folder / f"train{suffix}.csv", *out]
        compare(f"200,000 posts, {inputs}", "scikit-learn", plain, predict(PROJECT, files, 3))
