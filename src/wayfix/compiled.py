"""How kernels are compiled and cached, and how a large job is shared among threads."""

import gc
import hashlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from copy import copy
from functools import cache, partial
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import extending
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# Everything in LLVM's fast-math but the promises that no number is NaN or infinite.
_REORDER = {"reassoc", "contract", "arcp", "nsz", "afn"}
# Numba gives each helper, its own too, an entry for C that nothing calls. That is a twentieth of compiling.
vars(extending).get("_overload_default_jit_options", {})["no_cfunc_wrapper"] = True


def kernel(function: Function) -> Function:
    """Compile on first call and keep the result on disk. Division by zero gives inf, as in NumPy."""
    return compiled(function)


def fast_kernel(function: Function) -> Function:
    """A kernel whose arithmetic may be reordered, so that its sums use vector instructions."""
    return compiled(function, fastmath=_REORDER)


def compiled(function: Function, **options: Any) -> Function:
    """A kernel with further options for `numba.njit`."""
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    with suppress(RuntimeError):  # no folder is writable, as for a service account: compile in each process
        dispatcher._cache = _Cache(function)
        dispatcher.compile = partial(dispatcher._cache.locked, dispatcher.compile)
    return cast(Function, dispatcher)


def jitable(function: Function) -> Function:
    """A helper that is compiled as part of the kernels that call it, and is plain in Python."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A `jitable` helper whose code is copied into each caller, so that the call is free."""
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))


class _Cache(FunctionCache):
    """Numba's cache, but an edit to what a kernel calls or reads is a miss, and a full disk is no error."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CacheFiles
        self._cache_file.installed = os.path.join(
            os.path.dirname(function.__code__.co_filename), "__pycache__"
        )

    def locked(self, compile: Callable[[Any], Any], signature: Any) -> Any:
        """While another process compiles this kernel, wait, so as to load its result."""
        with ExitStack() as stack:
            if gc.isenabled():  # collecting as the compiler goes would add a tenth to its time
                gc.disable()
                stack.callback(gc.enable)
            with suppress(OSError, AttributeError):  # where there are no locks, both compile
                lock = stack.enter_context(open(f"{self._cache_file._index_path}.lock", "a"))
                os.lockf(lock.fileno(), os.F_LOCK, 0)
            return compile(signature)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        contents = repr(list(_contents(self._py_func, set())))
        return *super()._index_key(signature, codegen), hashlib.sha256(contents.encode()).hexdigest()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CacheFiles(IndexDataCacheFile):
    """A damaged file counts as none. Unpickling one can raise any exception.

    Code is stored with its key: after a failed write, or two at once, the index may name other code.
    Numba passes over a folder that is read-only. What `wayfix compile` left there is loaded all the same.
    """

    installed: str

    def _load_index(self) -> dict[Any, str]:
        with suppress(Exception):
            return super()._load_index()
        return {}

    def load(self, key: Any) -> Any:
        beside = copy(self)
        beside._cache_path, beside._index_path = (
            self.installed,
            os.path.join(self.installed, self._index_name),
        )
        for files in (self,) if os.access(self.installed, os.W_OK) else (self, beside):
            with suppress(Exception):
                stored, code = IndexDataCacheFile.load(files, key)
                if stored == key:
                    return code
        return None

    def save(self, key: Any, code: Any) -> None:
        super().save(key, (key, code))


def _contents(value: Any, seen: set[Any], names: dict[str, Any] | None = None) -> Iterator[Any]:
    """The bytecode and constants that compiling `value` takes in, through every function that it calls."""
    value = getattr(value, "py_func", value)
    if isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        yield from _contents((value.__code__, value.__defaults__, *cells), seen, value.__globals__)
    elif isinstance(value, CodeType) and names is not None:
        read = [names.get(name) for name in value.co_names]
        modules = [vars(each) for each in read if isinstance(each, ModuleType)]
        read += [module.get(name) for module in modules for name in value.co_names]
        yield value.co_code, value.co_names
        yield from _contents((*value.co_consts, *read), seen, names)
    elif isinstance(value, tuple):
        for each in value:
            yield from _contents(each, seen, names)
    elif isinstance(value, int | float | str | np.generic | np.ndarray):
        yield np.asarray(value).tolist()


def in_threads(work: Callable[..., object], count: int, *args: Any, grain: int = 1) -> None:
    """Call `work(first, stop, *args)` on slices that cover `range(count)`, one for each of Numba's threads.

    A slice starts at a multiple of `grain`, which should be worth a millisecond of work. `work` must
    give the same result however the range is cut.
    """
    grains = -(-count // grain)
    threads = min(numba.get_num_threads(), grains) if grains > 1 else 1
    if threads == 1:
        work(0, count, *args)
        return
    edges = [min(grain * (grains * share // threads), count) for share in range(threads + 1)]
    others = [_pool(os.getpid()).submit(work, first, stop, *args) for first, stop in pairwise(edges[1:])]
    work(0, edges[1], *args)
    for other in others:
        other.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
