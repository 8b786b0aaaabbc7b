"""Dates in the forms that APIs and spreadsheets write, as instants in UTC."""

import re
import warnings
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vaxx.io.news import warn_about_cells
from vaxx.io.values import UNKNOWN, refuse_first

NUMERIC_DATE = (
    r"^(?P<prefix>|.*?[\s,])(?P<first>\d{1,2})[/.-](?P<second>\d{1,2})[/.-](?P<third>\d{4}|\d{2})"
    r"(?P<suffix>\D.*|)$"
)
ISO_REMEDY = "Write dates as 2020-12-31."
CENTURY_PIVOT = 69  # as in strptime: 69 is 1969, and 68 is 2068
TEXT_FORMATS = ("ISO8601", "%a %b %d %H:%M:%S %z %Y", "%a %b %d %Y %H:%M:%S %z", "mixed")
COMPACT_FORMATS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}

# The minimum, maximum and zero values that databases and languages write for an unknown date.
PLACEHOLDER = (
    r"(?:\d{1,2}[/.-]\d{1,2}[/.-])?(?:000[01]|9999)\b|[+-]\d{6}-|00[/.-]00[/.-]00"
    r"|(?:0|-1|-62135596800|253402300799)(?:000|999)?(?:\.0)?$"
)
PLACEHOLDER_DAYS = ["1899-12-30", "1899-12-31", "1900-01-01", "1969-12-31", "1970-01-01"]
MIN_YEAR, MAX_YEAR = 1800, 2099

# Abbreviations that several regions use, such as AST, BST, CST and IST, are left out.
ZONES_BY_OFFSET = {
    "-1000": "HST",
    "-0900": "AKST",
    "-0800": "AKDT PST",
    "-0700": "MST PDT",
    "-0600": "MDT",
    "-0500": "CDT EST",
    "-0400": "EDT",
    "-0300": "ART BRT",
    "+0000": "GMT UT UTC WET",
    "+0100": "CET MEZ WAT WEST",
    "+0200": "CAT CEST EET MESZ SAST",
    "+0300": "EAT EEST MSK",
    "+0500": "PKT",
    "+0700": "WIB",
    "+0800": "AWST HKT SGT",
    "+0900": "JST KST",
    "+0930": "ACST",
    "+1000": "AEST",
    "+1030": "ACDT",
    "+1100": "AEDT",
    "+1200": "NZST",
    "+1300": "NZDT",
}
ZONE_OFFSETS = {zone: offset for offset, zones in ZONES_BY_OFFSET.items() for zone in zones.split()}
NOT_ZONES = re.compile(
    r"[AP]M|(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC|MON|TUE|WED|THU|FRI|SAT|SUN)\w*"
)
TIME_OF_DAY = r"\d:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?"


def parse_dates(cells: pd.Series, path: str | Path | None = None) -> pd.Series:
    """Parse text as instants in UTC. A time with no zone is taken to be in UTC.

    Empty cells and placeholder dates are missing. The placeholders are counted in a warning, which
    names `path` if it is given. Any other cell that is not a date raises VaxxError.
    """
    written = cells.str.strip()
    written = written[~written.isin(UNKNOWN)]
    text = _normalize_zones(normalize_date_order(written[~written.str.match(PLACEHOLDER)]))
    dates = pd.Series(pd.NaT, cells.index, "datetime64[us, UTC]", cells.name)

    def store_dates(parsed: pd.Series) -> None:
        parsed = parsed.dropna()
        dates[parsed.index] = parsed.dt.as_unit("us")

    is_number = text.str.fullmatch(r"\d{5,}(?:[.,]\d+)?")
    for parsed in _parse_numeric_dates(text[is_number].str.replace(",", ".")):
        store_dates(parsed)
    # One nanosecond value would limit the whole column to the years 1677 to 2262.
    remaining = text[~is_number]
    if remaining.str.contains(".", regex=False).any():
        remaining = remaining.str.replace(r"(:\d\d\.\d{6})\d+", r"\1", regex=True)
    for date_format in TEXT_FORMATS:
        remaining = remaining[dates[remaining.index].isna()]
        remaining = remaining[remaining.str.contains(r"\d{4}|\d-[A-Za-z]{3}-\d")]
        with warnings.catch_warnings(action="ignore"):
            store_dates(pd.to_datetime(remaining, format=date_format, utc=True, errors="coerce"))
    invalid = dates[text.index].isna()
    refuse_first(written, invalid, f"which is not a date. {ISO_REMEDY}")
    is_zero_day = dates.dt.floor("D").isin(pd.to_datetime(PLACEHOLDER_DAYS, utc=True))
    dates = dates.where(dates.dt.year.between(MIN_YEAR, MAX_YEAR) & ~is_zero_day)
    placeholders = written[dates[written.index].isna()]
    warn_about_cells(placeholders, "placeholder or invalid dates, read as missing", path)
    return dates


