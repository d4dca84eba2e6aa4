"""Reads the config file, and the `LADDERLINE_*` variables that override it."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from schemas.config import Config
from schemas.errors import InputError

_PREFIX = "LADDERLINE_"
CONFIG_VARIABLE = "LADDERLINE_CONFIG"


def sections() -> dict[str, inspect.StructType]:
    """Each section of the file that has fixed keys."""
    whole = inspect.type_info(Config)
    assert isinstance(whole, inspect.StructType)
    return {field.name: field.type for field in whole.fields if isinstance(field.type, inspect.StructType)}


def variables() -> dict[str, tuple[str, inspect.Field]]:
    """Each variable's name, with the section and the setting that it overrides."""
    return {
        f"{_PREFIX}{section}_{setting.name}".upper(): (section, setting)
        for section, struct in sections().items()
        for setting in struct.fields
    }


def load_config(path: Path | None, environment: Mapping[str, str] = os.environ) -> Config:
    """Raises InputError, with the setting's name, for one that is unknown or ill-typed."""
    try:
        given: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    config = _checked(given, str(path))
    known = variables()
    for name, text in environment.items():
        if not name.startswith(_PREFIX) or name == CONFIG_VARIABLE:
            continue
        if name not in known:
            raise InputError(f"{name} is not a setting; the manual's settings page lists them")
        section, setting = known[name]
        given.setdefault(section, {})[setting.name] = _parsed(text, setting)
        config = _checked(given, name, strict=False)
    return config


def _parsed(text: str, setting: inspect.Field) -> str | list[str]:
    kind = setting.type.type if isinstance(setting.type, inspect.Metadata) else setting.type
    if isinstance(kind, inspect.ListType):
        return [item.strip() for item in text.split(",") if item.strip()]
    return text


def _checked(given: dict[str, Any], source: str, *, strict: bool = True) -> Config:
    within = ""
    try:
        config = msgspec.convert(given, Config, strict=strict)
        for ladder in config.ladders:
            within = f"[ladders.{ladder}] "
            config.settings_for(ladder)
    except msgspec.ValidationError as error:
        problem = re.sub(r"^Object contains unknown field", "unknown setting", str(error))
        raise InputError(f"{source}: {within}{problem.replace('`$.', '`')}") from None
    return config
