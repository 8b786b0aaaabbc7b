"""The five psychological features.

DeepReading bought them from a closed service. They come from the user's own columns if the tweets
have them; otherwise we count open stand-ins, which settle no claim about the real ones.
"""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from vaxx.data.words import LINK, as_arrow, prose, split_words
from vaxx.exceptions import VaxxError
from vaxx.io.columns import plain
from vaxx.io.values import parse_numbers

PSYCHOLOGICAL = (
    "emotional",
    "self_revealing",
    "fact_oriented",
    "information_seeking",
    "action_seeking",
)
FIRST_PERSON = {
    "en": "i me my mine myself we us our ours",
    "es": "yo me mi mis mí mío mía conmigo nos nosotros nosotras nuestro nuestra nuestros nuestras "
    "soy estoy tengo creo he somos estamos hemos",
    "eu": "ni nik niri nire nirekin neure gu guk guri gure geure naiz nago dut ditut nuen zait "
    "gara gaude dugu ditugu",
    "it": "io me mi mio mia miei mie noi nostro nostra nostri nostre ho penso credo siamo abbiamo",
}
# Common imperatives, and the words with which each language says "must" and "please".
URGING = {
    "en": "please must should let stop look read share join listen sign wake",
    "es": "mira mirad lee leed comparte compartid difunde firma escucha haz haced vamos despierta "
    "despertad debes debemos deberían basta",
    "eu": "mesedez ezazu ezazue itzazu zaitez zaitezte dezagun gaitezen begira irakurri zabaldu "
    "entzun behar",
    "it": "guarda guardate leggi leggete condividi condividete firma ascolta fate andiamo "
    "svegliatevi devi dobbiamo bisogna basta",
}
EMPHASIS = r"!+|\p{Lu}{4,}|\p{So}"
ANSWERS = {"emotional": "1", "rational": "0", "true": "1", "false": "0", "yes": "1", "no": "0"}


def style_features(tweets: pd.DataFrame, language: str | None) -> pd.DataFrame:
    """One column for each of PSYCHOLOGICAL. The name of a stand-in ends in `_stand_in`.

    Two stand-ins need word lists, and are missing in a language for which we have none.

    >>> tweets = pd.DataFrame({"text": ["Why should I wait 3 WEEKS?"]})
    >>> style_features(tweets, "en").iloc[0].tolist()
    [1.0, 1.0, 1.0, 1.0, 1.0]
    """
    raw = as_arrow(tweets["text"])
    texts = prose(raw)
    words = split_words(pc.utf8_lower(texts))

    def matches(pattern: str, within: object = texts) -> np.ndarray:
        return pc.count_substring_regex(within, pattern).to_numpy().astype(float)

    def listed(lists: dict[str, str]) -> np.ndarray:
        if language not in lists:
            return np.full(len(texts), np.nan)
        on_list = pc.is_in(words.distinct, as_arrow(lists[language].split()))
        return words.totals(on_list.to_numpy(zero_copy_only=False), len(texts))

    stand_ins = [
        matches(EMPHASIS),
        listed(FIRST_PERSON),
        matches(r"\d+(?:[.,]\d+)*") + matches(LINK, raw),
        matches(r"¿[^?¿]*\?*|\?+"),
        listed(URGING),
    ]
    supplied = {plain(str(name)): name for name in tweets.columns}
    features = {}
    for name, stand_in in zip(PSYCHOLOGICAL, stand_ins, strict=True):
        if plain(name) in supplied:
            features[name] = _supplied(tweets[supplied[plain(name)]])
        else:
            features[f"{name}_stand_in"] = stand_in
    return pd.DataFrame(features)


def _supplied(column: pd.Series) -> np.ndarray:
    cells = column.astype("str").fillna("").str.strip().str.lower().replace(ANSWERS)
    try:
        return parse_numbers(cells.set_axis(range(1, len(cells) + 1)), decimals=True).to_numpy()
    except VaxxError as error:
        raise VaxxError(f"In the tweets' psychological columns, {error}") from error
