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

from ladderline.schemas.config import ArchiveConfig
from ladderline.schemas.errors import ArchiveError

MATCHES, SNAPSHOTS, PLAYERS, COMMANDS = "matches", "snapshots", "players", "commands"
_OWNER = "installation"
_CHUNK_BYTES = 8 * 2**20


def folder_name(ladder: str) -> str:
    """The ladder's own name, if every file system would keep it apart from all others."""
    plain = re.sub(r"[^a-z0-9_-]", "_", ladder.lower())[:64]
    return plain if plain == ladder else f"{plain}.{sha256(ladder.encode()).hexdigest()[:16]}"


class _Checksummed:
    """Passes what Parquet's writer gives it on to a stream."""

    closed = False

    def __init__(self, stream: Any) -> None:
        self._stream, self.digest = stream, sha256()

    def write(self, data: bytes) -> None:
        self.digest.update(data)
        self._stream.write(data)


class Folder:
    """A file is given by its kind and its bare name. Each call blocks, and may raise ArchiveError."""

    def __init__(self, config: ArchiveConfig, ladder: str) -> None:
        if config.url is None:
            raise ArchiveError(f"ladder {ladder!r} has an archive; set archive.url to where it is")
        self._location, self._name = config.location, folder_name(ladder)
        with self._failing("reach", ""):
            self._files, self._root = fs.FileSystem.from_uri(
                config.url if "://" in config.url else self._location
            )
        self._is_local = isinstance(self._files, fs.LocalFileSystem)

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
        """Two installations in one archive would each remove the other's files, as leftovers of its own."""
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
        draft = f"{path}.draft" if self._is_local else path  # S3 shows an upload only once it is complete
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
                    _sync(draft)
                    os.replace(draft, path)
                    for folder in Path(path).parents[:3]:
                        _sync(folder)
            except BaseException:
                with suppress(OSError):
                    self._files.delete_file(draft)
                raise
        self.check(kind, name, checksum := sink.digest.hexdigest())
        return checksum

    def check(self, kind: str, name: str, checksum: str) -> None:
        within, digest = self._within(kind, name), sha256()
        with self._failing("read", within), self._files.open_input_stream(self._path(within)) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                digest.update(chunk)
        if digest.hexdigest() != checksum:
            raise ArchiveError(f"the archive's file {self._location}/{within} is damaged; restore it")

    def read(self, kind: str, name: str, checksum: str) -> Iterator[pa.Table]:
        """Its row groups. The whole file is checked before the first."""
        self.check(kind, name, checksum)
        within = self._within(kind, name)
        with self._failing("read", within), self._files.open_input_file(self._path(within)) as stream:
            file = parquet.ParquetFile(stream)
            yield from map(file.read_row_group, range(file.num_row_groups))

    def listed(self, kind: str) -> dict[str, str]:
        """The name of each file or draft of that kind, by its path."""
        with self._failing("list", within := f"{self._name}/{kind}"):
            found = self._files.get_file_info(fs.FileSelector(self._path(within), allow_not_found=True))
        return {info.path: info.base_name.partition(".")[0] for info in found if info.is_file}

    def remove(self, paths: Iterable[str]) -> None:
        for path in paths:
            with self._failing("remove", path.removeprefix(self._path(""))), suppress(FileNotFoundError):
                self._files.delete_file(path)


def _sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
