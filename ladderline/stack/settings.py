"""The config file in a stack's folder.

The settings live in `ladderline.saved.toml`. `ladderline.toml` is a link to it that exists only while the
stack is ready, so its presence can be waited for, and an edit through either name is kept.
"""

import fcntl
import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from ladderline.schemas.config import Config
from ladderline.stack.kafka import USERNAME
from ladderline.stack.ports import LOOPBACK, free_port
from ladderline.workers.config import load_config

Settings = Mapping[str, Any]

# Of [kafka] and [redis], the keys that do not describe a way to reach some other server.
_PORTABLE = {"kafka": {"topic_prefix", "partitions"}, "redis": {"key_prefix"}}
_RARE_DESCRIPTOR = 200
_PASSWORD_BYTES = 24
_KEY_VARIABLES = ("LADDERLINE_COMMANDS_KEY", "LADDERLINE_COMMANDS_OLD_KEYS")
_HEADER = "Written by `ladderline up`. Edits are kept, and apply at its next start."
# Waits for this process to end, and removes the link if it was killed too abruptly to do so.
_SWEEP = """trap '' HUP INT TERM; read line; if [ -L "$1" ]; then command -p rm -f "$1"; fi"""


def overriding_variables() -> list[str]:
    """The variables now set that would point a process at other servers than the stack's."""
    portable = {f"LADDERLINE_{name}_{key}".upper() for name, keys in _PORTABLE.items() for key in keys}
    sections = tuple(f"LADDERLINE_{name.upper()}_" for name in _PORTABLE)
    return sorted(name for name in os.environ if name.startswith(sections) and name not in portable)


def stack_environment() -> dict[str, str]:
    """This process's variables, less those that would override the stack's servers, ports and keys."""
    barred = {*overriding_variables(), *_KEY_VARIABLES, "LADDERLINE_HTTP_PORT", "LADDERLINE_METRICS_PORT"}
    return {name: text for name, text in os.environ.items() if name not in barred}


def read_settings(path: Path) -> tomlkit.TOMLDocument:
    """Only what the file sets, with its comments. Raises InputError if it is not a valid config."""
    archive = load_config(path, {}).archive.url
    document: Any = tomlkit.parse(path.read_text("utf-8-sig"))
    if archive:  # a folder is named from this file's, and the settings go on to another file
        document["archive"]["url"] = archive
    return document  # type: ignore[no-any-return]


