"""What is known about users: the graph of each relation, and the accounts."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from vaxx.cache import cache_key
from vaxx.data.ids import as_ids, build_handle_aliases, has_handles, resolve_users, user_keys
from vaxx.exceptions import VaxxError


class Context:
    """The network and the user table. It holds no labels, and never changes.

    `edges` maps each relation's name to a table with the columns `source`, `target` and,
    optionally, `weight`. A lone table is one relation. Repeated edges add up; self-loops are
    dropped.

    Ids are case-sensitive, while handles match whatever their @ and case. The users are handles if
    one of them starts with @, or if one is a handle that wrote any of `posts`, of which nothing
    else is read.

    >>> context = Context({"friend": pd.DataFrame({"source": ["a"], "target": ["b"]})})
    >>> context.has_edge(["b", "z"]).tolist()
    [True, False]
    """

    def __init__(
        self,
        edges: Mapping[str, pd.DataFrame] | pd.DataFrame | None = None,
        users: pd.DataFrame | None = None,
        posts: pd.DataFrame | None = None,
    ) -> None:
        tables = {"edges": edges} if isinstance(edges, pd.DataFrame) else dict(edges or {})
        tables = {name: _clean(name, tables[name]) for name in sorted(tables)}
        ends = [table[end] for table in tables.values() for end in ("source", "target")]
        endpoints = pd.concat(ends or [as_ids([])], ignore_index=True)
        spelling_codes, spellings = pd.factorize(endpoints)
        accounts = users["user_id"] if users is not None and "user_id" in users else []
        self._has_handles = any(
            has_handles(ids, posts) for ids in (spellings, accounts) if len(ids)
        )
        # Users are numbered in the order of their ids, so the order of the edges changes nothing.
        user_codes, self._ids = pd.factorize(user_keys(spellings, self._has_handles), sort=True)
        offsets = np.cumsum([len(end) for end in ends], dtype=int)
        codes = np.split(user_codes.astype(np.int32)[spelling_codes], offsets)[:-1]
        size = len(self._ids)
        self._matrices = {}
        self._degrees: dict[str | None, np.ndarray] = {}
        for (name, table), source, target in zip(
            tables.items(), codes[::2], codes[1::2], strict=True
        ):
            apart = source != target
            weight = table["weight"].to_numpy(np.float32)[apart]
            matrix = sparse.csr_array((weight, (source[apart], target[apart])), (size, size))
            matrix.data.flags.writeable = False
            self._matrices[name] = matrix
        if users is not None and "user_id" in users:
            keys = user_keys(users["user_id"], self._has_handles)
            users = users.set_index(pd.Index(keys)).drop(columns="user_id")
            users = users[users.index.notna() & ~users.index.duplicated()]
        self._users = None if users is None else users.copy()

    @property
    def ids(self) -> pd.Index:
        """The user behind each row, and each column, of the matrices."""
        return self._ids

    @property
    def matrices(self) -> Mapping[str, sparse.csr_array]:
        """One sparse matrix of weights per relation: sources in rows, targets in columns."""
        return MappingProxyType(self._matrices)

    @property
    def users(self) -> pd.DataFrame | None:
        """The user table, indexed by user id."""
        return None if self._users is None else self._users.copy(deep=False)

    @property
    def follow_relation(self) -> str | None:
        """The relation that records who follows whom, on which the papers compute closeness."""
        return next((n for n in self._matrices if n.startswith(("friend", "follow"))), None)

    @cached_property
    def fingerprint(self) -> str | None:
        """A digest of the contents, for cache keys."""
        arrays = {name: (m.indptr, m.indices, m.data) for name, m in self._matrices.items()}
        users = None if self._users is None else self._users.reset_index()
        return cache_key(pd.Series(self._ids), arrays, users, self._has_handles)

    def graph(self, relation: str | None = None) -> sparse.csr_array:
        """One relation's matrix, or the sum of them all."""
        if relation is None:
            return self._all_relations
        if relation not in self._matrices:
            known = ", ".join(self._matrices) or "none"
            raise VaxxError(f"There is no relation {relation!r}. The relations are: {known}.")
        return self._matrices[relation]

    @cached_property
    def _all_relations(self) -> sparse.csr_array:
        first, *others = self._matrices.values() or [sparse.csr_array((0, 0), dtype="f")]
        return sum(others, first)

    def resolve_users(self, users: Any) -> pd.Series:
        """Convert user ids or handles to their spelling in `ids`."""
        return resolve_users(users, self._aliases, self._has_handles)

    def resolve_accounts(self, users: Any) -> pd.Series:
        """Convert user ids or handles to their spelling in the index of the user table."""
        keys = pd.Index([]) if self._users is None else self._users.index
        return resolve_users(users, build_handle_aliases(keys), self._has_handles)

    @cached_property
    def _aliases(self) -> pd.Series:
        aliases = build_handle_aliases(self._ids)
        aliases.index.get_indexer(aliases.index[:1])  # not thread-safe the first time
        return aliases

    def rows(self, users: Any) -> np.ndarray:
        """Each user's row in the matrices, or -1 for a user who is not in the network."""
        which, distinct = pd.factorize(self.resolve_users(users))
        return np.append(self._lookup.get_indexer(distinct.astype(object)), -1)[which]

    @cached_property
    def _lookup(self) -> pd.Index:
        lookup = self._ids.astype(object)  # unlike an index of Arrow strings, it keeps a hash table
        lookup.get_indexer(lookup[:1])  # builds that table, which two threads must not do at once
        return lookup

    def degree(self, users: Any, relation: str | None = None) -> np.ndarray:
        """The number of edges that start or end at each user."""
        return self.row_degrees(relation)[self.rows(users)]

    def row_degrees(self, relation: str | None = None) -> np.ndarray:
        """The degree of each row's user, and then a zero for row -1."""
        graph = self.graph(relation)
        if relation not in self._degrees:
            counts = np.diff(graph.indptr) + np.bincount(graph.indices, minlength=graph.shape[0])
            self._degrees[relation] = np.append(counts, 0)
        return self._degrees[relation]

    def has_edge(self, users: Any, relation: str | None = None) -> np.ndarray:
        """Whether each user is linked to anyone."""
        return self.degree(users, relation) > 0

    def edges(self, relation: str | None = None) -> pd.DataFrame:
        """One relation's edges, or everyone's, as `source, target, weight`."""
        graph = self.graph(relation).tocoo()
        source, target = self._ids.take(graph.row), self._ids.take(graph.col)
        return pd.DataFrame({"source": source, "target": target, "weight": graph.data})

    def with_edges(self, edges: Mapping[str, pd.DataFrame] | pd.DataFrame) -> "Context":
        """A new Context with more edges in its relations. A lone table joins a lone relation."""
        names = list(self._matrices)
        if isinstance(edges, pd.DataFrame):
            if len(names) != 1:
                raise VaxxError(f"Give a dict of edges by relation. The relations are: {names}.")
            edges = {names[0]: edges}
        for name in edges:
            self.graph(name)  # refuses an unknown relation
        tables = {name: self.edges(name) for name in names}
        for name, table in edges.items():
            table = _clean(name, table)
            if self._has_handles:
                ends = {end: user_keys(table[end], True).array for end in ("source", "target")}
                table = table.assign(**ends)
            tables[name] = pd.concat([tables[name], table], ignore_index=True)
        joined = Context(tables)
        joined._has_handles |= self._has_handles
        joined._users = self._users
        return joined

    def with_matrices(self, matrices: Mapping[str, sparse.csr_array]) -> "Context":
        """A new Context with the same users, and these matrices in place of its own."""
        changed = Context()
        changed._ids, changed._users, changed._matrices = self._ids, self._users, dict(matrices)
        changed._lookup, changed._aliases = self._lookup, self._aliases
        changed._has_handles = self._has_handles
        return changed

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_lookup", "_aliases")
        }

    def __sklearn_clone__(self) -> Self:
        return self

    def __repr__(self) -> str:
        sizes = "".join(f", {m.nnz:,} {name} edges" for name, m in self._matrices.items())
        return f"Context({len(self._ids):,} users{sizes})"


def _clean(relation: str, table: pd.DataFrame) -> pd.DataFrame:
    if not {"source", "target"} <= set(table.columns):
        raise VaxxError(
            f"The {relation!r} table needs the columns source and target. "
            "vaxx.read_edges gives a file those names."
        )
    edges = pd.DataFrame({"source": as_ids(table["source"]), "target": as_ids(table["target"])})
    edges["weight"] = table["weight"].to_numpy(float) if "weight" in table else 1.0
    if (edges["weight"] < 0).any():
        raise VaxxError(f"The {relation!r} table has a negative weight. Weights count ties.")
    edges = edges.fillna({"weight": 1.0})
    real = edges["source"].notna() & edges["target"].notna() & (edges["weight"] > 0)
    return edges if real.all() else edges[real]
