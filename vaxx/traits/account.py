"""Four features of the author's account."""

from typing import Any

import pandas as pd

from vaxx.data.ids import user_keys

ACCOUNT = {
    "statuses_count": "statuses",
    "friends_count": "followed",
    "followers_count": "followers",
    "created_at": "account_created",
}


def account_features(users: pd.DataFrame, authors: Any) -> pd.DataFrame:
    """One row for each of `authors`, from a Context's user table. Missing values stay missing.

    The account's creation date is in days since 1970.
    """
    table = users.reindex(index=user_keys(authors), columns=list(ACCOUNT)).reset_index(drop=True)
    created = pd.to_datetime(table["created_at"], utc=True) - pd.Timestamp(0, tz="UTC")
    return table.assign(created_at=created.dt.days).astype(float).rename(columns=ACCOUNT)
