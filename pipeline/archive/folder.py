"""One ladder's files in the archive. A file is written once, read back, and known by its checksum."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs, parquet

from ladderline.pipeline.store.drafts import sync_to_disk
from ladderline.schemas.config import ArchiveConfig
from ladderline.schemas.errors import ArchiveError

MATCHES, SNAPSHOTS, PLAYERS, COMMANDS = "matches", "snapshots", "players", "commands"
_OWNER = "installation"
_CHUNK_BYTES = 8 * 2**20


def folder_name(ladder: str) -> str:
    """The name of a ladder's folder: its own if that is safe on every file system, or one with a checksum."""
    plain = re.sub(r"[^a-z0-9_-]", "_", ladder.lower())[:64]
    return plain if plain == ladder else f"{plain}.{sha256(ladder.encode()).hexdigest()[:16]}"


class _Checksummed:
    """A stream for Parquet's writer, which works out the SHA-256 of the bytes that pass through it."""

    closed = False

    def __init__(self, stream: Any) -> None:
        self._stream, self.digest = stream, sha256()

    def write(self, data: bytes) -> None:
        self.digest.update(data)
        self._stream.write(data)


class Folder:
    """One ladder's part of the archive. Each call blocks, and may raise ArchiveError.

    A file is given by its kind, such as MATCHES, and its name without a suffix. Make a Folder for each job,
    since it remembers which files it has found sound.
    """

    def __init__(self, config: ArchiveConfig, ladder: str) -> None:
        if config.url is None:
            raise ArchiveError(f"ladder {ladder!r} has an archive; set archive.url to where it is")
        self._location, self._name = config.location, folder_name(ladder)
        with self._failing("reach", ""):
            self._files, self._root = fs.FileSystem.from_uri(
                config.url if "://" in config.url else self._location
            )
        self._is_local = isinstance(self._files, fs.LocalFileSystem)
        self._sound: set[str] = set()  # the files that `check` has passed

    def _within(self, kind: str, name: str) -> str:
        return f"{self._name}/{kind}/{name}.parquet"

    def _path(self, within: str) -> str:
        return f"{self._root.rstrip('/')}/{within}"

    @contextmanager
    def _failing(self, verb: str, within: str) -> Iterator[None]:
        shown = f"{self._location}/{within}".rstrip("/")
        try:
            yield
        except (OSError, pa.ArrowException) as error:
            if verb == "read" and isinstance(error, FileNotFoundError):
                raise ArchiveError(f"the archive's file {shown} is missing; restore it") from None
            cause = (
                os.strerror(code) if (code := getattr(error, "errno", None)) else " ".join(str(error).split())
            )
            raise ArchiveError(f"cannot {verb} {shown} in the archive: {cause[-300:]}") from None

    def claim_for(self, installation: str) -> None:
        """Marks a new archive as this installation's, and raises if the archive is marked as another's.

        Two installations in one archive would each remove the other's files, as leftovers of its own.
        """
        path = self._path(f"{_OWNER}.txt")
        with self._failing("write", f"{_OWNER}.txt"):
            if self._is_local:
                Path(self._root).mkdir(0o700, parents=True, exist_ok=True)
            if not self._files.get_file_info(path).size:
                with self._files.open_output_stream(path) as stream:
                    stream.write(installation.encode())
            with self._files.open_input_stream(path) as stream:
                owner = stream.read()
        if owner != installation.encode():
            raise ArchiveError(
                f"{self._location} is the archive of another installation; set archive.url to a new place"
            )

    def write(self, kind: str, name: str, schema: pa.Schema, groups: Iterable[pa.Table]) -> str:
        """Each table becomes a row group. Returns the file's SHA-256, once the file has been read back."""
        path = self._path(within := self._within(kind, name))
        # Readers of a whole folder pass over a hidden file. S3 shows an upload only once it is complete.
        draft = f"{os.path.dirname(path)}/.{name}.draft" if self._is_local else path
        with self._failing("write", within):
            try:
                if self._is_local:
                    self._files.create_dir(os.path.dirname(path))
                with (
                    self._files.open_output_stream(draft) as stream,
                    parquet.ParquetWriter(sink := _Checksummed(stream), schema, compression="zstd") as file,
                ):
                    for group in groups:
                        file.write_table(group, row_group_size=max(len(group), 1))
                if self._is_local:
                    sync_to_disk(draft)
                    os.replace(draft, path)
                    for folder in Path(path).parents[:3]:
                        sync_to_disk(folder)
            except BaseException:
                with suppress(OSError):
                    self._files.delete_file(draft)
                raise
        self.check(kind, name, checksum := sink.digest.hexdigest())
        return checksum

    def check(self, kind: str, name: str, checksum: str) -> None:
        """Reads the whole file, and raises if it is missing or does not have this SHA-256."""
        within, digest = self._within(kind, name), sha256()
        with self._failing("read", within), self._files.open_input_stream(self._path(within)) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                digest.update(chunk)
        if digest.hexdigest() != checksum:
            raise ArchiveError(f"the archive's file {self._location}/{within} is damaged; restore it")
        self._sound.add(within)

    def read(self, kind: str, name: str, checksum: str) -> Iterator[pa.Table]:
        """Yields a file's row groups. The whole file is checked first, unless it has been already."""
        if (within := self._within(kind, name)) not in self._sound:
            self.check(kind, name, checksum)
        with self._failing("read", within), self._files.open_input_file(self._path(within)) as stream:
            file = parquet.ParquetFile(stream)
            yield from map(file.read_row_group, range(file.num_row_groups))

    def listed(self, kind: str) -> dict[str, str]:
        """The name of each file or draft of that kind, by its path."""
        with self._failing("list", within := f"{self._name}/{kind}"):
            found = self._files.get_file_info(fs.FileSelector(self._path(within), allow_not_found=True))
        return {info.path: info.base_name.lstrip(".").partition(".")[0] for info in found if info.is_file}

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            with self._failing("remove", path.removeprefix(self._path(""))), suppress(FileNotFoundError):
                self._files.delete_file(path)
