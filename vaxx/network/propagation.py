"""Label propagation: labels flow out from the labelled authors, fading with each hop."""

import numpy as np
from scipy import sparse

from vaxx.network.base import Authors, NetworkSource, links, once_per_graph

HOPS = 6
FADE = 0.8


class Propagation(NetworkSource):
    """How much of each class reaches an author, when all classes send out as much."""

    def _learn(self, authors: Authors) -> None:
        flow = _flow(self.context.graph())
        wave = np.zeros((flow.shape[0], len(self.seen_)), "f")
        wave[authors.rows, self.seen_.searchsorted(authors.labels)] = authors.weights
        wave /= wave.sum(axis=0)
        self.received_ = np.zeros_like(wave)
        for _ in range(HOPS):
            wave = FADE * (flow @ wave)
            self.received_ += wave

    def _support(self, rows: np.ndarray) -> np.ndarray:
        return self.received_[rows].astype(float)


@once_per_graph
def _flow(graph: sparse.csr_array) -> sparse.csr_array:
    """The graph, scaled so that a hub passes little to each neighbour."""
    tied = links(graph)
    degree = np.diff(tied.indptr)
    scale = np.maximum(degree, 1).astype("f") ** -0.5
    tied.data *= np.repeat(scale, degree) * scale[tied.indices]
    return tied
