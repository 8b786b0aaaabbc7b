"""DeBERTa, made faster on short texts and steadier. `benchmarks/inference.py` measures both."""

from typing import Any

import torch


def skip_unreached_positions(model: Any) -> None:
    """Give each layer only the relative positions that its batch can reach.

    DeBERTa has a vector for each distance between two tokens, and every layer multiplies all 512 of
    them with every token. A tweet reaches a fifth. The results are the same.
    """
    for module in model.modules():
        if hasattr(module, "pos_ebd_size"):
            module.register_forward_pre_hook(_narrow, with_kwargs=True)


def keep_last_attention_exact(model: Any) -> None:
    """Compute the last layer's attention in float32. In bfloat16 it flips 2% of the verdicts."""
    last = model.deberta.encoder.layer[-1].attention.self
    device = "cuda" if model.device.type == "cuda" else "cpu"
    last.forward = torch.autocast(device, enabled=False)(last.forward)


def _narrow(attention: Any, arguments: Any, named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    table = named["rel_embeddings"]
    middle = len(table) // 2  # the row for a distance of zero
    attention.pos_ebd_size = reach = min(middle, arguments[0].shape[1])
    return arguments, named | {"rel_embeddings": table[middle - reach : middle + reach]}
