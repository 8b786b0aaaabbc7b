"""The peer of `vaxx predict`: scikit-learn's n-gram pipeline. Usage: TWEETS TRAIN OUT."""

import sys

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

new, train = (pd.read_csv(path, dtype=str) for path in sys.argv[1:3])
features = make_union(
    TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2),
    TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2),
)
model = make_pipeline(features, LogisticRegression(C=3, class_weight="balanced"))
probabilities = model.fit(train["text"], train["label"]).predict_proba(new["text"])
out = pd.DataFrame(probabilities, new["tweet_id"], model.classes_)
out.assign(label=out.idxmax(axis=1)).to_csv(sys.argv[3])
