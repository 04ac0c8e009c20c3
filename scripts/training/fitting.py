"""Fits the trackers' small networks with PyTorch, and stores them as the package reads them."""

import itertools
from collections.abc import Callable

import numpy as np
import torch

from sonant.nodes.ml.mlp import Mlp
from sonant.nodes.voice import WEIGHTS
from sonant.protocol import Array

Loss = Callable[[torch.Tensor, Array], torch.Tensor]
"""Given a batch's outputs and its row numbers, the mean loss."""

_BATCH = 512
_WARM_UP_STEPS = 300


def logistic(targets: Array) -> Loss:
    """Cross-entropy for independent yes-or-no outputs. A NaN target teaches nothing."""

    def loss(outputs: torch.Tensor, rows: Array) -> torch.Tensor:
        wanted = torch.from_numpy(targets[rows].astype(np.float32))
        known = (~wanted.isnan()).float()
        return torch.nn.functional.binary_cross_entropy_with_logits(outputs, wanted.nan_to_num(), known)

    return loss


def fit(
    inputs: Array,
    widths: tuple[int, ...],
    loss: Loss,
    epochs: float,
    *,
    decay: float = 0.02,
    noise: Callable[[np.random.Generator, int], Array] | None = None,
) -> Mlp:
    """A network with these layer widths, the last being its output, rounded as it will be stored.

    `noise` gives fresh rows to add to each batch.
    """
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    sample = inputs[:: 1 + len(inputs) // 50_000].astype(np.float32)
    centre, scale = sample.mean(axis=0), sample.std(axis=0) + 0.05
    layers = [torch.nn.Linear(*sizes) for sizes in itertools.pairwise((inputs.shape[1], *widths))]
    network = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.995), weight_decay=decay, fused=True)
    steps = int(epochs * len(inputs) / _BATCH)
    for step in range(steps):
        rows = random.integers(len(inputs), size=_BATCH)
        batch = torch.from_numpy(inputs[rows]).float()
        if noise:
            batch += torch.from_numpy(noise(random, _BATCH))
        optimiser.param_groups[0]["lr"] = 3e-3 * min(1, (step + 1) / _WARM_UP_STEPS) * (1 - step / steps)
        optimiser.zero_grad()
        loss(network((batch - torch.from_numpy(centre)) / torch.from_numpy(scale)), rows).backward()
        optimiser.step()
    weights = [layer.weight.detach().numpy().T for layer in layers]
    biases = [layer.bias.detach().numpy() for layer in layers]
    weights[0] = weights[0] / scale[:, None]
    biases[0] = biases[0] - centre @ weights[0].astype(np.float16).astype(np.float32)
    return Mlp(
        *(
            tuple(np.array(a.astype(np.float16), np.float32, order="C") for a in part)
            for part in (weights, biases)
        )
    )


def store(name: str, network: Mlp) -> None:
    layers = (
        np.vstack(layer).astype(np.float16) for layer in zip(network.weights, network.biases, strict=True)
    )
    np.savez(WEIGHTS / f"{name}.npz", *layers)
