"""Our neural text models beside stock Flair and Trainer: same model, tweets, epochs and threads.

Needs the VaxxStance data and mBERT. Each side's time covers a whole fit, from raw text.
Name `spelling`, `lstm` or `mbert` to run just that part.
"""

import sys
from tempfile import TemporaryDirectory
from unittest.mock import patch

import flair
import numpy as np
import torch
from flair.data import Corpus, Sentence
from flair.embeddings import (
    CharacterEmbeddings,
    DocumentRNNEmbeddings,
    TransformerDocumentEmbeddings,
)
from flair.models import TextClassifier
from flair.trainers import ModelTrainer
from timing import timed
from torch.nn.utils import rnn
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

import vaxx
from vaxx.model_selection.folds import author_folds, development_fold
from vaxx.text.embeddings import characters
from vaxx.text.names import MBERT
from vaxx.text.preprocessing import preprocess
from vaxx.text.spelling import spell

tweets = vaxx.load_corpus("vaxxstance", "es").train.sample(frac=1, random_state=0)
tweets["text"] = preprocess(tweets["text"]).to_pylist()
split = development_fold(tweets, author_folds(tweets))
train, held_out = tweets.iloc[split.train], tweets.iloc[split.test]


def stock_fit(make_embeddings, rows, method, **options):
    flair.set_seed(0)
    sentences = [Sentence(r.text).add_label("stance", r.label) for r in rows.itertuples()]
    corpus = Corpus(sentences, sample_missing_splits=False)
    model = TextClassifier(
        make_embeddings(),
        "stance",
        label_dictionary=corpus.make_label_dictionary("stance"),
        loss_weights=(len(rows) / 3 / rows["label"].value_counts()).to_dict(),
    )
    with TemporaryDirectory() as folder:
        trainer = getattr(ModelTrainer(model, corpus), method)
        trainer(
            folder, mini_batch_size=32, save_final_model=False, create_file_logs=False, **options
        )
    return model


def stock_predict(model):
    sentences = [Sentence(text) for text in held_out["text"]]
    model.predict(sentences, mini_batch_size=32)
    return [sentence.get_label().value for sentence in sentences]


def tuned_trainer(rows, epochs):
    """transformers' own loop, with every option that makes it faster on a processor."""
    tokenizer = AutoTokenizer.from_pretrained(MBERT)
    model = AutoModelForSequenceClassification.from_pretrained(
        MBERT, num_labels=3, attn_implementation="eager"
    )
    examples = [
        tokenizer(row.text, truncation=True, max_length=256)
        | {"label": vaxx.STANCES.index(row.label)}
        for row in rows.itertuples()
    ]
    fast = {"bf16": True, "group_by_length": True, "optim": "adamw_torch_fused", "use_cpu": True}
    quiet = {"save_strategy": "no", "report_to": "none", "disable_tqdm": True}
    same = {"num_train_epochs": epochs, "per_device_train_batch_size": 32, "warmup_ratio": 0.1}
    with TemporaryDirectory() as folder:
        options = TrainingArguments(folder, **fast, **quiet, **same)
        trainer = Trainer(model, options, train_dataset=examples, processing_class=tokenizer)
        trainer.train()
    return trainer


def show(work, stock_seconds, stock_labels, our_seconds, our_labels, peer="Flair"):
    stock, ours = (vaxx.score(held_out["label"], labels) for labels in (stock_labels, our_labels))
    print(
        f"{work}: {peer} {stock_seconds:.1f} s (score {stock:.1f}), vaxx {our_seconds:.1f} s "
        f"(score {ours:.1f}): {stock_seconds / our_seconds:.1f} times",
        flush=True,
    )


def plain_spell(embeddings, words):
    """`spell` in plain torch: each distinct word once, packed."""
    number = {word: i for i, word in enumerate(dict.fromkeys(words))}
    letters = [torch.tensor(embeddings.char_dictionary.get_idx_for_items(list(w))) for w in number]
    lengths = torch.tensor([len(word) for word in number])
    inputs = embeddings.char_embedding(rnn.pad_sequence(letters))
    packed = rnn.pack_padded_sequence(inputs, lengths, enforce_sorted=False)
    states = rnn.pad_packed_sequence(embeddings.char_rnn(packed)[0])[0]
    return states[lengths - 1, torch.arange(len(number))][[number[word] for word in words]]


def spelling():
    """An epoch of the character LSTM with `vaxx/text/spelling.py`, and with plain torch."""
    model, seconds = vaxx.FlairLSTM("char", epochs=3), {spell: [], plain_spell: []}
    for form in [spell, plain_spell] * 3:
        with patch("vaxx.text.flair_lstm.spell", form):
            seconds[form].append(timed(lambda: model.fit(train, train["label"]))[1] / 3)
    ours, plain = map(min, seconds.values())
    print(f"Per epoch: plain torch {plain:.2f} s, vaxx {ours:.2f} s: {plain / ours:.1f} times")


def lstm(epochs=12):
    def embeddings():
        alphabet = characters((tuple(train["text"]),))
        return DocumentRNNEmbeddings([CharacterEmbeddings(alphabet)], rnn_type="LSTM")

    adam = {"optimizer": torch.optim.AdamW, "learning_rate": 3e-3, "max_epochs": epochs}
    stock, theirs = timed(lambda: stock_fit(embeddings, train, "train_custom", **adam))
    model = vaxx.FlairLSTM("char", epochs=epochs)
    ours = timed(lambda: model.fit(train, train["label"]))[1]
    work = f"Character LSTM, {len(train)} tweets, per epoch of {epochs}"
    show(work, theirs / epochs, stock_predict(stock), ours / epochs, model.predict(held_out))


def mbert(size=400, epochs=2):
    rows = train[:size]
    model = vaxx.FineTunedEncoder(MBERT, epochs, freeze_words=False)  # as the `paper` rows are
    model, ours = timed(lambda: model.fit(rows, rows["label"]))
    our_labels, our_predicting = timed(lambda: model.predict(held_out))
    exact = model.set_params(precision="float32").predict(held_out)
    print(f"Reduced precision agrees with float32 on {np.mean(exact == our_labels):.1%} of labels")
    stock, theirs = timed(
        lambda: stock_fit(
            lambda: TransformerDocumentEmbeddings(MBERT), rows, "fine_tune", max_epochs=epochs
        )
    )
    stock_labels, their_predicting = timed(lambda: stock_predict(stock))
    work = f"Fine-tuning mBERT, {size} tweets, per epoch of {epochs}"
    show(work, theirs / epochs, stock_labels, ours / epochs, our_labels)
    show("Predicting with it", their_predicting, stock_labels, our_predicting, our_labels)
    trainer, theirs = timed(lambda: tuned_trainer(rows, epochs))
    logits = trainer.predict([trainer.processing_class(text) for text in held_out["text"]])[0]
    labels = np.array(vaxx.STANCES)[logits.argmax(axis=1)]
    show(work, theirs / epochs, labels, ours / epochs, our_labels, "Trainer")


print(f"{torch.get_num_threads()} threads; scored on {len(held_out)} tweets by held-out authors")
parts = {"spelling": spelling, "lstm": lstm, "mbert": mbert}
for name in sys.argv[1:] or parts:
    parts[name]()
