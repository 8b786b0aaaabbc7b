import glob
import os
import re
import shutil
import subprocess
import time
from importlib.util import find_spec

import pytest

import vaxx
from vaxx.cli.main import main
from vaxx.data.locations import PROJECT


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("flair") and not find_spec("flair"):
            item.add_marker(pytest.mark.skip(reason='requires Flair: pip install ".[flair]"'))
        if item.path.name == "test_real_data.py" and not os.environ.get("VAXX_DATA"):
            item.add_marker(pytest.mark.skip(reason="set VAXX_DATA to run the real-data checks"))


@pytest.fixture(scope="session")
def demo():
    return vaxx.load_corpus("demo", "en")


@pytest.fixture
def cases():
    """Invented files: `faults` that were once misread, and a study as `released` in 0.1.0."""
    return PROJECT / "tests" / "cases"


@pytest.fixture
def empty_cache(tmp_path_factory, monkeypatch):
    """Start from an empty cache. Call it to empty the cache again."""

    def empty():
        monkeypatch.setenv("VAXX_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        return folder

    empty()
    return empty


@pytest.fixture
def write(tmp_path):
    """Save text or bytes as a file, and return its path."""

    def save(content, name="file.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def contents(tmp_path):
    """Read every file that the test's folder now holds."""
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.fixture
def command(capfd):
    """Run `vaxx ...` in this process, and return its exit status with all that it printed."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capfd.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture
def await_figure():
    """Wait until a running `vaxx run` has drawn a figure in its draft inside `folder`."""

    def wait(run, folder):
        # Unlike Path.glob in Python 3.11, this survives a folder that vanishes during the search.
        while not glob.glob(".draft-*/**/*.png", root_dir=folder, recursive=True):
            assert run.poll() is None, "The run ended before it drew a figure."
            time.sleep(0.05)

    return wait


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with an untrained two-layer BERT that spells words out."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("encoder")
    letters = "abcdefghijklmnopqrstuvwxyz"
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "poison", "safe", "report"]
    vocabulary += [*letters, *(f"##{letter}" for letter in letters)]
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")
    BertTokenizerFast(str(folder / "vocab.txt"), model_max_length=128).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 128}
    config = BertConfig(
        vocab_size=len(vocabulary), num_hidden_layers=2, num_attention_heads=2, **sizes
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny_nli(tiny_encoder, tmp_path_factory):
    """A folder with an untrained inference model of the same kind."""
    import torch
    from transformers import BertForSequenceClassification

    folder = shutil.copytree(tiny_encoder, tmp_path_factory.mktemp("nli") / "model")
    verdicts = dict(enumerate(["NEUTRAL", "CONTRADICTION", "ENTAILMENT"]))
    torch.manual_seed(0)
    model = BertForSequenceClassification.from_pretrained(folder, id2label=verdicts)
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.3) if weights.ndim == 2 else None
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tracked_text():
    """The text of every file of ours that git tracks, without the notebooks' pictures."""
    listed = subprocess.run(["git", "ls-files"], cwd=PROJECT, capture_output=True, text=True)
    if listed.returncode:
        pytest.skip("not a git checkout")
    paths = [
        PROJECT / name for name in listed.stdout.splitlines() if not name.startswith("tests/cases/")
    ]
    return {
        path: re.sub(r'"image/png": "[^"]*"', "", path.read_text("utf-8"))
        for path in paths
        if path.exists() and path.suffix != ".png"
    }
