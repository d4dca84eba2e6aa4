"""What `ladderline status --format json` prints. Each worker keeps its own entry in Redis."""

from datetime import datetime

from msgspec import Struct

ROLES = ("rater", "solver", "simulator", "matchmaker", "api")


class Worker(Struct, frozen=True, kw_only=True):
    role: str
    metrics_url: str
    id: str
    host: str
    pid: int
    version: str
    started_at: datetime
    ready: bool
    problem: str | None  # why it is not ready
    progress_age_seconds: float  # since it last did some work or had none to do
    url: str | None = None  # where an API listens
    notes: list[str] = []  # what it has lately come across
    stored_format: int = 1  # the newest that it can read
    takes_unsigned_commands: bool = False  # it is a rater with no commands.key


class Server(Struct, frozen=True, kw_only=True):
    address: str
    ok: bool
    problem: str | None = None


class Backlog(Struct, frozen=True, kw_only=True):
    """The records of one partition of `matches` that are not yet dealt with."""

    partition: int
    records: int
    age_seconds: float  # of the first of them, by its timestamp
    held: int = 0  # those of them that wait for a producer to end its transaction


class Lag(Struct, frozen=True, kw_only=True):
    records: int
    age_seconds: float
    partitions: list[Backlog]


class ArchiveState(Struct, frozen=True, kw_only=True):
    location: str
    sealed_matches: int  # of all ladders
    behind_seconds: float  # for which the oldest unfinished seal, snapshot or trim has been due


class Status(Struct, frozen=True, kw_only=True):
    ok: bool
    problems: list[str]  # empty exactly when `ok`
    notes: list[str]
    kafka: Server
    redis: Server
    workers: list[Worker]
    lag: Lag | None  # null unless both servers answer
    archive: ArchiveState | None = None  # null unless `archive.url` is set and Redis answers
