"""Whisper's encoder in float64, step by step as its paper and checkpoint describe it."""

import numpy as np
from safetensors import safe_open
from scipy.special import erf, softmax


def plain_encoder(checkpoint, mels):
    """Each layer's output for a log-mel spectrogram of shape (frames, 80)."""
    with safe_open(checkpoint, "numpy") as file:

        def tensor(name):
            return file.get_tensor(f"model.encoder.{name}").astype(np.float64)

        def linear(name, rows):
            return rows @ tensor(f"{name}.weight").T + (0 if "k_proj" in name else tensor(f"{name}.bias"))

        def norm(name, rows):
            return standard(rows) * tensor(f"{name}.weight") + tensor(f"{name}.bias")

        rows = mels
        for name, stride in (("conv1", 1), ("conv2", 2)):
            windows = np.lib.stride_tricks.sliding_window_view(np.pad(rows, ((1, 1), (0, 0))), 3, axis=0)
            rows = gelu(
                np.tensordot(windows[::stride], tensor(f"{name}.weight"), ([1, 2], [1, 2]))
                + tensor(f"{name}.bias")
            )
        rows = rows + tensor("embed_positions.weight")[: len(rows)]
        for layer in (f"layers.{number}" for number in range(6)):
            normal = norm(f"{layer}.self_attn_layer_norm", rows)
            q, k, v = (
                np.split(linear(f"{layer}.self_attn.{part}_proj", normal), 8, axis=1) for part in "qkv"
            )
            heads = [softmax(q[head] @ k[head].T / 8, axis=1) @ v[head] for head in range(8)]
            rows = rows + linear(f"{layer}.self_attn.out_proj", np.hstack(heads))
            rows = rows + linear(
                f"{layer}.fc2", gelu(linear(f"{layer}.fc1", norm(f"{layer}.final_layer_norm", rows)))
            )
            yield standard(rows)


def gelu(values):
    return values * (1 + erf(values / np.sqrt(2))) / 2


def standard(rows):
    return (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(rows.var(axis=1, keepdims=True) + 1e-5)
