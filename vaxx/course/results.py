"""Results laid out as tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import pandas as pd

from vaxx.course.selection import NotRun, Results, ranked
from vaxx.evaluation.evaluate import Result
from vaxx.evaluation.predictions import Predictions, paired_difference
from vaxx.evaluation.published import Published
from vaxx.labels import scored_classes


def results_table(
    results: Mapping[str, Result | NotRun],
    published: Iterable[Published] = (),
    leave_out: Iterable[str] = ("dev", "CPU s"),
) -> pd.DataFrame:
    """One row for each system: scores with their intervals, then the published figures.

    Systems that did not run get no row. The table's note names them, and a report prints it.
    """
    rows: list[dict[str, object]] = []
    by_class: dict[str, float] = {}
    failed = defaultdict(list)
    for name, result in results.items():
        if isinstance(result, NotRun):
            failed[result.reason].append(name)
            continue
        row: dict[str, object] = {"system": name, "seeds": str(result.seeds)}
        row |= {split: str(predictions.estimate) for split, predictions in result.splits.items()}
        if test := result.splits.get("test"):
            by_class = {f"test {c}": test.f1[c] for c in scored_classes(test.classes)}
            row |= by_class
        rows.append(row | {"CPU s": f"{result.seconds:.1f}"})
    for figure in published:
        row = {"system": f"{figure.system}, {figure.track} (published)"}
        scores = {"test": figure.score, "test AGAINST": figure.against, "test FAVOR": figure.favor}
        rows.append(row | {name: f"{value:.2f}" for name, value in scores.items() if value})
    columns = ["system", "cv", "dev", "test", *by_class, "seeds", "CPU s"]
    table = pd.DataFrame(rows, columns=[name for name in columns if name not in leave_out])
    table = table.dropna(axis=1, how="all")
    table.attrs["note"] = " ".join(f"Not run: {', '.join(n)}. {why}" for why, n in failed.items())
    return table


def comparison_table(
    pairs: Iterable[tuple[str, str, str, Predictions, Predictions]],
) -> pd.DataFrame:
    """Paired tests, from rows of (where, a name, another name, the one's answers, the other's)."""
    rows = []
    for where, first, second, *answers in pairs:
        gain = paired_difference(*answers)
        rows.append((where, f"{first} {gain.verdict} {second}", *gain))
    return pd.DataFrame(rows, columns=["where", "finding", "difference", "low", "high"])


def verdict(results: Results, base: str) -> str:
    """Which system scores highest, and its paired lead over the runner-up and over `base`."""
    split = "cv" if len(ranked(results, "cv")) > 1 else "test"
    if len(order := ranked(results, split)) < 2:
        return "there are no scores to compare."
    answers = {name: getattr(results[name], split) for name in order}
    best = answers[order[0]]
    where = "in cross-validation" if split == "cv" else "on the test set"
    sentences = [f"{order[0]} scores highest {where}, at {best.estimate}."]
    for rival in dict.fromkeys([order[1], *[base] * (base in order[1:])]):
        lead = paired_difference(best, answers[rival])
        sure = "is more than luck" if lead.low > 0 else "could be luck"
        if 0 < lead.low < 0.05:  # the interval prints as starting at 0.0
            sure = "is only just more than luck: before rounding, its low end is above zero"
        name = f"the runner-up, {rival}," if rival == order[1] else rival
        sentences.append(f"Its lead over {name} is {lead}, which {sure}.")
    return " ".join(sentences)


def score_rows(system: str, track: str, language: str, result: Result) -> pd.DataFrame:
    """A result in the form of `NN_scores.csv`."""
    rows = result.scores.round(4).reset_index().assign(seeds=result.seeds)
    names = pd.DataFrame({"system": system, "track": track, "language": language}, rows.index)
    return pd.concat([names, rows], axis="columns")
