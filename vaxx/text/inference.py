"""Reading posts with a natural language inference (NLI) model.

Such a model takes a premise and a hypothesis, and says whether the first entails the second,
contradicts it, or is neutral. Here the post is the premise.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch

from vaxx.exceptions import VaxxError
from vaxx.text import encoders
from vaxx.text.deberta import keep_last_attention_exact, skip_unreached_positions
from vaxx.text.hardware import arithmetic
from vaxx.text.training import by_length
from vaxx.text.vectors import Reader, cached_rows

DEPTHS = (3 / 4, 5 / 6)  # the last layers hold little but the verdict, which is read apart


class PairReader(Reader):
    """The inference model `name`. `verdicts` names its outputs, in lower case."""

    def __init__(self, name: str, *settings: Any) -> None:
        super().__init__(name, *settings)
        outputs = encoders.load_config(name).id2label
        self.verdicts = [outputs[number].lower() for number in sorted(outputs)]

    def read(self, texts: Any, hypothesis: str, store: bool) -> np.ndarray:
        """One row per text, for `split` to take apart."""
        settings = [self, hypothesis]
        return np.stack(cached_rows(settings, texts, lambda t: self._pairs(t, hypothesis), store))

    def split(self, rows: np.ndarray) -> list[np.ndarray]:
        """The hypothesis's mean state at each of DEPTHS, and then the verdicts' logits."""
        states, logits = np.split(rows, [-len(self.verdicts)], axis=1)
        return [*np.split(states, len(DEPTHS), axis=1), logits - logits.mean(1, keepdims=True)]

    def _pairs(self, texts: list[str], hypothesis: str) -> np.ndarray:
        tokenizer, model = _loaded(self.name, self.revision, tuple(self.files))
        # The hypothesis has attended to the whole post, and is the same for every post. So its
        # states differ by what the post says about the topic, and by little else.
        tail = len(tokenizer.tokenize(hypothesis)) + 1
        limit = encoders.length_limit(model.config, self.max_length)
        if tail > limit / 2:
            raise VaxxError(f"The topic leaves no room for a post in {limit} tokens. Shorten it.")
        ids = encoders.token_ids(tokenizer, model.config, texts, self.steps, limit, hypothesis)
        width = len(DEPTHS) * encoders.get_text_config(model.config).hidden_size + len(
            self.verdicts
        )
        rows = np.empty((len(ids), width), np.float32)
        with arithmetic(model.device, self.precision):
            for batch in by_length(ids, "reading beside the topic"):
                inputs = encoders.padded([ids[i] for i in batch], model)
                mask = inputs["attention_mask"]
                second = mask * (mask.cumsum(dim=1) > mask.sum(dim=1, keepdim=True) - tail)
                if getattr(model.config, "type_vocab_size", 0) > 1:
                    inputs["token_type_ids"] = second
                output = model(**inputs, output_hidden_states=True)
                hidden = output.get("hidden_states") or output["encoder_hidden_states"]
                means = [encoders.mean_state(hidden[self.layer_at(d)], second) for d in DEPTHS]
                rows[batch] = torch.cat([*means, output.logits.float()], dim=1).cpu()
        return rows


@lru_cache(maxsize=1)
def _loaded(name: str, revision: str | None, files: Any) -> tuple[Any, Any]:
    model = encoders.load_classifier(name, revision)
    if model.config.model_type == "deberta-v2":
        skip_unreached_positions(model)
        keep_last_attention_exact(model)
    return encoders.load_tokenizer(name, revision), model
