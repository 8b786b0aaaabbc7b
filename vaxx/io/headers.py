"""Telling a table's header from the titles above it, and from the posts below."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.columns import plain

SEARCH_ROWS = 50
SENTENCE_END = re.compile(r"[!?.…]\s*$")


@dataclass(frozen=True)
class Expected:
    """The `known` names of a kind of table, those of its `main` column, and the `exact` ones.

    The last are ours and those that the user chose, as they are typed.
    """

    known: set[str]
    main: set[str]
    exact: set[str]
    example: str

    def rank(self, cells: Sequence[str], above: Iterable[Sequence[str]]) -> tuple[bool, int]:
        """How much a row looks like the header. `above` holds the rows before it, nearest first.

        One loosely matched name is weak evidence, since a post can be that one word. So the rows
        directly above must then be narrower, as titles are.
        """
        exact = {cell.strip() for cell in cells} & self.exact
        loose = [cell for cell in cells if not SENTENCE_END.search(cell)]
        names = {plain(cell) for cell in [*exact, *loose]} & self.known
        if len(names) == 1 and not exact:
            for row in above:
                if not filled(row):
                    break
                if len(filled(row)) >= len(filled(cells)) and not row[0].startswith("sep="):
                    return False, 0
        return bool(names & self.main), len(names)

    def not_found(self, first_row: Sequence[str]) -> VaxxError:
        """The error for a table whose first rows name no column that we know."""
        found = ", ".join(repr(cell[:30]) for cell in filled(first_row)[:12]) or "nothing"
        return VaxxError(
            f"no header row names a known column (such as {self.example}); its first row has "
            f"{found}. Add a header, or name your columns, as in --columns text=body."
        )


def filled(cells: Sequence[str]) -> list[str]:
    """A row's cells that are not blank."""
    return [cell for cell in cells if cell.strip()]


def without_repeated_headers(table: pd.DataFrame) -> pd.DataFrame:
    """Files that were pasted end to end bring their headers along. Those rows are no posts."""
    header = [name.lower() for name in table.columns]
    spellings = [*table.columns, *header, *map(str.upper, header), *map(str.title, header)]
    suspects = table[table.iloc[:, 0].isin([*spellings, *(f"\ufeff{s}" for s in spellings)])]
    repeats = []
    for row, *cells in suspects.itertuples():
        names = [cell.strip("\ufeff ").lower() for cell in cells]
        if names == header and (len(header) > 1 or cells[0].strip("\ufeff") == table.columns[0]):
            repeats.append(row)
        elif names != header and sorted(names) == sorted(header):
            raise VaxxError(
                f"row {row} is a second header, with the columns in another order. "
                "Save each table as a file of its own."
            )
    return table.drop(repeats) if repeats else table
