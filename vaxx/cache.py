"""Results kept on disk between runs. Deleting the folder loses nothing but time.

A key covers a model's settings, its data, the libraries' versions and the source files that compute
it. We cannot see when someone else's code changes, so whatever holds any gets no key, and is
computed afresh each time.
"""

import inspect
import logging
import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import sha1
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import diskcache
import numpy as np
import pandas as pd
import platformdirs

SHELF_BYTES = 4 * 2**30  # past this, a shelf's oldest entries go
MOST_KEPT = 2000  # a prediction on more texts is no experiment, and would only flood the cache
LIBRARIES = (
    "flair gensim networkx numba numpy pandas papermill pyarrow scikit-learn scipy simplemma "
    "tokenizers torch transformers vaxx xgboost xgboost-cpu"
)
TRUSTED = ("vaxx", "builtins", "numpy", "pandas", "scipy", "sklearn", "xgboost")
# The layers that compute each layer's results. Code anywhere else depends on the whole package.
BASE = ("estimator.py", "model_selection", "data", "io", "labels.py", "cache.py", "threads.py")
EVIDENCE = ("text", "network", "traits")
COMPUTED_BY = {name: (name, *BASE) for name in EVIDENCE} | {
    "systems": ("systems", *EVIDENCE, *BASE),
    "estimator": BASE,
}
PACKAGE = Path(__file__).parent
_SOURCE_DATES = {path: path.stat().st_mtime_ns for path in sorted(PACKAGE.rglob("*.py"))}
_seconds_saved = 0.0
T = TypeVar("T")


class Entry(NamedTuple):
    """A stored result, and the processor time that it took."""

    value: Any
    seconds: float


class _NoKey(Exception):
    """Something could change without our seeing it."""


def cache_key(*things: Any) -> str | None:
    """A digest of estimators, tables and plain values, or None if they must not be cached."""
    try:
        # After an edit, this process may be running either the old code or the new.
        if any(path.stat().st_mtime_ns != date for path, date in _SOURCE_DATES.items()):
            return None
        return sha1(repr([library_versions(), _describe(things)]).encode()).hexdigest()
    except (_NoKey, FileNotFoundError):
        return None


def remember(
    key: str | None, compute: Callable[[], T], shelf: str = "results", store: bool = True
) -> T:
    """The result stored under `key`. A missing one is computed, and with `store` it is kept."""
    if key is None:
        return compute()
    if entry := recall([key], shelf).get(key):
        charge(entry.seconds)
        return entry.value
    start = work_clock()
    value = compute()
    if store:
        keep({key: Entry(value, work_clock() - start)}, shelf)
    return value


def recall(keys: Iterable[str], shelf: str = "results") -> dict[str, Entry]:
    """The entries stored under those of `keys` that are known."""
    found = {}
    with _upkeep():
        store = _open(cache_folder() / shelf)
        for key in keys:
            if (data := store.get(key)) is not None:
                found[key] = Entry(*pickle.loads(zlib.decompress(data)))
    return found


def keep(entries: Mapping[str, Entry], shelf: str = "results") -> None:
    """Store entries by key."""
    with _upkeep():
        store = _open(cache_folder() / shelf)
        store.cull()
        with store.transact():
            for key, entry in entries.items():
                # zlib is here for its checksum: a damaged entry must never pass for a result.
                store[key] = zlib.compress(pickle.dumps(tuple(entry)), level=0)


def forget(key: str, shelf: str) -> None:
    """Remove an entry, if there is one."""
    with _upkeep():
        _open(cache_folder() / shelf).delete(key)


def worth_keeping(text_count: int) -> bool:
    """Whether to keep the vectors of a prediction on this many texts."""
    return text_count <= MOST_KEPT


def work_clock() -> float:
    """Processor seconds so far, as though nothing had been cached."""
    return time.process_time() + _seconds_saved


def charge(seconds: float) -> None:
    """Put on the work clock what a recalled result first cost."""
    global _seconds_saved
    _seconds_saved += seconds


def cache_folder() -> Path:
    """The folder that VAXX_CACHE names, or else the user's own cache folder."""
    return Path(os.environ.get("VAXX_CACHE") or platformdirs.user_cache_dir("vaxx")).expanduser()


@cache
def library_versions() -> dict[str, str]:
    """The version of each installed library that can change a result."""
    versions = {}
    for name in LIBRARIES.split():
        with suppress(metadata.PackageNotFoundError):  # XGBoost goes by either name
            versions[name] = metadata.version(name)
    return versions


@cache
def _open(folder: Path) -> diskcache.Cache:
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return diskcache.Cache(str(folder), size_limit=SHELF_BYTES, cull_limit=0)


@contextmanager
def _upkeep() -> Iterator[None]:
    """Work on the cache. It is off the work clock, and its failure only means a result is lost."""
    start = time.process_time()
    try:
        yield
    except Exception as error:
        _complain(cache_folder(), type(error).__name__)
    finally:
        charge(start - time.process_time())


@cache  # once is enough
def _complain(folder: Path, cause: str) -> None:
    logging.getLogger("vaxx").warning(
        f"The cache in {folder} is damaged or cannot be written ({cause}), so results are computed "
        "afresh. If this recurs, delete that folder or point VAXX_CACHE at another."
    )


def _describe(thing: Any) -> Any:
    """Plain values that differ whenever `thing` does."""
    if thing is None or type(thing) in (str, bytes, int, float, bool):
        return thing
    if isinstance(thing, np.generic | Path):
        return repr(thing)
    if type(thing) in (list, tuple):
        return [_describe(item) for item in thing]
    if type(thing) is dict:
        return {"dict": _describe(list(thing.items()))}
    if isinstance(thing, pd.DataFrame | pd.Series):
        table = pd.DataFrame(thing)
        if any(dtype.kind == "O" and dtype != "str" for dtype in table.dtypes):
            raise _NoKey  # such a column can hold anything
        rows = pd.util.hash_pandas_object(table, index=True).to_numpy()
        return [list(table.dtypes.astype(str).items()), table.index.names, _describe(rows)]
    if isinstance(thing, np.ndarray):
        if thing.dtype == object:
            return _describe(thing.tolist())
        return [str(thing.dtype), thing.shape, sha1(thing.tobytes()).hexdigest()]
    if inspect.isclass(thing) or inspect.isroutine(thing):
        return _describe_code(thing)
    return [_describe_code(type(thing)), _describe_object(thing)]


def _describe_object(thing: Any) -> Any:
    """An estimator is its settings. A `fingerprint` adds what they only point to, such as files."""
    if not hasattr(thing, "get_params"):
        if getattr(thing, "fingerprint", None) is None:
            raise _NoKey
        return _describe(thing.fingerprint)
    if any(name.endswith("_") and not name.startswith("_") for name in vars(thing)):
        raise _NoKey  # it is already fitted, and its settings do not say to what
    return _describe([thing.get_params(deep=False), getattr(thing, "fingerprint", None)])


def _describe_code(code: Any) -> list[str]:
    module, name = getattr(code, "__module__", None) or "", code.__name__
    package, layer = f"{module}.".split(".")[:2]
    if package not in TRUSTED or getattr(sys.modules.get(module), name, None) is not code:
        raise _NoKey
    return [module, name, _source_digest(layer) if package == "vaxx" else ""]


@cache
def _source_digest(layer: str) -> str:
    digest, layers = sha1(), COMPUTED_BY.get(layer)
    for path in _SOURCE_DATES:
        if layers is None or path.relative_to(PACKAGE).parts[0] in layers:
            digest.update(path.read_bytes())
    return digest.hexdigest()
