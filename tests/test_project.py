"""Promises about the repository itself."""

import ast
import re

import nbformat
import pandas as pd
import pytest

import vaxx
from vaxx.cli.notebooks import committed_corpus, find_notebooks
from vaxx.data.locations import PACKAGE, PROJECT
from vaxx.evaluation.published import SCORES

LAYERS = [
    ["__main__"],
    ["cli"],
    ["course"],
    ["evaluation", "analysis"],
    ["systems"],
    ["text", "network", "traits"],
    ["model_selection"],
    ["estimator"],
    ["data"],
    ["io"],
    ["labels", "cache", "exceptions", "progress", "threads"],
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imported(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def course_names():
    return [
        name.rpartition(".")[2] for name in imported((PACKAGE / "course/__init__.py").read_text())
    ]


def test_imports_point_down_and_never_sideways():
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imported(path.read_bytes()):
            package, _, part = name.partition(".")
            part = part.partition(".")[0]
            if package == "vaxx" and part != own:  # a public name is in no layer, so it fails too
                assert DEPTH.get(part, 0) > DEPTH[own], f"{path.name} imports {name}"


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_notebooks_import_only_public_names(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    ours = {name for cell in cells for name in imported(cell.source) if name.startswith("vaxx")}
    assert ours <= {"vaxx", *(f"vaxx.course.{name}" for name in course_names())}


def test_the_manual_lists_every_public_name():
    listed = re.findall(r"`(\w+)", (PROJECT / "docs/python.md").read_text("utf-8"))
    assert not {*vaxx.__all__, *course_names()} - set(listed)


def test_every_public_name_has_a_docstring():
    for name in set(vaxx.__all__) - {"STANCES"}:
        assert getattr(vaxx, name).__doc__, name
    for path in PACKAGE.rglob("*.py"):
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
                assert ast.get_docstring(node), f"{path.name}: {node.name}"


@pytest.mark.parametrize("path", find_notebooks(), ids=lambda path: path.stem)
def test_committed_notebooks_are_executed_and_clean(path):
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert cells[0].metadata["tags"] == ["parameters"] and all(c.execution_count for c in cells)
    outputs = [output for cell in cells for output in cell.outputs]
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert committed_corpus(path) in str(outputs)


def test_no_tracked_file_names_a_machines_path(tracked_text):
    for path, text in tracked_text.items():
        assert not re.search(
            r"(?<![\w.])/(home|root|work|tmp|Users|opt)/|(site|dist)-packages/", text
        ), path


def test_links_between_pages_lead_somewhere(tracked_text):
    for path, text in tracked_text.items():
        for link in (
            re.findall(r"\]\(([\w./-]+)[#)]", text) if path.suffix in (".md", ".ipynb") else []
        ):
            assert (path.parent / link).exists(), f"{path.name}: {link}"


def test_the_readmes_table_is_the_reports():
    def scores(report, number):
        table = pd.read_csv(PROJECT / f"reports/{report}/{number}_scores.csv")
        return table[table["split"] == "test"].set_index(["language", "system", "track"])

    columns = [("vaxxstance", "eu"), ("vaxxstance", "es"), ("cic-es", "es")]
    readme = (PROJECT / "README.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| `?(.+?)`? \((.*)\) \| (text|context|zero-shot) \|(.*)\|$", readme)
    assert len(rows) >= 12
    for name, note, track, cells in rows:
        for (corpus, language), cell in zip(columns, cells.split("|"), strict=True):
            if note == "published":
                figures = SCORES.get((corpus, language), [])
                expected = [
                    f"{p.score:.2f}" for p in figures if (p.system, p.track) == (name, track)
                ]
            elif (corpus, "fine-tuned" in note) == ("cic-es", True):
                expected = []
            else:
                report = ("paper", "04") if "fine-tuned" in note else ("standard", "06")
                found = scores(f"{corpus}/{report[0]}", report[1])
                found = found[found.index == (language, name, track)].itertuples()
                expected = [f"{row.score:.1f} [{row.low:.1f}, {row.high:.1f}]" for row in found]
            assert cell.strip() == "".join(expected), (name, note, corpus, language)
    for (corpus, _), figures in SCORES.items():
        best = max(figure.score for figure in figures if figure.track == "text")
        assert corpus != "vaxxstance" or f"{best:.2f}" in readme


def test_the_readmes_claims_are_the_reports():
    def table(name):
        paths = sorted(PROJECT.glob(f"reports/*/standard/{name}.csv"), reverse=True)
        return pd.concat(map(pd.read_csv, paths))

    readme, findings = (PROJECT / "README.md").read_text("utf-8"), table("06_comparisons")
    wins = findings[
        findings["finding"].str.contains(" beats ") & ~findings["where"].str.contains("mean")
    ]
    assert wins.groupby("finding")["where"].agg(list).to_dict() == {
        "stack beats best-text": [
            "vaxxstance, Basque, cv",
            "vaxxstance, Spanish, cv",
            "cic-es, Spanish, cv",
        ],
        "stack beats sqyqp-mlp": ["vaxxstance, Basque, cv"],
    }
    against = findings[findings["finding"].str.endswith("apart from WordUp")]
    assert len(against) == 6 and (against["difference"] > 0).sum() == 5
    ablation = table("06_ablation").pivot(index="corpus", columns="stack", values="score")
    assert (ablation["without author"] > ablation["without the network"]).tolist() == [True] * 3
    text = table("06_shortcuts_es").query("system == 'best-text'").iloc[0]
    assert f"{text['cv'][:4]} falls to {text['cv, without lopsided months'][:4]}" in readme
