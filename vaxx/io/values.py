"""Ids, labels and numbers, from the text that a file holds. The index gives the row numbers."""

import unicodedata
from typing import TYPE_CHECKING

import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.news import warn_about_cells
from vaxx.labels import are_stances

if TYPE_CHECKING:
    from vaxx.io.options import Reading

STANCE_SPELLINGS = {"favour": "favor", "neutral": "none"}
UNKNOWN = ["", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "None", "null", "NULL", "-"]
DELETED = ["[deleted]", "[removed]"]
UNKNOWN_IDS = [*UNKNOWN, *DELETED]
SCIENTIFIC_NOTATION = r"\d+(?:[.,]\d+[eE]\+?|[eE]\+)\d+"
SPREADSHEET_DIGITS = 15
GROUPED = r"[+-]?[1-9]\d{0,2}(?:[,.' \x{a0}\x{202f}]\d{3})+"
COMMA_GROUPED = r"[+-]?[1-9]\d{0,2}(?:,\d{3})+"
POINT_GROUPED = r"[+-]?[1-9]\d{0,2}(?:\.\d{3})+"


def refuse_first(values: pd.Series, bad: pd.Series, complaint: str) -> None:
    """Raise an error about the first bad value, if there is one."""
    if bad.any():
        row = bad.idxmax()
        raise VaxxError(f"row {row} has {values.name} {values[row][:60]!r}, {complaint}")


def parse_ids(cells: pd.Series) -> pd.Series:
    """Ids exactly as written, missing where unknown. Rounded ids are refused."""
    ids = cells
    odd = ~cells.str.isdigit()
    if odd.any():  # a tidy handle needs no more work than a plain number
        # Digits, signs and quotes all sort before @, and letters after it.
        odd &= (cells < "@") | (cells != cells.str.strip()) | cells.isin(UNKNOWN_IDS)
    remedy = (
        "which a spreadsheet or a float column has rounded, so digits are lost. Export the "
        "original data again, importing the id columns as text (in pandas, dtype=str). "
        "In a filled sheet, delete the column instead: its posts are then matched by text."
    )
    if odd.any():
        # ="123" and '123 are how people stop a spreadsheet from rounding.
        text = cells[odd].str.strip().str.replace(r"""^(?:="|')(\d+)"?$""", r"\1", regex=True)
        text = text.str.replace(r"^'([=+@-])", r"\1", regex=True)
        refuse_first(text, text.str.fullmatch(SCIENTIFIC_NOTATION), remedy)
        text = text.str.replace(r"^(\d+)[.,]00?$", r"\1", regex=True)
        grouped = text.str.fullmatch(GROUPED)
        text[grouped] = text[grouped].str.replace(r"\D", "", regex=True)
        ids = cells.copy()
        ids[odd] = text.mask(text.isin(UNKNOWN_IDS))
    long = ids[(ids.str.len() > SPREADSHEET_DIGITS) & ids.str.isdigit()]
    tails = long.str.slice(SPREADSHEET_DIGITS)
    # A real id may end in a zero or three, so it takes four of them to accuse a file.
    if (tails.str.strip("0") == "").all() and tails[~long.duplicated()].str.len().sum() >= 4:
        refuse_first(long, long.notna(), remedy)
    return ids


def parse_labels(cells: pd.Series, reading: "Reading", from_r: bool = False) -> pd.Series:
    """One of the reading's classes, and missing for an empty cell. Any other label is refused."""

    def folded(label: str) -> str:
        return unicodedata.normalize("NFKC", label).strip().lower()

    meanings = {"na": ""} if from_r else {}
    meanings |= {folded(name): name for name in reading.classes} | {"": ""}
    if are_stances(reading.classes):
        meanings |= {other: meanings[usual] for other, usual in STANCE_SPELLINGS.items()}
    classes = ", ".join(reading.classes)
    if strays := [ours for ours in reading.labels.values() if folded(ours) not in meanings]:
        raise VaxxError(
            f"--labels maps to {strays[0]!r}, which is not one of the classes: {classes}. "
            "Correct it, or list your own with --classes."
        )
    meanings |= {folded(theirs): meanings[folded(ours)] for theirs, ours in reading.labels.items()}
    written = cells.drop_duplicates()
    # "FAVOR." as typed, "1.0" from a float, and "'-x" as we write a label that starts as a formula.
    tidied = written.str.strip().str.replace(r"^'|\.0?$", "", regex=True)
    known = written.map(lambda label: meanings.get(folded(label))).astype("str")
    known = known.fillna(tidied[tidied != ""].map(lambda label: meanings.get(folded(label))))
    if len(unknown := written[known.isna()].str.strip().drop_duplicates()):
        listed = ", ".join(f"{label[:30]!r} (row {row})" for row, label in unknown[:8].items())
        raise VaxxError(
            f"unknown labels: {listed}. The classes are {classes}. Correct the rows, say what each "
            "label means with --labels THEIRS=OURS (THEIRS= for unlabelled), or list your own "
            "classes with --classes."
        )
    return cells.map(dict(zip(written, known.mask(known == ""), strict=True))).astype("str")


def parse_numbers(cells: pd.Series, whole: bool = False, decimals: bool = False) -> pd.Series:
    """Numbers with either decimal mark, missing where unknown.

    In a column of `whole` numbers, 1,234 and 1.234 can only be thousands. In one of small
    `decimals`, they can only be fractions. Otherwise 1,234 is thousands, with a warning, unless
    another cell has a decimal comma, in which case 1.234 is.
    """
    if cells.str.isdigit().all() and cells.str.isascii().all():
        return cells.astype("float64[pyarrow]").astype(float)
    text = cells.str.normalize("NFKC").str.strip().str.replace("\u2212", "-")
    text = text.mask(text.isin(UNKNOWN))
    # With two kinds of mark, as in 1,500.0 or 1 500,0, the last is the decimal one.
    has_decimal_comma = text.str.fullmatch(r"[^,]*\d,\d+") & ~text.str.fullmatch(COMMA_GROUPED)
    if has_decimal_comma.any() and not decimals:
        text = text.mask(text.str.fullmatch(POINT_GROUPED), text.str.replace(".", ""))
    for thousands, decimal in [("[,' ]", r"\."), ("[.' ]", ","), ("[' ]", "")]:
        marked = text.str.fullmatch(rf"[+-]?\d{{1,3}}(?:{thousands}\d{{3}})+{decimal}\d*")
        ungrouped = text[marked].str.replace(thousands, "", regex=True).str.replace(",", ".")
        text = text.mask(marked, ungrouped)
    if whole:
        text = text.mask(text.str.fullmatch(GROUPED), text.str.replace(r"[^\d-]", "", regex=True))
    elif not decimals and not has_decimal_comma.any():
        grouped = text.str.fullmatch(COMMA_GROUPED)
        warn_about_cells(text[grouped], "commas that are read as thousands separators")
        text = text.mask(grouped, text.str.replace(",", ""))
    numbers = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    bad = text.notna() & ~(numbers.abs() < float("inf"))
    refuse_first(text, bad, "which is not a number. Write it in digits, or leave the cell empty.")
    return numbers


def parse_counts(cells: pd.Series, whole: bool = True) -> pd.Series:
    """Numbers that count something, and so cannot be negative."""
    numbers = parse_numbers(cells, whole)
    refuse_first(cells, numbers < 0, "but a count cannot be negative. Mend it or leave it empty.")
    return numbers
