"""Compiles tight loops with numba, which is imported only when one first runs.

The hooks here reach inside numba, which is why pyproject.toml caps its version.
"""

import functools
import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

_P = ParamSpec("_P")
_R = TypeVar("_R")

# Lets sums vectorise, but keeps NaN and infinity, which tracks depend on.
_FAST_MATH = frozenset({"reassoc", "contract", "arcp", "nsz", "afn"})
_jit_switch = threading.RLock()


def _say_compiling() -> None:
    print("Compiling parts of Sonant for this machine, which takes a few seconds.", file=sys.stderr)


on_compile: Callable[[], None] = _say_compiling
"""Called before the first compilation in this process."""
compiling: list[object] = []
"""The kernels being compiled right now, so that a watchdog can tell slow from stuck."""


@functools.cache
def announce() -> None:
    """Say, once in this process, that compiling has begun."""
    on_compile()


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is meant for the user's own code. Interpreted, ours would be far too slow to use."""
    from numba.core import config

    with _jit_switch:
        disabled = vars(config)["DISABLE_JIT"]
        vars(config)["DISABLE_JIT"] = 0
        try:
            yield
        finally:
            vars(config)["DISABLE_JIT"] = disabled


def _fingerprint(value: Any, scope: dict[str, Any], names: tuple[str, ...] = ()) -> bytes:
    """Bytes that change when anything does that numba would freeze into a kernel that uses `value`."""
    if isinstance(value, Kernel):
        return value.digest
    if isinstance(value, CodeType):
        used = [*value.co_consts, *(scope[name] for name in value.co_names if name in scope)]
        parts = (_fingerprint(each, scope, value.co_names) for each in used)
        return b"\0".join([value.co_code, repr(value.co_names).encode(), *parts])
    if isinstance(value, ModuleType):
        members = (vars(value).get(name) for name in names)
        return b"\0".join(_fingerprint(each, scope) for each in members if not isinstance(each, ModuleType))
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape)).encode() + value.tobytes()
    if isinstance(value, tuple):
        return b"\0".join(_fingerprint(each, scope) for each in value)
    return repr(value).encode() if isinstance(value, int | float | complex | str | np.generic) else b""


class Kernel(Generic[_P, _R]):
    """A function that numba compiles, or loads from its cache, on first use. Kernels may call kernels."""

    def __init__(self, function: Callable[_P, _R], *, fast: bool) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._fast = fast

    @functools.cached_property
    def digest(self) -> bytes:
        """Covers this kernel, the kernels that it calls and the constants that they read, in any file."""
        function = self._function
        own = _fingerprint((function.__code__, function.__defaults__, self._fast), function.__globals__)
        return hashlib.sha256(own).digest()

    def _jit(self, **options: bool) -> Any:
        import numba

        fastmath = set(_FAST_MATH) if self._fast else False
        jit: Any = numba.njit
        with _jit_enabled():
            return jit(error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True, **options)(
                self._function
            )

    @functools.cached_property
    def _inlined(self) -> Any:
        # Left as a call, it would round one way when freshly compiled and another when loaded from the cache.
        return self._jit(forceinline=True, no_cpython_wrapper=True)

    @functools.cached_property
    def _compiled(self) -> Any:
        dispatcher = self._jit(nogil=True)
        compile_afresh = dispatcher._compiler.compile

        def announce_and_compile(*signature: Any) -> Any:
            announce()
            compiling.append(self)
            try:
                with _jit_enabled():
                    return compile_afresh(*signature)
            finally:
                compiling.pop()

        dispatcher._compiler.compile = announce_and_compile
        # With nowhere to write, numba raises, and the kernel is compiled in every run.
        with suppress(RuntimeError, OSError):
            dispatcher.enable_caching()
            _make_dependable(dispatcher._cache, self.digest)
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """What numba sees when another kernel calls this one."""
        return self._inlined._numba_type_

    def __call__(self, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        return self._compiled(*args, **kwargs)  # type: ignore[no-any-return]


def _outline(module: Any) -> Any:
    """An LLVM module that only names the functions of another.

    numba caches a kernel's bitcode for linking into others. Ours are inlined from source, and parsing the
    bitcode would be a tenth of a short run.
    """
    from llvmlite.binding import parse_assembly

    names = (function.name for function in module.functions if not function.is_declaration)
    return parse_assembly("".join(f'define void @"{name}"() {{ ret void }}\n' for name in names))


def _make_dependable(cache: Any, digest: bytes) -> None:
    """Keep a cache from serving old code, and from stopping a run when it is damaged or the disk is full."""
    from numba.core.runtime.nrt import rtsys

    def load(signature: Any, context: Any) -> Any:
        # numba would first import its whole compiler and scipy.linalg: half a second in each process.
        rtsys.initialize(context)
        try:
            return cache._load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                cache.flush()
            return None

    def save(signature: Any, compiled: Any) -> None:
        try:
            compiled.library._shared_module = _outline(compiled.library._get_module_for_linking())
            cache._save_overload(signature, compiled)
        except Exception:
            # The index is written first, and would now point at an older kernel's code.
            with suppress(OSError):
                Path(cache._cache_file._index_path).unlink()

    # numba's own stamp is the time of the outermost kernel's file.
    cache._cache_file._source_stamp = digest
    cache.load_overload, cache.save_overload = load, save


def kernel(function: Callable[_P, _R]) -> Kernel[_P, _R]:
    """Compile with IEEE arithmetic in the order written."""
    return Kernel(function, fast=False)


def fast_kernel(function: Callable[_P, _R]) -> Kernel[_P, _R]:
    """Compile with reordered arithmetic. Vectorise within a row, never across a block's rows or samples."""
    return Kernel(function, fast=True)
