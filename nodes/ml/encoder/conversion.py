"""Turns the encoder half of a Whisper checkpoint into ONNX graphs with integer weights.

Integer products are four to seven times as fast as float ones. The published ONNX encoders take nothing but
30 s of sound, whereas these cut the table of positions to the length of their input.
"""

from pathlib import Path

import numpy as np
import onnx.numpy_helper
import onnx.parser
from safetensors import safe_open

from sonant.protocol import Array

_HEADS = 8
_LEVELS = 63
"""Weights use 7 bits. With 8, the sums overflow on processors that have AVX2 but not VNNI."""

_HEADER = """<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
stage (float[given, bands] rows) => (float[count, width] result) {"""

_CONVOLUTIONS = """
    bands_first = Transpose(rows)
    batch = Unsqueeze(bands_first, zero)
    first = Conv<pads = [1, 1]>(batch, first_weights, first_bias)
    first_active = com.microsoft.Gelu(first)
    second = Conv<pads = [1, 1], strides = [2]>(first_active, second_weights, second_bias)
    second_active = com.microsoft.Gelu(second)
    single = Squeeze(second_active, zero)
    rows_first = Transpose(single)
    length = Shape<end = 1>(rows_first)
    placed = Slice(positions, zero, length)
    result = Add(rows_first, placed)
"""


def _linear(name: str, source: str) -> str:
    """A product whose input is rounded to 8 bits over each row's own range, as a few rows are very large."""
    return f"""
    {name}_high = ReduceMax<axes = [1]>({source})
    {name}_low = ReduceMin<axes = [1]>({source})
    {name}_span = Sub({name}_high, {name}_low)
    {name}_range = Max({name}_span, tiny)
    {name}_unit = Div({source}, {name}_range)
    {name}_product = com.microsoft.DynamicQuantizeMatMul({name}_unit, {name}_weights, {name}_scale)
    {name}_whole = Mul({name}_product, {name}_range)
    {name} = Add({name}_whole, {name}_bias)
    """


_LAYER = f"""
    normal = LayerNormalization(rows, ones)
    {_linear("projected", "normal")}
    by_head = Reshape(projected, heads_shape)
    heads_first = Transpose<perm = [1, 2, 0, 3]>(by_head)
    queries, keys, values = Split(heads_first)
    affinity = com.microsoft.FusedMatMul<transB = 1, alpha = 0.125>(queries, keys)
    attention = Softmax(affinity)
    gathered = MatMul(attention, values)
    rows_first = Transpose<perm = [2, 0, 1, 3]>(gathered)
    merged = Flatten(rows_first)
    {_linear("attended", "merged")}
    middle = Add(rows, attended)
    middle_normal = LayerNormalization(middle, ones)
    {_linear("wide", "middle_normal")}
    active = com.microsoft.Gelu(wide)
    {_linear("narrow", "active")}
    result = Add(middle, narrow)
"""


def _serialised(body: str, constants: dict[str, Array]) -> bytes:
    model = onnx.parser.parse_model(_HEADER + body + "}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in constants.items())
    return bytes(model.SerializeToString())


def _quantised(name: str, weights: Array, bias: Array) -> dict[str, Array]:
    scale = np.maximum(np.abs(weights).max(axis=1), 1e-12) / _LEVELS
    whole = np.ascontiguousarray(np.rint(weights.T / scale), np.int8)
    return {f"{name}_weights": whole, f"{name}_scale": scale, f"{name}_bias": bias}


def _layer(tensors: dict[str, Array]) -> bytes:
    def pair(name: str) -> tuple[Array, Array]:
        weights = tensors[f"{name}.weight"]
        return weights, tensors.get(f"{name}.bias", np.zeros(len(weights), np.float32))

    def after(norm: str, weights: Array, bias: Array) -> tuple[Array, Array]:
        gain, shift = pair(norm)
        return weights * gain, bias + weights @ shift

    projections = map(np.concatenate, zip(*(pair(f"self_attn.{part}_proj") for part in "qkv"), strict=True))
    width = len(tensors["fc2.bias"])
    constants: dict[str, Array] = {
        "ones": np.ones(width, np.float32),
        "tiny": np.array(1e-12, np.float32),
        "heads_shape": np.array([-1, 3, _HEADS, width // _HEADS], np.int64),
        **_quantised("projected", *after("self_attn_layer_norm", *projections)),
        **_quantised("attended", *pair("self_attn.out_proj")),
        **_quantised("wide", *after("final_layer_norm", *pair("fc1"))),
        **_quantised("narrow", *pair("fc2")),
    }
    return _serialised(_LAYER, constants)


def convert(checkpoint: Path) -> list[bytes]:
    """A graph for the convolutions, then one for each transformer layer. Each maps `rows` to `result`."""
    with safe_open(checkpoint, "numpy") as file:
        names = list(file.keys())

        def under(part: str) -> dict[str, Array]:
            prefix = f"model.encoder.{part}."
            return {
                name.removeprefix(prefix): file.get_tensor(name) for name in names if name.startswith(prefix)
            }

        constants = {"zero": np.zeros(1, np.int64), "positions": under("embed_positions")["weight"]}
        for name, tensors in (("first", under("conv1")), ("second", under("conv2"))):
            constants |= {f"{name}_weights": tensors["weight"], f"{name}_bias": tensors["bias"]}
        graphs = [_serialised(_CONVOLUTIONS, constants)]
        while tensors := under(f"layers.{len(graphs) - 1}"):
            graphs.append(_layer(tensors))
    return graphs
