"""The one table reader: any supported file in, a table of text out."""

import zipfile
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vaxx.exceptions import VaxxError
from vaxx.io import limits, news, unpacking
from vaxx.io.columns import Schema, find_columns, known_names, plain
from vaxx.io.decoding import as_utf8, validate_encoding
from vaxx.io.delimited import R_TABLE, parse_delimited
from vaxx.io.exports import Part, with_roles
from vaxx.io.formats import recognise
from vaxx.io.headers import Expected, without_repeated_headers
from vaxx.io.identifiers import diagnose_id_column, normalize_handles
from vaxx.io.json_records import parse_json
from vaxx.io.json_values import is_json

CHOOSABLE = ("text", "label", "source", "target")
DAMAGED = (*unpacking.DAMAGED, zlib.error, zipfile.BadZipFile, pa.ArrowException)


class Aside:
    """Rows of an export that are no posts, but may record an edge. pandas does not copy this."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.rows = rows

    def __deepcopy__(self, memo: Any) -> "Aside":
        return self


@contextmanager
def blaming(path: str | Path) -> Iterator[None]:
    """Put a file's name in front of every complaint about its contents."""
    try:
        yield
    except VaxxError as error:
        raise VaxxError(f"{path}: {error}") from error
    except MemoryError:  # ArrowMemoryError is also an ArrowException
        raise
    except DAMAGED as error:
        raise VaxxError(f"{path}: the file is damaged or cut short. Export it again.") from error
    except OSError as error:
        raise VaxxError(f"{path}: {error.strerror or error}. Check the path.") from error


