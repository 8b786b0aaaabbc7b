"""Which rows are the same post, within a file and across files."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from vaxx.data.copies import wording
from vaxx.data.ids import author_keys
from vaxx.data.sheets import is_reviewed, merge_sample_kinds
from vaxx.io.pairing import counts_rows, nth_to_nth
from vaxx.io.readers import has_ids

PLATFORM_ID = r"\d{15,}|\w+://.+"  # no file would number its own rows like this
ROW_NUMBER = r"(?:test-|unlabelled-|task-)?\d{1,9}"
MIN_ASCII_LETTERS = 10  # fewer cannot show that two texts are the same


def numbered_rows(files: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The files' rows together. `file` and `post`, in the index, number each row's file and post.

    Rows with one id are one post; unless a platform issued the id, their words must agree too. A
    row with no id, or only its row's number, is known in another file by its text and author.
    """
    posts, numbers = _marks(files[0][:0]), []
    for table in files:
        marks = _marks(table)
        own = pd.factorize(_identity(marks, marks["id"].duplicated(keep=False)))[0]
        distinct = marks[~pd.Series(own).duplicated()].reset_index(drop=True)
        found = _find(distinct, posts)
        new = found < 0
        found[new] = len(posts) + np.arange(new.sum())
        posts = pd.concat([posts, distinct[new]], ignore_index=True)
        numbers.append(found[own])
    file = np.repeat(range(len(files)), [len(table) for table in files])
    index = pd.MultiIndex.from_arrays([file, np.concatenate(numbers)], names=["file", "post"])
    return pd.concat(files).set_axis(index)


