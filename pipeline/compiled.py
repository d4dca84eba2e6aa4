"""Compiles kernels with numba, and caches the result between runs."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

F = TypeVar("F", bound=Callable[..., Any])


@cache
def _cache_for(package: Path) -> str:
    """A cache folder named for the package's kernels and the model's, which any kernel may call.

    numba notices a change to a kernel's own file only, and would run stale code from the others.
    """
    digest = hashlib.sha256()
    for folder in sorted({package, Path(__file__).with_name("rating")}):
        for source in sorted(folder.glob("*.py")):
            digest.update(source.read_bytes())
    return str(user_cache_path("ladderline") / "kernels" / digest.hexdigest()[:16])


def _compile(function: F, **options: bool | str) -> F:
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = chosen or _cache_for(Path(inspect.getfile(function)).parent)
    try:
        return cast(F, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = chosen


def kernel(function: F) -> F:
    """A compiled function that creates no arrays, and so pays for no reference counting."""
    return _compile(function, _nrt=False)


def allocating_kernel(function: F) -> F:
    """A compiled function that may create arrays."""
    return _compile(function, _nrt=True)


def inlined(function: F) -> F:
    """A part of a kernel, which Python cannot call.

    It is folded into its callers, since passing the state to a real call costs more than the maths does.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
    return cast(F, numba.njit(error_model="numpy", **options)(function))
