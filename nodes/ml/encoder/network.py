"""Runs the encoder on ONNX Runtime."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from sonant.nodes.ml.encoder.download import stages
from sonant.nodes.ml.encoder.spectrum import MEL_HOP, RATE, log_mels
from sonant.protocol import Array, SonantError

HOP = 2 * MEL_HOP
WIDTH = 512
LAYERS = 6
LONGEST_S = 30


@functools.cache
def _sessions() -> list[Any]:
    """The convolutions, then each transformer layer."""
    # ONNX Runtime reports its use to Microsoft unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Each stage would otherwise keep the memory of its longest input.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    return [onnxruntime.InferenceSession(stage, options, ["CPUExecutionProvider"]) for stage in stages()]


def encode_mels(mels: Array, layers: Sequence[int]) -> Array:
    """As `encode`, from the result of `log_mels`."""
    if not len(layers) or not all(layer in range(1, LAYERS + 1) for layer in layers):
        raise SonantError(f"the encoder's layers are numbered from 1 to {LAYERS}, which {layers} are not.")
    outputs = [mels]
    for session in _sessions()[: max(layers) + 1]:
        outputs += session.run(None, {"rows": outputs[-1]})
    rows = np.stack([outputs[layer + 1] for layer in layers], axis=1)
    rows -= rows.mean(axis=2, keepdims=True)
    rows /= np.sqrt(np.einsum("rlw,rlw->rl", rows, rows)[..., None] / WIDTH + 1e-5)
    return rows.reshape(len(rows), -1)


def encode(samples: Array, layers: Sequence[int] = (LAYERS,)) -> Array:
    """What some of the encoder's six layers make of up to 30 s of mono sound at 16 kHz.

    The result is (rows, 512 * len(layers)), and row `i` is centred on sample `320 * i`. Each layer's part of
    a row has zero mean and unit variance. Every row depends on all of the sound, but not on its level. Early
    layers are nearer to the spectrum and late ones to the words. The first call may download the encoder.

        encode(one_second, layers=(3, 5)).shape  # (50, 1024)
    """
    if np.ndim(samples) != 1 or not 0 < len(samples) <= LONGEST_S * RATE:
        raise SonantError(f"the encoder takes one channel of sound, of {LONGEST_S} s at most.")
    return encode_mels(log_mels(np.asarray(samples)), layers)
