"""Keeping an unfinished training in the cache, so that a stopped run loses little of it."""

import time
from collections.abc import Sequence
from typing import Any

import torch

from vaxx.cache import Entry, charge, forget, keep, recall, work_clock

SHELF = "unfinished"
SECONDS_BETWEEN = 600  # mBERT's checkpoint is a gigabyte, which can take ten seconds to write


class Checkpoint:
    """The state of `parts`, such as an optimiser, and of torch's random numbers on the processor.

    Without a `key`, nothing is kept.
    """

    def __init__(self, key: str | None, parts: Sequence[Any]) -> None:
        self.key, self.parts = key, parts
        self.start, self.saved = work_clock(), time.monotonic()

    def restore(self) -> int:
        """Take up where an earlier run stopped. Returns the number of epochs that it finished."""
        entry = self.key and recall([self.key], SHELF).get(self.key)
        if not entry:
            return 0
        done, random_state, states = entry.value
        torch.set_rng_state(random_state)
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
        charge(entry.seconds)
        return done

    def save(self, done: int) -> None:
        """Keep the state after `done` epochs, unless it was kept a short while ago."""
        if self.key and time.monotonic() - self.saved >= SECONDS_BETWEEN:
            value = done, torch.get_rng_state(), [part.state_dict() for part in self.parts]
            keep({self.key: Entry(value, work_clock() - self.start)}, SHELF)
            self.saved = time.monotonic()

    def discard(self) -> None:
        """Free the space, once the training has ended."""
        if self.key:
            forget(self.key, SHELF)
