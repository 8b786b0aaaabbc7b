"""Ids as strings, and who wrote each post."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from vaxx.data.words import as_arrow
from vaxx.exceptions import VaxxError
from vaxx.io.identifiers import EXPLICIT_HANDLE, POSSIBLE_HANDLE, is_handle_column
from vaxx.io.values import DELETED


def as_ids(values: Any) -> pd.Series:
    """Ids as strings, so that 7, 7.0 and "7" are one id. An unknown or deleted one is missing."""
    ids = pd.Series(values).reset_index(drop=True)
    if ids.dtype.kind == "f" and ids.abs().max() >= 2**53:
        raise VaxxError("These ids are floats, so their last digits are lost. Read them as text.")
    if ids.dtype != "str":
        ids = ids.convert_dtypes().astype("str")
    unknown = ids.isin(["", "nan", *DELETED])
    return ids.mask(unknown) if unknown.any() else ids


def user_keys(values: Any, assume_handles: bool = False) -> pd.Series:
    """The form in which users are compared: a handle loses its @ and its case, and an id nothing.

    A handle starts with @ or is an address. With `assume_handles`, so is any other value that a
    platform allows as a name. Each key depends only on its own value.

    >>> user_keys(["@Ana", "Ana.example.org", 7, "15FTIh"]).tolist()
    ['ana', 'ana.example.org', '7', '15FTIh']
    """
    keys = as_ids(values)
    written = as_arrow(keys)  # Arrow's own functions, since every fold comes through here
    plain = pc.and_not(pc.utf8_is_lower(written), pc.starts_with(written, "@"))
    unusual = ~np.asarray(pc.or_(pc.utf8_is_digit(written), plain)) & ~keys.array.isna()
    if not unusual.any():
        return keys
    pattern = POSSIBLE_HANDLE if assume_handles else EXPLICIT_HANDLE
    handles = keys[unusual][lambda names: names.str.fullmatch(pattern)]
    return keys.mask(keys.index.isin(handles.index), handles.str.removeprefix("@").str.lower())


def has_handles(users: Any, posts: pd.DataFrame | None = None) -> bool:
    """Whether the `users` of a graph are handles, as opposed to case-sensitive ids.

    They are if one starts with @, or names an author of `posts` who is known by a handle: a
    `user_id` that starts with @, or that repeats a handle column such as `username`.
    """
    users = as_ids(users)
    if users.str.startswith("@").any():
        return True
    if posts is None or "user_id" not in posts:
        return False
    authors = as_ids(posts["user_id"])
    is_handle = authors.str.startswith("@")
    for name in (name for name in posts if is_handle_column(str(name))):
        is_handle |= as_ids(posts[name]).str.strip().str.lower() == authors.str.lower()
    handles = pd.Index(user_keys(authors[is_handle], assume_handles=True).unique())
    return len(handles) > 0 and bool((handles.get_indexer(users.str.lower()) >= 0).any())


def build_handle_aliases(keys: pd.Index) -> pd.Series:
    """Map the lower-case form of each key that has capitals to that key, where it is unambiguous.

    The key of the handle @Ana is "ana", which must still find a table's plain "Ana".
    """
    spellings = as_ids(keys)
    lowercase = user_keys(spellings, assume_handles=True)
    if (is_alias := (lowercase != spellings) & spellings.notna()).any():
        is_alias &= ~lowercase.duplicated(keep=False)
    # Unlike an index of Arrow strings, an object index keeps its hash table between lookups.
    return spellings[is_alias].set_axis(pd.Index(lowercase[is_alias], dtype=object))


def resolve_users(values: Any, aliases: pd.Series, assume_handles: bool = False) -> pd.Series:
    """Compute `user_keys`, spelled as in the table that `build_handle_aliases` was given."""
    keys = user_keys(values, assume_handles)
    return keys.map(aliases).astype("str").fillna(keys) if len(aliases) else keys


def author_keys(posts: pd.DataFrame) -> pd.Series:
    """The key of each post's author, missing where the author is unknown."""
    return user_keys(posts.get("user_id", pd.Series(None, index=posts.index, dtype="str")))


def author_codes(posts: pd.DataFrame) -> np.ndarray:
    """Number the authors from 0, in an order that does not depend on the rows' order.

    A post of unknown authorship has an author of its own, which it shares only with its copies.
    """
    authors = author_keys(posts)
    unknown = authors.isna().to_numpy()
    codes = pd.factorize(authors, sort=True)[0]
    if unknown.any():
        texts = posts["text"][unknown].fillna("")
        codes[unknown] = codes.max() + 1 + pd.factorize(texts, sort=True)[0]
    return codes


def author_weights(posts: pd.DataFrame) -> np.ndarray:
    """A weight for each post, so that an author weighs the square root of their number of posts."""
    authors = author_codes(posts)
    return np.bincount(authors)[authors] ** -0.5
