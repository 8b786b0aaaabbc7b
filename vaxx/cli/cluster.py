"""The connection to a Dask cluster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from joblib import parallel_config

from vaxx.exceptions import VaxxError


@contextmanager
def connect_to_cluster(address: str | None) -> Iterator[Any]:
    """Yield a client of the Dask scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
        client.wait_for_workers(1, timeout=60)
    except ImportError as error:
        raise VaxxError('--scheduler needs Dask: run pip install ".[cluster]".') from error
    except (OSError, ValueError) as error:
        raise VaxxError(
            f"{address}: no Dask scheduler with a worker answers there. Start them, or check it."
        ) from error
    with client:
        yield client


def use_cluster(client: Any, model: Any) -> AbstractContextManager[Any]:
    """Make the cluster of `client`, if any, joblib's backend. `model` is sent to it once."""
    if client is None:
        return nullcontext()
    return parallel_config(backend="dask", client=client, scatter=[model])
