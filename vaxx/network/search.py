"""Breadth-first search from 512 sources at once, one bit for each."""

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

WORDS = 8  # a user's bits fill one cache line
WIDTH = 64 * WORDS


@intrinsic
def _count_bits(_, word):  # type: ignore[no-untyped-def]
    return types.int64(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@njit(nogil=True, cache=True)
def compact_graph(
    start: np.ndarray, end: np.ndarray, wanted: np.ndarray, directed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Adjacency lists, without the users that no path between `wanted` users can cross.

    Returns each user's new number (-1 if dropped), and the lists' offsets and contents.
    """
    leaving, arriving = np.zeros(len(wanted), np.int32), np.zeros(len(wanted), np.int32)
    for i in range(len(start)):
        leaving[start[i]] += 1
        arriving[end[i]] += 1
    crossable = (leaving > 0) & (arriving > 0) if directed else leaving + arriving > 1
    kept = wanted | crossable
    number = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    room = leaving if directed else leaving + arriving
    first = np.zeros(kept.sum() + 1, np.int64)
    first[1:] = np.cumsum(room[kept])
    neighbours, filled = np.empty(first[-1], np.int32), first[:-1].copy()
    for i in range(len(start)):
        a, b = number[start[i]], number[end[i]]
        if a >= 0 and b >= 0:
            neighbours[filled[a]] = b
            filled[a] += 1
            if not directed:
                neighbours[filled[b]] = a
                filled[b] += 1
    return number, np.stack((first[:-1], filled), axis=1), neighbours


@njit(nogil=True, cache=True)
def search(
    spans: np.ndarray,
    neighbours: np.ndarray,
    sources: np.ndarray,
    sets: np.ndarray,
    slot: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each user with a `slot`, and each set of sources: the sum of 1/d², and how many reach.

    `sets` says which of up to WIDTH `sources` belong to each set. No source reaches itself. Adding
    up at each level, by counting bits under a set's mask, needs no user-by-user matrix.
    """
    size, n_sets = len(spans), sets.shape[1]
    seen = np.zeros((size, WORDS), np.uint64)  # the sources that have reached each user
    fresh = np.empty((size, WORDS), np.uint64)  # those that did so at the last level
    offered = np.zeros((size, WORDS), np.uint64)  # those that a neighbour passes on
    masks = np.zeros((n_sets, WORDS), np.uint64)
    frontier, touched = np.empty(size, np.int32), np.empty(size + 1, np.int32)
    is_touched = np.zeros(size, np.bool_)
    sums = np.zeros((slot.max() + 1, n_sets))
    reached = np.zeros((slot.max() + 1, n_sets), np.int64)
    for i, source in enumerate(sources):
        bit = np.uint64(1) << np.uint64(i % 64)
        seen[source, i // 64] = bit
        frontier[i] = source
        for w in range(WORDS):
            fresh[source, w] = seen[source, w]
        for s in range(n_sets):
            if sets[i, s]:
                masks[s, i // 64] |= bit
    n_frontier, distance = len(sources), 0
    while n_frontier:
        distance += 1
        n_touched = 0
        for user in frontier[:n_frontier]:
            bits = fresh[user]
            for edge in range(spans[user, 0], spans[user, 1]):
                other = np.uint32(neighbours[edge])
                for w in range(WORDS):
                    offered[other, w] |= bits[w]
                touched[n_touched] = other
                n_touched += not is_touched[other]
                is_touched[other] = True
        if n_touched > size // 16:  # visiting users in order is kinder to the processor's cache
            n_touched = 0
            for user in range(size):
                touched[n_touched] = user
                n_touched += is_touched[user]
        n_frontier = 0
        for user in touched[:n_touched]:
            is_touched[user] = False
            anything = np.uint64(0)
            for w in range(WORDS):
                new = offered[user, w] & ~seen[user, w]
                fresh[user, w] = new
                seen[user, w] |= new
                anything |= new
            if anything:
                frontier[n_frontier] = user
                n_frontier += 1
                for s in range(n_sets if slot[user] >= 0 else 0):
                    count = 0
                    for w in range(WORDS):
                        count += _count_bits(fresh[user, w] & masks[s, w])
                    sums[slot[user], s] += count / distance**2
                    reached[slot[user], s] += count
    return sums, reached
