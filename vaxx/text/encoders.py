"""Loading a Hugging Face encoder, and feeding it tweets."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import requests
import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError, LocalEntryNotFoundError
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    logging,
)
from transformers.utils import cached_file

from vaxx.data.manifest import checksum
from vaxx.exceptions import UnavailableResourceError, VaxxError
from vaxx.text.hardware import best_device
from vaxx.text.names import NLI
from vaxx.text.preprocessing import preprocess

CHARACTERS_PER_TOKEN = 40  # more than any token spans: the rest of a huge text is never read
UNUSED_PARTS = ("pooler.", "decoder.")
WEIGHT_FILES = ("*.safetensors", "*.bin")
TOKENIZER_FILES = ("tokenizer.json", "vocab.*", "*.model")
NETWORK_ERRORS = (
    requests.RequestException,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    ConnectionError,
    TimeoutError,
)
UNKNOWN_ARCHITECTURE_PATTERN = r"model type `(.+?)` but Transformers does not recognize"
TRUNCATED_DOWNLOAD_PATTERN = r"Consistency check failed|IncompleteRead|complete message body"
CORRUPT_FILE_PATTERN = r"SafetensorError|JSONDecodeError|PytorchStreamReader|EOF while parsing"
# transformers 5 defaults to the checkpoint's dtype. Mismatched shapes are reported by the caller.
LOAD_OPTIONS = {
    "dtype": torch.float32,
    "ignore_mismatched_sizes": True,
    "output_loading_info": True,
}

# Otherwise transformers asks an online service to convert any model that is in an older format.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"


@contextmanager
def _loading(
    name: str, revision: str | None = None, required_files: Sequence[str] = ()
) -> Iterator[None]:
    """Classify load errors. `required_files` holds glob patterns, of which one must be cached."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it warns about the heads and layers that we leave out
    # Only transformers 5 has this hook, and the "Loading weights" progress bar that it hides.
    set_tqdm_hook = getattr(logging, "set_tqdm_hook", lambda hook: None)
    previous_hook = set_tqdm_hook(
        lambda tqdm, args, kwargs: tqdm(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    except Exception as error:
        raise _translate_load_error(error, name, revision, required_files) from error
    finally:
        logging.set_verbosity(verbosity)
        set_tqdm_hook(previous_hook)


def _translate_load_error(
    error: Exception, name: str, revision: str | None, required_files: Sequence[str]
) -> VaxxError:
    """Return the `VaxxError` that explains `error`, or raise `error` if it is a defect."""
    causes, is_local = _get_exception_chain(error), os.path.exists(name)
    # The libraries raise built-in exception types for several causes, so the text identifies them.
    details = "\n".join(f"{type(cause).__name__}: {cause}" for cause in causes)
    if isinstance(error, ImportError):
        return UnavailableResourceError(
            f"The encoder {name!r} needs a package that is not installed: {_summarize_error(error)}"
        )
    is_incomplete = not is_local and _is_download_incomplete(name, revision, required_files)
    if any(isinstance(cause, GatedRepoError) for cause in causes) or (
        is_incomplete and _is_gated(name)
    ):
        return UnavailableResourceError(
            f"The encoder {name!r} is gated. Request access on its Hugging Face page, then run "
            "hf auth login or set HF_TOKEN."
        )
    if match := re.search(UNKNOWN_ARCHITECTURE_PATTERN, details):
        return VaxxError(
            f"The encoder {name!r} has model_type {match[1]!r}, an architecture that transformers "
            f"{metadata.version('transformers')} does not support. Choose another encoder, or run "
            "pip install --upgrade transformers (Flair requires a version below 5)."
        )
    if re.search(TRUNCATED_DOWNLOAD_PATTERN, details):
        return UnavailableResourceError(
            f"The download of the encoder {name!r} was truncated: a file is smaller than the "
            "server declared. Run again to retry it."
        )
    if is_incomplete or (not is_local and is_network_error(error)):
        return UnavailableResourceError(
            f"The encoder {name!r} could not be downloaded. "
            "Check its name and your connection, or give a directory that holds it."
        )
    if re.search(CORRUPT_FILE_PATTERN, details):
        remedy = f"Run hf download {name} --force-download."
        return VaxxError(
            f"A file of the encoder {name!r} is truncated or corrupt ({_summarize_error(error)}). "
            + ("Replace it with a complete copy." if is_local else remedy)
        )
    if isinstance(error, OSError | ValueError):
        return VaxxError(
            f"The encoder {name!r} could not be opened ({_summarize_error(error)}). "
            "Check its path, or replace its files with an intact copy."
        )
    raise error


def _get_exception_chain(error: BaseException | None) -> list[BaseException]:
    chain = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def is_network_error(error: BaseException | None) -> bool:
    """Return whether `error`, or an exception that caused it, is a failed network request."""
    # Depending on its version, huggingface_hub uses requests, httpx or httpx2.
    return any(
        isinstance(cause, NETWORK_ERRORS) or type(cause).__module__.startswith("httpx")
        for cause in _get_exception_chain(error)
    )


def _is_download_incomplete(name: str, revision: str | None, required_files: Sequence[str]) -> bool:
    """Return whether a hub model's cached snapshot matches none of `required_files`.

    For a file that has alternatives, transformers discards the network error and later raises an
    unrelated one, such as `TypeError`, so the exception does not show the cause.
    """
    if not required_files:
        return False
    try:
        config_path = cached_file(name, "config.json", revision=revision, local_files_only=True)
    except OSError as error:
        return is_network_error(error)
    snapshot = Path(str(config_path)).parent
    return not any(any(snapshot.glob(pattern)) for pattern in required_files)


def _is_gated(name: str) -> bool:
    """Ask the hub whether it refuses the weights, since transformers discards that error too."""
    try:
        get_hf_file_metadata(hf_hub_url(name, "model.safetensors"))
    except Exception as error:  # any other failure leaves the caller's own error to be reported
        return isinstance(error, GatedRepoError)
    return False


def _summarize_error(error: Exception) -> str:
    return textwrap.shorten(f"{type(error).__name__}: {error}", 200)


def version(name: str) -> Any:
    """What changes when a model's weights do: its files' checksums, or its hub revision."""
    return file_checksums(name) or hub_revision(name)


def file_checksums(name: str) -> list[str]:
    """The checksum of a file, or of each in a folder. Nothing, if there is no such path."""
    files = sorted(Path(name).glob("[!.]*")) if os.path.isdir(name) else [Path(name)]
    return [_checksum(f.resolve(), f.stat().st_mtime_ns) for f in files if os.path.isfile(f)]


@cache
def _checksum(path: Path, last_changed: int) -> str:
    return checksum(path)


@cache
def hub_revision(name: str) -> str | None:
    """The commit of a model on the hub, which this process then keeps to. None for a folder."""
    if os.path.exists(name):
        return None
    with _loading(name):
        config_path = cached_file(name, "config.json")
    # The hub's cache stores each file as snapshots/COMMIT/FILENAME.
    return Path(config_path).parent.name if config_path else None


def load_config(name: str, revision: str | None = None) -> Any:
    """An encoder's architecture, without its weights."""
    revision = revision or hub_revision(name)
    with _loading(name):
        return AutoConfig.from_pretrained(name, revision=revision)


def get_text_config(config: Any) -> Any:
    """Return the text encoder's configuration, which a composite model nests inside `config`."""
    if hasattr(config, "num_hidden_layers"):
        return config
    return getattr(config, "encoder", config).get_text_config()


def load_tokenizer(name: str, revision: str | None = None) -> Any:
    """An encoder's tokenizer."""
    revision = revision or hub_revision(name)
    with _loading(name, revision, TOKENIZER_FILES):
        tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
        # Without a vocabulary file, transformers 5 returns a tokenizer that maps all text to [UNK].
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise FileNotFoundError("the tokenizer has no vocabulary file")
    return tokenizer


def load_encoder(
    name: str, revision: str | None = None, layers: int | None = None, for_training: bool = False
) -> torch.nn.Module:
    """An encoder on the best device, with only its first `layers` layers if that is given.

    Of a model that also has a decoder, such as T5 or BART, it is the encoder alone.
    """
    revision = revision or hub_revision(name)
    config = load_config(name, revision)
    # ALBERT shares its layers' weights and some encoders end in a norm: they keep all layers.
    if layers is not None and config.model_type in ("bert", "roberta", "xlm-roberta", "camembert"):
        config.num_hidden_layers = layers
    # With dropout, torch's fused attention falls back to float32 on a processor.
    attention = "eager" if for_training and best_device().type == "cpu" else None
    with _loading(name, revision, WEIGHT_FILES):
        encoder, found = AutoModel.from_pretrained(
            name,
            config=config,
            revision=revision,
            attn_implementation=attention,
            **LOAD_OPTIONS,
        )
    if found["mismatched_keys"]:
        raise _mismatch(name, "some have another shape")
    if missing := sorted(key for key in found["missing_keys"] if not key.startswith(UNUSED_PARTS)):
        raise _mismatch(name, f"{len(missing)} are missing, such as {missing[0]}")
    if any(key.startswith("pooler.") for key in found["missing_keys"]):
        encoder.pooler = None  # it would give a random vector
    return (encoder.get_encoder() if config.is_encoder_decoder else encoder).to(best_device())


def load_classifier(name: str, revision: str | None) -> torch.nn.Module:
    """A model that was trained to classify pairs of sentences, on the best device."""
    with _loading(name, revision, WEIGHT_FILES):
        model, found = AutoModelForSequenceClassification.from_pretrained(
            name, revision=revision, **LOAD_OPTIONS
        )
    if found["mismatched_keys"]:
        raise _mismatch(name, "some have another shape")
    if found["missing_keys"]:
        raise VaxxError(
            f"{name!r} is no inference model: it has no weights for "
            f"{min(found['missing_keys'])}. "
            f"Name one that was trained on NLI, such as {NLI}."
        )
    return model.to(best_device())


def is_uncased(tokenizer: Any) -> bool:
    """Whether a model knows only lower case. GilBERTo does, yet its tokenizer keeps capitals."""
    tokens = tokenizer.convert_ids_to_tokens(range(min(len(tokenizer), 20_000)))
    capitals = sum(token.isalpha() and token != token.lower() for token in tokens if token)
    return "uncased" in Path(tokenizer.name_or_path).name or capitals < len(tokens) / 1000


def length_limit(config: Any, max_length: int) -> int:
    """How many tokens to read: `max_length`, or what the encoder can take."""
    # RoBERTa reserves two positions. T5 and XLNet have no limit.
    positions = getattr(get_text_config(config), "max_position_embeddings", -1)
    return min(max_length, positions - 2) if positions > 0 else max_length


def token_ids(
    tokenizer: Any,
    config: Any,
    texts: Any,
    steps: Sequence[str],
    max_length: int,
    second: str | None = None,
) -> list[list[int]]:
    """Each tweet's subwords, cut to fit, and then those of a `second` sentence if there is one."""
    limit = length_limit(config, max_length)
    prepared = preprocess(texts, steps).to_pylist()
    prepared = [" ".join(text[: CHARACTERS_PER_TOKEN * limit].split()) for text in prepared]
    sides = [prepared] if second is None else [prepared, [second] * len(prepared)]
    if is_uncased(tokenizer):
        sides = [[text.lower() for text in side] for side in sides]
    # A post that spells out a marker, such as </s>, must not end its sentence there.
    options = {"truncation": "only_first", "max_length": limit, "split_special_tokens": True}
    ids = tokenizer(*sides, **options)["input_ids"] if prepared else []
    return [tokens or [tokenizer.pad_token_id or 0] for tokens in ids]


def padded(batch: Sequence[list[int]], encoder: torch.nn.Module) -> dict[str, torch.Tensor]:
    """The inputs of one batch."""
    width, filler = (
        max(map(len, batch)),
        getattr(get_text_config(encoder.config), "pad_token_id", None) or 0,
    )
    ids = [tokens + [filler] * (width - len(tokens)) for tokens in batch]
    mask = torch.arange(width) < torch.tensor([len(tokens) for tokens in batch])[:, None]
    return {
        "input_ids": torch.tensor(ids, device=encoder.device),
        "attention_mask": mask.long().to(encoder.device),
    }


def mean_state(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The mean of each tweet's hidden states, without its padding."""
    return (states.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def _mismatch(name: str, detail: str) -> VaxxError:
    return VaxxError(
        f"The weights of the encoder {name!r} do not match the class that its config.json names: "
        f"{detail}. It would run partly at random. Mend its model_type, or choose another."
    )
