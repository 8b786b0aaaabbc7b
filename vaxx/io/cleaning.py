"""The steps that formats.toml can name. Each mends, in place, a table of the parts of posts."""

import html
import json

import pandas as pd

from vaxx.io.columns import INTERACTIONS
from vaxx.io.formats import ROLES
from vaxx.io.values import DELETED


def entities(posts: pd.DataFrame) -> None:
    """X and Reddit escape three characters, and no others."""
    for entity, character in [("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")]:
        posts["text"] = posts["text"].str.replace(entity, character)


def line_breaks(posts: pd.DataFrame) -> None:
    """twarc-csv writes a line break as a backslash and an n."""
    posts["text"] = posts["text"].str.replace("\\n", "\n")


def json_strings(posts: pd.DataFrame) -> None:
    """twarc-csv can write every string as JSON, in quotes of its own."""
    for name in posts.columns.intersection([*ROLES.values()]):
        cells = posts[name][posts[name] != ""]
        if cells.str.fullmatch(r'"(?:[^"\\\n]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"').all():
            decoded = [json.loads(c, strict=False).encode(errors="replace").decode() for c in cells]
            posts.loc[cells.index, name] = pd.array(decoded, "str")


def r_escapes(posts: pd.DataFrame) -> None:
    """On Windows, R can write an emoji as <U+0001F489>."""
    escape = r"<U\+(000[1-9A-F][0-9A-F]{4}|(?:0000)?(?!D[89A-F])[0-9A-F]{4})>"  # no surrogates
    posts["text"] = posts["text"].str.replace(escape, lambda m: chr(int(m[1], 16)), regex=True)


def markup(posts: pd.DataFrame) -> None:
    """Mastodon's HTML is a few plain tags, and a < in the text is always escaped."""
    text = posts["text"].str.replace(r"<br\s*/?>|</(?:p|li|blockquote)>", "\n", regex=True)
    posts["text"] = text.str.replace(r"<[^>]*>", "", regex=True).map(html.unescape).str.strip()


def inlined_quote(posts: pd.DataFrame) -> None:
    """minet pastes a quoted post into the text. Those words are someone else's stance."""
    pasted = r"(?s)^(.*)« \w+: .* — https?://\S+ »"  # the last «, since authors use them too
    posts["text"] = posts["text"].str.replace(pasted, r"\1", regex=True).str.strip()


def guarded_ids(posts: pd.DataFrame) -> None:
    """rtweet puts an x before each id, so that a spreadsheet will not round it."""
    for name in ["tweet_id", "user_id", *INTERACTIONS]:
        posts[name] = posts[name].str.replace(r"^x(\d+|NA)$", r"\1", regex=True)


def handles(posts: pd.DataFrame) -> None:
    """Turn a handle into its id where the file shows both. Any other stays a handle."""
    ids = lookup(posts["author's handle"].str.lower(), posts["user_id"])
    for name in posts.columns.intersection(list(INTERACTIONS)):
        posts[name] = posts[name].str.lower().str.lstrip("@").map(ids).fillna(posts[name])


def addresses(posts: pd.DataFrame) -> None:
    """A Bluesky post's address holds its author. A list or a feed is not a post."""
    for name in posts.columns.intersection(list(INTERACTIONS)):
        of_a_post = posts[name].where(posts[name].str.contains("/app.bsky.feed.post/"), "")
        posts[name] = of_a_post.str.replace(r"^at://([^/]+)/.*", r"\1", regex=True)


def claimed_dates(posts: pd.DataFrame) -> None:
    """A Bluesky post's date is whatever its author's app claims. One that is no date is unknown.

    If none is written as the platform writes them, they were converted, and are read as any others.
    """
    if not posts["created_at"].str.match(r"\d{4}-").any():
        return
    dates = pd.to_datetime(posts["created_at"], format="ISO8601", utc=True, errors="coerce")
    real = (dates.dt.year > 1970) | posts["created_at"].str.fullmatch(r"\d{9,13}(?:\.0)?")
    # `parse_dates` counts this placeholder, and reads it as missing.
    posts["created_at"] = posts["created_at"].where(
        real | (posts["created_at"] == ""), "0000-00-00"
    )


def deleted(posts: pd.DataFrame) -> None:
    """Reddit's placeholders are nobody, and no text."""
    for name in ("user_id", "text", "retweeted_user_id"):
        posts[name] = posts[name].mask(posts[name].isin(DELETED), "")


def parents(posts: pd.DataFrame) -> None:
    """A reply names the post that it answers. Its author is known if that post is in the file."""
    parent = posts["in_reply_to_user_id"].str.replace(r"^t[13]_", "", regex=True)
    posts["in_reply_to_user_id"] = parent.map(lookup(posts["tweet_id"], posts["user_id"]))


def own_numbering(posts: pd.DataFrame) -> None:
    """A labelling tool numbers its rows in `id`, unless the posts had an `id` of their own."""
    for name in [name for name in posts if name.lower() == "id"]:
        if posts[name].str.fullmatch(r"\d{1,9}").all():
            posts["task's id"] = posts.pop(name)


def lookup(keys: pd.Series, values: pd.Series) -> pd.Series:
    """Each key's first value."""
    table = values.set_axis(keys)[(keys != "").to_numpy()]
    return table[~table.index.duplicated()]
