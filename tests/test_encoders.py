"""Encoders of other families than BERT, and ones that are broken."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertModel, BertTokenizerFast

import vaxx
from vaxx.text.encoders import load_config, load_encoder, token_ids

SIZES = {"vocab_size": 60, "pad_token_id": 0}
LAYERS = {"encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
FAMILIES = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2},
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2},
    "bart": {"d_model": 32, "encoder_attention_heads": 2, "decoder_attention_heads": 2, **LAYERS},
    "xlnet": {"d_model": 32, "n_layer": 2, "n_head": 2, "d_inner": 32},
}
LABELS = np.array(vaxx.STANCES)[np.arange(90) % 3]
WORDS = np.array(["poison", "safe", "report"])[np.arange(90) % 3]
TWEETS = pd.DataFrame(
    {"text": [f"{chr(97 + i % 26)} {chr(97 + i % 7)} {w} {w}" for i, w in enumerate(WORDS)]}
)


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return str(shutil.copytree(tiny_encoder, tmp_path / "encoder"))


@pytest.mark.parametrize("family", FAMILIES)
def test_other_families_learn_frozen_and_fine_tuned(family, folder):
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, **SIZES, **FAMILIES[family])
    AutoModel.from_config(config).save_pretrained(folder)
    for model in (vaxx.FrozenEncoder(folder, C=1), vaxx.FineTunedEncoder(folder, 10, 8, 5e-3)):
        assert model.fit(TWEETS[:60], LABELS[:60]).score(TWEETS[60:], LABELS[60:]) > 0.9


@pytest.mark.parametrize(
    "make_model",
    [
        vaxx.FrozenEncoder,
        vaxx.FineTunedEncoder,
        pytest.param(lambda name: vaxx.FlairLSTM(f"transformer:{name}"), marks=pytest.mark.flair),
    ],
)
@pytest.mark.parametrize(
    "change", [{"model_type": "albert"}, {"num_hidden_layers": 3}, {"intermediate_size": 8}]
)
def test_weights_that_do_not_match_their_class_are_refused(folder, change, make_model):
    with open(f"{folder}/config.json", "r+") as file:
        config = json.load(file) | change
        file.seek(0), file.truncate(), json.dump(config, file)
    with pytest.raises(vaxx.VaxxError, match="do not match the class"):
        make_model(folder).fit(TWEETS, LABELS)


def test_half_precision_checkpoint_loads_as_float32(folder):
    BertModel.from_pretrained(folder).half().save_pretrained(folder)
    assert load_encoder(folder).dtype == torch.float32


def test_encoder_with_nested_text_config_fits(folder):
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    sizes |= {"num_attention_heads": 2}
    config = AutoConfig.for_model(
        "llava",
        text_config={"model_type": "llama", **sizes, **SIZES},
        vision_config={"model_type": "clip_vision_model", "image_size": 32, **sizes},
    )
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    for model in (vaxx.FrozenEncoder(folder, C=1), vaxx.FineTunedEncoder(folder, 10, 8, 5e-3)):
        assert model.fit(TWEETS[:60], LABELS[:60]).score(TWEETS[60:], LABELS[60:]) > 0.9


def test_huge_hidden_states_do_not_overflow(folder):
    encoder = BertModel.from_pretrained(folder)
    encoder.encoder.layer[-1].output.LayerNorm.weight.data *= 1e6
    encoder.save_pretrained(folder)
    assert vaxx.FrozenEncoder(folder, layer=2, C=1).fit(TWEETS, LABELS).score(TWEETS, LABELS) > 0.9


def test_a_fitted_model_refuses_other_weights_in_its_folder(folder):
    model = vaxx.FrozenEncoder(folder).fit(TWEETS, LABELS)
    BertModel(load_config(folder)).save_pretrained(folder)
    with pytest.raises(vaxx.VaxxError, match="changed since the fit"):
        model.predict(TWEETS)


def test_text_is_lowered_for_a_vocabulary_without_capitals_and_for_no_other(folder):
    def same_ids():
        BertTokenizerFast(f"{folder}/vocab.txt", do_lower_case=False).save_pretrained(folder)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        upper, lower = token_ids(tokenizer, load_config(folder), ["SAFE", "safe"], (), 64)
        return upper == lower

    assert same_ids()
    with open(f"{folder}/vocab.txt", "a") as file:
        file.write("SAFE\n")
    assert not same_ids()


def test_transformers_is_told_not_to_call_its_conversion_service():
    code = "import os, vaxx.text.encoders; print(os.environ['DISABLE_SAFETENSORS_CONVERSION'])"
    environment = {k: v for k, v in os.environ.items() if k != "DISABLE_SAFETENSORS_CONVERSION"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"true"
