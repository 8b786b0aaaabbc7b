"""Row filters: the syntax and the semantics of --where."""

import logging

import pandas as pd
import pytest

from vaxx.exceptions import VaxxError
from vaxx.io.conditions import Condition, match_conditions, normalize_values, parse_conditions
from vaxx.io.dates import parse_dates
from vaxx.io.options import Reading
from vaxx.io.readers import read_posts

CELLS = pd.DataFrame(
    {
        "lang": ["en", " EN ", "eu", ""],
        "Like Count": ["9", "10.0", "1200", ""],
        "created_at": ["2020-12-31 23:59", "2021-01-31 18:00", "2021-02-01", ""],
        "income": [">50K", "<=50K", ">50K", ""],
    }
)


@pytest.mark.parametrize("parsed", [False, True])
@pytest.mark.parametrize(
    ("where", "expected_rows"),
    [
        ("lang=en", [0, 1]),
        ("Lang == EN", [0, 1]),
        ("lang!=en", [2, 3]),
        ("lang!=en,lang!=eu", [3]),
        ("lang=en,LANG=eu", [0, 1, 2]),
        ("lang=", [3]),
        ("lang!=", [0, 1, 2]),
        ("like_count=10", [1]),
        ("like_count>=10", [1, 2]),
        ("like_count<10", [0]),
        ("like_count>9,like_count<=10,lang=en", [1]),
        ("created_at<=2021-01-31", [0, 1]),
        ("created_at>2021-01-31", [2]),
        ("created_at=2021-01-31", [1]),
        ("created_at!=2021-01-31", [0, 2, 3]),
        ("created_at<=2021-01", [0, 1]),
        ("created_at>=2021", [1, 2]),
        ("created_at<2021-01-31T18:00", [0]),
        ("created_at<=2021-01-31T19:00+01:00", [0, 1]),
        ("created_at=", [3]),
        ("income=>50K", [0, 2]),
    ],
)
def test_match_conditions_on_text_and_parsed_columns(where, expected_rows, parsed):
    table = CELLS.copy()
    if parsed:
        table["created_at"] = parse_dates(table["created_at"])
        table["Like Count"] = pd.to_numeric(table["Like Count"])
    conditions = parse_conditions(where)
    assert match_conditions(table, conditions).nonzero()[0].tolist() == expected_rows
    assert parse_conditions(",".join(map(str, conditions))) == conditions


def test_parse_conditions_keeps_commas_in_values():
    assert parse_conditions(["city=Paris, France,n>=2"]) == (
        Condition("city", "=", "Paris, France"),
        Condition("n", ">=", "2"),
    )


@pytest.mark.parametrize(
    "where",
    [
        *["lang", "=en", "lang<>en", "lang~=en", "lang!==en", "lang===en", "lang=!en", "lang<en"],
        *["like_count=>10", "like_count=<10", "like_count≥10", "like_count>1,000", "like_count>"],
        *["lang>3", "absent=1", "created_at<01/02/2021", "created_at<2021-13-01"],
    ],
)
def test_invalid_conditions_are_refused(where):
    with pytest.raises(VaxxError, match="--where"):
        match_conditions(CELLS, parse_conditions(where))


def test_normalize_values_ignores_case_whitespace_and_dtype():
    cells = pd.Series([" New  York", "NEW YORK", None, 3.0, True], index=[5, 5, 6, 7, 8])
    assert normalize_values(cells).tolist() == ["new york", "new york", "", "3", "true"]
    assert normalize_values(cells).index.equals(cells.index)


def test_reader_logs_the_condition_and_its_row_count(write, caplog):
    path = write("text,lang\none,en\ntwo,eu\nthree,es\n")
    with caplog.at_level(logging.INFO, "vaxx.io"):
        posts = read_posts(path, Reading.of(where="lang!=en"))
    assert posts["tweet_id"].tolist() == ["2", "3"]
    assert "--where lang!=en keeps 2 of 3 rows" in caplog.text
