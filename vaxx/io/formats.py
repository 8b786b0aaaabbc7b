"""Knowing an export by its keys or columns, and finding the parts of a post in it."""

import re
import tomllib
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import jmespath

from vaxx.io.paths import path

# What a format can find in a record, and the column that then holds it.
ROLES = {name: name for name in ("tweet_id", "user_id", "text", "created_at", "label")} | {
    "retweet": "retweeted_user_id",
    "quote": "quoted_user_id",
    "reply": "in_reply_to_user_id",
    "reposter": "reposted_by_user_id",
    "handle": "author's handle",
    "task": "task's id",
}
TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
PathError = jmespath.exceptions.JMESPathError
Record = dict[str, Any]


def as_cell(value: Any) -> str:
    """What a path found, as text. Several values, such as two labels for one post, stay visible."""
    if isinstance(value, str):
        return value
    if value and isinstance(value, list):
        return " + ".join(dict.fromkeys(filter(None, map(as_cell, value))))
    return ""


class Format:
    """One entry of formats.toml."""

    def __init__(self, name: str, entry: dict[str, Any]) -> None:
        self.name, self.entry = name, entry
        self.sources = {
            ROLES[role]: " ".join(entry[role].split()) for role in ROLES if role in entry
        }
        self.is_tool = "user_id" not in entry  # a labelling tool, around the user's own columns
        self.hidden = set(entry.get("hide", "").split())
        # Every name that a path mentions: a superset of the columns that the paths read.
        self.names = set(re.findall(r"\w+", " ".join(self.sources.values())))
        self._paths = [(column, path(source)) for column, source in self.sources.items()]
        self._each = path(entry["each"]) if "each" in entry else None

    def matches(self, names: set[str], in_json: bool) -> bool:
        """Whether these keys or columns, in lower case, are this format's signature."""
        signatures = self.entry.get("has", []) + self.entry.get("has_in_json", []) * in_json
        return any(names.issuperset(signature.split()) for signature in signatures)

    def rows(self, record: Record) -> Iterator[dict[str, str]]:
        """The parts of a record's post: once, or once for each coder who labelled it."""
        for each in (self._each and self._each(record)) or [None]:
            scope = record if each is None else record | {"each": each}
            yield {column: as_cell(follow(scope)) for column, follow in self._paths}


FORMATS = [Format(name, entry) for name, entry in TABLE.items() if name != "wrapper"]
WRAPPERS = [(wrapper, path(wrapper["records"])) for wrapper in TABLE["wrapper"]]


@lru_cache(maxsize=4096)
def recognise(names: tuple[str, ...], in_json: bool, tools: bool = True) -> Format | None:
    """The first format whose signature is among a record's keys, or a table's columns."""
    lowered = {name.strip().lower() for name in names}
    allowed = (each for each in FORMATS if tools or not each.is_tool)
    return next((each for each in allowed if each.matches(lowered, in_json)), None)


def unwrapped(record: Record) -> Any:
    """The record or records that a page of results wraps. None if this is no such page."""
    if (follow := _wrapper(tuple(record))) is None:
        return None
    inside = follow(record)
    if "includes" in record:
        _join_includes(inside if isinstance(inside, list) else [inside], record["includes"])
    return [] if inside is None else inside if isinstance(inside, list | dict) else None


@lru_cache(maxsize=4096)
def _wrapper(keys: tuple[str, ...]) -> Callable[[Record], Any] | None:
    for wrapper, follow in WRAPPERS:
        needed = set(wrapper["has"].split())
        allowed = needed | set(wrapper["only"].split() if "only" in wrapper else keys)
        if keys and needed <= set(keys) <= allowed:
            return follow
    return None


def _join_includes(posts: list[Any], includes: Any) -> None:
    """X API v2 lists apart the posts that a page refers to. Put each beside its reference."""
    known = {post["id"]: post for post in [*posts, *includes.get("tweets", [])] if post}
    for post in filter(None, posts):
        for reference in post.get("referenced_tweets") or []:
            original = known.get(reference["id"], {})
            reference |= {key: original.get(key) for key in ("author_id", "text", "note_tweet")}
