"""Lets aiokafka read a record whose header key is not UTF-8.

Kafka accepts such a record. The client raises on it and cannot get past, which would stop its partition
for good. So a batch that fails is read again by the client's slower parser, with those keys mended.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_LENGTH_START, _LENGTH_END = 8, 12  # where a batch says how many more bytes it has


class _Forgiving(bytes):
    """Bytes whose every slice decodes."""

    def __getitem__(self, at: Any) -> Any:
        part = super().__getitem__(at)
        return _Forgiving(part) if isinstance(at, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


class _Batch:
    def __init__(self, batch: Any, raw: memoryview) -> None:
        self._batch, self._raw = batch, raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __next__(self) -> Any:
        return next(self._batch)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._batch
        except UnicodeDecodeError:
            again = iter(_DefaultRecordBatchPy(self._raw))
            again._buffer = _Forgiving(again._buffer)
            yield from again  # the client passes over the offsets that it has had


class _Batches:
    def __init__(self, raw: bytes) -> None:
        self._batches, self._unread = MemoryRecords(raw), memoryview(raw)
        self.has_next, self.size_in_bytes = self._batches.has_next, self._batches.size_in_bytes

    def next_batch(self) -> _Batch:
        size = _LENGTH_END + int.from_bytes(self._unread[_LENGTH_START:_LENGTH_END])
        raw, self._unread = self._unread[:size], self._unread[size:]
        return _Batch(self._batches.next_batch(), raw)


def forgive_header_keys() -> None:
    """For every consumer in the process."""
    fetcher.MemoryRecords = _Batches
