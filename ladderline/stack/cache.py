"""The user's cache of downloaded programs and jars."""

import fcntl
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs

from ladderline.schemas.errors import ServiceError


def cache_folder() -> Path:
    return platformdirs.user_cache_path("ladderline").absolute() / "stack"


def cached(name: str, what: str, fill: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `fill` makes once, however many processes ask at the same time.

    It is filled in place, because conda packages record their path. An interrupted fill starts afresh.
    """
    folder = cache_folder() / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{name}.lock").open("w") as lock:
            print(f"Fetching {what}, once, into {folder}", file=sys.stderr, flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                complete.touch()
    except OSError as error:
        raise ServiceError(f"cannot fetch {what}: {error}. XDG_CACHE_HOME moves the cache") from None
    return folder
