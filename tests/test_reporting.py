import shutil
import subprocess
from dataclasses import replace

import matplotlib.pyplot as plt
import mistune
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from sklearn.naive_bayes import ComplementNB

import vaxx
from vaxx.course import line_up
from vaxx.course.markup import to_html
from vaxx.course.profiles import PROFILES
from vaxx.course.results import results_table
from vaxx.course.rows import Row
from vaxx.course.selection import choose_text_models, run_rows
from vaxx.evaluation.published import Published
from vaxx.exceptions import UnavailableResourceError

NASTY = [
    "=1+1",
    "<script>x</script>",
    "$x$",
    "a|b",
    r"\input{x}",
    "[a](b) *c* `d` &amp; 5% #_^~",
    "😡ñ",
]


@pytest.fixture
def saved(tmp_path):
    table = pd.DataFrame({"<b>|$": NASTY, "n": -1.5})
    vaxx.Report("00", tmp_path).table(table, "t", " ".join(NASTY))
    return lambda ending: (tmp_path / f"00_t.{ending}").read_text("utf-8")


def test_text_stays_text_in_markdown_and_html(saved):
    for page in (mistune.html(saved("md")), to_html(pd.DataFrame({"x": NASTY, "n": ""}), "<i>")):
        soup = BeautifulSoup(page, "html.parser")
        assert [cell.text for cell in soup.select("td")[::2]] == NASTY
        assert not soup.select("script, a, em, code, b")


def test_text_stays_text_in_csv_and_latex(saved):
    assert "\n'=1+1,-1.5\n" in saved("csv")
    assert r"\textbackslash input\{x\}" in saved("tex") and r"\$x\$" in saved("tex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(saved, tmp_path):
    page = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{00_t}\end{document}"
    done = subprocess.run(["pdflatex", "-halt-on-error", page], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


def test_a_title_is_not_typeset(tmp_path):
    report = vaxx.Report("00", tmp_path)
    plt.subplots()[1].set_title(r"$\input{x}$ 漢")  # as mathematics, this would be an error
    report.figure("f", "A title")
    assert (tmp_path / "00_f.png").read_bytes().startswith(b"\x89PNG")


def test_unavailable_row_is_reported_and_other_rows_run(demo, tmp_path):
    def download_model():
        raise UnavailableResourceError("No connection.")

    rows = {"remote": Row(download_model), "ngrams": vaxx.NgramClassifier()}
    table = results_table(run_rows(rows, demo, 5), [Published("X", "text", 50.0)])
    vaxx.Report("00", tmp_path).table(table, "t", "Scores.")
    under = (tmp_path / "00_t.md").read_text().splitlines()[-1]
    assert under == "Not run: remote. No connection."
    table = table.set_index("system")
    assert len(table) == 2
    assert "[" in table["cv"]["ngrams"] and table["test"]["X, text (published)"] == "50.00"


def test_text_model_names(demo, write, monkeypatch):
    def chosen(name, profile="quick"):
        return next(iter(choose_text_models(name, demo, PROFILES[profile]).values()))

    monkeypatch.syspath_prepend(
        write("import vaxx\nclass Mine(vaxx.NgramClassifier): ...", "own.py").parent
    )
    assert type(chosen("own:Mine")).__name__ == "Mine"
    assert isinstance(chosen("word-counts")[-1], ComplementNB)  # from notebook 2's dict
    assert chosen("some/encoder").name == "some/encoder"
    assert chosen("lstm-char+flair", "standard").embeddings == ["char", "flair:en"]
    for name in ("own:Missing", "fine-tuned-mbert", "best-fine-tuned", "ngram"):
        with pytest.raises(vaxx.VaxxError):
            chosen(name)


@pytest.mark.parametrize("name", ["ngrams", "best-text", "majority", "frozen-mbert", "stack"])
def test_a_row_of_ones_own_may_not_take_our_names(name, demo):
    with pytest.raises(vaxx.VaxxError, match="clashes"):
        line_up(PROFILES["quick"], demo, {name: vaxx.NgramClassifier()})


def test_a_private_file_is_never_lost(tmp_path):
    report, sheet = vaxx.Report("07", tmp_path), pd.DataFrame({"text": ["a"], "label": ""})
    for _ in range(2):
        report.private(sheet, "label_next.xlsx")
    (path,) = tmp_path.glob("private/*.xlsx")
    sheet.assign(label="FAVOR").to_excel(path, index=False)
    report.private(sheet, "label_next.xlsx")
    assert vaxx.read_tweets(path.with_stem("label_next_yours_1"))["label"].tolist() == ["FAVOR"]


def test_the_paper_profile_keeps_the_papers_settings(demo):
    def settings(language, row):
        model = line_up(PROFILES["paper"], replace(demo, language=language))[
            f"fine-tuned-{row}"
        ].make()
        return model.epochs, model.batch_size, model.learning_rate, model.max_length

    assert settings("it", "umberto") == (5, 32, 5e-5, 256)
    assert settings("it", "gilberto") == (10, 32, 5e-5, 256)
    assert settings("it", "xlmr") == (10, 16, 2e-5, 256)
    assert settings("eu", "berteus")[0] == settings("es", "mbert")[0] == 20
