"""Row filters, as `--where` specifies them: parsing, and evaluation on a table."""

import operator
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.columns import find_column
from vaxx.io.dates import parse_dates
from vaxx.io.identifiers import EXPLICIT_HANDLE, USER_COLUMNS
from vaxx.io.values import parse_numbers

ID_COLUMNS = ("tweet_id", *USER_COLUMNS)
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
CONDITION = re.compile(r"(?s)([^=<>]*?)(==|!=|<=|>=|=|<|>)(.*)")
# A comma starts another condition only if a column and an operator follow it.
SEPARATOR = re.compile(r",(?=[^,=<>]+[=<>])")
OPERATOR_SYMBOLS = tuple("~^*$!/|&+-:≠≤≥")
NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")
CALENDAR_PERIODS = {r"\d{4}": "years", r"\d{4}-\d\d": "months", r"[^:T]+": "days"}
SYNTAX = "write COLUMN=VALUE, as in --where lang=es. The operators are =, !=, <, <=, > and >="


@dataclass(frozen=True)
class Condition:
    """A comparison of a `column` with a `value`. `str` gives the form that `--where` takes.

    `operator` is one of =, !=, <, <=, > and >=.
    """

    column: str
    operator: str
    value: str

    def __str__(self) -> str:
        return f"{self.column}{self.operator}{self.value}"


def parse_conditions(where: str | Sequence[str]) -> tuple[Condition, ...]:
    """Parse one or more strings of comma-separated conditions.

    >>> [str(condition) for condition in parse_conditions("lang != en, likes>=10")]
    ['lang!=en', 'likes>=10']
    """
    items = [where] if isinstance(where, str) else where
    return tuple(_parse_condition(text) for item in items if item for text in SEPARATOR.split(item))


def _parse_condition(text: str) -> Condition:
    if match := CONDITION.fullmatch(text):
        column, symbol, value = (group.strip() for group in match.groups())
        is_order = symbol in COMPARISONS
        # Column lookup ignores punctuation, so `lang~=en` would otherwise mean `lang=en`.
        valid_column = column and not column.endswith(OPERATOR_SYMBOLS)
        valid_value = value[:1] not in (("", "<", ">", "=") if is_order else ("=",))
        if valid_column and valid_value:
            return Condition(column, "=" if symbol == "==" else symbol, value)
    raise VaxxError(f"--where {text}: {SYNTAX}.")


def normalize_values(cells: pd.Series) -> pd.Series:
    """Convert cells of any dtype to the strings by which `--where` and `--by` compare them.

    Case and surrounding or repeated whitespace are removed, 3.0 is "3", and a missing cell is "".
    A Series that is named as an id column keeps its case, except in handles.

    >>> normalize_values(pd.Series([" New  York", "3.0", None])).tolist()
    ['new york', '3', '']
    """
    codes, unique_values = pd.factorize(cells.astype("str").fillna(""))
    normalized = (
        unique_values.str.normalize("NFC")
        .str.replace(r"[\s\pZ]+", " ", regex=True)
        .str.strip()
        .str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    )
    is_case_sensitive = (cells.name in ID_COLUMNS) & ~normalized.str.fullmatch(EXPLICIT_HANDLE)
    normalized = normalized.where(is_case_sensitive, normalized.str.casefold())
    return pd.Series(normalized.array.take(codes), cells.index, "str", cells.name)


