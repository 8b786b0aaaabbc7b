"""The chart of shares over time."""

import textwrap
from io import BytesIO

import matplotlib.dates
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from vaxx.analysis.prevalence import COLUMNS
from vaxx.course.figures import COLOURS, colours, set_style
from vaxx.course.fonts import apply_font_fallback, suppress_font_warnings

THIN = 20  # a period with fewer labels is drawn faintly, and does not set the axis
# Matplotlib rejects axis limits outside the years 1 to 9999, and its margins can exceed them.
MIN_DATE, MAX_DATE = matplotlib.dates.date2num(np.array(["0001-01-01", "9999-12-31"], "M8[D]"))


def plot_shares(shares: pd.DataFrame, title: str) -> Figure:
    """One panel for each label of `shares_over_time`, with real time along the bottom.

    Each panel has a scale of its own, so that a rare label can be seen. Of many groups, it draws
    the eight largest.
    """
    set_style()
    labels, keys = shares["label"].unique(), shares.columns.difference(COLUMNS)
    names = (
        shares[keys].astype("str").replace("", "(blank)").agg(", ".join, axis=1)
        if len(keys)
        else ""
    )
    shares = shares.assign(
        group=names, middle=shares["start"] + (shares["end"] - shares["start"]) / 2
    )
    groups = shares.groupby("group")["posts"].sum().nlargest(len(COLOURS)).index
    size = (9, 1.4 + 1.9 * len(labels))
    figure, axes = plt.subplots(len(labels), figsize=size, sharex=True, squeeze=False)
    for label, ax in zip(labels, axes[:, 0], strict=True):
        rows, lines = shares[(shares["label"] == label) & shares["group"].isin(groups)], []
        solid = rows["labels"] >= THIN
        for group, own in zip(groups, COLOURS, strict=False):
            ink, part = own if len(keys) else colours(labels)[label], rows[rows["group"] == group]
            span = part["end"] - part["start"] + pd.Timedelta(days=1)
            low, high, full = 100 * part["low"], 100 * part["high"], solid[part.index]
            if len(keys):  # bands would blend, so each group gets thin bars, side by side
                span, part = span / (len(groups) + 1), part.copy()
                part["start"] += span * (0.5 + groups.get_loc(group))
                part["middle"] = part["start"] + span / 2
            for which, alpha in [(full, 0.25), (~full, 0.08)]:
                bars = part["start"][which], (high - low)[which], span[which], low[which]
                ax.bar(*bars, align="edge", color=ink, alpha=alpha, linewidth=0)
            lines += ax.plot(part["middle"], 100 * part["share"].where(full), "o-", c=ink, ms=4)
            ax.plot(
                part["middle"][~full], 100 * part["share"][~full], "o", c=ink, mfc="white", ms=4
            )
        top = max(rows["high"][solid] if solid.any() else rows["high"])
        top = min(1, np.nanmax([1.15 * top, 1.05 * rows["share"][rows["labels"] >= 5].max(), 0.01]))
        ax.set(ylabel="% of posts", ylim=(-2 * top, 102 * top))
        ax.set_title(str(label), loc="left")
    left, right = ax.get_xlim()
    if left < MIN_DATE or right > MAX_DATE:
        ax.set_xlim(max(left, MIN_DATE), min(right, MAX_DATE))
    ticks = matplotlib.dates.AutoDateLocator()
    ax.xaxis.set(major_locator=ticks, major_formatter=matplotlib.dates.ConciseDateFormatter(ticks))
    ax.set_xlabel(
        f"Bands are 95% intervals. Hollow: under {THIN} labels, and the band may run off the top."
    )
    if len(keys):
        shown = [" " + _shortened(group) for group in groups]  # a leading _ would hide it
        figure.legend(
            lines, shown, title=", ".join(keys), loc="outside right center", frameon=False
        )
    figure.suptitle(textwrap.fill(title, 80), weight="bold", size=12.5)
    return figure


def chart_bytes(figure: Figure, maker: str | None = None) -> bytes:
    """A figure as PNG, with `apply_font_fallback` applied to its labels. It is then closed."""
    with suppress_font_warnings():
        caption = apply_font_fallback(figure)
        figure.savefig(
            image := BytesIO(),
            format="png",
            dpi=100,
            metadata={"Software": maker},
            bbox_inches="tight" if caption else None,  # the caption lies below the figure
        )
    plt.close(figure)
    return image.getvalue()


def _shortened(name: str) -> str:
    """A long name keeps both its ends, since ids and addresses may differ at either."""
    name = " ".join(name.split())
    return name if len(name) <= 32 else f"{name[:18]}…{name[-13:]}"
