"""Reads the config file, and the `LADDERLINE_*` variables that override it."""

import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import msgspec
from msgspec import inspect

from ladderline.schemas.config import Config
from ladderline.schemas.errors import InputError
from ladderline.schemas.limits import ID_BYTES
from ladderline.schemas.queue_config import QueueConfig

_PREFIX = "LADDERLINE_"
CONFIG_VARIABLE = "LADDERLINE_CONFIG"
# What Kubernetes sets in every pod for a Service whose name starts with "ladderline". One called
# "ladderline-metrics" even sets LADDERLINE_METRICS_PORT, so there the value tells them apart.
_SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_(HOST|PORT(_\w+)?)=|PORT=(tcp|udp|sctp)://|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?=)"
)
_HOST_AND_PORT = re.compile(r"(\[[\w:.%]+\]|[\w.-]+)(:(?P<port>[0-9]{1,5}))?")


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


def meta_of(setting: inspect.Field) -> inspect.Metadata:
    kind = setting.type
    return kind if isinstance(kind, inspect.Metadata) else inspect.Metadata(kind)


def is_secret(setting: inspect.Field) -> bool:
    return bool((meta_of(setting).extra or {}).get("secret"))


def secrets_in(config: Config) -> list[str]:
    """Every password, token and key, with any in Redis's URL."""
    url = urlsplit(config.redis.url)
    found = [url.password, unquote(url.password or ""), *parse_qs(url.query).get("password", [])]
    for section, setting in variables().values():
        if is_secret(setting):
            value = getattr(getattr(config, section), setting.name)
            found += value if isinstance(value, list) else [value]
    return [secret for secret in found if secret]


def load_config(path: Path | None, environment: Mapping[str, str] = os.environ) -> Config:
    """Raises InputError, with the setting's name, for one that is unknown or ill-typed."""
    try:
        given: dict[str, Any] = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    config = _checked(given, str(path))
    if path and config.archive.url and "://" not in config.archive.url:  # the same folder from anywhere
        given["archive"]["url"] = str(path.absolute().parent / os.path.expanduser(config.archive.url))
        config = _checked(given, str(path))
    known = variables()
    for name, text in environment.items():
        if not name.startswith(_PREFIX) or name == CONFIG_VARIABLE or _SERVICE_LINK.match(f"{name}={text}"):
            continue
        if name not in known:
            hint = _nearest(name, known) or "; the manual's settings page lists them"
            raise InputError(f"{name} is not a setting{hint}")
        section, setting = known[name]
        if (value := _parsed(name, text, setting)) is not None:
            given.setdefault(section, {})[setting.name] = value
            config = _checked(given, name, strict=False)
    return config


def _parsed(name: str, text: str, setting: inspect.Field) -> str | list[str] | None:
    """None for an empty variable, as a template leaves one, unless an empty value means something."""
    if not text.isprintable() and "\\udc" in ascii(text):
        raise InputError(f"{name} is not UTF-8")
    if isinstance(meta_of(setting).type, inspect.ListType):
        return [item.strip() for item in text.split(",") if item.strip()] or None
    return text if text or setting.name.endswith("_prefix") else None


def _nearest(name: str, known: Iterable[str]) -> str:
    import difflib

    return "".join(f"; did you mean {near}?" for near in difflib.get_close_matches(name, known, 1, 0.8))


def _unknown(name: str, section: str | None) -> str:
    homes = {section: [setting.name for setting in struct.fields] for section, struct in sections().items()}
    homes["queues.NAME"] = list(QueueConfig.__struct_fields__)
    hint = _nearest(name.lower(), homes[section] if section else Config.__struct_fields__)
    if elsewhere := [f"[{home}]" for home, names in homes.items() if name in names]:
        hint = f"; it belongs under {' or '.join(elsewhere)}"
    return f"unknown setting{hint}"


def _checked(given: dict[str, Any], source: str, *, strict: bool = True) -> Config:
    within = None
    try:
        for name, queue in given["queues"].items() if isinstance(given.get("queues"), dict) else ():
            if not isinstance(queue, dict):
                raise InputError(f"{source}: queues.{name}: a queue's settings go under [queues.NAME]")
            if not 0 < len(name) <= ID_BYTES:
                raise InputError(f"{source}: queues: a queue's name has 1 to {ID_BYTES} characters")
            within = f"queues.{name}"  # msgspec would not name it
            msgspec.convert(queue, QueueConfig, strict=strict)
        within = None
        config = msgspec.convert(given, Config, strict=strict)
        for ladder in config.ladders:
            within = f"ladders.{ladder}"
            config.settings_for(ladder)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        place = place.removesuffix("`")
        if place == "ladders[...]":
            stray = next(name for name, table in given["ladders"].items() if not isinstance(table, dict))
            place, problem = f"ladders.{stray}", "a ladder's settings go under [ladders.NAME]"
        path = [within, place]
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
            section = ("queues.NAME" if within.startswith("queues.") else "defaults") if within else place
            path, problem = [*path, unknown[1]], _unknown(unknown[1], section)
        elif choices := _choices(place):
            problem = f"must be one of {', '.join(choices)}"
        raise InputError(f"{source}: {'.'.join(filter(None, path))}: {problem}") from None
    if problem := _bad_address(config):
        raise InputError(f"{source}: {problem}")
    return config


def _choices(place: str) -> list[str]:
    for section, setting in variables().values():
        if place == f"{section}.{setting.name}" and isinstance(
            kind := meta_of(setting).type, inspect.LiteralType
        ):
            return list(map(str, kind.values))
    return []


def _bad_address(config: Config) -> str:
    """It quotes no value, since a mistyped address may hold a password."""
    lists = {
        "kafka.bootstrap_servers": config.kafka.bootstrap_servers,
        "redis.sentinels": config.redis.sentinels,
    }
    for name, addresses in lists.items():
        for at, address in enumerate(addresses):
            if not (parts := _HOST_AND_PORT.fullmatch(address)) or int(parts["port"] or 0) >= 2**16:
                return f"{name}[{at}]: not host:port"
    if (archive := config.archive.url) and "://" in archive:
        if not archive.startswith(("s3://", "file://")):
            return "archive.url: give a folder, or s3://bucket/path"
        if archive.startswith("s3://") and "@" in archive:
            return "archive.url: leave keys out of it, and set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
    try:
        url = urlsplit(config.redis.url)
        # A bare / ? or # in a password ends the host early, and leaves the real one's @ behind it.
        is_valid = url.port != 0 and (url.scheme == "unix" or "@" not in url.path + url.query + url.fragment)
    except ValueError:
        is_valid = False
    return "" if is_valid else "redis.url: not a valid address; percent-encode a password"