def merged(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """One row for each post of `numbered_rows`, with its majority label; and news for the user.

    Each cell comes from the first row that has it. A post whose labels tie gets none.
    """
    rows = rows.droplevel("file")
    repeats = rows[rows.index.duplicated(keep=False)]
    if repeats.empty:
        return rows, []
    posts = repeats.groupby("post").first()
    if (again := is_reviewed(repeats)).any():
        replaced = repeats.index.isin(repeats.index[again]) & ~again
        repeats = repeats.assign(label=repeats["label"].mask(replaced))
        posts["checked"] = pd.Series("yes", repeats.index[again].unique())
    votes = repeats.groupby(["post", "label"]).size()
    leaders = votes[votes == votes.groupby("post").transform("max")].reset_index("label")["label"]
    tied = leaders.index[leaders.index.duplicated()].unique()
    posts["label"] = leaders.drop(tied).reindex(posts.index)
    if len(tied):
        posts["tied"] = pd.Series("yes", tied)
    if "sampled" in posts:
        posts["sampled"] = merge_sample_kinds(repeats)
    news = []
    several = votes[votes.groupby("post").transform("sum") > 1]
    if settled := several.index.get_level_values("post").nunique() - len(tied):
        news.append(f"Posts labelled more than once, which count once, by majority: {settled:,}.")
    if len(several):
        news.append(_agreement(several.unstack(fill_value=0), posts["tweet_id"]))
    if len(tied):
        news.append(
            f"Posts left out of training, since their labels have no majority: {len(tied):,} "
            f"(such as {posts['tweet_id'][tied[0]]})."
        )
    return pd.concat([rows.drop(posts.index), posts]).sort_index(), news


def _agreement(votes: pd.DataFrame, ids: pd.Series) -> str:
    """How well the coders agree, from each post's votes for each label."""
    given = votes.sum(axis=1)
    agreeing = (votes * (votes - 1)).sum(axis=1) / (given - 1)
    share, total = agreeing.sum() / given.sum(), given.sum()
    luck = (votes.sum() * (votes.sum() - 1)).sum() / (total * (total - 1))
    alpha = f" (Krippendorff's alpha {(share - luck) / (1 - luck):.2f})" if luck < 1 else ""
    conflicts = ids[votes.index[(votes > 0).sum(axis=1) > 1]]
    named = ", ".join(map(str, conflicts[:10])) + ", ..." * (len(conflicts) > 10)
    disagree = f" They conflict on {len(conflicts):,}: {named}." if len(conflicts) else ""
    return f"Two labels of one post agree {share:.0%} of the time{alpha}.{disagree}"


def find_posts(rows: pd.DataFrame, posts: pd.DataFrame) -> np.ndarray:
    """The position in `posts` of each row of a list that was drawn from them, or -1.

    A list's ids may be the row numbers of a file that has been sorted since, or belong to another
    scheme, so the text decides where they do not. If other ids are shared, an absent one is absent.
    """
    row_marks, post_marks = (_marks(table, ids=True) for table in (rows, posts))
    is_issued = ~row_marks["id"].str.fullmatch(ROW_NUMBER) & row_marks["id"].notna()
    shares_ids = post_marks["id"].isin(row_marks["id"][is_issued]).any()
    row_marks["numbered"] = ~(is_issued & shares_ids)
    return _find(row_marks, post_marks.assign(numbered=post_marks["id"].isna()))


def differs_by_encoding(first: str, second: str) -> bool:
    """Whether one text is the other after a code page replaced or garbled non-ASCII characters.

    >>> differs_by_encoding("да, szczepionką", "??, szczepionka"), differs_by_encoding("да", "нет")
    (True, False)
    """
    if first.isascii() and second.isascii():
        return False
    ascii_letters = [re.sub("[^A-Za-z0-9]", "", text) for text in (first, second)]
    if ascii_letters[0] == ascii_letters[1] and len(ascii_letters[0]) >= MIN_ASCII_LETTERS:
        return True
    for original, copy in [(first, second), (second, first)]:
        original_words, copy_words = original.split(), copy.replace("\ufffd", "?").split()
        characters = [set(re.findall(r"[^\x00-\x7f\ufffd]", text)) for text in (original, copy)]
        if characters[1] < characters[0] and len(original_words) == len(copy_words):
            pairs = zip(original_words, copy_words, strict=True)
            return all(word == other or not word.isascii() for word, other in pairs)
    return False


def _marks(table: pd.DataFrame, ids: bool = False) -> pd.DataFrame:
    """What tells posts apart. A post is `numbered` if its only id is its row's or its task's."""
    ids, table = ids or has_ids(table), table.reset_index(drop=True)
    marks = pd.DataFrame({"id": table["tweet_id"].where([ids] * len(table)), "text": table["text"]})
    marks["author"] = author_keys(table)
    is_numbered = (
        marks["id"].isna() | marks["id"].str.startswith("task-") | counts_rows(marks["id"])
    )
    # A review is of a post that has a label, whatever its row number was in another export.
    is_review = is_reviewed(table) & marks["id"].str.fullmatch(ROW_NUMBER)
    return marks.assign(numbered=is_numbered | is_review)


def _identity(marks: pd.DataFrame, in_doubt: pd.Series) -> pd.Series:
    """Each row's id, with its words where the id is `in_doubt`. A row with no id is like none."""
    ids = marks["id"]
    texts = marks["text"][in_doubt & ids.notna() & ~ids.str.fullmatch(PLATFORM_ID)]
    # Letters and digits survive a trip through a spreadsheet, as emoji may not.
    letters = wording(texts).str.replace(r"[^\pL\pN]+", "", regex=True).set_axis(texts.index)
    words = letters.mask(letters == "", texts).reindex(marks.index, fill_value="")
    return (ids + " " + words).fillna(marks.index.to_series().astype("str"))


def _find(rows: pd.DataFrame, posts: pd.DataFrame) -> np.ndarray:
    """For the marks of each row, the position of its post among the marks of `posts`, or -1."""
    found = np.full(len(rows), -1)

    def look_up(ours: pd.Series, theirs: pd.Series) -> None:
        ours, theirs = ours[found[ours.index] < 0], theirs[~theirs.index.isin(found)]
        found[ours.index] = np.append(theirs.index, -1)[nth_to_nth(ours, theirs)]

    a, b = _sharing("id", rows, posts)
    look_up(*(_identity(side, side["id"].notna()) for side in (a, b)))
    # A file that was saved in a legacy code page keeps its ids, but loses some of its characters.
    pairs = a[found[a.index] < 0].drop_duplicates("id").reset_index(names="row")
    pairs = pairs.merge(b[~b.index.isin(found)].reset_index(names="post"), on="id")
    pairs = pairs[np.array([*map(differs_by_encoding, pairs["text_x"], pairs["text_y"])], bool)]
    pairs = pairs.drop_duplicates("row")
    found[pairs["row"]] = pairs["post"]
    if not rows["numbered"].any() and not posts["numbered"].any():
        return found
    a, b = _sharing("text", *(side.assign(text=_tidy(side["text"])) for side in (rows, posts)))
    # One of the two must be numbered. Their authors must agree, or else one must be unknown.
    sides = [(a[a["numbered"]], b), (a, b[b["numbered"]])]
    for x, y in sides:
        look_up(*((side["author"] + " " + side["text"]).dropna() for side in (x, y)))
    for x, y in sides:
        look_up(x["text"][x["author"].isna()], y["text"])
    for x, y in sides:
        look_up(x["text"], y["text"][y["author"].isna()])
    return found


def _sharing(column: str, a: pd.DataFrame, b: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows of each table whose value in `column` the other has too."""
    small, large = sorted([a[column], b[column]], key=len)
    shared = large[large.isin(small.dropna())]
    return a[a[column].isin(shared)], b[b[column].isin(shared)]


def _tidy(texts: pd.Series) -> pd.Series:
    return texts.str.replace(r"\s+", " ", regex=True).str.strip(" '")