def read_table(
    path: str | Path,
    schema: Schema,
    main: str,
    required: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, JSON, Parquet or xlsx, compressed or not, whatever the extension says.

    Every value is text, and an empty cell is "". The schema's columns take the schema's names;
    `columns` settles which they are, and the header is the row that names the `main` one. The index
    holds the row numbers that a spreadsheet shows. `attrs["original_names"]` maps our names back to
    the file's. For a recognised export, `attrs["aside"]` holds the rows that are no posts.
    `encoding` replaces detection for a text file that is not UTF-8.
    """
    validate_encoding(encoding)
    decode = partial(as_utf8, encoding=encoding, file_name=Path(path).name)
    chosen = {ours: theirs for ours, theirs in (columns or {}).items() if ours in schema}
    expected = Expected(
        known=known_names(schema, chosen.values()),
        main=known_names({main: schema[main]}, [chosen.get(main, main)]),
        exact={*schema, *chosen.values()},
        example=", ".join(list(schema)[:3]),
    )
    of_posts = "tweet_id" in schema or "source" in schema
    # Records whose text goes by different names are different shapes, with columns of their own.
    texts = [chosen.get("text", "text")] * ("text" in chosen) + " ".join(schema[main]).split()
    texts = [plain(name) for name in texts] * (main == "text")
    with unpacking.unpacked(path := Path(path)) as stream:
        if is_json(stream.peek(1000)[:1000]):
            parts = parse_json(stream, chosen, texts, of_posts, decode)
        else:
            parts = [_parse(stream.read(), expected, decode)]
    tables, aside = [], []
    while parts:
        part = parts.pop(0)
        table, sources, kinds = _as_frame(part), dict[str, str](), []
        shape = part.shape or recognise(tuple(table.columns), False) if of_posts else None
        if shape and shape.is_tool:  # what was labelled may itself be a platform's export
            (table, sources), kinds = with_roles(table, shape, chosen), [shape.name]
            shape = recognise(tuple(table.columns), False, tools=False)
        if shape:
            table, found = with_roles(table, shape, chosen)
            sources, kinds = found | sources, [*kinds, shape.name]
        fixed = {role: role for role in sources if role in schema}
        table = _rename(table, _assign_roles(table, schema, chosen, fixed, path))
        names = table.attrs["original_names"]
        names |= {role: chosen[role] for role in fixed if sources[role] == chosen.get(role)}
        table = normalize_handles(table)
        table.attrs["from_r"] = part.origin == R_TABLE
        if of_posts:
            news.say_columns(path, " around ".join(kinds) or part.origin or "JSON", names | sources)
            # An export's own nested fields, such as author.created_at, are not worth a word.
            news.say_untaken(path, [n for n in table if not (shape and "." in n)], schema)
        news.say_rows(path, part.skipped, "records skipped, since they hold no post's text")
        if shape or (kinds and main == "text" and "text" in table and (table["text"] != "").any()):
            aside.append(table[empty := table["text"].str.strip() == ""])
            table = table[~empty]
            news.say_rows(path, aside[-1].index, "rows skipped, as deleted, wordless or no post")
            cut = table.index[table["text"].str.fullmatch(r"(?s)RT @.*…")]
            news.say_rows(path, cut, "retweets that stay cut short, as their original is not here")
        tables.append(table)
    table = tables[0]
    if len(tables) > 1:
        table = pd.concat(tables).sort_index().fillna("")
        table.attrs["original_names"] = dict(ChainMap(*(t.attrs["original_names"] for t in tables)))
    if aside:
        table.attrs["aside"] = Aside(pd.concat(aside))
    require(table, required)
    return table


def _as_frame(part: Part) -> pd.DataFrame:
    """A part's cells, without empty rows and repeated headers."""
    cells = part.cells
    limits.check_columns(cells.num_columns)
    filled = pa.repeat(False, len(cells))
    for position, column in enumerate(cells.columns):
        if column.null_count:
            cells = cells.set_column(position, cells.column_names[position], column.fill_null(""))
            column = cells.column(position)
        if (pc.max(pc.binary_length(column)).as_py() or 0) > limits.MAX_FIELD_CHARACTERS:
            too_long = pc.greater(pc.utf8_length(column), limits.MAX_FIELD_CHARACTERS)
            if pc.any(too_long).as_py():
                raise limits.field_too_long(part.rows[pc.index(too_long, True).as_py()])
        filled = pc.or_(filled, pc.and_not(pc.not_equal(column, ""), pc.utf8_is_space(column)))
    table = pd.DataFrame({i: pd.array(column, "str") for i, column in enumerate(cells.columns)})
    table.columns = pd.Index([name.strip() for name in cells.column_names])
    table.index = pd.Index(part.rows[: len(table)])
    if not pc.all(filled).as_py():
        table = table[filled.to_numpy(zero_copy_only=False)]
    if table.empty or (table := without_repeated_headers(table)).empty:
        raise VaxxError("it has a header but no rows. Export it again with its data.")
    return table


def require(table: pd.DataFrame, required: Sequence[str]) -> None:
    """Refuse a table that lacks one of the `required` columns."""
    for column in required:
        if column not in table:
            original = table.attrs["original_names"]
            found = ", ".join(repr(original.get(name, name)) for name in table.columns[:30])
            option = f", or name it with --columns {column}=NAME" * (column in CHOOSABLE)
            raise VaxxError(
                f"it has no {column} column; its columns are {found}. Rename one{option}."
                + " In JSON, NAME may be a path, as in results[].body." * (column == "text")
            )


def _assign_roles(
    table: pd.DataFrame,
    schema: Schema,
    chosen: dict[str, str],
    fixed: dict[str, str],
    path: Path,
) -> dict[str, int]:
    """Find the schema's columns, skipping id columns that do not identify posts.

    `chosen` holds the user's column names, and `fixed` those that an export format determines.
    A skipped column named tweet_id is renamed in place.
    """
    excluded: list[int] = []
    while True:
        roles = find_columns(table, schema, chosen | fixed, excluded)
        if "tweet_id" not in roles or "tweet_id" in fixed:
            return roles
        if (reason := diagnose_id_column(table, roles["tweet_id"], roles)) is None:
            return roles
        name = table.columns[roles["tweet_id"]]
        if plain(name) == plain(chosen.get("tweet_id", "")):
            raise VaxxError(
                f"--columns tweet_id={name}: that column cannot be the post id, because {reason}. "
                "Choose another column, or omit tweet_id to use row numbers."
            )
        news.LOG.warning(f"{path.name}: {name!r} is not used as the post id, because {reason}.")
        excluded.append(roles["tweet_id"])
        if plain(name) == plain("tweet_id"):  # later steps find the id by this name
            table.columns = table.columns.where(table.columns != name, f"ignored_{name}")


def _rename(table: pd.DataFrame, positions: dict[str, int]) -> pd.DataFrame:
    ours = {position: name for name, position in positions.items()}
    names: dict[str, int] = dict(positions)
    for position, name in enumerate(table.columns):
        if position not in ours and (name or (table.iloc[:, position] != "").any()):
            name = name or f"column {position + 1}"
            while name in names:
                name += "_"
            names[name] = position
    original = {name: table.columns[position] for name, position in positions.items()}
    table = table.iloc[:, list(names.values())].set_axis(list(names), axis="columns")
    table.attrs["original_names"] = original
    return table


def _parse(data: bytes, expected: Expected, decode: Callable[[bytes], bytes]) -> Part:
    # Each format's library is imported on demand, to keep `vaxx score` quick.
    if data.startswith(b"PAR1"):
        from vaxx.io.parquet import parse_parquet

        cells, first_row, origin = parse_parquet(data), 1, "Parquet"
    elif data.startswith(b"PK\x03\x04"):
        from vaxx.io.workbooks import parse_workbook

        cells, first_row, origin = parse_workbook(data, expected)
    elif data.startswith(b"\xd0\xcf\x11\xe0"):
        raise VaxxError("it is an old or password-protected workbook. Save it as .xlsx or CSV.")
    elif not (data := decode(data)) or data.isspace():
        raise VaxxError("the file is empty. Export it again.")
    else:
        cells, first_row, origin = parse_delimited(data, expected)
    return Part(cells, pd.RangeIndex(first_row, first_row + len(cells)), origin=origin)
