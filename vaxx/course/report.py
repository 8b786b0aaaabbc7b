"""A notebook's outputs: shown on the page, and saved when papermill gives a folder."""

import html
import textwrap
from collections.abc import Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import Image, display

from vaxx.course import diagrams
from vaxx.course.charts import chart_bytes
from vaxx.course.figures import set_style
from vaxx.course.markup import NO_MATH, as_text, to_html, to_latex, to_markdown
from vaxx.course.results import score_rows, verdict
from vaxx.course.selection import NotRun
from vaxx.data.corpus import Corpus
from vaxx.evaluation.evaluate import Result
from vaxx.io.drafts import unused_name, write_whole, writing
from vaxx.io.writers import table_bytes, write_table


class Report:
    """Shows one notebook's tables, figures and findings, and saves them in `out` if it is given.

    Files are named `NUMBER_name`, as in `04_results_eu.csv`.
    """

    def __init__(self, number: str, out: str | Path | None = None) -> None:
        self.number = number
        self.folder = Path(out) if out else None
        self._scores: dict[tuple[str, str, str], pd.DataFrame] = {}
        self._answers: dict[str, str] = {}
        self._notes: list[str] = []
        set_style()

    def say(self, sentence: str) -> None:
        """Show a computed sentence. It is never read as markup."""
        page = f'<p class="{NO_MATH}">{html.escape(sentence)}</p>'
        display({"text/html": page, "text/plain": sentence}, raw=True)

    def note(self, sentence: str) -> None:
        """Say something that `vaxx run` repeats on the terminal and in the report's index."""
        self.say(sentence)
        if path := self._path(f"{self.number}_notes.txt"):
            self._notes.append(" ".join(sentence.split()) + "\n")
            write_whole("".join(self._notes).encode(), path)

    def table(self, table: pd.DataFrame, name: str | None, caption: str, decimals: int = 1) -> None:
        """Show a table. With a `name`, also save it as CSV, Markdown and LaTeX.

        Any `table.attrs["note"]` stands under it.
        """
        note = table.attrs.get("note", "")
        table = table.reset_index(drop=not any(table.index.names)).rename_axis(columns=None)
        cells = as_text(table, decimals)
        markdown = to_markdown(cells, caption, note)
        display({"text/html": to_html(cells, caption, note), "text/plain": markdown}, raw=True)
        if name and (path := self._path(f"{self.number}_{name}.csv")):
            write_table(cells, path)
            write_whole(markdown.encode(), path.with_suffix(".md"))
            write_whole(to_latex(cells, f"{caption} {note}").encode(), path.with_suffix(".tex"))

    def figure(self, name: str | None, description: str, title: str = "") -> None:
        """Show the current figure, with `description` as its alternative text.

        With a `name`, also save it as PNG. A `title` goes above all its panels.
        """
        if title:
            plt.suptitle(
                textwrap.fill(title, int(9 * plt.gcf().get_figwidth())), weight="bold", size=12.5
            )
        display(Image(image := chart_bytes(plt.gcf()), alt=description))
        if name and (path := self._path(f"{self.number}_{name}.png")):
            write_whole(image, path)

    def diagram(self, name: str) -> None:
        """Show the diagram of one of the course's models."""
        self.figure(None, diagrams.draw(name))

    def answer(self, results: Mapping[str, Result | NotRun], corpus: Corpus, base: str) -> None:
        """Say which system is best and how surely. The report's index leads with this."""
        self._answers[corpus.title] = f"{corpus.title}: {verdict(results, base)}"
        self.say(self._answers[corpus.title])
        if path := self._path(f"{self.number}_answer.txt"):
            lines = [" ".join(answer.split()) + "\n" for answer in self._answers.values()]
            write_whole("".join(lines).encode(), path)

    def scores(self, results: Mapping[str, Result | NotRun], track: str, corpus: Corpus) -> None:
        """Add the systems that ran to `NUMBER_scores.csv`."""
        for system, result in results.items():
            if isinstance(result, Result):
                key = (system, track, corpus.language)
                self._scores[key] = score_rows(*key, result)
        if self._scores and (path := self._path(f"{self.number}_scores.csv")):
            write_table(pd.concat(self._scores.values(), ignore_index=True), path)

    def private(self, table: pd.DataFrame, filename: str) -> None:
        """Save a table that names tweets. It goes in `private/`, and is never shown.

        Someone may have filled in or corrected an earlier file, so that is renamed, never lost.
        """
        if table.empty:
            self.say(f"{filename} would be empty, so it was not saved.")
        elif path := self._path(f"private/{filename}"):
            write_whole(b"*\n", path.with_name(".gitignore"))  # wherever `out` is, git skips these
            data = table_bytes(table, path)
            if path.exists() and path.read_bytes() != data:
                with writing(path):
                    kept = path.rename(unused_name(path, "yours"))
                self.say(f"The earlier private/{filename} is now {kept.name}.")
            write_whole(data, path)
            self.say(f"Saved {len(table):,} rows as private/{filename}.")
        else:
            self.say(f"{filename} was not saved: set the parameter `out` to a folder.")

    def _path(self, name: str) -> Path | None:
        if self.folder is None:
            return None
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name
