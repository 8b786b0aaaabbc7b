"""A report's HTML: a page for each notebook, and an index that answers first.

Every page is whole in itself: it runs no script, and loads nothing from the internet.
"""

import logging
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from vaxx.course.markup import as_text, to_html
from vaxx.data.corpus import LANGUAGE_NAMES, UNKNOWN_LANGUAGE

SYSTEMS = {
    "majority": "Always gives the commonest label",
    "best-text": "Reads the words alone, with the best model of chapter 2",
    "sqyqp-mlp": "The first paper: the words, and closeness in the network",
    "deepreading-5": "The second paper: a vote of trees and text models",
    "stack": "Ours: the words, the author's other posts and the network",
}
SPLITS = {"cv": "held-out", "test": "test"}
TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True
)


def notebook_page(notebook: Any, name: str, chapters: Collection[str]) -> str:
    """An executed notebook as a page. Its links lead to those of the other `chapters`."""
    quiet = logging.Logger("nbconvert", logging.ERROR)
    exporter = HTMLExporter(template_name="basic", exclude_anchor_links=True, log=quiet)
    exporter.exclude_input_prompt = exporter.exclude_output_prompt = True
    page = BeautifulSoup(exporter.from_notebook_node(notebook)[0], "html.parser")
    # nbconvert drops each figure's alternative text, and then warns that it is missing.
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    figures = [o.metadata["image/png"] for o in outputs if "image/png" in o.get("metadata", {})]
    for image, figure in zip(page.select("img[src^='data:image/png']"), figures, strict=False):
        image["alt"] = figure.get("alt", "")
    for link in page.select("a[href]:not([href^=http], [href^='#'])"):
        path = str(link["href"]).partition("#")[0]
        if Path(path).stem in chapters:
            link["href"] = f"{Path(path).stem}.html"
        else:  # the manual, or a chapter that this report lacks
            link.insert_after(f" ({path.removeprefix('../')})" if path.endswith(".md") else "")
            link.unwrap()
    for prose in page.select(".text_cell_render"):
        _typeset(prose)
    colours = HtmlFormatter().get_style_defs(".highlight")
    return TEMPLATES.get_template("chapter.html").render(title=name, body=page, colours=colours)


def _typeset(prose: Any) -> None:
    """Turn formulas into MathML, which browsers draw themselves."""
    for text in prose.find_all(string=re.compile(r"\$")):
        if text.find_parent(["code", "pre"]):
            continue
        pieces = re.split(r"(?s)(\$\$.+?\$\$|\$.+?\$)", text)
        for i in range(1, len(pieces), 2):
            display = "block" if pieces[i].startswith("$$") else "inline"
            pieces[i] = BeautifulSoup(convert(pieces[i].strip("$"), display=display), "html.parser")
        text.replace_with(*pieces)


def headline(scores: pd.DataFrame) -> pd.DataFrame:
    """The main systems' rows of the scores files, with one column per language and split."""
    rows = scores[scores["system"].isin(SYSTEMS) & scores["split"].isin(SPLITS)]
    rows = rows[rows["track"] != "zero-shot"].drop_duplicates(["system", "language", "split"])
    language = rows["language"].replace(LANGUAGE_NAMES | {UNKNOWN_LANGUAGE: ""})
    rows = rows.assign(
        cell=[f"{row.score:.1f} [{row.low:.1f}, {row.high:.1f}]" for row in rows.itertuples()],
        column=(language + " " + rows["split"].map(SPLITS)).str.strip(),
    )
    table = rows.pivot_table("cell", "system", "column", "first", sort=False)
    table = table.loc[[system for system in SYSTEMS if system in table.index]]
    table.insert(0, "what it does", table.index.map(SYSTEMS))
    return table.reset_index().rename_axis(columns=None)


def index_page(
    title: str, notes: list[str], notebooks: Mapping[str, Any], folders: list[Path]
) -> str:
    """The index of the `notebooks` in a run record. Each file is sought in `folders`."""
    names = [name for entry in notebooks.values() for name in entry["files"]]
    paths = {n: folder / n for folder in reversed(folders) for n in names if (folder / n).exists()}
    tables = [
        pd.read_csv(path, keep_default_na=False)
        for name, path in sorted(paths.items())
        if name[2:] == "_scores.csv"
    ]
    results = ""
    if tables and pd.concat(tables)["system"].isin(SYSTEMS).any():
        results = to_html(as_text(headline(pd.concat(tables, ignore_index=True))), "")
    # Each chapter compares more systems than the one before, so the last answer leads.
    answer = max((name for name in paths if name[2:] == "_answer.txt"), default="")
    return TEMPLATES.get_template("index.html").render(
        title=title,
        answers=paths[answer].read_text("utf-8").splitlines() if answer else [],
        chapter=answer[:2].lstrip("0"),
        results=results,
        notes=notes,
        figure="06_leaderboard.png" in paths,
        notebooks={
            name: entry | {"files": [f for f in entry["files"] if not Path(f).name.startswith(".")]}
            for name, entry in notebooks.items()
        },
    )
