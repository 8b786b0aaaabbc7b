"""The options that say how to read a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from vaxx.exceptions import VaxxError
from vaxx.io.columns import EDGES, TWEETS
from vaxx.io.conditions import Condition, parse_conditions
from vaxx.io.decoding import validate_encoding
from vaxx.labels import MAX_CLASSES, STANCES, label_set

Pairs = Mapping[str, str] | None


@dataclass(frozen=True)
class Reading:
    """What a file's `labels` mean, what its `columns` are called, and which `classes` exist.

    Only rows that satisfy the conditions in `where` are read.
    """

    labels: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    classes: tuple[str, ...] = STANCES
    where: tuple[Condition, ...] = ()
    encoding: str | None = None

    @classmethod
    def of(
        cls,
        labels: Pairs | str = None,
        columns: Pairs | str = None,
        classes: Sequence[str] | str | None = None,
        where: Sequence[str] | str | None = None,
        encoding: str | None = None,
    ) -> Self:
        """Check the options, given as Python values or as they are typed: `a=b,c=d` and `a,b`."""
        columns = _pairs(columns, "--columns", "text=body,user_id=author")
        if unknown := [name for name in columns if name not in {**TWEETS, **EDGES}]:
            raise VaxxError(
                f"--columns: {unknown[0]!r} is not one of our columns. Ours comes first, as in "
                f"text=body, and is one of: {', '.join(TWEETS)}, source, weight."
            )
        if nameless := [name for name in columns if not columns[name]]:
            raise VaxxError(f"--columns {nameless[0]}=: write pairs, with a name on each side.")
        labels = _pairs(labels, "--labels", "pro=FAVOR,anti=AGAINST")
        validate_encoding(encoding)
        conditions = parse_conditions(where or ())
        return cls(labels, columns, _classes(classes), conditions, encoding or None)

    @property
    def tweet_columns(self) -> dict[str, str]:
        """The chosen columns that are a tweet's."""
        chosen = {ours: theirs for ours, theirs in self.columns.items() if ours in TWEETS}
        if "source" in self.columns:  # then `target` is an edge's other end, not a topic
            chosen.pop("target", None)
        return chosen


def _pairs(given: Pairs | str, option: str, example: str) -> dict[str, str]:
    if not isinstance(given, str):
        return {str(left): str(right or "") for left, right in (given or {}).items()}
    pairs = [[side.strip() for side in item.rsplit("=", 1)] for item in given.split(",") if item]
    if not all(len(pair) == 2 and pair[0] for pair in pairs):
        raise VaxxError(f"{option} {given}: write pairs, as in {option} {example}.")
    return {pair[0]: pair[1] for pair in pairs}


def _classes(given: Sequence[str] | str | None) -> tuple[str, ...]:
    if given is None or not len(given):
        return STANCES
    items = given.split(",") if isinstance(given, str) else given
    classes = tuple(name for item in items if (name := str(item).strip()))
    if len({name.lower() for name in classes}) < len(classes):
        raise VaxxError(f"--classes {','.join(classes)}: a class is named twice. Name each once.")
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise VaxxError(
            f"--classes needs 2 to {MAX_CLASSES} names, not {len(classes)}. "
            "Separate them with commas, as in --classes pro,anti,unsure."
        )
    try:
        label_set(classes)
    except ValueError as error:
        raise VaxxError(f"--classes {','.join(classes)}: {error}") from error
    return classes
