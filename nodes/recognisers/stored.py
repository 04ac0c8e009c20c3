"""Checked reading of what a model file holds. Kernels check no bounds, and the file may be a stranger's."""

from typing import Any

import numpy as np

from sonant.nodes.recognisers.base import Learnt
from sonant.protocol import Array, SonantError

# Far above any trained value, and low enough that the product of two still fits a float32.
_LARGEST = 1e15


def damaged(name: str, fault: str) -> SonantError:
    return SonantError(f"the model is damaged: '{name}' {fault}. Train it again.")


def stored_floats(
    learnt: Learnt,
    name: str,
    *shape: int | None,
    dtype: type[np.floating[Any]] = np.float32,
    within: tuple[float, float] = (-_LARGEST, _LARGEST),
) -> Array:
    """A finite array of this shape, as a fresh C-ordered copy. None stands for any length but zero."""
    array = _shaped(learnt, name, shape, kinds="fiu")
    if not (within[0] <= float(array.min()) and float(array.max()) <= within[1]):
        raise damaged(name, f"has a value that is not from {within[0]:g} to {within[1]:g}")
    return np.array(array, dtype, order="C")


def stored_integers(learnt: Learnt, name: str, *shape: int | None, below: int, least: int = 0) -> Array:
    """An int64 array of this shape, with every value from `least` up to but not including `below`."""
    array = _shaped(learnt, name, shape, kinds="iu")
    if int(array.min()) < least or int(array.max()) >= below:
        raise damaged(name, f"has a value that is not from {least} to {below - 1}")
    return np.array(array, np.int64, order="C")


def _shaped(learnt: Learnt, name: str, shape: tuple[int | None, ...], kinds: str) -> Array:
    if name not in learnt:
        raise damaged(name, "is missing")
    value = learnt[name]
    array = np.asarray(value) if isinstance(value, int | float | np.generic) else value
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds:
        raise damaged(name, "is not an array of the right kind of number")
    if not array.size:
        raise damaged(name, "is empty")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise damaged(name, f"has the shape {array.shape}, not ({wanted})")
    return array
