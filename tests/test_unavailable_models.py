"""Only an unavailable download or optional dependency turns a model into a "Not run" row."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import requests
import torch

import vaxx
from vaxx.course.profiles import PROFILES
from vaxx.course.rows import Row, download, line_up
from vaxx.course.selection import NotRun, run_rows
from vaxx.exceptions import UnavailableResourceError
from vaxx.text.embeddings import FixedEmbedding
from vaxx.text.encoders import hub_revision, load_encoder, load_tokenizer


def make_failing_function(error):
    def raise_error(*args, **kwargs):
        raise error

    return raise_error


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """An empty Hugging Face cache, in offline mode."""
    # transformers 4 has its own copies of these settings.
    monkeypatch.setattr("transformers.utils.hub.TRANSFORMERS_CACHE", str(tmp_path), raising=False)
    monkeypatch.setattr("transformers.utils.hub._is_offline_mode", True, raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path


@pytest.fixture
def cached_snapshot(hub_cache, tiny_encoder):
    """The directory of the cached hub model `owner/tiny`."""
    repository, revision = hub_cache / "models--owner--tiny", "a" * 40
    (repository / "refs").mkdir(parents=True)
    (repository / "refs/main").write_text(revision)
    return shutil.copytree(tiny_encoder, repository / "snapshots" / revision)


@pytest.mark.parametrize("error_type", [ValueError, OSError, ImportError, vaxx.VaxxError])
def test_run_rows_propagates_errors_with_row_name(demo, error_type):
    rows = {"mine": Row(make_failing_function(error_type("defect")))}
    with pytest.raises(error_type, match="(?s)defect.*'mine'"):
        run_rows(rows, demo, 3)


def test_rows_that_need_a_topic_are_skipped_without_being_constructed(demo):
    corpus = replace(demo, topic=None, train=demo.train.drop(columns="target", errors="ignore"))
    all_rows = line_up(PROFILES["standard"], corpus)
    rows = {
        name: all_rows[name]._replace(make=make_failing_function(AssertionError()))
        for name in ("frozen-nli", "topic-ensemble")
    }
    assert all("`topic`" in result.reason for result in run_rows(rows, corpus, 3).values())


def test_uncached_hub_model_is_not_run_when_offline(hub_cache, demo):
    results = run_rows({"absent": vaxx.FrozenEncoder("owner/absent")}, demo, 3)
    assert isinstance(results["absent"], NotRun) and "downloaded" in results["absent"].reason


@pytest.mark.parametrize("load", [load_encoder, load_tokenizer])
def test_incomplete_download_is_unavailable(cached_snapshot, load):
    for path in cached_snapshot.iterdir():
        if path.name != "config.json":
            path.unlink()
    with pytest.raises(UnavailableResourceError):
        load("owner/tiny")


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize("filename", ["config.json", "model.safetensors"])
def test_corrupt_model_is_not_unavailable(cached_snapshot, is_local, filename):
    (cached_snapshot / filename).write_bytes(b"corrupt")
    with pytest.raises(vaxx.VaxxError) as caught:
        load_encoder(str(cached_snapshot) if is_local else "owner/tiny")
    assert caught.type is vaxx.VaxxError


@pytest.mark.parametrize("is_local", [True, False])
@pytest.mark.parametrize(
    "filename", ["config.json", "tokenizer.json", "model.safetensors", "pytorch_model.bin"]
)
def test_truncated_file_is_reported_with_its_remedy(cached_snapshot, is_local, filename):
    path = cached_snapshot / filename
    if filename == "pytorch_model.bin":
        torch.save(load_encoder(str(cached_snapshot)).state_dict(), path)
        (cached_snapshot / "model.safetensors").unlink()
    path.write_bytes(path.read_bytes()[:-100])
    remedy = "complete copy" if is_local else "--force-download"
    with pytest.raises(vaxx.VaxxError, match=f"truncated.*{remedy}"):
        download(str(cached_snapshot) if is_local else "owner/tiny")


@pytest.mark.parametrize("is_local", [True, False])
def test_unknown_architecture_is_named(cached_snapshot, is_local):
    (cached_snapshot / "config.json").write_text(json.dumps({"model_type": "future-bert"}))
    with pytest.raises(vaxx.VaxxError, match="'future-bert'.*--upgrade transformers"):
        download(str(cached_snapshot) if is_local else "owner/tiny")


def test_hub_revision_is_the_commit_of_the_snapshot(cached_snapshot):
    hub_revision.cache_clear()
    assert hub_revision("owner/tiny") == "a" * 40
    assert hub_revision(str(cached_snapshot)) is None


def test_local_model_without_weights_is_not_unavailable(cached_snapshot):
    (cached_snapshot / "model.safetensors").unlink()
    for path in (cached_snapshot, cached_snapshot / "absent"):
        with pytest.raises(vaxx.VaxxError) as caught:
            load_encoder(str(path))
        assert caught.type is vaxx.VaxxError


@pytest.mark.flair
@pytest.mark.parametrize(
    ("error", "is_unavailable"),
    [
        (requests.ConnectionError(), True),
        (OSError("HEAD request failed for url x with status code 404."), True),
        (ModuleNotFoundError("No module named 'gensim'"), True),
        (ImportError("cannot import name 'misspelt'"), False),
        (OSError("Not a gzipped file"), False),
        (ValueError("invalid vector"), False),
    ],
)
def test_flair_errors_are_classified_by_cause(monkeypatch, error, is_unavailable):
    monkeypatch.setattr("vaxx.text.embeddings.WordEmbeddings", make_failing_function(error))
    with pytest.raises((vaxx.VaxxError, type(error))) as caught:
        FixedEmbedding("word:eu")
    assert (caught.type is UnavailableResourceError) == is_unavailable


@pytest.mark.flair
def test_language_without_flair_model_is_unavailable_but_missing_file_is_not(tmp_path):
    with pytest.raises(UnavailableResourceError):
        FixedEmbedding("flair:zu")
    with pytest.raises(ValueError) as caught:
        FixedEmbedding(f"flair:{Path(tmp_path, 'absent.pt')}")
    assert caught.type is not UnavailableResourceError
