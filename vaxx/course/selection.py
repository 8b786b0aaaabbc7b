"""Running a table of models, and choosing among them on held-out training authors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from sklearn.base import clone

from vaxx.course.own_rows import own_rows
from vaxx.course.profiles import Profile
from vaxx.course.rows import Row, every_row, frozen, line_up
from vaxx.data.corpus import Corpus
from vaxx.evaluation.evaluate import Result, evaluate
from vaxx.evaluation.predictions import paired_difference
from vaxx.exceptions import UnavailableResourceError, VaxxError
from vaxx.progress import progress


@dataclass(frozen=True)
class NotRun:
    """A row that was skipped, and why."""

    reason: str


Results = Mapping[str, Result | NotRun]


def run_rows(rows: Mapping[str, Any], corpus: Corpus, folds: int) -> Results:
    """`evaluate` each model or `Row`.

    A row is `NotRun` if it has a `skip_reason` or raises `UnavailableResourceError`. Any other
    exception propagates, with the row's name as a note.
    """
    results: dict[str, Result | NotRun] = {}
    for name, row in progress(corpus.title, rows.items()):
        row = row if isinstance(row, Row) else Row(partial(clone, row))
        if row.skip_reason:
            results[name] = NotRun(row.skip_reason)
            continue
        try:
            results[name] = evaluate(row.make(), corpus, row.seeds, folds, row.split)
        except UnavailableResourceError as error:
            results[name] = NotRun(str(error))
        except Exception as error:
            error.add_note(f"Raised by the model {name!r} on {corpus.title}.")
            raise
    return results


def ranked(results: Results, split: str) -> list[str]:
    """The rows that ran on `split`, best first."""
    ran = {name: r.splits for name, r in results.items() if isinstance(r, Result)}
    return sorted((name for name in ran if split in ran[name]), key=lambda n: -ran[n][split].score)


def best_text(results: Results) -> str:
    """The row that held-out training authors select.

    It is the best cross-validated row, unless a fine-tuned one beats that on the development split
    by a paired interval: one small split is too noisy to decide on less.
    """
    if not ranked(results, "cv"):
        reasons = [r.reason for r in results.values() if isinstance(r, NotRun)]
        raise VaxxError(f"No text model could be fitted. {reasons[0]}")
    best = ranked(results, "cv")[0]
    for name in [name for name in ranked(results, "dev") if name.startswith("fine-tuned-")][:1]:
        challenger, holder = (getattr(results[row], "dev", []) for row in (name, best))
        if paired_difference(challenger, holder).low > 0:
            return name
    return best


def choose_text_models(choice: str, corpus: Corpus, profile: Profile) -> dict[str, Any]:
    """The text model that `choice` names, by row name; for "best-text", the runners-up follow.

    `choice` is "best-text", "best-fine-tuned", a row of notebook 2, a Hugging Face name or a folder
    (used as a frozen encoder), or "module:Class" for an estimator of your own.
    """
    rows = line_up(profile, corpus, own_rows())
    tuned = {name: row for name, row in rows.items() if name.startswith("fine-tuned-")}
    if choice == "best-text":
        cheap = {name: row for name, row in rows.items() if row.split == "cv"}
        results = run_rows(cheap | tuned, corpus, profile.folds)
        names = [best_text(results), *ranked(results, "cv")]
    elif choice == "best-fine-tuned":
        names = ranked(run_rows(tuned, corpus, profile.folds), "dev")[:1]
        if not names:
            raise VaxxError("No fine-tuned row ran. They need --profile paper, and downloads.")
    elif choice in (rows := every_row(profile, corpus) | rows):
        names = [choice]
    else:
        return _from_outside(choice, list(rows))
    return {name: rows[name].make() for name in names}


def _from_outside(choice: str, rows: list[str]) -> dict[str, Any]:
    module, colon, name = choice.partition(":")
    if colon and name.isidentifier():
        try:
            return {name: getattr(import_module(module), name)()}
        except (ImportError, AttributeError) as error:
            raise VaxxError(
                f"text_model {choice!r}: {error}. Put the module in this folder."
            ) from error
    if "/" in choice or Path(choice).is_dir():
        return {choice: frozen(choice)}
    raise VaxxError(
        f"This profile has no row {choice!r}. Its rows are: {', '.join(rows)}. "
        "Write a Hugging Face name with its owner, as in google-bert/bert-base-cased."
    )
