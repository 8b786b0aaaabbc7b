"""`vaxx shares`: each class's prevalence over time, as a table and a chart."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd

from vaxx.analysis.design import SamplingDesign, build_design, describe_design
from vaxx.analysis.prevalence import COLUMNS, choose_period, shares_over_time
from vaxx.analysis.trends import summarize_trends
from vaxx.cli.study import Study
from vaxx.course.charts import chart_bytes, plot_shares
from vaxx.data.sheets import mark_as_random
from vaxx.data.study import join_annotations
from vaxx.exceptions import VaxxError
from vaxx.io.columns import find_column
from vaxx.io.outputs import OutputFile, parse_own_csv
from vaxx.io.writers import output_format, table_bytes

FILE_COLUMNS = [name for name in COLUMNS if name != "effective_posts"]
CHART_SOFTWARE = "vaxx shares"


def write_shares(
    study: Study,
    all_random: bool,
    every: str | None,
    by: str | None,
    leave_out: Sequence[str],
    output: OutputFile,
) -> Iterator[str]:
    """Estimate the shares, and write them to `output` with a PNG of the same name beside it."""
    name = output.path.name
    stem = name[: name.lower().rfind(f".{output_format(output.path)}")]
    chart = replace(output, path=output.path.with_name(f"{stem}.png"))
    output.check(study.inputs, _is_unedited_table)
    chart.check(study.inputs, lambda data: f"Software\0{CHART_SOFTWARE}".encode() in data[:400])
    yield from study.read(dates=True, all_random=all_random)
    study.check_labels()
    column = by and find_column(study.cells, by)
    if by and (column is None or column == "label" or by in COLUMNS):
        raise VaxxError(
            f"--by {by}: name a column of {study.posts}, and none of {', '.join(COLUMNS)}."
        )
    classes = study.reading.classes
    class_names = {label.lower(): label for label in classes}
    excluded = [class_names.get(label.strip().lower(), label) for label in leave_out]

    topic_posts, topic_others = zip(*map(join_annotations, study.topics), strict=True)
    posts = pd.concat(topic_posts, keys=range(len(topic_posts)))
    posts = mark_as_random(posts) if all_random else posts
    designs = [build_design(posts.loc[index]) for index in range(len(topic_posts))]
    design = SamplingDesign(*map(np.concatenate, zip(*designs, strict=True)))
    if repeat_count := len(study.new) - len(posts):
        yield f"Rows that repeat a post, which counts once: {repeat_count:,}."
    if undated_count := posts["created_at"].isna().sum():
        yield f"Posts in no period, since they have no date: {undated_count:,}."
    if other_count := sum(map(len, topic_others)):
        yield f"Labelled posts that only train, as {study.posts.name} lacks them: {other_count:,}."
    yield from describe_design(design)

    group_columns = list(posts.columns.intersection([column, "target"]))
    every = every or choose_period(posts, design.is_drawn, group_columns)
    tables = []
    for index, (topic, others) in enumerate(zip(study.topics, topic_others, strict=True)):
        table = shares_over_time(
            posts.loc[index],
            study.model(topic),
            None,
            every,
            column,
            excluded,
            classes,
            others,
        )
        table = table.rename(columns={column: by})
        needs_topic_column = len(study.topics) > 1 and column != "target"
        tables.append(table.assign(target=topic.name) if needs_topic_column else table)
    shares = pd.concat(tables, ignore_index=True)

    title = f"Each label's share of the posts, by {every}"
    title += f", leaving out {' and '.join(excluded)}" if excluded else ""
    matplotlib.use("agg")
    image = chart_bytes(plot_shares(shares, title), CHART_SOFTWARE)
    dates = {end: shares[end].dt.strftime("%Y-%m-%d") for end in ("start", "end")}
    table = shares.drop(columns="effective_posts").assign(**dates).round(6)
    output.write(table_bytes(table, output.path))
    chart.write(image)
    yield from summarize_trends(shares, design)
    if not design.is_drawn.any() and posts["label"].isna().any():
        yield "If every label was drawn at random, add --random. Otherwise label a `vaxx sample`."
    yield f"Wrote the shares by {every} to {output.path}, and their chart to {chart.path}."


def _is_unedited_table(data: bytes) -> bool:
    table = parse_own_csv(data)
    if list(table) != FILE_COLUMNS or table.empty:
        return False
    shares = pd.to_numeric(table["share"], errors="coerce")
    return bool(np.allclose(shares.groupby(table["start"]).sum(), 1, atol=1e-4))
