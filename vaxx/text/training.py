"""The one training loop for neural text models.

A network here takes a list of examples, each with a length, and returns one row of logits each.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from transformers import get_scheduler

from vaxx.exceptions import VaxxError
from vaxx.progress import progress
from vaxx.text.checkpoints import Checkpoint
from vaxx.text.hardware import arithmetic

TOKENS_PER_BATCH = 2048


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch without disturbing the caller's own random numbers."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def by_length(examples: Sequence[Any], description: str) -> Iterator[np.ndarray]:
    """Batches of positions for prediction. Examples of like length waste no work on padding."""
    lengths = np.array([len(example) for example in examples])
    order = np.argsort(-lengths, kind="stable")
    with progress(description, total=len(order)) as bar:
        while len(order):
            longest = max(1, lengths[order[0]])
            batch = order[: max(1, TOKENS_PER_BATCH // longest)]
            batch = batch[: max(8, np.sum(lengths[batch] >= 0.9 * longest))]
            yield batch
            order = order[len(batch) :]
            bar.update(len(batch))


def probabilities(network: torch.nn.Module, examples: Sequence[Any], precision: str) -> np.ndarray:
    """The network's softmax for each example."""
    result = np.empty((len(examples), network.head.out_features))
    network.eval()
    with torch.no_grad(), arithmetic(network.head.weight.device, precision):
        for batch in by_length(examples, "predicting"):
            logits = network([examples[i] for i in batch])
            result[batch] = logits.float().cpu().double().softmax(dim=1).numpy()
    return result


def train(
    network: torch.nn.Module,
    examples: Sequence[Any],
    codes: np.ndarray,
    *,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    decay: bool,
    precision: str,
    seed: int,
    key: str | None = None,
) -> Iterator[int]:
    """Train on examples whose classes `codes` numbers, and yield after each epoch.

    The classes weigh alike. With `decay`, the rate warms up and then falls to zero. With a cache
    `key`, a training on the processor that was stopped goes on from its last checkpoint.
    """
    if epochs < 1:
        raise VaxxError(f"Training needs at least 1 epoch, not {epochs}.")
    device = network.head.weight.device
    targets = torch.as_tensor(codes, device=device)
    balance = len(codes) / (len(set(codes)) * np.bincount(codes)[codes])
    weights = torch.as_tensor(balance, dtype=torch.float32, device=device)
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, learning_rate, fused=True)
    steps = epochs * -(-len(codes) // batch_size)
    schedule = get_scheduler("linear" if decay else "constant", optimiser, steps // 10, steps)
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(len(codes)) for _ in range(epochs)]
    parts = [torch.nn.ParameterList(trained), optimiser, schedule]
    checkpoint = Checkpoint(key if device.type == "cpu" else None, parts)
    done = checkpoint.restore()
    with progress("training", total=steps, initial=done * steps // epochs) as bar:
        for epoch, order in enumerate(orders[done:], start=done + 1):
            network.train()
            for rows in np.split(order, range(batch_size, len(order), batch_size)):
                with arithmetic(device, precision):
                    logits = network([examples[i] for i in rows]).float()
                losses = torch.nn.functional.cross_entropy(logits, targets[rows], reduction="none")
                (losses @ weights[rows] / batch_size).backward()
                torch.nn.utils.clip_grad_norm_(trained, 1.0, foreach=device.type != "mps")
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                bar.update()
            if epoch < epochs:
                checkpoint.save(epoch)
            yield epoch
    checkpoint.discard()
