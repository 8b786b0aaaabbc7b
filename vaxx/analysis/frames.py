"""Sampling frames: drawing a random sample, and identifying its frame among later posts.

Each post has a permanent random number, a hash of the seed and of the post's key (Ohlsson, 1995).
A sample is the posts of a frame whose numbers lie in one range. It can therefore be recomputed,
whatever has since been sorted, deleted or labelled.

Sheets store these hashes, so a change to them is a change of the file format.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from hashlib import blake2b
from typing import Self
from urllib.parse import parse_qsl, urlencode

import numpy as np
import pandas as pd

from vaxx.data.ids import as_ids
from vaxx.data.posts import ROW_NUMBER
from vaxx.data.sheets import ANNOTATION_COLUMNS
from vaxx.exceptions import VaxxError
from vaxx.io.conditions import Condition

HASH_BYTES = 6  # fits a float64 exactly, and its sums wrap around modulo HASH_RANGE in a uint64
HASH_RANGE = 2 ** (8 * HASH_BYTES)


@dataclass(frozen=True)
class SamplingFrame:
    """The posts from which a sheet was drawn. `str` gives the sheet's `sampling_frame` cell.

    Attributes
    ----------
    posts : int
        Number of posts in the frame, labelled or not.
    where : str
        The conditions that selected them.
    key : {"tweet_id", "text"}
        The column that identifies a post. Row numbers do not survive sorting, so they are no key.
    digest : int
        Sum of the hashes of the posts' keys, which does not depend on their order.
    seed : int
    first, last : int
        Random numbers of the sheet's first and last draw.
    """

    posts: int
    where: str
    key: str
    digest: int
    seed: int
    first: int
    last: int

    def __str__(self) -> str:
        return urlencode({name: v for name, v in asdict(self).items() if v != ""}, safe="=<>!")

    @classmethod
    def parse(cls, cell: str) -> Self:
        """Parse a `sampling_frame` cell."""
        fields = dict(parse_qsl(cell))
        try:
            posts, digest, seed, first, last = (
                int(fields[name]) for name in ("posts", "digest", "seed", "first", "last")
            )
            key = {"tweet_id": "tweet_id", "text": "text"}[fields["key"]]
        except (KeyError, ValueError) as error:
            raise VaxxError(
                f"sampling_frame {cell[:60]!r} was not written by vaxx, or has been edited. "
                "Restore that column from the original sheet."
            ) from error
        return cls(posts, fields.get("where", ""), key, digest, seed, first, last)


def draw_random_sample(
    posts: pd.DataFrame, size: int, seed: int, where: Sequence[Condition] = ()
) -> pd.DataFrame:
    """Draw up to `size` unlabelled posts without replacement, and add their design columns."""
    key = "text" if _has_row_numbers(posts) else "tweet_id"
    keys = get_post_keys(posts, key)
    posts = posts.assign(number=compute_random_numbers(keys, posts["tweet_id"], seed))
    candidates = posts[posts["label"].isna()]
    sample = candidates.sort_values("number")[: min(size, len(candidates))]
    if sample.empty:
        return sample
    first, last = sample["number"].iloc[[0, -1]].tolist()
    digest = int(_hash_strings(keys).sum()) % HASH_RANGE
    frame = SamplingFrame(len(posts), ",".join(map(str, where)), key, digest, seed, first, last)
    return sample.assign(
        sampling_frame=str(frame),
        inclusion_probability=len(sample) / len(candidates),
        draw_order=np.arange(1, len(sample) + 1),
    )


def get_post_keys(posts: pd.DataFrame, key: str) -> pd.Series:
    """Return the column `key` in the form that is hashed."""
    if key not in posts:
        raise VaxxError(f"The sheet identifies posts by the column {key!r}, which `posts` lacks.")
    if key == "tweet_id":
        return as_ids(posts[key]).fillna("")
    texts = posts[key].astype("str").fillna("").reset_index(drop=True)
    return texts.str.replace(r"\s+", " ", regex=True).str.strip()


def compute_random_numbers(keys: pd.Series, ids: pd.Series, seed: int | str) -> np.ndarray:
    """Compute each post's permanent random number. Equal keys are numbered in order of `ids`."""
    keys = keys.reset_index(drop=True)
    repeated = keys[keys.duplicated(keep=False)]
    repeated_ids = as_ids(ids)[repeated.index].str.zfill(20).sort_values(kind="stable")
    occurrences = repeated[repeated_ids.index].groupby(repeated).cumcount()
    occurrences = occurrences.reindex(keys.index, fill_value=0).astype("str")
    return _hash_strings(f"{seed} " + occurrences + " " + keys).astype(np.int64)


def find_frame_members(posts: pd.DataFrame, frame: SamplingFrame) -> np.ndarray | None:
    """Find the positions in `posts` of exactly the frame's posts, or return None.

    An earlier export, or a file that was filtered by hand, is a contiguous run of a later one in
    file order or in the order of some column. The digest identifies that run.
    """
    if len(posts) < frame.posts:
        return None
    hashes = _hash_strings(get_post_keys(posts, frame.key))
    for order in _iterate_row_orders(posts.reset_index(drop=True)):
        totals = np.insert(hashes[order].cumsum(), 0, 0)
        run_digests = (totals[frame.posts :] - totals[: -frame.posts]) % HASH_RANGE
        if len(starts := np.flatnonzero(run_digests == frame.digest)):
            return np.sort(order[starts[0] : starts[0] + frame.posts])
    return None


def _iterate_row_orders(posts: pd.DataFrame) -> Iterator[np.ndarray]:
    yield np.arange(len(posts))
    for name in posts.columns.difference([*ANNOTATION_COLUMNS, "text"]):
        column = posts[name].astype("str") if posts[name].dtype == object else posts[name]
        yield column.sort_values(kind="stable").index.to_numpy()


def _has_row_numbers(posts: pd.DataFrame) -> bool:
    ids = as_ids(posts["tweet_id"])
    return bool((ids.isna() | ids.str.fullmatch(ROW_NUMBER)).any())


def _hash_strings(strings: pd.Series) -> np.ndarray:
    digests = b"".join(blake2b(s.encode(), digest_size=8).digest() for s in strings.tolist())
    return np.frombuffer(digests, "<u8") % HASH_RANGE
