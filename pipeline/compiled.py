"""Compiles kernels with numba, and caches the result between runs."""

import gc
import hashlib
import inspect
import logging
import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic, typeof_impl
from platformdirs import user_cache_path

from ladderline.pipeline.compiler import Compiler, Reference

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

_log = logging.getLogger(__name__)
_jit = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=Compiler)


@cache
def _cache_root() -> Path:
    chosen = numba.config.CACHE_DIR
    return Path(chosen) / "ladderline" if chosen else user_cache_path("ladderline") / "kernels"


@cache
def _cache_for(package: Path) -> str | None:
    """A folder named for the release, this compiler, the package's kernels and the model's, if writable.

    numba notices a change to a kernel's own file only, and would run stale code from the others.
    """
    digest = hashlib.sha256(version("ladderline").encode())
    for name in ("compiled.py", "compiler.py"):
        digest.update(Path(__file__).with_name(name).read_bytes())
    for folder in sorted({package, Path(__file__).with_name("rating")}):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    folder = _cache_root() / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, at a level that is shown only by a program that asks for it."""

    def __init__(self) -> None:
        self.folders: dict[object, str | None] = {}  # by kernel
        self._is_given = False

    def on_start(self, compiling: Any) -> None:
        if (which := compiling.data["dispatcher"]) in self.folders and not self._is_given:
            self._is_given = True
            if self.folders[which]:
                _log.info("Compiling part of the engine, for later runs too")
            else:
                _log.info(
                    "Compiling the engine, as every run must: %s cannot be written. "
                    "Set NUMBA_CACHE_DIR to a folder that can",
                    _cache_root(),
                )

    def on_end(self, compiling: Any) -> None:
        pass


class _Pause(event.Listener):  # type: ignore[misc]
    """Holds the garbage collector while a kernel compiles, since it would add a fifth to the wait."""

    _held_for: object = None

    def on_start(self, compiling: Any) -> None:
        if gc.isenabled() and compiling.data["dispatcher"] in _notice.folders:
            self._held_for = compiling.data["dispatcher"]
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self._held_for:
            self._held_for = None
            gc.enable()


_notice = _Notice()
event.register("numba:compile", _notice)
event.register("numba:compile", _Pause())


def _compile(function: F, **options: bool | str) -> F:
    folder, chosen = _cache_for(Path(inspect.getfile(function)).parent), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder or chosen
    try:
        compiled = _jit(cache=bool(folder), nogil=True, **options)(function)
    finally:
        numba.config.CACHE_DIR = chosen
    _notice.folders[compiled] = folder
    return cast(F, compiled)


def kernel(function: F) -> F:
    """A compiled function that creates no arrays, and so pays for no reference counting."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: F) -> F:
    """A compiled function that may create arrays."""
    return _compile(function, _nrt=True)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Inside a kernel: has the processor start to load `array[index]`. An index out of range is harmless."""

    def lower(context: Any, builder: Any, signature: Any, given: Any) -> None:
        items = context.make_array(array)(context, builder, given[0])
        address = builder.ptrtoint(items.data, given[1].type)
        address = builder.add(address, builder.mul(given[1], items.itemsize))
        read, keep, data = map(cgutils.int32_t, (0, 3, 1))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(address, cgutils.voidptr_t), read, keep, data])

    return numba.void(array, numba.int64), lower


def inlined(function: F) -> F:
    """A part of a kernel, which Python cannot call.

    It is folded into its callers, since passing the state to a real call costs more than the maths does.
    """
    return cast(F, _jit(no_cpython_wrapper=True, forceinline=True, _nrt=False)(function))


def by_reference(named_tuple: type[T]) -> type[T]:
    """Marks a named tuple of arrays, or of others so marked, that parts pass on whole.

    A kernel can only read its fields by name: it cannot make, unpack or return one.
    """

    def type_of(given: Any, _: Any) -> Reference:
        return Reference(named_tuple, [numba.typeof(member) for member in given])

    typeof_impl.register(named_tuple, type_of)
    return named_tuple
