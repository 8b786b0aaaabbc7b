"""`vaxx predict`: a label and probabilities for every post, and the score to expect of them."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from vaxx.analysis.reasons import reasons
from vaxx.cli.cluster import use_cluster
from vaxx.cli.study import Study
from vaxx.data.ids import author_keys
from vaxx.data.study import Topic, match_labelled_posts
from vaxx.evaluation.performance import Performance, estimate_performance
from vaxx.io.outputs import OutputFile, parse_own_csv
from vaxx.io.predictions import build_prediction_table, is_model_labelled
from vaxx.io.writers import check_fits, output_format, table_bytes
from vaxx.labels import STANCES, label_codes
from vaxx.systems.stacking import MIN_LINKED_AUTHORS

FEW_LABELS = 500
VALIDATION_SAMPLE_SIZE = 200


def write_predictions(
    study: Study, output: OutputFile, worker_count: int | None, chunk_size: int, client: Any = None
) -> Iterator[str]:
    """Train, label the study's posts and write `output`. Yields the lines of a running summary.

    The chunks are predicted in `worker_count` threads, or on the cluster of a Dask `client`.
    """
    is_detailed = output_format(output.path) in ("parquet", "xlsx")
    output.check(study.inputs, _is_unedited_output)
    yield from study.read()
    posts, classes = study.new, study.reading.classes
    input_columns = study.cells if is_detailed else study.cells[[]]
    check_fits(input_columns, output.path)
    study.check_labels()

    probabilities = np.zeros((len(posts), len(classes)))
    human_labels = pd.Series(None, posts.index, "str")
    explanations = [posts[[]][:0]]
    for topic in study.topics:
        yield f"Training{topic.phrase} on {len(topic.labelled):,} tweets."
        stack = study.model(topic).set_params(n_jobs=worker_count or cpu_count())
        if client or not (study.toward or study.encoder):  # an encoder itself uses every core
            stack.set_params(chunk_size=chunk_size)
        if topic_words := study.words(topic):
            yield f'  Each post is read beside: "{stack.text_model.hypothesis(topic_words)}"'
        stack.fit(topic.labelled, topic.labelled["label"])
        if study.context.matrices and not stack.uses_network:
            yield f"  The network is not used: it needs {MIN_LINKED_AUTHORS} labelled authors."
        with use_cluster(client, stack.text_model_):
            logits = stack.weigh_up(topic.new)
        rows = posts.index.get_indexer(topic.new.index)
        columns = label_codes(stack.classes_, classes)
        probabilities[np.ix_(rows, columns)] = stack.combine_logits(logits)

        matches = match_labelled_posts(topic)
        is_human = matches >= 0
        performance = estimate_performance(stack, topic.labelled, topic.new, classes, is_human)
        yield from (f"  {line}" for line in _describe_performance(performance, topic, is_human))
        if performance.shift:
            yield from _describe_validation(study, output.path)
        probabilities[rows[is_human]] = performance.probabilities[matches[is_human]]
        human_labels.iloc[rows[is_human]] = topic.labelled["label"].array[matches[is_human]]
        if is_detailed:
            explanations.append(reasons(stack, topic.new, logits)[~is_human])

    explanation = pd.concat(explanations).reindex(posts.index)
    table = build_prediction_table(
        posts["tweet_id"], probabilities, classes, human_labels, input_columns, explanation
    )
    output.write(table_bytes(table, output.path))
    yield f"Wrote {human_labels.isna().sum():,} model-made labels to {output.path}."
    if human_count := human_labels.count():
        yield f"Rows that keep their human label, with out-of-fold probabilities: {human_count:,}."
    if not study.toward and min(len(topic.labelled) for topic in study.topics) < FEW_LABELS:
        option = "--topic" if study.topics[0].name else '--topic "WHAT THE STANCE IS TOWARD"'
        yield (
            f"With so few labels, {option} usually scores higher. It downloads 2.5 GB of "
            "pretrained models once, and is much slower."
        )


def _describe_performance(
    performance: Performance, topic: Topic, is_human: np.ndarray
) -> Iterator[str]:
    if performance.shift:
        yield f"Score for posts like these: not estimated. {performance.shift}"
        yield from performance.remarks
        return
    for name, result in [
        ("Cross-validated score for posts like these, with its 95% interval", performance.stack),
        ("From the text alone", performance.text),
        ("Majority baseline", performance.majority),
    ]:
        yield f"{name}: {result.splits['cv'].estimate}"
    yield from performance.remarks
    labelled_authors = author_keys(topic.labelled).dropna().unique()
    if count := author_keys(topic.new)[~is_human].isin(labelled_authors).sum():
        yield f"Posts by labelled authors may do better than that: {count:,} of those to label."


def _describe_validation(study: Study, predictions: Path) -> Iterator[str]:
    """Give the commands that measure the score on a random sample of the posts."""
    reading = study.reading
    values = {
        "--classes": "" if reading.classes == STANCES else ",".join(reading.classes),
        "--labels": ",".join(map("=".join, reading.labels.items())),
        "--columns": ",".join(map("=".join, reading.columns.items())),
        "--where": ",".join(map(str, reading.where)),
        "--encoding": reading.encoding,
    }
    options = {name: f"{name}={value}" for name, value in values.items() if value}
    sheet = str(predictions.with_name(f"{predictions.name.partition('.')[0]}_validation.xlsx"))
    training = [argument for path in study.train for argument in ("--train", str(path))]
    size = ["--size", str(VALIDATION_SAMPLE_SIZE)]
    sample = ["sample", str(study.posts), *training, *options.values(), *size, "--out", sheet]
    score = ["score", str(predictions), sheet, options.get("--classes")]
    yield "  To measure it, label a random sample of these posts, and score the predictions on it:"
    for arguments in (sample, score):
        yield f"    vaxx {shlex.join(filter(None, arguments))}"


def _is_unedited_output(data: bytes) -> bool:
    table = parse_own_csv(data)
    other_columns = table.columns.difference(["tweet_id", "label", "label_source"])
    has_human_label = "human" in table.get("label_source", pd.Series()).array
    return (
        all(name.startswith("p_") for name in other_columns)
        and is_model_labelled(table)
        and not has_human_label
    )
