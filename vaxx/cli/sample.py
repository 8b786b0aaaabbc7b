"""`vaxx sample`: a sheet of posts to label."""

from collections.abc import Iterator

import pandas as pd

from vaxx.analysis.sampling import sample_posts
from vaxx.cli.study import Study
from vaxx.data.study import join_annotations
from vaxx.exceptions import VaxxError
from vaxx.io.columns import find_column
from vaxx.io.outputs import OutputFile
from vaxx.io.writers import output_format, table_bytes

ADVICE = {
    "random": "Work from the top and skip none, so that what you finish is a random sample too.",
    "informative": "They train the model. Only random labels can correct shares or test the model.",
    "suspect": "A label that you enter replaces the earlier one. An empty cell changes nothing.",
}


def write_sheet(study: Study, kind: str, size: int, seed: int, output: OutputFile) -> Iterator[str]:
    """Select up to `size` posts and write them to `output`. Topics get equal parts."""
    output_format(output.path)
    output.check(study.inputs)
    if kind == "suspect" and not study.train:
        raise VaxxError("--kind suspect ranks your labels, so it needs --train.")
    yield from study.read()
    # A condition on a column that only a training file has does not describe the frame.
    where = [str(c) for c in study.reading.where if find_column(study.cells, c.column)]
    sheets = []
    for index, topic in enumerate(study.topics):
        quotient, remainder = divmod(size, len(study.topics))
        if topic_size := quotient + (index < remainder):
            posts, others = join_annotations(topic)
            model, classes = study.model(topic), study.reading.classes
            sheets.append(
                sample_posts(posts, topic_size, kind, model, classes, others, seed, where)
            )
    # Topics alternate, so that a sheet that is half done has some of each.
    sheet = pd.concat(sheets).sort_index(kind="stable")
    if sheet.empty:
        raise VaxxError(f"{study.posts}: no post is left for a sheet of this kind.")
    output.write(table_bytes(sheet, output.path))
    yield f"Wrote {len(sheet):,} {kind} posts to {output.path}."
    yield "Fill in `label`, keep the other columns, and give the sheet to --train."
    yield ADVICE[kind]
    yield "To draw a further sheet, give this one to --train too, or its posts will come up again."
