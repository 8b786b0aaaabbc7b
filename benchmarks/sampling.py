"""What `sample_posts` is worth, with the n-grams, on held-out training posts, over five seeds.

Informative labels come in rounds of 40, after a first random round.
"""

import numpy as np

import vaxx
from vaxx.data.semeval import TOPICS

SEEDS = range(5)


def score_after(corpus, kind, size, seed):
    fold = vaxx.author_folds(corpus.train, 3, seed)[0]
    pool, held_out = (corpus.train.iloc[rows] for rows in fold)
    pool, model = pool.assign(tweet_id=pool.index.astype(str)), vaxx.NgramClassifier()
    done = pool["tweet_id"].isna()
    while done.sum() < size:
        posts = pool.assign(label=pool["label"].where(done))
        how = kind if posts["label"].nunique() > 1 else "random"
        done |= pool["tweet_id"].isin(
            vaxx.sample_posts(posts, min(40, size - done.sum()), how, model, seed=seed)["tweet_id"]
        )
    return vaxx.score(
        held_out["label"], model.fit(pool[done], pool["label"][done]).predict(held_out)
    )


covid, topics = (
    vaxx.load_corpus("covid-pol"),
    [vaxx.load_corpus("semeval", target=t) for t in TOPICS],
)
for name, corpora, sizes in [("CoViD-Pol", [covid], (200, 500, 1000)), ("SemEval", topics, (200,))]:
    for kind, size in [("informative", 200), *(("random", size) for size in sizes)]:
        scores = [score_after(corpus, kind, size, seed) for corpus in corpora for seed in SEEDS]
        print(f"{name}, {size} {kind}: {np.mean(scores):.1f}", flush=True)

spanish = vaxx.load_corpus("vaxxstance", "es")
for name, context in [("text and authors", None), ("with the network", spanish.context)]:
    found = []
    for seed in SEEDS:
        posts, rng = spanish.train.copy(), np.random.default_rng(seed)
        flipped = posts.sample(frac=0.1, random_state=seed)
        places = flipped["label"].map(vaxx.STANCES.index) + rng.integers(1, 3, len(flipped))
        posts.loc[flipped.index, "label"] = np.array(vaxx.STANCES)[places % 3]
        sheet = vaxx.sample_posts(posts, len(flipped), "suspect", vaxx.StanceClassifier(context))
        found.append(sheet["tweet_id"].isin(flipped["tweet_id"]).mean())
    print(f"Flipped labels among as many suspects, {name}: {np.mean(found):.0%}", flush=True)
