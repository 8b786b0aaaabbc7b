"""SemEval-2016 Task 6A, as TweetEval lays it out: texts and labels in two files, line by line."""

from pathlib import Path

import pandas as pd

from vaxx.data.corpus import Corpus
from vaxx.data.layouts import corpus_folder
from vaxx.data.manifest import public_corpus
from vaxx.data.topics import topic_key
from vaxx.exceptions import VaxxError

# Each topic's folder, and what its stances are toward.
TOPICS = {
    "abortion": "the legalization of abortion",
    "atheism": "atheism",
    "climate": "the view that climate change is a real concern",
    "feminist": "the feminist movement",
    "hillary": "Hillary Clinton",
}
LABELS = {"0": "NONE", "1": "AGAINST", "2": "FAVOR"}
SPLITS = {"train": ("train", "val"), "test": ("test",)}  # the task itself had no validation set


def is_semeval(corpus: str | Path) -> bool:
    """Whether this names the corpus, or a folder that holds it."""
    return corpus == "semeval" or (corpus_folder(corpus) / "abortion/train_text.txt").is_file()


def load(corpus: str | Path, target: str | None) -> Corpus:
    """All five topics, each post with its `target`; or the one topic that `target` names."""
    wanted = [
        short
        for short, topic in TOPICS.items()
        if target is None or topic_key(target) in (short, topic_key(topic))
    ]
    if not wanted:
        raise VaxxError(f"semeval has no topic {target!r}. Choose from: {', '.join(TOPICS)}.")
    folder, files, parts = corpus_folder(corpus), [], {}
    for part, splits in SPLITS.items():
        tables = []
        for short, split in ((short, split) for short in wanted for split in splits):
            paths = [folder / short / f"{split}_{what}.txt" for what in ("text", "labels")]
            if not all(map(Path.is_file, paths)) or public_corpus(paths) != "semeval":
                raise VaxxError(
                    f"{paths[0]} or its labels are missing or changed. Download them with `vaxx "
                    "fetch semeval`, or point VAXX_DATA at a folder that has them."
                )
            texts, labels = (path.read_text("utf-8").rstrip("\n").split("\n") for path in paths)
            table = {
                "tweet_id": [f"{short}-{split}-{line + 1}" for line in range(len(texts))],
                "user_id": None,
                "text": [text.strip() for text in texts],
                "label": [LABELS[label] for label in labels],
                "target": TOPICS[short],
            }
            tables.append(pd.DataFrame(table, dtype="str"))
            files += paths
        parts[part] = pd.concat(tables, ignore_index=True)
    name = "semeval" if target is None else f"semeval-{wanted[0]}"
    return Corpus(
        name=name,
        language="en",
        train=parts["train"],
        test=parts["test"],
        unlabelled=parts["test"][:0],
        task=name,
        files=tuple(sorted(files)),
    )
