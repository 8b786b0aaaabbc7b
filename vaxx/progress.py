"""Progress bars that show in a terminal and in JupyterLab, and leave nothing behind in either."""

import io
import sys
from collections.abc import Iterable
from threading import RLock
from typing import Any

from tqdm import tqdm


def progress(description: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar for work that lasts over two seconds. `options` are tqdm's."""
    where: dict[str, Any] = {"disable": None}
    if type(sys.stderr).__module__.startswith("ipykernel"):
        where = {"file": _OneLine(), "position": 0, "ncols": 80, "mininterval": 0.5}
    return _Bar(items, description, leave=False, delay=2, **where, **options)


class _Bar(tqdm):
    """A subclass, so that `set_lock` does not affect other libraries' progress bars."""


# tqdm's default lock is a semaphore, which Python reports as leaked when a kernel exits.
_Bar.set_lock(RLock())


class _OneLine(io.TextIOBase):
    """A notebook's output that each write replaces. tqdm's last write is blank."""

    encoding, shown = "utf-8", None

    def write(self, text: str) -> int:
        from IPython.display import display

        line = {"text/plain": text.strip()}
        if self.shown:
            self.shown.update(line, raw=True)
        elif text.strip():
            self.shown = display(line, raw=True, display_id=True)
        return len(text)
