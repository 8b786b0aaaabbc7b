"""Which file in a corpus's folder holds what.

Every layout we know says so in the file's name: `eu_friend_train.csv`, `TEST-GOLD.csv`,
`edges_retweet.xlsx`. So one set of rules serves them all.
"""

import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from vaxx.data.corpus import UNKNOWN_LANGUAGE
from vaxx.data.locations import data_folder, find_folder
from vaxx.data.manifest import public_corpus
from vaxx.exceptions import VaxxError
from vaxx.io.columns import TWEETS
from vaxx.io.tables import blaming, read_table

PUBLIC = ("vaxxstance", "cic-es", "semeval", "covid-pol")
TABLE = re.compile(
    r"(\w[^.]*)\.(?:csv|tsv|txt|tab|jsonl|ndjson|json|js|parquet|xlsx|zst)(?:\.gz|\.zst)?"
)
VAXXSTANCE = re.compile(r"(eu|es)_(?:\w+_)?(?:train|test)(?:_\w+)?")
ROLES = {
    "train": "train",
    "test": "test",
    "gold": "gold",
    "unlabelled": "unlabelled",
    "unlabeled": "unlabelled",
    "user": "users",
    "users": "users",
    "tweet": "dates",
    "dates": "dates",
}
RELATIONS = ("friend", "quote", "reply", "retweet", "retweet_timeline")
SPLITS = ("train", "test")
SARDISTANCE = {"TRAIN", "TEST", "TWEET", "USER", "FRIEND", "QUOTE", "REPLY", "RETWEET"}
SHEET_SCHEMA = {name: TWEETS[name] for name in ("sampled", "label", "text")}
MAX_SHEET_BYTES = 5 * 2**20  # a larger file is an export, and is not worth opening to find out
Files = dict[str, list[Path]]


def name_words(path: Path) -> list[str]:
    """The words of a file's name, without its extensions."""
    return re.findall(r"[^\W_]+", path.name.lower().partition(".")[0])


def corpus_folder(corpus: str | Path) -> Path:
    """The folder that `corpus` names. A public corpus is downloaded on its first use."""
    if corpus not in PUBLIC:
        return find_folder(corpus)
    from vaxx.data.fetch import fetch_if_missing  # its libraries would slow every command

    fetch_if_missing(str(corpus))
    return data_folder() / corpus


def find_files(corpus: str | Path) -> dict[str, Files]:
    """The files of each language by role."""
    folder = corpus_folder(corpus)
    fetch = f"Download it with `vaxx fetch {corpus}`, or point VAXX_DATA at a folder that has it."
    if corpus == "covid-pol" or folder.is_file():  # one file holds labelled and other posts
        language, only = (
            ("pt", [*folder.glob("*.csv")]) if folder.is_dir() else (UNKNOWN_LANGUAGE, [folder])
        )
        if only:
            return {language: defaultdict(list, train=only)}
    if not folder.is_dir():
        remedy = (
            fetch if corpus in PUBLIC else f"Name demo, {', '.join(PUBLIC)}, a folder or a file."
        )
        raise VaxxError(f"{folder}: there is no such corpus. {remedy}")
    tables = [path for path in sorted(folder.rglob("*")) if TABLE.fullmatch(path.name.lower())]
    found: dict[str, Files] = defaultdict(lambda: defaultdict(list))
    shared = [path for path in tables if VAXXSTANCE.fullmatch("_".join(name_words(path)))]
    if shared and not any(
        path.parent == folder and name_words(path) == ["train"] for path in tables
    ):
        for path in sorted(shared, key=lambda path: not path.name.startswith("eu")):
            language, *words = name_words(path)
            paths = found[language][_role(words) or "gold"]
            if path.name not in [other.name for other in paths]:  # an archive beside its copy
                paths.append(path)
    else:
        own = [path for path in tables if path.parent == folder] or tables
        language = (
            "es" if corpus == "cic-es" else "it" if _is_sardistance(own) else UNKNOWN_LANGUAGE
        )
        for path in own:
            if role := _role(name_words(path)):
                found[language][role].append(path)
            elif _has_sheet_columns(path, path.stat().st_mtime_ns):
                found[language]["lists"].append(path)
    if not found or not all(files["train"] for files in found.values()):
        remedy = fetch if corpus in PUBLIC else "Add one, such as train.csv, with text and label."
        raise VaxxError(f"{folder}: the folder has no training file. {remedy}")
    return dict(found)


def edge_files(files: Files) -> Files:
    """The files of each relation."""
    return {
        role.removeprefix("edges:"): paths
        for role, paths in files.items()
        if role.startswith("edges:")
    }


def benchmark(files: Files) -> str | None:
    """The benchmark that these files are, if any: its published scores then apply.

    SardiStance is given out under a signed agreement, so we have no checksum for it. All eight of
    its files must be there, under their own names.
    """
    if _is_sardistance([path for paths in files.values() for path in paths]):
        return "sardistance"
    return public_corpus(files["train"] + files["test"] + files["gold"]) if files["test"] else None


def has_sheet_name(path: Path) -> bool:
    """Whether a file is named as chapter 7 names its sheets."""
    return _role(name_words(path)) == "lists"


@lru_cache(maxsize=256)
def _has_sheet_columns(path: Path, modified_ns: int) -> bool:
    """Recognise a renamed sheet. A file that cannot be read is listed by `unused_files`."""
    if path.stat().st_size > MAX_SHEET_BYTES:
        return False
    try:
        with blaming(path):
            columns = read_table(path, SHEET_SCHEMA, "sampled").columns
    except VaxxError:
        return False
    return set(SHEET_SCHEMA) <= set(columns) and not columns.str.startswith("p_").any()


def _is_sardistance(paths: list[Path]) -> bool:
    return {path.stem for path in paths} >= SARDISTANCE


def _role(words: list[str]) -> str | None:
    if words[:1] == ["edges"]:
        return "edges:" + ("_".join(w for w in words[1:] if w not in SPLITS) or "edges")
    if words[:2] == ["label", "next"]:
        return "lists"
    name = "_".join([word for word in words if word not in SPLITS] or words)
    return f"edges:{name}" if name in RELATIONS else ROLES.get(name)


def unused_files(corpus: str | Path) -> list[str]:
    """The files in a user's folder whose names fit no role."""
    if corpus in PUBLIC or find_folder(corpus).is_file():
        return []
    by_language = find_files(corpus).values()
    used = {path for files in by_language for paths in files.values() for path in paths}
    others = sorted(path for path in find_folder(corpus).iterdir() if path not in used)
    return [path.name for path in others if path.is_file() and path.name[0] not in ".~"]


def describe_unused_files(corpus: str | Path) -> list[str]:
    """Return a note that lists `unused_files`, if there are any."""
    names = ", ".join(unused_files(corpus))
    return [f"Not used, since their names fit no role in a corpus: {names}"] if names else []
