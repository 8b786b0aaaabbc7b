"""The rows that a reader adds to notebook 2, as the later notebooks find them."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import nbformat

from vaxx.data.locations import PROJECT
from vaxx.exceptions import VaxxError

ROWS_NOTEBOOK = "02_embedding_comparison.ipynb"
TAG = "own-rows"


def own_rows() -> dict[str, Any]:
    """The dict `mine` of notebook 2, as last saved. Each notebook has a kernel of its own.

    The notebook is the one that VAXX_ROWS names, or else the one in this folder, or else ours.
    """
    here = (
        Path(ROWS_NOTEBOOK)
        if Path(ROWS_NOTEBOOK).exists()
        else PROJECT / "notebooks" / ROWS_NOTEBOOK
    )
    path = Path(os.environ.get("VAXX_ROWS") or here)
    cells = nbformat.read(path, as_version=4).cells
    try:
        return _run("\n".join(c.source for c in cells if TAG in c.metadata.get("tags", [])))
    except Exception as error:
        raise VaxxError(
            f"{path.name}: its cells tagged {TAG} do not run on their own ({error!r}). "
            "Put whatever the dict `mine` needs in its cell, and save the notebook."
        ) from error


@cache
def _run(source: str) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "__main__"}
    exec(source, names)
    return dict(names["mine"])
