"""Downloading the public data that the manifest lists."""

import logging
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pooch

from vaxx.data.locations import data_folder
from vaxx.data.manifest import checksum, read_manifest
from vaxx.exceptions import ModifiedFileError, VaxxError
from vaxx.io.drafts import write_whole
from vaxx.progress import progress

ARCHIVE = "https://github.com/vaxxstance/vaxxstance.github.io/raw/main/vaxxstance2021.tar.gz"
FOLLOWERS = {
    "es_friend_train.csv": "vaxxstance/es_train",
    "es_friend_test.csv": "vaxxstance/es_test",
}
COMPANIONS = {"vaxxstance": ["official-runs", "lexicons"], "cic-es": ["lexicons"]}
RETRIES = 2


def fetch(name: str | None = None, overwrite: bool = False) -> Iterator[str]:
    """Download one corpus with what its notebooks need, or everything. Yields news for the user.

    A file that is already there with the right checksum is left alone. One with another checksum
    is replaced only if `overwrite` is True; otherwise `ModifiedFileError` is raised once the
    missing files have been downloaded.
    """
    rows = read_manifest()
    names = sorted({row["path"].partition("/")[0] for row in rows})
    if name is not None and name not in names:
        raise VaxxError(
            f"There is nothing called {name!r} to fetch. Choose from: {', '.join(names)}."
        )
    wanted = names if name is None else [name, *COMPANIONS.get(name, [])]
    rows = [row for row in rows if row["path"].partition("/")[0] in wanted]
    folder = data_folder()
    pooch.get_logger().setLevel("WARNING")
    registry = pooch.create(
        folder,
        base_url="",
        registry={row["path"]: row["sha256"] for row in rows},
        urls={row["path"]: row["url"] for row in rows},
        retry_if_failed=RETRIES,
    )
    size = sum(int(row["bytes"]) for row in rows)
    modified_paths = []
    with progress("Downloading", total=size, unit="B", unit_scale=True) as bar:
        for row in rows:
            path = folder / row["path"]
            if path.exists() and not overwrite:
                if checksum(path) != row["sha256"]:
                    modified_paths.append(row["path"])
                bar.update(int(row["bytes"]))
                continue
            try:
                registry.fetch(row["path"])
            except (OSError, ValueError) as error:
                failed = isinstance(error, OSError)
                cause = "the download failed" if failed else "the checksum is wrong"
                raise VaxxError(
                    f"{folder / row['path']}: {cause} ({row['url']}). Check the connection and the "
                    "folder, then run `vaxx fetch` again: finished files are kept."
                ) from error
            bar.update(int(row["bytes"]))
    if not modified_paths:
        yield f"{len(rows)} files are in {folder}, with the right checksums."
    if "vaxxstance" in wanted and not all(any(folder.rglob(file)) for file in FOLLOWERS):
        yield _fetch_followers(folder)
    if modified_paths:
        command = f"vaxx fetch {name} --overwrite" if name else "vaxx fetch --overwrite"
        raise ModifiedFileError(
            f"{folder}: these files differ from the manifest's checksums, and were not replaced: "
            f"{', '.join(modified_paths)}. Move them elsewhere, or replace them with `{command}`."
        )


def fetch_if_missing(name: str) -> None:
    """Download a public corpus on its first use, or finish a download that was cut short."""
    folder = data_folder()
    paths = [row["path"] for row in read_manifest() if row["path"].startswith(f"{name}/")]
    here = {file.relative_to(folder).as_posix() for file in (folder / name).rglob("*.*")}
    # Other files there are a copy that someone has laid out in their own way.
    if not here < set(paths):
        return
    try:
        list(fetch(name))
    except ModifiedFileError as error:
        logging.getLogger("vaxx").warning(str(error))
    except (VaxxError, OSError) as error:
        raise VaxxError(
            f'{name} could not be downloaded. Without a connection, set corpus = "demo", or run '
            f"`vaxx run demo`. `vaxx fetch {name}` tries again, and says what went wrong."
        ) from error


def _fetch_followers(folder: Path) -> str:
    """Only the organisers' archive has the Spanish follower files. We know no checksum for it."""
    found = {}
    try:
        bar = progress("Downloading the follower graph", total=1, unit="B", unit_scale=True)
        with bar, TemporaryDirectory() as scratch:
            path = pooch.retrieve(ARCHIVE, None, path=scratch, progressbar=bar)
            with tarfile.open(path) as tar:
                for member in tar:
                    name = PurePosixPath(member.name).name
                    if name in FOLLOWERS and member.isfile() and (file := tar.extractfile(member)):
                        found[name] = file.read()
    except (OSError, EOFError, tarfile.TarError):
        problem = "could not be downloaded"
    else:
        if len(found) == len(FOLLOWERS):
            for name, data in found.items():
                if any(folder.rglob(name)):
                    continue  # there is no checksum to verify an existing copy against
                (folder / FOLLOWERS[name]).mkdir(parents=True, exist_ok=True)
                write_whole(data, folder / FOLLOWERS[name] / name)
            return "The Spanish follower files came from the organisers' archive, with no checksum."
        problem = "does not hold both Spanish follower files"
    return f"The organisers' archive {problem}. For Spanish, the retweet graph will stand in."
