"""How often the expected score is withheld, and how often an unrecorded sample is refused.

Without a shift, 300 posts are labelled: at random, or as the posts of random authors. With one,
they come from the earlier half of the corpus, and the later half is predicted.

Usage: shift.py [DRAW_COUNT]
"""

import sys

import numpy as np

import vaxx
from vaxx.analysis.design import build_design, check_unrecorded_sample
from vaxx.data.ids import author_codes
from vaxx.evaluation.comparability import measure_text_shift
from vaxx.evaluation.performance import estimate_performance

LABEL_COUNT = 300


def split_at_random(posts, seed):
    labelled = posts.sample(LABEL_COUNT, random_state=seed)
    return labelled, posts.drop(labelled.index)


def split_by_author(posts, seed):
    authors = author_codes(posts)
    ranks = np.random.default_rng(seed).permutation(authors.max() + 1)[authors]
    is_labelled = ranks <= np.sort(ranks)[LABEL_COUNT]
    return posts[is_labelled], posts[~is_labelled]


def split_by_date(posts, seed):
    is_earlier = posts["created_at"] < posts["created_at"].median()
    return posts[is_earlier].sample(LABEL_COUNT, random_state=seed), posts[~is_earlier]


def evaluate_stack(labelled, new, context=None):
    stack = vaxx.StanceClassifier(context).fit(labelled, labelled["label"])
    performance = estimate_performance(stack, labelled, new, vaxx.STANCES)
    return performance, vaxx.score(new["label"], stack.predict(new))


def is_refused(posts, labelled):
    is_drawn = posts.index.isin(labelled.index)
    posts = posts.assign(label=posts["label"].where(is_drawn))
    try:
        check_unrecorded_sample(posts, build_design(posts, is_drawn))
    except vaxx.VaxxError:
        return True
    return False


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 20)
    vaxxstance = vaxx.load_corpora("vaxxstance").values()
    for corpus in vaxxstance:
        performance, score = evaluate_stack(corpus.train, corpus.test, corpus.context)
        print(
            f"{corpus.title}, test set: {performance.shift or performance.stack.cv.estimate}; true "
            f"score {score:.1f}; text AUC {measure_text_shift(corpus.train, corpus.test).auc:.2f}",
            flush=True,
        )
    for corpus in [vaxx.load_corpus("covid-pol"), *vaxxstance]:
        for split in (split_at_random, split_by_author, split_by_date):
            splits = [split(corpus.train, seed) for seed in seeds]
            withheld = sum(bool(evaluate_stack(*each)[0].shift) for each in splits)
            refused = sum(is_refused(corpus.train, labelled) for labelled, _ in splits)
            print(
                f"{corpus.title}, {split.__name__}: score withheld in {withheld} of {len(seeds)}, "
                f"refused as a random sample in {refused}",
                flush=True,
            )