def _parse_numeric_dates(numbers: pd.Series) -> list[pd.Series]:
    """Parse compact dates such as 202103041230, epoch times and spreadsheet serial numbers.

    A value that fits none of these is absent from the result, or NaT.
    """
    results = []
    # As epoch times, these digits would fall in 1976 (milliseconds) or after 2029 (seconds).
    compact = numbers[numbers.str.fullmatch(r"(?:19|20)\d\d(?:\d\d){2,5}(?:\.0)?")]
    compact = compact.str.removesuffix(".0")
    for length, date_format in COMPACT_FORMATS.items():
        digits = compact[compact.str.len() == length]
        results.append(pd.to_datetime(digits, format=date_format, utc=True, errors="coerce"))
    numbers = numbers.drop(pd.concat(results).dropna().index)
    for pattern, unit, origin in [
        (r"\d{9,10}", "s", "unix"),
        (r"(?:[6-9]|\d\d)\d{11}", "ms", "unix"),  # from 1989, which excludes YYMMDDHHMMSS
        (r"\d{5}", "D", "1899-12-30"),
    ]:
        digits = numbers[numbers.str.fullmatch(pattern + r"(?:\.\d+)?")]
        dates = pd.to_datetime(digits.astype(float), unit=unit, origin=origin, utc=True)
        if unit == "s":  # a future time with valid YYMMDDHHMM digits is ambiguous
            future = digits[dates.dt.year > pd.Timestamp.now().year]
            is_compact = pd.to_datetime(future, format="%y%m%d%H%M", errors="coerce").notna()
            dates = dates.drop(future.index[is_compact])
        results.append(dates.dt.round("s" if unit == "D" else "ms"))
    return results


def _normalize_zones(text: pd.Series) -> pd.Series:
    """Rewrite named zones as numeric offsets. dateutil would invert the sign of GMT+2."""
    named = text[text.str.contains(r"(?i:GMT|UTC)|\d:\d\d.*[A-Z]{2}")]
    if named.empty:
        return text
    original = named
    named = named.str.replace("\u2212", "-")
    for pattern, replacement in [
        (r"(?i) ?\(?(?:GMT|UTC?) ?([+-]) ?(\d{1,2}(?::?\d\d)?)\b\)?", r" <\1\2>"),
        (r"<([+-]\d{1,2})>", r"<\1:00>"),
        (r"<([+-])(\d:?\d\d)>", r"<\1 0\2>"),
        (r"<([+-]) ?(\d\d):?(\d\d)>", r"\1\2\3"),
        # A zone name after a numeric offset is redundant.
        (rf"({TIME_OF_DAY} ?[+-]\d\d:?\d\d) (?:\(.*\)|[A-Z]{{3,5}})$", r"\1"),
    ]:
        named = named.str.replace(pattern, replacement, regex=True)
    zone_pattern = rf"^.*{TIME_OF_DAY} ?\(?([A-Z]{{2,5}})\b.*$"
    zones = named[named.str.match(zone_pattern.replace("([", "(?:["))]
    zones = zones.str.replace(zone_pattern, r"\1", regex=True)
    for zone in (zone for zone in zones.unique() if not NOT_ZONES.fullmatch(zone)):
        if zone not in ZONE_OFFSETS:
            complaint = f"whose time zone {zone} is ambiguous or unknown. Write it as +01:00."
            refuse_first(original, zones == zone, complaint)
        named = named.str.replace(rf" ?\(?{zone}\b\)?", f" {ZONE_OFFSETS[zone]}", regex=True)
    return text.mask(text.index.isin(named.index), named)


def normalize_date_order(text: pd.Series) -> pd.Series:
    """Rewrite 31/12/2020, 12/31/20 and 98-12-31 in ISO order, inferred once for the whole column.

    Other cells are unchanged. Raises VaxxError if the order is ambiguous or inconsistent.
    """
    short = text[text.str.fullmatch(NUMERIC_DATE)]
    short = short[~short.str.match(PLACEHOLDER)]
    if short.empty:
        return text
    groups = pc.extract_regex(pa.array(short), NUMERIC_DATE)
    prefix, *fields, suffix = (pd.Series(pd.array(g, "str"), short.index) for g in groups.flatten())
    first, second, third = (field.astype("int64[pyarrow]").astype(int) for field in fields)
    two_digit_years = all((field.str.len() == 2).all() for field in (fields[0], fields[2]))
    if two_digit_years and _is_year_first_plausible(first, second, third):
        if (first <= 31).all():
            complaint = f"which is ambiguous: the year may be first or last. {ISO_REMEDY}"
            refuse_first(short, (first != third) | ((first <= 12) & (first != second)), complaint)
        year, month, day = first, second, third
    else:
        day_first, month_first = (first > 12).any(), (second > 12).any()
        if day_first and month_first:
            complaint = f"with the month first, but other rows put the day first. {ISO_REMEDY}"
            refuse_first(short, second > 12, complaint)
        if not day_first and not month_first:
            complaint = f"and no row shows whether the day or the month comes first. {ISO_REMEDY}"
            refuse_first(short, first != second, complaint)
        year, month, day = (third, second, first) if day_first else (third, first, second)
    codes, days = pd.factorize(_expand_years(year) * 10_000 + month * 100 + day)
    unique_dates = [f"{n // 10_000:04}-{n // 100 % 100:02}-{n % 100:02}" for n in days]
    iso_dates = pd.Series(pd.array(unique_dates, "str").take(codes), short.index)
    return text.mask(text.index.isin(short.index), prefix + iso_dates + suffix)


def _is_year_first_plausible(first: pd.Series, second: pd.Series, third: pd.Series) -> bool:
    """Whether a column of two-digit fields can be year, month and day."""
    if not (second.between(1, 12) & third.between(1, 31)).all():
        return False
    if _expand_years(first).max() > pd.Timestamp.now().year:
        return False
    # Posts do not span 15 years while falling only within the same ten days of each month.
    is_day_first = first.max() <= 31 and first.max() - first.min() >= 15
    return not (is_day_first and third.max() - third.min() < 10)


def _expand_years(years: pd.Series) -> pd.Series:
    return years.mask(years < 100, years + 1900).mask(years < CENTURY_PIVOT, years + 2000)
