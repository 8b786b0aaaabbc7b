"""Chapter 2's table: each way of reading a tweet, by each way of training."""

import json

import pandas as pd

from vaxx.course.profiles import Profile
from vaxx.course.results import results_table
from vaxx.course.rows import MULTILINGUAL, SQYQP_EPOCHS, TITLES, Row
from vaxx.course.selection import Results
from vaxx.data.corpus import Corpus
from vaxx.data.locations import PROJECT
from vaxx.evaluation.published import published

PAPER_REPORT = PROJECT / "reports" / "vaxxstance" / "paper"


def text_table(
    results: Results, rows: dict[str, Row], corpus: Corpus, profile: Profile
) -> pd.DataFrame:
    """The results of some rows, then any published figures.

    On VaxxStance, `standard` also shows the fine-tuned rows of the committed `paper` report.
    """
    table = results_table(results, published(corpus, "text"), leave_out=())
    notes = [table.attrs["note"]]
    for place, name in enumerate(["reads", "training"], start=1):
        described = {row: getattr(rows[row], name) for row in rows}
        table.insert(place, name, table["system"].map(described))
    if profile.name == "standard":
        notes.append("Flair's pretrained embeddings and fine-tuning run only in the paper profile.")
        if corpus.task == "vaxxstance" and PAPER_REPORT.is_dir():
            borrowed, note = _from_the_paper_report(corpus.language)
            ours = table["system"].isin(results)
            table = pd.concat([table[ours], borrowed, table[~ours]], ignore_index=True)
            notes.append(note)
    table.attrs["note"] = " ".join(notes).strip()
    return table


def _from_the_paper_report(language: str) -> tuple[pd.DataFrame, str]:
    table = pd.read_csv(PAPER_REPORT / f"02_results_{language}.csv", dtype=str)
    reads = table["system"].map({f"fine-tuned-{short}": TITLES[short] for short in MULTILINGUAL})
    table = table.assign(system=table["system"] + " (paper report)", reads=reads)
    table = table.dropna(subset=["reads", "test"]).assign(training="fine-tuned")
    record = json.loads((PAPER_REPORT / "run.json").read_bytes())
    made = record["notebooks"]["02_embedding_comparison"]
    epochs = made["parameters"].get("epochs", SQYQP_EPOCHS)
    note = (
        f"Rows marked (paper report) were not run here. They come from the run of "
        f"{made['finished'][:10]} in reports/vaxxstance/paper, with {epochs} epochs, which "
        "docs/methods.md describes."
    )
    return table.drop(columns=["cv", "dev", "note"], errors="ignore"), note
