"""Checked reading of what a model file holds. Kernels check no bounds, and the file may be a stranger's."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from sonant.protocol import Array, Parameters, SonantError

# Far above any trained value, and low enough that the product of two still fits a float32.
_LARGEST = 1e15


def stored(*shape: int | str, **checks: Any) -> Any:
    """Declares a field of a `Stored` class: its shape, and the checks of `stored_floats` or
    `stored_integers`.

    A name in the shape stands for a size. The caller of `restore` gives it, or else its first use sets it.
    """
    return dataclasses.field(metadata={"shape": shape, "checks": checks})


@dataclasses.dataclass(frozen=True)
class Stored:
    """A dataclass of arrays that a model file holds, each under the key `NAME.FIELD`."""

    key: ClassVar[str]
    """The usual `NAME`."""

    def store(self, name: str = "") -> Parameters:
        return {
            f"{name or self.key}.{each.name}": getattr(self, each.name) for each in dataclasses.fields(self)
        }

    @classmethod
    def restore(cls, parameters: Parameters, name: str = "", **sizes: int) -> Self:
        """Read what `store` gave, checking every shape and range."""
        values = []
        for each in dataclasses.fields(cls):
            shape, checks = each.metadata["shape"], each.metadata["checks"]
            lengths = [sizes.get(size) if isinstance(size, str) else size for size in shape]
            read: Callable[..., Array] = stored_integers if "below" in checks else stored_floats
            array = read(parameters, f"{name or cls.key}.{each.name}", *lengths, **checks)
            sizes |= {size: n for size, n in zip(shape, array.shape, strict=True) if isinstance(size, str)}
            values.append(array if shape else array.item())
        if fault := (restored := cls(*values)).fault():
            raise damaged(name or cls.key, fault)
        return restored

    def fault(self) -> str:
        """What is wrong with the arrays taken together, if anything, as the end of a sentence."""
        return ""


def damaged(name: str, fault: str) -> SonantError:
    return SonantError(f"the model is damaged: '{name}' {fault}. Train it again.")


def stored_floats(
    parameters: Parameters,
    name: str,
    *shape: int | None,
    dtype: type[np.floating[Any]] = np.float32,
    within: tuple[float, float] = (-_LARGEST, _LARGEST),
) -> Array:
    """A finite array of this shape, as a fresh C-ordered copy. None stands for any length but zero."""
    array = _shaped(parameters, name, shape, kinds="fiu")
    if not (within[0] <= float(array.min()) and float(array.max()) <= within[1]):
        raise damaged(name, f"has a value that is not from {within[0]:g} to {within[1]:g}")
    return np.array(array, dtype, order="C")


def stored_integers(
    parameters: Parameters, name: str, *shape: int | None, below: int, least: int = 0
) -> Array:
    """An int64 array of this shape, with every value from `least` up to but not including `below`."""
    array = _shaped(parameters, name, shape, kinds="iu")
    if int(array.min()) < least or int(array.max()) >= below:
        raise damaged(name, f"has a value that is not from {least} to {below - 1}")
    return np.array(array, np.int64, order="C")


def _shaped(parameters: Parameters, name: str, shape: tuple[int | None, ...], kinds: str) -> Array:
    if name not in parameters:
        raise damaged(name, "is missing")
    value = parameters[name]
    array = np.asarray(value) if isinstance(value, int | float | np.generic) else value
    if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds:
        raise damaged(name, "is not an array of the right kind of number")
    if not array.size:
        raise damaged(name, "is empty")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("any" if length is None else str(length) for length in shape)
        raise damaged(name, f"has the shape {array.shape}, not ({wanted})")
    return array
