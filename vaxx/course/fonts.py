"""Font fallback for labels in scripts that the default font does not cover."""

import logging
import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from matplotlib import font_manager
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.ticker import Formatter, FuncFormatter

# These fonts map every code point to a box or a blank.
PLACEHOLDER_FONTS = re.compile(r"last ?resort|blank|notdef", re.IGNORECASE)
FONT_ERRORS = (OSError, RuntimeError)  # a deleted, damaged or bitmap-only font file

logger = logging.getLogger("vaxx")


@contextmanager
def suppress_font_warnings() -> Iterator[None]:
    """Suppress matplotlib's messages about missing glyphs and substituted font weights."""
    font_logger = logging.getLogger(font_manager.__name__)
    level = font_logger.level
    font_logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")
            yield
    finally:
        font_logger.setLevel(level)


def apply_font_fallback(figure: Figure) -> Text | None:
    """Make the labels of `figure` distinguishable in any script, in place.

    A label with characters that its font lacks gets installed fonts as fallbacks. A substring that
    no font covers is replaced by a number such as `[1]`, and the key is logged. A figure that its
    own fonts cover is unchanged, and triggers no font search.

    Returns
    -------
    Text or None
        The caption added below the figure, with the code points of each number; None if no
        substring was replaced.
    """
    # Tick labels are empty until they are requested or drawn.
    tick_labels = {axis: axis.get_majorticklabels() for axis in figure.findobj(Axis)}
    texts_by_font = defaultdict(list)
    for text in figure.findobj(Text):
        if text.get_visible() and not text.get_text().isascii():
            texts_by_font[text.get_fontproperties().copy()].append(text)

    unsupported_substrings = set()
    for properties, texts in texts_by_font.items():
        content = "\n".join(text.get_text() for text in texts)
        missing = {character for character in content if not character.isascii()}
        for family in properties.get_family():
            missing -= _get_covered_characters(properties, family, missing)
        if not missing:
            continue
        families, unsupported = _select_fallback_families(properties, missing)
        for text in texts:
            text.set_fontfamily([*properties.get_family(), *families])
        character_class = f"[{''.join(missing)}]"
        for substring in re.findall(f"{character_class}(?: ?{character_class})*", content):
            if unsupported.intersection(substring):
                unsupported_substrings.add(substring)
    if not unsupported_substrings:
        return None

    placeholders = {
        substring: f"[{number}]"
        for number, substring in enumerate(sorted(unsupported_substrings), start=1)
    }
    for axis, labels in tick_labels.items():
        if not all(label.get_text().isascii() for label in labels):
            formatter = partial(_format_tick, axis.get_major_formatter(), placeholders)
            axis.set_major_formatter(FuncFormatter(formatter))
    for text in figure.findobj(Text):
        text.set_text(_replace_substrings(text.get_text(), placeholders))
    key = ", ".join(f"{number} = {substring}" for substring, number in placeholders.items())
    logger.warning(
        f"No installed font covers some labels of a chart, so they are numbered: {key}. "
        "To draw them, install a font for their script, such as Noto Sans, and run again."
    )
    return _add_caption(figure, placeholders)


def _get_covered_characters(
    properties: FontProperties, family: str, characters: Iterable[str]
) -> set[str]:
    """Return the `characters` in the face of `family` that matplotlib selects for `properties`."""
    properties = properties.copy()
    properties.set_family(family)
    font = font_manager.get_font(font_manager.findfont(properties))
    return {character for character in characters if font.get_char_index(ord(character))}


def _select_fallback_families(
    properties: FontProperties, characters: set[str]
) -> tuple[list[str], set[str]]:
    """Select font families greedily by coverage. Also return the characters that none covers."""
    coverage = {}
    for family in _find_candidate_families(characters):
        with suppress(*FONT_ERRORS):
            coverage[family] = _get_covered_characters(properties, family, characters)
    families, remaining = [], set(characters)
    while counts := {f: n for f in coverage if (n := len(coverage[f] & remaining))}:
        families.append(min(counts, key=lambda f: (-counts[f], "Sans" not in f, f)))
        remaining -= coverage[families[-1]]
    return families, remaining


def _find_candidate_families(characters: set[str]) -> set[str]:
    """Find the installed font families that have a glyph for any of `characters`."""
    manager = font_manager.fontManager
    # Matplotlib's font cache omits fonts that were installed after it was built.
    for path in sorted(set(font_manager.findSystemFonts()) - {f.fname for f in manager.ttflist}):
        with suppress(*FONT_ERRORS):
            manager.addfont(path)
    families = set()
    for entry in manager.ttflist:
        if entry.name not in families and not PLACEHOLDER_FONTS.search(entry.name):
            with suppress(*FONT_ERRORS):
                font = FT2Font(entry.fname)
                if any(font.get_char_index(ord(character)) for character in characters):
                    families.add(entry.name)
    return families


def _replace_substrings(label: str, placeholders: Mapping[str, str]) -> str:
    longest_first = sorted(placeholders, key=len, reverse=True)
    return re.sub("|".join(longest_first), lambda match: placeholders[match[0]], label)


def _format_tick(
    formatter: Formatter, placeholders: Mapping[str, str], value: float, index: int | None
) -> str:
    return _replace_substrings(str(formatter(value, index)), placeholders)


def _add_caption(figure: Figure, placeholders: Mapping[str, str]) -> Text:
    """Write the key as code points, so that the image can be decoded without the log."""
    entries = [
        " ".join([number, *(f"U+{ord(character):04X}" for character in substring)])
        for substring, number in placeholders.items()
    ]
    caption = f"Labels with no installed font, as Unicode code points: {'; '.join(entries)}"
    caption = textwrap.fill(caption, int(14 * figure.get_figwidth()))
    return figure.text(0.01, 0, caption, size=8, verticalalignment="top")