class ConfigFile:
    def __init__(self, directory: Path) -> None:
        self.path = directory / "ladderline.toml"
        self.saved = directory / "ladderline.saved.toml"

    @contextmanager
    def announced(self) -> Iterator[None]:
        """`path` exists for the length of the block."""
        self.withdraw()
        sweep: list[str | Path] = ["/bin/sh", "-c", _SWEEP, "sh", self.path]
        with (
            subprocess.Popen(sweep, stdin=subprocess.PIPE, process_group=0),
            self._path_while_running() as target,
        ):
            self.path.symlink_to(target)
            try:
                yield
            finally:
                self.withdraw()

    @contextmanager
    def _path_while_running(self) -> Iterator[Path]:
        """A way to `saved` that, on Linux, ends with this process, even if its sweeper is killed too."""
        folder = os.open(self.saved.parent, os.O_RDONLY)
        try:
            # In a container, the next `up` may have this process's number, and its lowest descriptors.
            rare = fcntl.fcntl(folder, fcntl.F_DUPFD_CLOEXEC, _RARE_DESCRIPTOR)
        finally:
            os.close(folder)
        try:
            target = Path(f"/proc/{os.getpid()}/fd/{rare}") / self.saved.name
            yield target if target.exists() else Path(self.saved.name)
        finally:
            os.close(rare)

    def withdraw(self) -> None:
        """Removes `path`. A real file there is an edit that replaced the link, or the user's own config."""
        target = self.path.readlink() if self.path.is_symlink() else Path()
        if target == Path(self.saved.name) or target.match(f"/proc/*/fd/*/{self.saved.name}"):
            self.path.unlink()
        elif self.path.exists():
            document = read_settings(self.path)
            if not self.saved.exists():
                original = shutil.copy(self.path, self.path.with_name("ladderline.original.toml"))
                print(f"The stack takes over {self.path}; yours is kept as {original}", file=sys.stderr)
            elif "kafka" not in document:
                # Not a copy of the saved file, so it adds to it.
                document = _merge(read_settings(self.saved), document.unwrap())
            self._save(document)
            self.path.unlink()

    def prepare(self, *layers: Settings) -> tuple[Config, int, int]:
        """Saves `layers` over what was saved. Returns the config, and Kafka's and Redis's ports."""
        document = read_settings(self.saved) if self.saved.exists() else tomlkit.parse(f"# {_HEADER}\n")
        last = load_config(self.saved, {}) if self.saved.exists() else None
        for layer in (*layers, _keys_in_variables()):
            _merge(document, layer)
        for name, portable in _PORTABLE.items():
            for key in set(document.setdefault(name, {})) - portable:
                del document[name][key]
        kafka_port = free_port(_local_port(last.kafka.bootstrap_servers[0]) if last else 0)
        redis_port = free_port(_local_port(last.redis.url) if last else 0)
        document["kafka"].update(
            bootstrap_servers=[f"{LOOPBACK}:{kafka_port}"],
            replication_factor=1,
            security_protocol="SASL_PLAINTEXT",
            sasl_mechanism="PLAIN",
            username=USERNAME,
            password=_password(last.kafka.password if last else None),
        )
        document["redis"].update(
            url=f"redis://{LOOPBACK}:{redis_port}/0",
            password=_password(last.redis.password if last else None),
        )
        # The workers share this file, and cannot share a port.
        document.get("metrics", {}).pop("port", None)

        http = document.setdefault("http", {})
        http.setdefault("host", LOOPBACK)
        wanted = load_config(None).http.port if "LADDERLINE_HTTP_PORT" in os.environ else http.get("port", 0)
        wanted = 0 if wanted in (kafka_port, redis_port) else int(wanted)
        http["port"] = free_port(wanted, os.getenv("LADDERLINE_HTTP_HOST") or str(http["host"]))
        http.setdefault("token", secrets.token_urlsafe(24))
        http.setdefault("operator_token", secrets.token_urlsafe(24))
        self._save(document)
        return load_config(self.saved, stack_environment()), kafka_port, redis_port

    def add_signing_key(self) -> Config:
        self._save(_merge(read_settings(self.saved), {"commands": {"key": secrets.token_hex(32)}}))
        return load_config(self.saved, stack_environment())

    def _keep_signing_keys(self, document: tomlkit.TOMLDocument) -> None:
        """No key that was saved is dropped, since a refill would then drop the commands that it signed."""
        saved = load_config(self.saved, {}).commands
        if saved.key:
            commands = document.setdefault("commands", {})
            key, old_keys = commands.setdefault("key", saved.key), commands.get("old_keys", [])
            if dropped := [each for each in (*saved.old_keys, saved.key) if each not in (key, *old_keys)]:
                commands["old_keys"] = [*old_keys, *dropped]

    def _save(self, document: tomlkit.TOMLDocument) -> None:
        if self.saved.exists():
            self._keep_signing_keys(document)
        draft = self.saved.with_name("ladderline.draft.toml")
        try:
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as output:
                print(document.as_string(), end="", file=output, flush=True)
                os.fsync(output.fileno())
            # Layers that are valid apart may not be together, and must not spoil the next start.
            load_config(draft, {})
            draft.replace(self.saved)
        finally:
            draft.unlink(missing_ok=True)


def _keys_in_variables() -> Settings:
    """The signing keys in the environment. They are saved, so a start without them can read the log."""
    given = load_config(None, {name: os.environ.get(name, "") for name in _KEY_VARIABLES}).commands
    keys = {name: value for name, value in (("key", given.key), ("old_keys", given.old_keys)) if value}
    return {"commands": keys} if keys else {}


def _password(last: str | None) -> str:
    """The last run's, if the stack made it."""
    is_ours = last and re.fullmatch(f"[0-9a-f]{{{2 * _PASSWORD_BYTES}}}", last)
    return last if last and is_ours else secrets.token_hex(_PASSWORD_BYTES)


def _local_port(address: str) -> int:
    port = address.removeprefix("redis://").removeprefix(f"{LOOPBACK}:").removesuffix("/0")
    return int(port) if port.isdecimal() and int(port) < 1 << 16 else 0


def _merge(document: Any, layer: Settings) -> Any:
    for key, value in layer.items():
        if isinstance(value, Mapping) and isinstance(document.get(key), MutableMapping):
            _merge(document[key], value)
        else:
            document[key] = value
    return document
