"""Finding, parameterising and saving the notebooks."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import papermill

from vaxx.data.locations import PROJECT
from vaxx.exceptions import VaxxError
from vaxx.io.drafts import write_whole

NOTEBOOKS = PROJECT / "notebooks"
# These describe the run, so they are no mistake even where a notebook is only a lesson.
SHARED = (
    "corpus",
    "profile",
    "language",
    "target",
    "topic",
    "classes",
    "labels",
    "columns",
    "where",
    "encoding",
)
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def find_notebooks(only: Sequence[str] = ()) -> list[Path]:
    """All notebooks in order, or those that `only` names. 02 means 02, and not 02a."""
    notebooks = sorted(NOTEBOOKS.glob("[0-9][0-9]*_*.ipynb"))
    chosen = set()
    for part in (part.strip() for item in only for part in item.split(",")):
        prefix = re.sub(r"^\d(?!\d)", r"0\g<0>", part.lower())
        prefix += "" if "_" in prefix else "_"
        if not (found := [path for path in notebooks if path.name.startswith(prefix)]):
            names = ", ".join(path.stem for path in notebooks)
            raise VaxxError(f"--only {part}: there is no such notebook. They are: {names}.")
        chosen.update(found)
    return sorted(chosen) or notebooks


def committed_corpus(path: Path) -> str:
    """The corpus of a notebook's saved outputs and readings, which is also its default."""
    return papermill.inspect_notebook(str(path)).get("corpus", {}).get("default", "").strip('"')


def needs_models(path: Path) -> bool:
    """Whether a notebook downloads a pretrained model whatever the profile."""
    return any("downloads" in _tags(cell) for cell in nbformat.read(path, as_version=4).cells)


def typed_parameters(notebooks: list[Path], given: Mapping[str, str]) -> dict[Path, dict[str, Any]]:
    """Each notebook's share of the `given` parameters, as the types that it declares.

    papermill would only warn of a misspelt name, and would pass "false" as a true string.
    """
    declared = {path: papermill.inspect_notebook(str(path)) for path in notebooks}
    known = sorted({*SHARED, *(name for names in declared.values() for name in names)} - {"out"})
    if unknown := sorted(set(given) - set(known)):
        raise VaxxError(
            f"-p {unknown[0]}: no such parameter. These notebooks take: {', '.join(known)}."
        )
    return {
        path: {
            name: _convert(name, text, names[name]["inferred_type_name"])
            for name, text in given.items()
            if name in names
        }
        for path, names in declared.items()
    }


def _convert(name: str, text: str, annotation: str) -> Any:
    try:
        if annotation == "bool":
            return TRUTH[text.lower()]
        if annotation.startswith("int") and int(text) < 1:
            raise ValueError(text)
        return int(text) if annotation.startswith("int") else text
    except (KeyError, ValueError) as error:
        wanted = "true or false" if annotation == "bool" else "a whole number above 0"
        raise VaxxError(f"-p {name} {text}: give {wanted}.") from error


def tidied(notebook: Any, original: Any) -> Any:
    """An executed notebook that reruns anywhere: it names neither our kernel nor our draft."""
    notebook.metadata = original.metadata
    for cell in notebook.cells:
        tags = _tags(cell)
        if cell.cell_type == "code":  # a finished progress bar leaves an empty output
            cell.outputs = [o for o in cell.outputs if o.get("data") != {"text/plain": ""}]
        cell.metadata = nbformat.from_dict({"tags": tags} if tags else {})
        if "injected-parameters" in tags:
            cell.source = re.sub(r"(?m)^out = .*\n?", "", cell.source)
    return notebook


def without(tag: str, notebook: Any) -> Any:
    """A notebook without the cells that have a tag."""
    cells = [cell for cell in notebook.cells if tag not in _tags(cell)]
    return nbformat.from_dict(notebook | {"cells": cells})


def refresh(path: Path, executed: Any) -> None:
    """Save an execution's outputs in the notebook itself, leaving its parameters as they were."""
    write_whole(nbformat.writes(without("injected-parameters", executed)).encode() + b"\n", path)


def _tags(cell: Any) -> list[str]:
    return cell.metadata.get("tags", [])
