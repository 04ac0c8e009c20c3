"""Compiles tight loops with numba, which is imported only when one first runs."""

import functools
import sys
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

# Lets sums vectorise, but keeps NaN and infinity, which tracks depend on.
_FAST_MATH = frozenset({"reassoc", "contract", "arcp", "nsz", "afn"})


def _say_compiling() -> None:
    print("Compiling for this machine. This happens once and takes a few seconds.", file=sys.stderr)


on_compile: Callable[[], None] = _say_compiling
"""Called before the first compilation in this process."""

compiling: list[object] = []
"""The kernels being compiled right now, so that a watchdog can tell slow from stuck."""


@functools.cache
def announce() -> None:
    """Say, once in this process, that compiling has begun."""
    on_compile()


class Kernel(Generic[_P, _R]):
    """A function that numba compiles, or loads from its cache, on first use. Kernels may call kernels."""

    def __init__(self, function: Callable[_P, _R], *, fast: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._fast = fast

    @functools.cached_property
    def _compiled(self) -> Any:
        import numba
        from numba.core.runtime.nrt import rtsys

        fastmath = set(_FAST_MATH) if self._fast else False
        dispatcher: Any = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(
            self._function
        )
        compile_afresh = dispatcher._compiler.compile

        def load_cached(signature: Any, context: Any) -> Any:
            # numba would first import its whole compiler and scipy.linalg: half a second in each process.
            rtsys.initialize(context)
            with dispatcher._cache._guard_against_spurious_io_errors():
                return dispatcher._cache._load_overload(signature, context)

        def announce_and_compile(*signature: Any) -> Any:
            announce()
            compiling.append(self)
            try:
                return compile_afresh(*signature)
            finally:
                compiling.pop()

        # Both hooks reach inside numba, which is why pyproject.toml caps its version.
        dispatcher._cache.load_overload = load_cached
        dispatcher._compiler.compile = announce_and_compile
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        return self._compiled._numba_type_

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return self._compiled(*args, **kwargs)  # type: ignore[no-any-return]


def kernel(function: Callable[_P, _R]) -> Kernel[_P, _R]:
    """Compile with IEEE arithmetic in the order written."""
    return Kernel(function, fast=False)


def fast_kernel(function: Callable[_P, _R]) -> Kernel[_P, _R]:
    """Compile with reordered arithmetic. Vectorise within a row, never across a block's rows or samples."""
    return Kernel(function, fast=True)
