"""The figures' shared style, and the few that take more than a seaborn call."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from sklearn.metrics import confusion_matrix

from vaxx.course.fonts import suppress_font_warnings
from vaxx.data.corpus import Corpus
from vaxx.evaluation.predictions import Estimate, Predictions
from vaxx.labels import STANCES, Classes, label_codes

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
STANCE_COLOURS = {"AGAINST": "#D55E00", "FAVOR": "#0072B2", "NONE": "#999999"}
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999", "#F0E442"]
INK = "#333333"
# Models have other colours than stances. The first four are ways of training, the rest are tracks.
FAMILIES = {"linear": "#009E73", "LSTM": "#CC79A7", "averaged": "#E69F00", "fine-tuned": "#56B4E9"}
FAMILIES |= {"text": "#009E73", "context": "#CC79A7", "zero-shot": "#E69F00"}
UNDERNEATH: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.4, 0), "borderaxespad": 4}
UNDERNEATH |= {"frameon": False, "fontsize": "small", "columnspacing": 1, "ncols": 4}


def colours(classes: Classes) -> dict[Any, Any]:
    """One colour for each class. Past eight classes, no palette suits every reader."""
    if set(classes) <= set(STANCES):
        return STANCE_COLOURS
    palette = COLOURS if len(classes) <= len(COLOURS) else sns.color_palette("tab20")
    return dict(zip(classes, palette, strict=False))


def by_class(corpus: Corpus) -> dict[str, Any]:
    """The options that give a seaborn plot's `hue` a corpus's classes and their colours."""
    return {"hue_order": corpus.classes, "palette": colours(corpus.classes)}


def set_style() -> None:
    """Use the project's style, in which a dollar sign is only a dollar sign."""
    sns.set_theme(
        style="whitegrid",
        palette=[INK, "#009E73", "#CC79A7", "#E69F00", "#56B4E9"],
        rc={
            "text.parse_math": False,
            "figure.constrained_layout.use": True,
            "axes.formatter.use_mathtext": False,
            "grid.color": "#e8e8e8",
        },
    )


def panels(
    corpora: Iterable[Corpus], height: float = 3.6, **options: Any
) -> list[tuple[Corpus, Axes]]:
    """A figure with one panel for each corpus, titled with its name."""
    corpora = list(corpora)
    size = (max(7, 5.6 * len(corpora)), height)
    axes = plt.subplots(1, len(corpora), figsize=size, squeeze=False, **options)[1][0]
    for corpus, ax in zip(corpora, axes, strict=True):
        ax.set_title(corpus.title)
    return list(zip(corpora, axes, strict=True))


def plot_estimates(
    ax: Axes, estimates: Mapping[str, Estimate], xlabel: str, families: Sequence[str] = ()
) -> None:
    """A dot with its interval for each name, top to bottom, coloured by its one of `families`."""
    value, low, high = np.array(list(estimates.values())).T
    rows = range(len(estimates))
    inks = [FAMILIES.get(family, INK) for family in families] or INK
    ax.hlines(rows, low, high, colors=inks)
    ax.scatter(value, rows, c=inks, zorder=3)
    ax.set_yticks(rows, list(estimates))
    ax.set(xlabel=xlabel, ylim=(len(rows) - 0.5, -0.5))
    keys = {family: FAMILIES.get(family, INK) for family in families}
    if dots := [Line2D([], [], marker="o", color=ink, label=key) for key, ink in keys.items()]:
        ax.legend(handles=dots, **UNDERNEATH)


def plot_confusion(ax: Axes, predictions: Predictions) -> None:
    """Tweets by gold label and prediction, averaged over seeds."""
    scored, classes = predictions.subset(predictions.scored), list(predictions.classes)
    gold = label_codes(scored.tweets["label"], classes)
    every = range(len(classes))
    tables = [confusion_matrix(gold, each.argmax(1), labels=every) for each in scored.by_seed]
    counts = pd.DataFrame(np.mean(tables, axis=0), classes, classes)
    with suppress_font_warnings():  # seaborn draws the figure, before any font fallback
        sns.heatmap(counts, annot=True, fmt=".0f", cmap="Greys", cbar=False, ax=ax)
    ax.set(xlabel="predicted", ylabel="gold")


def plot_authors(
    ax: Axes,
    graph: nx.Graph,
    stance: Mapping[str, str],
    classes: Classes = STANCES,
    places: Mapping | None = None,
) -> None:
    """Draw users, coloured by stance, or white if they have none. With `places`, name them too."""
    named = places is not None
    # A subgraph lists its users in an order that changes from run to run.
    users = sorted(graph)
    if places is None:
        ordered = nx.Graph()
        ordered.add_nodes_from(users)
        ordered.add_edges_from(graph.edges)
        # Each pair is drawn about as far apart as its hops. Those with no path count as far.
        hops = nx.floyd_warshall_numpy(ordered)
        hops[np.isinf(hops)] = 1 + 0.7 * hops[np.isfinite(hops)].max()
        apart = pd.DataFrame(hops, users, users).to_dict()
        places = nx.kamada_kawai_layout(ordered, apart, nx.spring_layout(ordered, seed=0))
    palette = colours(classes)
    fills = [to_hex(palette.get(stance.get(user), "white")) for user in users]
    nx.draw_networkx_edges(graph, places, ax=ax, alpha=min(0.8, 100 / (1 + graph.size()) + 0.02))
    style = {"node_size": 1100 if named else 45, "edgecolors": INK, "linewidths": 0.4}
    nx.draw_networkx_nodes(graph, places, users, node_color=fills, ax=ax, **style)
    if named:
        ink = {user: "white" if user in stance else INK for user in users}
        nx.draw_networkx_labels(graph, places, font_color=ink, ax=ax)
    dots = [Line2D([], [], marker="o", linestyle="", color=palette[c], label=c) for c in classes]
    ax.legend(handles=dots, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    ax.margins(0.1 if named else 0.02)
    ax.set_axis_off()
