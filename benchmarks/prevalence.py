"""Coverage and width of the prevalence intervals: by quarter, at the posts' real dates.

Each draw labels 300 random posts. Quarters with 20 labels or more are reported, with the thinner
ones apart. Widths are relative to the Wilson intervals of the random labels alone. Hints are
simulated: a good one is the true label 90% of the time, and a useless one is random.

Usage: prevalence.py [DRAW_COUNT [SCENARIO...]]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import vaxx

LABEL_COUNT = 300
TEXT_MODEL = vaxx.NgramClassifier()  # for the scenarios that test the design; the stack is slower


def add_sheet(posts, size, seed, **options):
    """Draw a sheet and fill it in from the column `truth`."""
    sheet = vaxx.sample_posts(posts.drop(columns="truth"), size, seed=seed, **options)
    sheet = sheet.set_index("tweet_id").drop(columns=["text", "label"]).astype("str")
    posts = posts.set_index("tweet_id")
    for name, values in sheet.assign(label=posts["truth"]).items():
        posts[name] = values.reindex(posts.index).fillna(posts.get(name, pd.Series()))
    return posts.reset_index()


def simulate_random(posts, seed):
    return add_sheet(posts, LABEL_COUNT, seed), None


def simulate_hints(posts, seed, copy_probability):
    rng = np.random.default_rng(seed)
    is_copied = rng.random(len(posts)) < copy_probability
    posts = posts.assign(hint=posts["truth"].where(is_copied, rng.choice(vaxx.STANCES, len(posts))))
    return add_sheet(posts, LABEL_COUNT, seed), vaxx.StanceClassifier(sources={"hint": vaxx.Hint()})


def simulate_top_up(posts, seed):
    """A third of the labels come from a stratum that holds most AGAINST posts and few others."""
    noise = np.random.default_rng(seed).random(len(posts))
    posts = posts.assign(stratum=np.where(noise < 0.1 + 0.7 * (posts["truth"] == "AGAINST"), 1, 0))
    return add_sheet(add_sheet(posts, 200, seed), 100, seed, where="stratum=1"), TEXT_MODEL


def simulate_informative(posts, seed):
    """Two rounds of active learning come between the two halves of the random sample."""
    posts = add_sheet(posts, LABEL_COUNT // 2, seed)
    for _ in range(2):
        posts = add_sheet(posts, 80, seed, kind="informative", model=TEXT_MODEL)
    return add_sheet(posts, LABEL_COUNT // 2, seed), TEXT_MODEL


def simulate_nonresponse(posts, seed):
    """The coder skips half of the AGAINST posts."""
    posts = add_sheet(posts, LABEL_COUNT, seed)
    is_skipped = (posts["truth"] == "AGAINST") & (
        np.random.default_rng(seed).random(len(posts)) < 0.5
    )
    return posts.assign(label=posts["label"].mask(is_skipped)), TEXT_MODEL


def simulate_rare_class(posts, seed):
    """AGAINST is thinned to 2% of the posts."""
    is_against = posts["truth"] == "AGAINST"
    against = posts[is_against].sample(round((~is_against).sum() * 2 / 98), random_state=seed)
    return add_sheet(pd.concat([posts[~is_against], against]), LABEL_COUNT, seed), TEXT_MODEL


SCENARIOS = {
    "n-grams": simulate_random,
    "good-hints": partial(simulate_hints, copy_probability=0.85),
    "useless-hints": partial(simulate_hints, copy_probability=0),
    "top-up": simulate_top_up,
    "informative": simulate_informative,
    "nonresponse": simulate_nonresponse,
    "rare-class": simulate_rare_class,
}


def measure_intervals(posts, model):
    shares = vaxx.shares_over_time(posts.drop(columns="truth"), model, every="quarter")
    for row in shares.itertuples():
        quarter = posts[posts["created_at"].dt.floor("D").between(row.start, row.end)]
        labels = quarter["label"][quarter["sampled"] == "random"].dropna()
        low, high = 0, 1
        if len(labels):
            test = binomtest((labels == row.label).sum(), len(labels))
            low, high = test.proportion_ci(method="wilson")
        yield {
            "label": row.label,
            "is_well_labelled": len(labels) >= 20,
            "is_covered": row.low - 1e-9
            <= (quarter["truth"] == row.label).mean()
            <= row.high + 1e-9,
            "width": row.high - row.low,
            "wilson_width": high - low,
        }


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 50)
    corpora = [vaxx.load_corpus("covid-pol"), *vaxx.load_corpora("vaxxstance").values()]
    for scenario in sys.argv[2:] or SCENARIOS:
        for corpus in corpora:
            posts = corpus.tweets.dropna(subset="label").reset_index(drop=True)
            posts = posts.filter(["user_id", "text", "created_at"]).assign(
                tweet_id="p" + posts.index.astype(str), truth=posts["label"], label=None
            )
            studies = (SCENARIOS[scenario](posts, seed) for seed in seeds)
            cells = pd.DataFrame([cell for study in studies for cell in measure_intervals(*study)])
            full, thin = cells[cells["is_well_labelled"]], cells[~cells["is_well_labelled"]]
            by_class = full.groupby("label")["is_covered"].mean()
            print(
                f"{scenario}, {corpus.title}: coverage {full['is_covered'].mean():.1%}, "
                f"lowest class {by_class.min():.1%} ({by_class.idxmin()}), width "
                f"{full['width'].mean() / full['wilson_width'].mean():.3f}; thinner quarters "
                f"{thin['is_covered'].mean():.1%}",
                flush=True,
            )
