"""From what a program passes to the pipeline's own forms: histories, seeds and settings."""

import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, Protocol

from ladderline.pipeline.entry.matches import converted, id_of
from ladderline.pipeline.entry.typos import did_you_mean
from ladderline.pipeline.files.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions
from ladderline.pipeline.history import History
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import SeededPlayer
from ladderline.schemas.model import ModelSettings


class Table(Protocol):
    """Such as a pandas or polars DataFrame, or an Arrow table."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Path = str | os.PathLike[str]
Matches = Path | Table | Iterable[Path] | Iterable[Mapping[str, Any]]
Seeds = Path | Table | Mapping[str, float] | Mapping[int, float] | Iterable[Mapping[str, Any]]

_READING = [field.name for field in fields(ReadOptions)]
_CHOICES = {"date_order": DATE_ORDERS, "decimal": DECIMAL_MARKS}


def _settings_from(given: Mapping[str, Any]) -> ModelSettings:
    if unknown := given.keys() - ModelSettings.__struct_fields__:
        hint = did_you_mean(min(unknown), [*ModelSettings.__struct_fields__, *_READING])
        hint = hint or "the manual's settings page lists them"
        raise InputError(f"{min(unknown)} is not a setting; {hint}")
    return converted(given, ModelSettings)


def _sources(given: Any, what: str) -> list[Any]:
    if isinstance(given, str | os.PathLike) or hasattr(given, "__arrow_c_stream__"):
        return [given]
    if isinstance(given, Iterable) and not isinstance(given, Mapping | bytes | io.IOBase):
        items = list(given)
        if all(isinstance(item, Mapping) for item in items):
            return [items]
        if all(isinstance(item, str | os.PathLike) or hasattr(item, "__arrow_c_stream__") for item in items):
            return items
    raise InputError(f"{what}: give a path, a table, or a list of dicts, and not {given!r:.60}")


class Arguments:
    """A call's keywords: model settings, and options for reading. `notes` gathers the readers' remarks."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.settings = _settings_from({name: keywords[name] for name in keywords if name not in _READING})
        self._options = converted(
            {name: keywords[name] for name in _READING if name in keywords}, ReadOptions
        )
        self.notes: list[str] = []
        for name, choices in _CHOICES.items():
            if getattr(self._options, name) not in (None, *choices):
                raise InputError(f"{name}: must be one of {', '.join(choices)}")

    def history(self, given: Matches) -> History:
        from ladderline.pipeline.client.histories import as_matches
        from ladderline.pipeline.files.histories import read_history

        sources = as_matches(_sources(given, "matches"))
        if isinstance(sources[0], list) and not sources[0]:
            return History.of([])
        return read_history(sources, self._options, self.notes.append)

    def seeds(self, given: Seeds) -> list[SeededPlayer]:
        from ladderline.pipeline.files.seeds import read_seeds

        if hasattr(given, "items") and not hasattr(given, "columns"):  # a dict, or a pandas Series
            given = [{"player": id_of(player), "rating": rating} for player, rating in given.items()]
        own = self._options
        options = ReadOptions(encoding=own.encoding, decimal=own.decimal, from_system=own.from_system)
        sources = [source for source in _sources(given, "seeds") if not isinstance(source, list) or source]
        return [seed for source in sources for seed in read_seeds(source, options, self.notes.append)]
