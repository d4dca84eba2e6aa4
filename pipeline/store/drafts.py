"""Replaces a file at once or not at all, and one process at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO


@contextmanager
def turn_at(target: Path) -> Iterator[int]:
    """Keeps other writers out of the file's folder, and gives that folder's descriptor."""
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield folder
    finally:
        with suppress(OSError):  # closing would not free it, if the process has forked meanwhile
            fcntl.flock(folder, fcntl.LOCK_UN)
        os.close(folder)


@contextmanager
def replacing(target: Path, folder: int) -> Iterator[BinaryIO]:
    """A new file that takes the target's place when the block ends. `folder` is from `turn_at`.

    Where the file system allows, the draft has no name until it is whole, so a killed process leaves nothing.
    Elsewhere it always has the same name, and the next writer removes it.
    """
    draft = target.with_name(f".{sha256(os.fsencode(target.name)).hexdigest()[:16]}.ladder")
    draft.unlink(missing_ok=True)
    try:
        unnamed = _unnamed_file(target.parent)
        with unnamed or draft.open("x+b") as file:
            if target.exists():
                os.fchmod(file.fileno(), target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                os.link(f"/proc/self/fd/{file.fileno()}", draft.name, dst_dir_fd=folder)
        draft.replace(target)
        with suppress(OSError):  # the file is in place, and not every file system can sync a folder
            os.fsync(folder)
    finally:
        draft.unlink(missing_ok=True)


def sync_to_disk(path: str | Path) -> None:
    """Returns once the file's bytes, or the folder's list of names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _unnamed_file(folder: Path) -> BinaryIO | None:
    if hasattr(os, "O_TMPFILE") and Path("/proc/self/fd").exists():
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "r+b")
    return None
