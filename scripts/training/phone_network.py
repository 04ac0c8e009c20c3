"""The PyTorch twin of `nodes/recognisers/phones/network.py`, and its training loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from scripts.training.phone_features import Encoded
from sonant.nodes.recognisers.phones.network import REACHES, WIDTH
from sonant.protocol import Array

UNKNOWN = -100
_COARSE, _CROP, _RATE = 256, 48, 2e-3


class Labelled(NamedTuple):
    encoded: Encoded
    targets: Array
    """(frames, heads): each head's class in each frame, or `UNKNOWN`."""


class Network(torch.nn.Module):
    def __init__(self, sample: Encoded, heads: dict[str, int]) -> None:
        super().__init__()
        rows = sample.rows[::200].astype(np.float32)
        self.mean, self.spread = torch.tensor(rows.mean(axis=0)), torch.tensor(rows.std(axis=0))
        sizes = {"rows": (rows.shape[1], _COARSE), "near": (_COARSE, _COARSE), "far": (_COARSE, _COARSE)}
        sizes |= {
            "split": (_COARSE, 2 * WIDTH),
            "spectrum": (sample.mels.shape[1] // 2, WIDTH),
            "fine": (WIDTH, WIDTH),
        }
        self.layers = torch.nn.ModuleDict(
            {name: torch.nn.Linear(len(REACHES[name]) * wide, out) for name, (wide, out) in sizes.items()}
            | {name: torch.nn.Linear(WIDTH, classes) for name, classes in heads.items()}
        )
        self.heads = list(heads)

    def matrix(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        """With the standardising of the inputs folded in."""
        layer = self.layers[name]
        if name == "rows":
            return (scaled := layer.weight / self.spread), layer.bias - scaled @ self.mean
        return layer.weight * (3 if name == "spectrum" else 1), layer.bias

    def convolved(self, name: str, rows: torch.Tensor) -> torch.Tensor:
        if reach := REACHES.get(name, (0,))[-1]:
            padded = functional.pad(rows, (0, 0, reach, reach))
            rows = torch.cat([padded[:, reach + step :][:, : rows.shape[1]] for step in REACHES[name]], 2)
        return functional.linear(rows, *(part.bfloat16() for part in self.matrix(name)))

    def forward(self, rows: torch.Tensor, mels: torch.Tensor) -> torch.Tensor:
        coarse = self.convolved("rows", rows).relu()
        # Dropping whole channels of a crop is far cheaper than dropping single values.
        coarse = (
            coarse * ((torch.rand(len(rows), 1, _COARSE) > 0.1) / 0.9).bfloat16() if self.training else coarse
        )
        for name in ("near", "far"):
            coarse = coarse + self.convolved(name, coarse).relu()
        fine = (
            self.convolved("split", coarse).reshape(len(rows), -1, WIDTH) + self.convolved("spectrum", mels)
        ).relu()
        return fine + self.convolved("fine", fine).relu()

    def arrays(self) -> dict[str, Array]:
        with torch.no_grad():
            pairs = {name: self.matrix(name) for name in self.layers}
            return {name: torch.vstack([weight.T, bias]).numpy() for name, (weight, bias) in pairs.items()}


def _starts(data: Labelled, random: np.random.Generator) -> Array:
    """The rows at which a crop may start. Half of the silence is enough."""
    middles = data.targets[::2, 0][_CROP // 2 : -_CROP]
    return np.flatnonzero((middles > 0) | ((middles == 0) & (random.random(len(middles)) < 0.5)))


def train(network: Network, sets: Sequence[Labelled], crops: Sequence[int], steps: int) -> None:
    """Each step takes so many random `crops` of about a second from each of the sets."""
    random = np.random.default_rng(steps)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _RATE, total_steps=steps, pct_start=0.05, cycle_momentum=False
    )
    starts, losses = [_starts(each, random) for each in sets], []
    for step in range(1, steps + 1):
        parts = []
        for each, allowed, count in zip(sets, starts, crops, strict=True):
            at = random.choice(allowed, count)[:, None] + np.arange(_CROP)
            targets = each.targets.reshape(len(each.encoded.rows), -1)
            parts.append([torch.from_numpy(np.asarray(array[at])) for array in (*each.encoded[1:], targets)])
        rows, mels, targets = map(torch.cat, zip(*parts, strict=True))
        hidden = network(rows.bfloat16(), mels.reshape(len(mels), 2 * _CROP, -1).bfloat16()).flatten(0, 1)
        targets = targets.reshape(len(hidden), -1).long()
        loss = sum(
            functional.cross_entropy(network.convolved(name, hidden).float(), targets[:, head])
            for head, name in enumerate(network.heads)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 200 == 0:
            print(f"step {step}: loss {np.mean(losses[-200:]):.3f}", flush=True)
