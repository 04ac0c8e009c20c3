"""The bundled network that hears phones in the encoder's rows. `scripts/training/phones.py` trains it."""

import functools
from pathlib import Path

import numpy as np

from sonant.nodes.ml.encoder import encode_mels, log_mels
from sonant.nodes.ml.encoder.spectrum import FAINTEST
from sonant.protocol import Array

WEIGHTS = Path(__file__).parent / "weights" / "network.npz"
LAYERS = (3, 5)
"""Of the encoder."""
HOP = 160
WIDTH = 192
REACHES = {
    "rows": (0,),
    "near": (-1, 0, 1),
    "far": (-3, 0, 3),
    "split": (0,),
    "spectrum": (-2, -1, 0, 1, 2),
    "fine": (-2, 0, 2),
}
"""The neighbours that each convolution sees. The first four count in 20 ms, and the rest in 10 ms."""


@functools.cache
def weights() -> dict[str, Array]:
    """A matrix for each layer, whose last row is the bias, and what the aligner needs beside them."""
    with np.load(WEIGHTS) as archive:
        return {name: archive[name].astype(np.float32) for name in archive}


def _convolved(name: str, rows: Array) -> Array:
    matrix, reach = weights()[name], REACHES[name][-1]
    if reach:
        padded = np.zeros((len(rows) + 2 * reach, rows.shape[1]), np.float32)
        padded[reach:-reach] = rows
        rows = np.hstack([padded[reach + step :][: len(rows)] for step in REACHES[name]])
    result: Array = rows @ matrix[:-1]
    result += matrix[-1]
    return result


def hidden_rows(encoded: Array, mels: Array) -> Array:
    """The last hidden layer, (frames, 192), from the encoder's rows and their (frames, 80) spectrogram.

    The encoder says which sound it is, and the spectrogram just when it changes.
    """
    coarse = _convolved("rows", encoded).clip(0)
    for name in ("near", "far"):
        coarse += _convolved(name, coarse).clip(0)
    fine = (_convolved("split", coarse).reshape(-1, WIDTH)[: len(mels)] + _convolved("spectrum", mels)).clip(
        0
    )
    return np.asarray(fine + _convolved("fine", fine).clip(0))


def hear(samples: Array) -> tuple[Array, Array]:
    """The hidden rows and the spectrogram of up to 30 s of sound at 16 kHz, a row every 10 ms."""
    mels = log_mels(samples)
    hidden = hidden_rows(encode_mels(mels, LAYERS), mels)
    # The network has never heard digital silence.
    hidden[mels.max(axis=1) < FAINTEST + 0.01] = weights()["silence"]
    return hidden, mels
