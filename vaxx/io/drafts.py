"""Replacing files whole or not at all: the new ones are made in a hidden folder, and then moved."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from secrets import token_hex

from filelock import FileLock

from vaxx.exceptions import VaxxError

IN_USE = "If it is open in a program such as Excel, close it. If it is read-only, allow writing."


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """An empty, hidden folder inside `parent`. Any that a killed run left there is cleared.

    A lock marks a draft as in use, and the system lifts it however its process ends.
    """
    for work in parent.glob(".draft-*/unfinished"):
        with suppress(OSError):  # it is in use, or is another user's
            with FileLock(work.with_name("lock"), timeout=0):
                pass
            shutil.rmtree(work.parent)
    (folder := parent / f".draft-{token_hex(6)}").mkdir(mode=0o777 if os.name == "nt" else 0o700)
    try:
        with ExitStack() as held:
            with suppress(OSError):  # some network drives have no locks, and so are never cleared
                held.enter_context(FileLock(folder / "lock"))
            (work := folder / "unfinished").mkdir()
            yield work
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_replaceable(paths: Iterable[Path]) -> None:
    """Refuse files that cannot be replaced. On Windows, none can while Excel has it open."""
    for path in filter(Path.is_file, paths):
        with writing(path):
            path.open("r+b").close()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into its cause and a remedy."""
    try:
        yield
    except OSError as error:
        remedy = "Free some space, or write" if error.errno == errno.ENOSPC else "Write"
        in_use = isinstance(error, PermissionError) and path.is_file()
        raise VaxxError(
            f"{path}: could not be written ({error.strerror}). "
            + (IN_USE if in_use else f"{remedy} elsewhere.")
        ) from error


def write_whole(data: bytes, path: Path) -> None:
    """Replace a file in one step, so that a crash or a full disk leaves the old one."""
    final = path.resolve()
    with writing(path), draft_folder(final.parent) as folder:
        with (draft := folder / "new").open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        try:
            draft.replace(final)
        except PermissionError as error:
            saved = draft.rename(unused_name(final, "new"))
            raise VaxxError(
                f"{path}: could not be replaced. It may be open in another program, such as Excel. "
                f"The new file is saved as {saved.name}."
            ) from error


def move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    """Rename each file to a name that is free. If one cannot be moved, all go back."""
    begun: list[tuple[Path, Path]] = []
    try:
        for old, new in moves:
            with writing(old):
                new.parent.mkdir(parents=True, exist_ok=True)
                begun.append((old, new))
                old.rename(new)
    except BaseException:
        for old, new in reversed(begun):
            if new.exists() and not old.exists():
                new.rename(old)
        raise


def unused_name(path: Path, word: str) -> Path:
    """A free name beside `path`, such as `sheet_yours_1.xlsx`."""
    stem = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    names = (path.with_name(f"{stem}_{word}_{n}{path.name[len(stem) :]}") for n in count(1))
    return next(name for name in names if not name.exists())
