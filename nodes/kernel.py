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

    def _jit(self, **options: bool) -> Any:
        import numba

        fastmath = set(_FAST_MATH) if self._fast else False
        jit: Any = numba.njit
        return jit(error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, **options)(self._function)

    @functools.cached_property
    def _inlined(self) -> Any:
        # Left as a call, it would round one way when freshly compiled and another when loaded from the cache.
        return self._jit(forceinline=True, no_cpython_wrapper=True)

    @functools.cached_property
    def _compiled(self) -> Any:
        from numba.core.runtime.nrt import rtsys

        dispatcher = self._jit(cache=True, nogil=True)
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
        """What numba sees when another kernel calls this one."""
        return self._inlined._numba_type_

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return self._compiled(*args, **kwargs)  # type: ignore[no-any-return]


def kernel(function: Callable[_P, _R]) -> Kernel[_P, _R]:
    """Compile with IEEE arithmetic in the order written."""
    return Kernel(function, fast=False)


def fast_kernel(function: Callable[_P, _R]) -> Kernel[_P, _R]:
    """Compile with reordered arithmetic. Vectorise within a row, never across a block's rows or samples."""
    return Kernel(function, fast=True)
