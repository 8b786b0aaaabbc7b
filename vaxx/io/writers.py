"""Writing a table, with its text kept as text."""

import gzip
import re
from datetime import datetime
from io import BytesIO
from pathlib import Path

import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.drafts import write_whole

FORMATS = ("csv", "tsv", "jsonl", "parquet", "xlsx")
XLSX_ROWS, XLSX_CHARACTERS = 1_048_575, 32_767
FORMULA_START = r"[=@\t\r+-]"
NUMBER = r"[+-]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?"
BOUND = rf"(?:{NUMBER}|nan|[+-]?inf)"
# A number, alone or with its interval or error, has no operator, function or cell reference.
ESTIMATE = rf"{NUMBER}(?: [\[(]{BOUND}(?:, {BOUND})?[\])]| ± {NUMBER})?"
# XlsxWriter takes <r>...</r> for its own markup, and does not escape the second of two overlapping
# _xHHHH_ sequences. Such text is written as rich-text runs, of which none holds a whole sequence.
NEEDS_RUNS = re.compile(r"(?s)\A<r>.*</r>\Z|(?:_x[0-9A-Fa-f]{4}){2}_")


def output_format(path: Path) -> str:
    """The format that a file's name asks for."""
    kind = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if kind not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise VaxxError(f"{path}: unknown output format. End the name with one of {endings}.")
    return kind


def check_fits(table: pd.DataFrame, path: Path) -> None:
    """Refuse a table that a workbook would cut short."""
    if output_format(path) == "xlsx":
        lengths = [column.str.len().max() for _, column in table.select_dtypes("str").items()]
        if len(table) > XLSX_ROWS or any(length > XLSX_CHARACTERS for length in lengths):
            raise VaxxError(
                f"{path}: a workbook holds at most {XLSX_ROWS:,} rows, and {XLSX_CHARACTERS:,} "
                "characters in a cell. Write .parquet or .csv instead."
            )


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write CSV, TSV, JSON Lines, Parquet or xlsx, by the name's ending; `.gz` compresses."""
    write_whole(table_bytes(table, Path(path)), Path(path))


def table_bytes(table: pd.DataFrame, path: Path) -> bytes:
    """What `write_table` would write."""
    check_fits(table, path)
    kind = output_format(path)
    if kind == "parquet":
        data = table.to_parquet(index=False)
    elif kind == "xlsx":
        data = _workbook(table)
    elif kind == "jsonl":
        data = table.to_json(orient="records", lines=True, force_ascii=False).encode()
    else:
        separator = "\t" if kind == "tsv" else ","
        text = _defused(table).to_csv(sep=separator, index=False, lineterminator="\n")
        if "\r" in text:  # a cell's carriage return is quoted only if rows end in one too
            text = _defused(table).to_csv(sep=separator, index=False, lineterminator="\r\n")
        data = text.encode()
    return gzip.compress(data, 6, mtime=0) if path.suffix.lower() == ".gz" else data


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def defuse(text: pd.Series) -> pd.Series:
        text = text.astype("str")
        is_formula = text.str.match(FORMULA_START)
        if is_formula.any():
            text = text.mask(is_formula & ~text.str.fullmatch(ESTIMATE), "'" + text)
        return text

    text = table.select_dtypes(["str", "object"])
    table = table.copy()
    for name in text:
        table[name] = defuse(text[name])
    return table.set_axis(list(defuse(table.columns.to_series())), axis="columns")


def _workbook(table: pd.DataFrame) -> bytes:
    import xlsxwriter

    with xlsxwriter.Workbook(data := BytesIO(), {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(2000, 1, 1)})  # equal tables, equal bytes
        sheet, text = workbook.add_worksheet(), workbook.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        wrapped = workbook.add_format({"num_format": "@", "text_wrap": True})
        for position, (name, column) in enumerate(table.items()):
            sheet.set_column(position, position, 90 if name == "text" else 22)
            sheet.write_string(0, position, str(name), text)
            numeric = column.dtype.kind in "fiu"
            for row, value in enumerate(column.astype(object).where(column.notna(), ""), start=1):
                if numeric and value != "":
                    sheet.write_number(row, position, value)
                elif NEEDS_RUNS.search(str(value)):
                    runs = re.split(r"(?s)(?<=^.)|(?<=^..)|(?<=_)(?=x)", value)
                    sheet.write_rich_string(row, position, *runs, text)
                else:
                    to_read = name == "text" and "choices" in table.attrs
                    sheet.write_string(row, position, str(value), wrapped if to_read else text)
        if choices := table.attrs.get("choices"):
            # A list written into the rule itself could hold no comma, and only 255 characters.
            (lists := workbook.add_worksheet("choices")).hide()
            for row, choice in enumerate(choices):
                lists.write_string(row, 0, choice, text)
            rule = {"validate": "list", "source": f"=choices!$A$1:$A${len(choices)}"}
            place = list(table).index("label")
            sheet.data_validation(1, place, len(table), place, rule)
    return data.getvalue()
