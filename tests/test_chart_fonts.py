"""Labels in any script are distinguishable, with or without a font that has their glyphs."""

from io import BytesIO
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from vaxx.course.charts import chart_bytes, plot_shares
from vaxx.course.figures import set_style


@pytest.fixture(autouse=True)
def system_fonts(monkeypatch):
    """Hide the system's fonts. A path appended to the returned list counts as newly installed."""
    manager, paths = font_manager.fontManager, []
    data_path = Path(matplotlib.get_data_path())
    bundled = [font for font in manager.ttflist if Path(font.fname).is_relative_to(data_path)]
    monkeypatch.setattr(manager, "ttflist", bundled)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    manager._findfont_cached.cache_clear()
    set_style()
    yield paths
    manager._findfont_cached.cache_clear()


def build_font(path, characters):
    """Write a font in which each character is a triangle of a different height."""
    names = [".notdef", *(f"uni{ord(character):04X}" for character in characters)]
    glyphs = {}
    for index, name in enumerate(names):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        pen.lineTo((400, 200 + 150 * index))
        pen.lineTo((800, 0))
        pen.closePath()
        glyphs[name] = pen.glyph()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap(dict(zip(map(ord, characters), names[1:], strict=True)))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(names, (900, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def make_shares(labels, starts=("2021-01-01", "2021-02-01"), day_count=28):
    start = pd.Series(np.array(starts, "datetime64[us]")).dt.tz_localize("UTC")
    periods = pd.DataFrame({"start": start, "end": start + np.timedelta64(day_count - 1, "D")})
    shares = periods.merge(pd.DataFrame({"label": labels}), how="cross")
    return shares.assign(share=0.5, low=0.4, high=0.6, posts=50, labels=30)


def plot_categories(labels):
    figure, ax = plt.subplots()
    sns.barplot(x=labels, y=[1] * len(labels), hue=labels, legend=True, ax=ax)
    return figure


def test_labels_without_a_font_are_numbered_and_the_key_is_logged(caplog):
    figure = plot_shares(make_shares(["反对", "支持", "दिल्ली", "ñ"]), "Title")
    chart_bytes(figure)
    assert [ax.get_title("left") for ax in figure.axes] == ["[2]", "[3]", "[1]", "ñ"]
    assert "[1] = दिल्ली, [2] = 反对, [3] = 支持" in caplog.text
    assert any("U+53CD U+5BF9" in text.get_text() for text in figure.texts)


def test_tick_labels_and_legend_are_numbered():
    chart_bytes(figure := plot_categories(["反对", "支持 x"]))
    for texts in (figure.axes[0].get_xticklabels(), figure.axes[0].get_legend().get_texts()):
        assert [text.get_text() for text in texts] == ["[1]", "[2] x"]


def test_font_missing_from_matplotlibs_cache_is_used(system_fonts, tmp_path, caplog):
    system_fonts.append(build_font(tmp_path / "triangles.ttf", "反对支持"))
    images = [chart_bytes(plot_categories(labels)) for labels in (["反", "支"], ["支", "反"])]
    assert images[0] != images[1] and not caplog.text
    chart_bytes(figure := plot_shares(make_shares(["反对", "上海"]), "支持"))
    assert [ax.get_title("left") for ax in figure.axes] == ["反对", "[1]"]


@pytest.mark.parametrize(
    "plot", [plot_categories, lambda labels: plot_shares(make_shares(labels), "Title…")]
)
def test_latin_figure_is_unchanged_and_searches_no_fonts(plot, monkeypatch):
    monkeypatch.delattr(font_manager, "findSystemFonts")
    figure = plot(["sí", "não"])
    figure.savefig(expected := BytesIO(), format="png", dpi=100, metadata={"Software": None})
    plt.close(figure)
    assert chart_bytes(plot(["sí", "não"])) == expected.getvalue()


def test_shares_command_reports_key(command, cases, tmp_path, caplog):
    path = cases / "defaults/chart-fonts/posts.csv"
    options = ["--classes", "反对,支持,$5 & $6", "--by", "city", "--out", tmp_path / "shares.csv"]
    assert command("shares", path, "--train", path, *options)[0] == 0
    assert all(f"] = {label}" in caplog.text for label in ("反对", "支持", "上海", "दिल्ली"))


@pytest.mark.parametrize("has_groups", [False, True])
@pytest.mark.parametrize(
    ("starts", "day_count"),
    [
        (["0001-01-01", "2021-01-01"], 365),
        (["2021-01-01", "9999-01-01"], 365),
        (["0001-01-01", "9999-01-01"], 365),
        (["0001-01-01"], 7),
        (["0001-01-01"], 365),
        (["9999-12-01"], 31),
        (["9999-12-27"], 7),
    ],
)
def test_plot_shares_accepts_extreme_years(starts, day_count, has_groups):
    shares = make_shares(["FAVOR"], starts, day_count)
    shares = shares.assign(city="a") if has_groups else shares
    assert chart_bytes(plot_shares(shares, "Title")).startswith(b"\x89PNG")