def match_conditions(table: pd.DataFrame, conditions: Sequence[Condition]) -> np.ndarray:
    """Compute the Boolean mask of the rows that satisfy the conditions.

    The `=` conditions on one column are alternatives; all other conditions must hold together.
    `!=` is the complement of `=`, so it keeps empty cells, which fail <, <=, > and >=. A date
    without a time is the whole day in UTC, and 2021-01 and 2021 are a whole month and year.

    Parameters
    ----------
    table : DataFrame
        Its columns may be text, numeric or datetime. They are looked up with `find_column`.
    conditions : sequence of Condition

    Raises
    ------
    VaxxError
        If a column is absent, or a value cannot be compared with it.
    """
    masks = [np.ones(len(table), bool)]
    alternatives = defaultdict(list)
    for condition in conditions:
        if (column := find_column(table, condition.column)) is None:
            raise VaxxError(f"--where {condition}: there is no column {condition.column!r}.")
        # The parsers report row numbers from the index, and need it to be unique.
        cells = table[column] if table.index.is_unique else table[column].reset_index(drop=True)
        try:
            if condition.operator in COMPARISONS:
                masks.append(_match_order(cells, condition))
            elif condition.operator == "=":
                alternatives[column].append(_match_equal(cells, condition.value))
            else:
                masks.append(~_match_equal(cells, condition.value))
        except VaxxError as error:
            raise VaxxError(f"--where {condition}: {error}") from error
    masks += [np.logical_or.reduce(group) for group in alternatives.values()]
    return np.logical_and.reduce(masks)


def _match_equal(cells: pd.Series, value: str) -> np.ndarray:
    if value and cells.dtype.kind == "M":
        return _compare_dates(cells, value) == 0
    normalized_value = normalize_values(pd.Series([value], name=cells.name)).iloc[0]
    normalized_cells = normalize_values(cells)
    mask = (normalized_cells == normalized_value).to_numpy(bool)
    if cells.name in ID_COLUMNS and not mask.any():  # the readers convert handles to lower case
        mask = (normalized_cells == normalized_value.casefold()).to_numpy(bool)
    if value.startswith(("<", ">", "!", "~")) and not mask.any():
        # `income=>50K` names a category, but `likes=>10` is a misspelled operator.
        raise VaxxError(f"no cell equals {value!r}; {SYNTAX}.")
    if value and (cells.name == "created_at" or re.match(r"\d{4}-\d\d-\d\d", value)):
        with suppress(VaxxError):  # cells that are not dates are compared as text only
            mask = mask | (_compare_dates(cells, value) == 0)
    return mask


def _match_order(cells: pd.Series, condition: Condition) -> np.ndarray:
    compare, value = COMPARISONS[condition.operator], condition.value
    if cells.dtype.kind == "M" or cells.name == "created_at" or not NUMBER.fullmatch(value):
        return compare(_compare_dates(cells, value), 0)
    text = cells.astype("str").fillna("").str.strip()
    if text.str.match(r"\d{4}-\d\d-\d\d").any():
        return compare(_compare_dates(cells, value), 0)
    is_integer = text.str.fullmatch(r"\d{1,19}")
    mask = compare(parse_numbers(text).to_numpy(), float(value))
    if re.fullmatch(r"[0-9]{16,19}", value):  # float64 would round a 64-bit id
        mask[is_integer] = compare(text[is_integer].astype("uint64").to_numpy(), np.uint64(value))
    return mask


def _compare_dates(cells: pd.Series, value: str) -> np.ndarray:
    """Return -1, 0 or 1 for each date before, within or after `value`, and NaN if it is missing."""
    start, end = _parse_period(value)
    if cells.dtype.kind == "M":
        dates = pd.to_datetime(cells, utc=True)
    else:
        dates = parse_dates(cells.astype("str").fillna(""))
    return np.select([dates < start, dates >= end, dates.notna()], [-1.0, 1.0, 0.0], np.nan)


def _parse_period(value: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Parse a year, month, day or instant as a half-open interval."""
    for pattern, unit in CALENDAR_PERIODS.items():
        if re.fullmatch(pattern, value):
            with suppress(ValueError):
                start = pd.to_datetime(value, format="ISO8601", utc=True)
                if pd.notna(start):
                    return start, start + pd.DateOffset(**{unit: 1})
    if re.match(r"\d{4}-\d\d-\d\d[T ]\d|\d{9,}$", value):
        with suppress(VaxxError):
            if pd.notna(start := parse_dates(pd.Series([value], name="value")).iloc[0]):
                return start, start + pd.Timedelta(microseconds=1)
    raise VaxxError(
        f"{value!r} cannot be compared with this column. Write a number as 1200.5, and a date as "
        "2021-01-31 or 2021-01-31T18:00."
    )
