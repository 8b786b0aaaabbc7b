"""Making held-out posts as poor in context as the posts that a model will label.

Authors are matched by rank: the best-connected labelled author may keep as many edges as the
best-connected new one, and so on down. Nobody can be given more than they have.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from vaxx.data.context import Context

NEGLIGIBLE = 0.03  # a graph is not rebuilt for a smaller share of the posts


def author_groups(labelled: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """Stand-in authors for the labelled posts, each with no more posts than new authors have."""
    authors = labelled["user_id"]
    own, theirs = (_posts_by_author(table["user_id"]) for table in (labelled, new))
    n_groups = np.maximum(1, np.round(own / _matched(authors, own, theirs))).astype(int)
    place = labelled.sort_values("text").groupby("user_id", dropna=False).cumcount().sort_index()
    return authors + " " + (place % n_groups).astype("str")


def edge_limits(context: Context, labelled: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """For each labelled post and relation, how many edges its author keeps; missing for all."""
    authors, limits = labelled["user_id"], pd.DataFrame(index=labelled.index)
    for relation in context.matrices:
        own, theirs = (context.degree(table["user_id"], relation) for table in (labelled, new))
        matched = _matched(authors, own, theirs)
        # Two samples of one population differ a little by chance, which is no reason to cut.
        poorer = (2 * matched + 1 < own) | ((matched == 0) & (own > 0))
        if poorer.mean() > NEGLIGIBLE:
            limits[relation] = np.where(poorer, matched, np.nan)
    return limits


def thinned(context: Context, authors: pd.Series, limits: pd.DataFrame) -> Context:
    """The graph after each of `authors` has lost, at random, their edges beyond their `limits`."""
    if limits.isna().all(axis=None):
        return context
    rng, matrices = np.random.default_rng(0), dict(context.matrices)
    for relation, limit in limits.items():
        graph, cut = matrices[relation].tocoo(), limit.notna().to_numpy()
        allowed = np.full(graph.shape[0], np.inf)
        allowed[context.rows(authors[cut])] = limit[cut]
        # An edge has two ends, and either can drop it.
        ends = np.concatenate([graph.row, graph.col])
        at_risk = rng.permutation(np.flatnonzero(allowed[ends] < np.inf))
        place = pd.Series(at_risk).groupby(ends[at_risk]).cumcount().to_numpy()
        kept = np.ones(graph.nnz, bool)
        kept[at_risk[place >= allowed[ends[at_risk]]] % graph.nnz] = False
        ties = graph.row[kept], graph.col[kept]
        matrices[relation] = sparse.csr_array((graph.data[kept], ties), graph.shape)
    return context.with_matrices(matrices)


def _posts_by_author(authors: pd.Series) -> np.ndarray:
    """For each post, how many its author has."""
    codes = pd.factorize(authors)[0] + 1
    return np.where(codes > 0, np.bincount(codes)[codes], 1)


def _matched(authors: pd.Series, own: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For each labelled post, the value among `theirs` that ranks as its author's `own` does."""
    lot = pd.util.hash_pandas_object(authors, index=False)  # breaks ties, whatever the row order
    author = pd.DataFrame({"own": own, "lot": lot}).groupby(["own", "lot"]).ngroup()
    return np.quantile(theirs, (author.rank() - 0.5) / len(author), method="inverted_cdf")
