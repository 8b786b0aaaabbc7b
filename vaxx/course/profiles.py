"""The profiles: how much computing a run spends."""

from dataclasses import dataclass, replace
from typing import Any

from vaxx.exceptions import VaxxError


@dataclass(frozen=True)
class Profile:
    """How much computing a run spends.

    The optional fields shorten a run. `epochs` replaces the papers' epochs, and `patience` stops
    an LSTM after that many epochs without a gain. `fine_tune` lists the only encoders to fine-tune,
    and without `cross_validate` each is fitted just once, for the test set.
    """

    name: str
    folds: int
    seeds: int
    epochs: int | None = None
    patience: int | None = None
    fine_tune: str = ""
    cross_validate: bool = True


PROFILES = {
    "quick": Profile("quick", folds=3, seeds=1),
    "standard": Profile("standard", folds=5, seeds=3),
    "paper": Profile("paper", folds=5, seeds=3),
}


def get_profile(
    name: str | None, corpus: str, epochs: int = 0, patience: int = 0, **shorter: Any
) -> Profile:
    """The profile called `name`. The default is `quick` for the demo, and otherwise `standard`."""
    name = name or ("quick" if corpus == "demo" else "standard")
    if name not in PROFILES:
        raise VaxxError(f"There is no profile {name!r}. Choose one of: {', '.join(PROFILES)}.")
    return replace(PROFILES[name], epochs=epochs or None, patience=patience or None, **shorter)
