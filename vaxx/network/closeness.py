"""How close a user is, in hops, to the authors of each stance."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, cpu_count, delayed

from vaxx.data.context import Context
from vaxx.data.ids import as_ids, build_handle_aliases, has_handles, resolve_users, user_keys
from vaxx.exceptions import VaxxError
from vaxx.labels import Classes, label_codes, label_set
from vaxx.network.base import Authors, NetworkSource

NO_PATH = 100  # the distance that the papers give to users with no path between them
MAX_THREADS = 8  # each holds about 200 bytes per user


def stance_closeness(
    edges: pd.DataFrame,
    labelled: pd.DataFrame,
    users: Any,
    directed: bool = False,
    classes: Classes | None = None,
) -> pd.DataFrame:
    """For each of `users` and each class, the mean of 1/d² over that class's authors.

    `edges` has the columns `source` and `target`, and `labelled` has `user_id` and `label`. d
    counts hops from the user to the author, and is 100 where there is no path. A user is left out
    of their own mean, so their own label cannot leak; a mean over nobody is 0. An author of two
    classes counts for both. The columns are `classes`, by default the label set of `labelled`.

    >>> edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    >>> labelled = pd.DataFrame({"user_id": ["b", "c"], "label": ["AGAINST", "FAVOR"]})
    >>> stance_closeness(edges, labelled, ["a"]).loc["a"].tolist()
    [1.0, 0.25, 0.0]
    """
    if not {"source", "target"} <= set(edges) or not {"user_id", "label"} <= set(labelled):
        raise VaxxError("edges needs source and target columns; labelled needs user_id and label.")
    ends = pa.table({end: as_ids(edges[end]) for end in ("source", "target")}).drop_null()
    both = pa.chunked_array(ends["source"].chunks + ends["target"].chunks, pa.large_string())
    encoded = both.combine_chunks().dictionary_encode()
    spellings = pd.array(encoded.dictionary, "str")
    assume_handles = has_handles(spellings, labelled)
    numbers, ids = pd.factorize(user_keys(spellings, assume_handles))
    source, target = np.split(numbers.astype(np.int32)[encoded.indices.to_numpy()], 2)
    users = as_ids(list(users) if isinstance(users, set) else users)
    classes = label_set(labelled["label"]) if classes is None else classes
    aliases = build_handle_aliases(ids)
    keys, authors = (
        resolve_users(v, aliases, assume_handles) for v in (users, labelled["user_id"])
    )
    labelled = labelled.assign(user_id=authors.array)
    values = _closeness(source, target, ids, labelled, keys, classes, directed)
    return pd.DataFrame(values, pd.Index(users, name="user_id"), list(classes))


def context_closeness(
    context: Context,
    relation: str | None,
    labelled: pd.DataFrame,
    users: Any,
    classes: Classes,
    directed: bool = False,
) -> np.ndarray:
    """The same values from a Context: on one relation, or on all of them together."""
    graph = context.graph(relation).tocoo()
    labelled = labelled.assign(user_id=context.resolve_users(labelled["user_id"]).array)
    users = context.resolve_users(users)
    return _closeness(graph.row, graph.col, context.ids, labelled, users, classes, directed)


class Closeness(NetworkSource):
    """The papers' closeness over all relations together, as a source of evidence."""

    def _learn(self, authors: Authors) -> None:
        users = self.context.ids.take(authors.rows)
        self.labelled_ = pd.DataFrame({"user_id": users, "label": authors.labels})

    def _support(self, rows: np.ndarray) -> np.ndarray:
        users = self.context.ids.take(rows)
        return context_closeness(self.context, None, self.labelled_, users, self.seen_)


def _closeness(
    source: np.ndarray,
    target: np.ndarray,
    ids: pd.Index,
    labelled: pd.DataFrame,
    users: Any,
    classes: Classes,
    directed: bool,
) -> np.ndarray:
    from vaxx.network.search import WIDTH, compact_graph, search  # numba is slow to import

    users, authors = pd.Index(user_keys(users)), user_keys(labelled["user_id"])
    known = authors.notna().to_numpy() & labelled["label"].notna().to_numpy()
    # Users and authors share one sorted numbering, so the order of the rows changes nothing.
    people = pd.Index(authors[known]).append(users).dropna().unique().sort_values()
    sets = np.zeros((len(people) + 1, len(classes)), bool)  # the last row is for unknown users
    sets[people.get_indexer(authors[known]), label_codes(labelled["label"][known], classes)] = True

    everyone, wanted = (pa.array(pd.Series(each), pa.large_string()) for each in (ids, people))
    person = pc.index_in(everyone, wanted).fill_null(-1).to_numpy()
    # The search spreads outwards from the authors, so it follows each edge backwards.
    start, end = (np.array(side, np.int32) for side in (target, source))
    number, spans, neighbours = compact_graph(start, end, person >= 0, bool(directed))
    slot = person[number >= 0].astype(np.int32)
    sources = np.flatnonzero(sets[slot].any(axis=1))
    sources = sources[np.argsort(slot[sources])]
    batches = [sources[i : i + WIDTH] for i in range(0, len(sources), WIDTH)]
    threads = max(1, min(len(batches), cpu_count(), MAX_THREADS))
    sums, reached = np.zeros(sets.shape), np.zeros(sets.shape, int)
    for batch_sums, batch_reached in Parallel(threads, require="sharedmem", return_as="generator")(
        delayed(search)(spans, neighbours, batch, sets[slot[batch]], slot) for batch in batches
    ):
        sums[: len(batch_sums)] += batch_sums
        reached[: len(batch_sums)] += batch_reached
    others = sets.sum(axis=0) - sets
    means = (sums + (others - reached) / NO_PATH**2) / np.maximum(others, 1)
    return means[people.get_indexer(users)]
