"""Imports are declared, optional dependencies are optional, and no private API is used."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import metadata

import numpy as np
from sklearn.linear_model import LogisticRegression

from vaxx.data.locations import PACKAGE, PROJECT
from vaxx.estimator import make_logistic_regression

WITHOUT_FLAIR_SCRIPT = """
import pydoc, sys
sys.modules["flair"] = None
import vaxx
from vaxx import *
from vaxx.course import get_profile, line_up, results_table, run_rows

assert "FlairLSTM" in pydoc.render_doc(vaxx)
corpus = load_corpus("demo", "en")
rows = line_up(get_profile("quick", "demo"), corpus)
print(results_table(run_rows(rows, corpus, 2)).attrs["note"])
"""


def get_source_nodes():
    return [
        node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
    ]


def normalize_distribution_name(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


def test_every_imported_package_is_declared():
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = set(map(normalize_distribution_name, project["dependencies"]))
    modules = set()
    for node in get_source_nodes():
        if isinstance(node, ast.Import):
            modules.update(alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules.add(node.module.partition(".")[0])
    optional_modules = {"flair", "distributed"}
    version_specific_modules = {"backports", "compression"}
    modules -= {"vaxx", *sys.stdlib_module_names, *optional_modules, *version_specific_modules}
    distributions = metadata.packages_distributions()
    for module in modules:
        assert declared & set(map(normalize_distribution_name, distributions[module])), module


def test_private_attributes_are_defined_in_the_package():
    defined = {"_replace", "_asdict", "_fields"}  # the documented API of named tuples
    accessed = set()
    for node in get_source_nodes():
        if isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Attribute) and re.match(r"_[^_]", node.attr):
            (defined if ast.unparse(node.value) == "self" else accessed).add(node.attr)
    assert not accessed - defined


def test_without_flair_the_package_imports_and_names_the_skipped_row():
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_FLAIR_SCRIPT], text=True)
    assert "Not run: lstm-char-tiny." in output and ".[flair]" in output


def test_make_logistic_regression_equals_scikit_learn_without_warning(recwarn):
    features, labels = np.random.default_rng(0).normal(size=(60, 4)), np.arange(60) % 3
    model = make_logistic_regression(0.03).fit(features, labels)
    assert not recwarn
    expected = LogisticRegression(C=0.03).fit(features, labels)
    np.testing.assert_allclose(model.coef_, expected.coef_)
