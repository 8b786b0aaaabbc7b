"""Keeping results the same whatever the number of cores."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  its own copy of BLAS must be loaded before we look for it
from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

_BLAS = ThreadpoolController().select(user_api="blas")
T = TypeVar("T")


@contextmanager
def one_thread() -> Iterator[None]:
    """Do NumPy's linear algebra on one thread. It works as a decorator too.

    A sum that is split over threads rounds differently, and the models that are trained on its
    result magnify that.
    """
    with _BLAS.limit(limits=1):
        yield


def in_threads(call: Callable[[Any], T], items: Iterable[Any], threads: int) -> list[T]:
    """What `call` gives for each item, in order."""
    # The limit is the whole process's, so it is set here and not left to the threads.
    with one_thread() if threads != 1 else nullcontext():
        return Parallel(threads, require="sharedmem")(map(delayed(call), items))
