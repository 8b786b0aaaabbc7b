"""What the chapters promise a reader: true readings, fair exercises and pages that work offline."""

import re
import sys
from types import SimpleNamespace

import claims
import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup

import vaxx
from vaxx.cli.notebooks import find_notebooks
from vaxx.cli.pages import notebook_page
from vaxx.course import Predictions, check, example_tweets, progress
from vaxx.course.answers import EXERCISES
from vaxx.course.results import verdict
from vaxx.evaluation.evaluate import Result

CHAPTERS = {p.name.partition("_")[0]: nbformat.read(p, as_version=4) for p in find_notebooks()}


def readings(number):
    return [c.source for c in CHAPTERS[number].cells if "reading" in c.metadata.get("tags", [])]


@pytest.mark.parametrize("number", [number for number in CHAPTERS if readings(number)])
def test_each_reading_holds_for_the_committed_tables(number):
    said = left = readings(number)
    for words, condition in getattr(claims, f"chapter_{number}")():
        assert condition, f"No longer true: {words}"
        assert any(words in reading for reading in said), f"Chapter {number} must say: {words}"
        left = [reading.replace(words, "") for reading in left]
    for whole, rest in zip(said, left, strict=True):
        assert whole.startswith(("#### On VaxxStance", "#### On CoViD-Pol")) and rest != whole, (
            whole
        )
        rest = re.sub(r"(?i)\]\(.*?\)|(chapter|model)s? \d\w?( (and|to) \d)?|`.*?`|T5|F1", "", rest)
        assert not re.search(r"\d", rest), f"A figure that nothing checks: {rest}"


@pytest.mark.parametrize("number", CHAPTERS)
def test_every_exercise_waits_for_the_reader_and_every_solution_is_right(number):
    cells = [c for c in CHAPTERS[number].cells if c.cell_type == "code" and "check(" in c.source]
    printed = [cell.outputs[0].text[:6] for cell in cells]
    assert printed == ["Not tr", "Not tr", "Right.", "Right."]
    assert "../docs/" in "".join(cell.source for cell in CHAPTERS[number].cells)


@pytest.mark.parametrize("name", EXERCISES)
def test_each_slip_is_named(name, capsys):
    exercise = EXERCISES[name]
    for slip, answer in {"": exercise.solution, **exercise.slips}.items():
        check(name, answer if exercise.cases else answer())
        assert capsys.readouterr().out == (f"Not yet: {slip}.\n" if slip else "Right.\n")


@pytest.mark.parametrize(
    ("name", "answer", "reply"),
    [
        *[("dee", rounded, "Right.") for rounded in (0.62, 0.63, 0.625, 5 / 8)],
        *[
            ("dee", wrong, "Not yet.")
            for wrong in (0.6, 0.61, 0.64, 0.627, "a", [0.625, 1], np.nan)
        ],
        ("dee", 62.5, "Not yet: that is a percentage"),
        ("f1", lambda *case: round(EXERCISES["f1"].solution(*case), 2), "Right."),
        ("f1", lambda *case: 2 / 3, "Not yet: on ("),
        ("f1", lambda gold: 1, "Not yet: on ("),
        ("f1", 0.5, "Not yet: give check the function"),
        ("ngrams", lambda word, n: {word}, "Not yet: on ('vaccine', 4)"),
    ],
)
def test_a_check_prints_and_never_raises(name, answer, reply, capsys):
    check(name, answer)
    assert capsys.readouterr().out.startswith(reply)


def test_the_example_tweets():
    tweets = example_tweets()
    assert tweets["text"].nunique() == 200 and set(tweets["label"]) == set(vaxx.STANCES)


@pytest.mark.parametrize("number", CHAPTERS)
def test_a_page_needs_no_internet_and_links_only_to_what_is_there(number):
    html = notebook_page(CHAPTERS[number], number, {"02_embedding_comparison"})
    page = BeautifulSoup(html, "html.parser")
    assert not page.select("script, link, [src^=http]") and "url(" not in html
    assert {a["href"] for a in page.select("a")} - {"02_embedding_comparison.html"} == {
        "index.html"
    }
    assert "$" not in "".join(prose.text for prose in page.select(".text_cell_render"))
    assert all(image["alt"] for image in page.select("img"))
    assert number not in ("01", "03") or page.select("math mfrac")


def test_the_answer_says_how_sure_it_is(demo):
    def result(right):
        labels = demo.train["label"].where(np.arange(len(demo.train)) < right, "NONE")
        return Result(Predictions.from_labels(demo.train, labels))

    said = verdict({"poor": result(100), "best": result(401), "close": result(399)}, "poor")
    assert re.fullmatch(r"best .* close, .* could be luck\. .* poor .* more than luck\.", said)


def test_a_progress_bar_in_a_notebook_shows_and_then_clears(monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda line, raw: shown.append(line["text/plain"]))
    monkeypatch.setattr(
        sys, "stderr", type("OutStream", (), {"__module__": "ipykernel.iostream"})()
    )
    monkeypatch.setattr(
        "IPython.display.display", lambda line, **_: handle.update(line, 1) or handle
    )
    with progress("Downloading", total=2) as bar:
        bar.delay = bar.mininterval = 0
        bar.update()
    assert "Downloading:  50%" in shown[0] and shown[-1] == ""
