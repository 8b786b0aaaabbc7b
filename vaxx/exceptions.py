"""The errors that users see."""

# Starts the rendered traceback of every subclass, which identifies it across processes.
TRACEBACK_PREFIX = "VaxxError: "


class VaxxError(ValueError):
    """A mistake in a user's files or options. The message gives the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows: the message, with no traceback to scroll past."""
        return [TRACEBACK_PREFIX + " ".join([str(self), *getattr(self, "__notes__", ())])]


class UnavailableResourceError(VaxxError):
    """A download or an optional dependency is unavailable.

    It is the only error for which a model comparison skips the model and continues.
    """


class ModifiedFileError(VaxxError):
    """An existing file differs from its expected checksum, so it was not replaced."""
