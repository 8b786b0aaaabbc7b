"""Valence, arousal and Russell's region, from published word norms."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from vaxx.data import synthetic
from vaxx.data.corpus import Corpus
from vaxx.data.locations import data_folder, find_folder
from vaxx.data.words import prose, split_words
from vaxx.exceptions import VaxxError
from vaxx.io.tables import blaming, read_table
from vaxx.io.values import parse_numbers, refuse_first

PUBLISHED = {
    "es": ("Redondo-2007-AffectiveRatings.tsv", "StadthagenGonzalez-2017-ValenceArousal.tsv"),
    "it": ("Montefinese-2014-AffectiveRatings.tsv",),
}
COLUMNS = {
    "word": ("word term lemma", "spanish italian"),
    "valence": ("valence", "spanish_valence_mean italian_valence_all_mean v_mean_sum"),
    "arousal": ("arousal", "spanish_arousal_mean italian_arousal_all_mean a_mean_sum"),
}
NEUTRAL = 5  # the middle of the norms' scale, which runs from 1 to 9


def read_lexicon(path: str | Path) -> pd.DataFrame:
    """Read norms as `word, valence, arousal`."""
    with blaming(path):
        cells = read_table(path, COLUMNS, "word", required=list(COLUMNS))
        norms = pd.DataFrame({"word": cells["word"].str.strip()})
        refuse_first(norms["word"], norms["word"] == "", "but each rating needs its word.")
        for name in ("valence", "arousal"):
            norms[name] = parse_numbers(cells[name], decimals=True)
            complaint = "which is not a rating from 1 to 9. Put the norms on that scale."
            refuse_first(cells[name], ~norms[name].between(1, 9), complaint)
    return norms.reset_index(drop=True)


def lexicon_files(corpus: Corpus, path: str | Path | None = None) -> list[Path]:
    """The file that the user names, or else the published norms of the corpus's language."""
    if path:
        return [find_folder(path)]
    names = () if corpus.synthetic else PUBLISHED.get(corpus.language, ())
    files = [data_folder() / "lexicons" / name for name in names]
    for file in files:
        if not file.exists():
            raise VaxxError(f"{file}: the norms are missing. Run `vaxx fetch lexicons`.")
    return files


def lexicon_for(corpus: Corpus, path: str | Path | None = None) -> pd.DataFrame | None:
    """The norms for a corpus: invented ones for the demo, and None where there are none."""
    if files := lexicon_files(corpus, path):
        return pd.concat(map(read_lexicon, files), ignore_index=True)
    return synthetic.lexicon(corpus.language) if corpus.synthetic else None


def has_lemmatiser(language: str | None) -> bool:
    """Whether inflected words of this language can be matched; if not, only exact ones are."""
    return language in SUPPORTED_LANGUAGES


def emotion_features(texts: Any, lexicon: pd.DataFrame, language: str | None) -> pd.DataFrame:
    """The mean valence and arousal of each tweet's rated words, and the region they fall in.

    `region` is 0 for tired, 1 for tense, 2 for pleased and 3 for excited. All three values are
    missing for a tweet with no rated word.

    >>> norms = pd.DataFrame({"word": ["fear"], "valence": [2.0], "arousal": [7.0]})
    >>> emotion_features(["My fears"], norms, "en").iloc[0].tolist()
    [2.0, 7.0, 1.0]
    """
    norms = lexicon.groupby(lexicon["word"].str.lower())[["valence", "arousal"]].mean()
    texts = prose(texts)
    words = split_words(pc.utf8_lower(texts))
    distinct = words.distinct.to_pylist()
    found = norms.index.get_indexer(distinct)
    if language and has_lemmatiser(language):
        lemmas = [simplemma.lemmatize(word[:50], language).lower() for word in distinct]
        found = np.where(found >= 0, found, norms.index.get_indexer(lemmas))
    rated = pd.Series(words.totals(found >= 0, len(texts))).replace(0, np.nan)
    features = pd.DataFrame(
        {
            name: words.totals(np.append(ratings, 0)[found], len(texts)) / rated
            for name, ratings in norms.items()
        }
    )
    region = 2 * (features["valence"] >= NEUTRAL) + (features["arousal"] >= NEUTRAL)
    return features.assign(region=region.where(rated.notna()).astype(float))
