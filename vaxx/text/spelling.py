"""Flair's character embeddings, computed faster. `benchmarks/text_models.py` measures the gain."""

from typing import Any

import torch


def spell(characters: Any, words: list[str]) -> torch.Tensor:
    """What Flair's `CharacterEmbeddings` gives, computed once for each distinct word.

    Flair reads both directions at a word's last character, where the backward one has taken a
    single step. Computing just that needs no packing, so it takes torch's fused LSTM.
    """
    rnn, device = characters.char_rnn, characters.char_embedding.weight.device
    number = {word: i for i, word in enumerate(dict.fromkeys(words))}
    letters = characters.char_dictionary.get_idx_for_items(list("".join(number)))
    embedded = characters.char_embedding(torch.tensor(letters, device=device))
    # The fused kernel is compiled for each shape, so round the number of words up.
    lengths = torch.tensor([len(word) for word in number] + [0] * (-len(number) % 64))
    start = torch.zeros(1, len(lengths), rnn.hidden_size, device=device)

    def run(inputs: torch.Tensor, weights: list[torch.Tensor]) -> torch.Tensor:
        inputs = inputs.contiguous()  # on Apple's GPUs, any other layout is misread
        return torch.lstm(inputs, (start, start), weights, True, 1, 0, rnn.training, False, False)[
            0
        ]

    spelled = cut(embedded, lengths).transpose(0, 1)
    with torch.backends.cudnn.flags(enabled=False):  # cuDNN wants both directions' weights
        forward = run(spelled, rnn.all_weights[0])[lengths - 1, torch.arange(len(lengths))]
        backward = run(spelled[-1:], rnn.all_weights[1])[0]
    places = torch.tensor([number[word] for word in words], device=device)
    return torch.nn.functional.embedding(places, torch.cat([forward, backward], dim=1))


def cut(rows: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """Cut rows into sequences. Padding repeats the last row, after the state that we read."""
    places = torch.arange(int(lengths.max())).minimum(lengths[:, None] - 1)
    places += (lengths.cumsum(0) - lengths)[:, None]
    return torch.nn.functional.embedding(places.to(rows.device), rows)
