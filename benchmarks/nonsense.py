"""Corpora of any size whose tweets are mostly invented words.

The demo's readable sentences have a small vocabulary, which would flatter any timing. Here it keeps
growing, as in real text.
"""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from vaxx.data import synthetic

# For each language: words that hint at AGAINST, at FAVOR and at NONE, then everyday words.
LANGUAGES = {
    "en": (
        "fear danger poison lie refuse harm forced risky scandal experiment never #NoJab 😡",
        "hope safe protect trust grateful science relief health happy gain thanks #GotMyJab 💉",
        "report schedule clinic minister today delivery announce data region week news #Update 📰",
        "the vaccine is a we I my of and to in for this dose people you why? please not 2 now!",
    ),
    "es": (
        "miedo peligro veneno mentira rechazo daño forzar riesgo escándalo timo nunca #NoJab 😡",
        "esperanza segura proteger fe gracias ciencia alivio salud feliz avance bien #GotMyJab 💉",
        "informe agenda clínica ministro hoy entrega anuncio cifras región semana nota #Update 📰",
        "la vacuna es una yo mi de y que en para esta dosis gente tú ¿cuándo? mira no 2 ¡ya!",
    ),
}
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def _texts(
    rng: np.random.Generator, language: str, stance: np.ndarray, author: np.ndarray
) -> pd.api.extensions.ExtensionArray:
    *hints, everyday = (words.split() for words in LANGUAGES[language])
    real = [word for words in hints for word in words] + everyday
    real += ["@someone", "@daily_news", "https://example.org/a1", "https://example.org/b2"]
    lengths = rng.integers(8, 36, len(stance))
    size = lengths.sum()
    leaning = np.repeat(stance, lengths)
    leaning = np.where(rng.random(size) < 0.6, leaning, rng.integers(0, 3, size))
    kind = rng.random(size)
    n_hints = len(hints[0])
    # Invented words follow Zipf's law with no upper end, so the vocabulary keeps growing.
    invented = len(real) + np.minimum(40 * (rng.pareto(0.45, size)), 70**5).astype(int)
    word = np.select(
        [kind < 0.15, kind < 0.55, kind < 0.61],
        [
            leaning * n_hints + rng.integers(0, n_hints, size),
            rng.integers(3 * n_hints, len(real), size),
            len(real) + 5000 + 3 * np.repeat(author, lengths) + rng.integers(0, 3, size),  # habits
        ],
        invented,
    )
    positions, numbers = pd.factorize(word)
    salt = sum(language.encode())
    spelled = [real[n] if n < len(real) else _spell(n + salt) for n in numbers.tolist()]
    words = pa.array(spelled, pa.large_string()).take(positions)
    lists = pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), words)
    return pd.array(pc.binary_join(lists, pa.scalar(" ", pa.large_string())), "str")


def _spell(number: int) -> str:
    rest, syllable = divmod(number, len(SYLLABLES))
    return SYLLABLES[syllable] + (_spell(rest) if rest else "")


generate = partial(synthetic.generate, write=_texts)
