"""Every Prometheus metric, and the functions through which workers report.

A worker counts only its own work. What describes a ladder is read from Redis by one process at a time
(`monitoring.survey`), so it neither lingers nor doubles when the ladder moves between workers.
"""

import math
import re
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from ladderline.schemas.events import Command, Configure, OperatorCommand, Rerate
from ladderline.schemas.queues import QueueReport, Row
from ladderline.workers.monitoring.remarks import remark

if TYPE_CHECKING:
    from ladderline.pipeline.ladder.log import Entry, Outcome
    from ladderline.pipeline.ladder.state.ladder import Ladder

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

EVERY_PROCESS = CollectorRegistry()
BY_ROLE = {role: CollectorRegistry() for role in ("rater", "solver", "simulator", "matchmaker", "api")}
_RATER, _SOLVER, _SIMULATOR, _MATCHMAKER, _API = BY_ROLE.values()


def _counter(registry: CollectorRegistry, name: str, meaning: str, **label: Iterable[str]) -> Counter:
    """With at most one label. Each of its values starts at zero, or `increase` would miss its first event."""
    counter = Counter(f"ladderline_{name}", meaning, list(label), registry=registry)
    for values in label.values():
        for value in values:
            counter.labels(value)
    return counter


def _gauge(registry: CollectorRegistry, name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(f"ladderline_{name}", meaning, labels, registry=registry)


def _histogram(
    registry: CollectorRegistry, name: str, meaning: str, *labels: str, buckets: Iterable[float] = _SECONDS
) -> Histogram:
    return Histogram(f"ladderline_{name}", meaning, labels, registry=registry, buckets=list(buckets))


class _BulkHistogram(Collector):
    """Takes many observations at once, none under 0. The library's own takes a microsecond for each."""

    def __init__(self, registry: CollectorRegistry, name: str, meaning: str) -> None:
        self._name, self._meaning = f"ladderline_{name}", meaning
        self._bounds = [*_SECONDS, math.inf]
        self._seen = [0] * len(self._bounds), 0.0  # replaced whole, since another thread reads
        registry.register(self)

    def observe(self, values: Iterable[float]) -> None:
        counts, total = list(self._seen[0]), self._seen[1]
        for value in values:
            counts[bisect_left(self._bounds, value)] += 1
            total += value if value > 0 else 0
        self._seen = counts, total

    def collect(self) -> Iterator[Metric]:
        counts, total = self._seen
        buckets = list(zip(map(floatToGoString, self._bounds), accumulate(counts), strict=True))
        yield HistogramMetricFamily(self._name, self._meaning, buckets, total)


# Every process

INFO = _gauge(EVERY_PROCESS, "process_info", "Always 1. Its labels name the process.", "role", "version")
READY = _gauge(EVERY_PROCESS, "ready", "1 while the process is connected and doing its job.", "role")
PROGRESS = _gauge(
    EVERY_PROCESS, "progress_timestamp_seconds", "When it last did some work or had none to do.", "role"
)
REDIS_UP = _gauge(EVERY_PROCESS, "redis_up", "1 if Redis took this process's latest heartbeat.")
QUEUES = _gauge(EVERY_PROCESS, "queues", "Queues in its config, which need a matchmaker.")
LOG_MESSAGES = _counter(
    EVERY_PROCESS, "log_messages", "Warnings and errors logged.", level=("warning", "error")
)

# The rater

REJECT_REASONS = {
    "malformed": "It is empty, or is not UTF-8 JSON.",
    "invalid": "It has a missing or wrong field, or is a command that the ladder cannot carry out.",
    "conflict": "It reuses a `match_id` or `command_id` with other content.",
    "future": "It was played more than a day after its timestamp.",
    "sealed": "It is a match dated before its ladder's cut, where a retry cannot be told from a new one.",
    "limit": "It is past a limit of size or number.",
    "signature": "It is a command or a solve whose signature is missing, wrong or revoked.",
    "uncounted": "It is a match of a banned player, or between merged accounts. It is stored and not rated.",
}
# A reason starts with a field's name and may go on to quote a user's text, so each pattern is anchored.
_REJECT_KINDS = {
    "conflict": r"(match|command)_id: conflict",
    "signature": r"signature: ",
    "future": r"\S*played_at: in the future",
    "sealed": r"played_at: before the ladder's cut",
    "uncounted": r"sides: (a player is banned|two players are one)",
    "limit": r"the (record|match) is (\d|nested)|\S+: (longer than|a ladder can have|there can be|at most"
    r"|the ladder is full|Expected `\w+` of length <=)",
    "malformed": r"the record is ",
    "invalid": r"",
}
_REJECT_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _REJECT_KINDS.items()))
_REJECT_REMARKS = {
    "future": "a match from the future was rejected in the last hour, so a game server's clock may be fast",
    "signature": "a record with a missing, wrong or revoked signature was rejected in the last hour",
}
_COMMAND_TYPES = [str(kind.__struct_config__.tag) for kind in (*get_args(OperatorCommand), Rerate, Configure)]

MATCHES_RATED = _counter(
    _RATER,
    "matches_rated",
    "Matches rated. A refill counts none, and a crash can miss or double a batch, so use "
    "ladderline_ladder_matches for an exact figure.",
)
MATCHES_REPEATED = _counter(_RATER, "matches_repeated", "Matches dropped as repeats.")
RECORDS_REJECTED = _counter(_RATER, "records_rejected", "Records sent to `rejects`.", reason=REJECT_REASONS)
LABELS_DROPPED = _counter(
    _RATER, "labels_dropped", "Maps, races and the like left off a match, for lack of room."
)
RECORDS_FORWARDED = _counter(_RATER, "records_forwarded", "Records sent on to their ladder's partition.")
COMMANDS = _counter(_RATER, "commands_accepted", "Commands applied or known as repeats.", type=_COMMAND_TYPES)
RECOVERIES = _counter(
    _RATER,
    "recoveries",
    "Times that the rater started again from what Redis holds.",
    cause=("kafka", "redis", "replaced", "behind"),
)
ARCHIVE_FAILURES = _counter(_RATER, "archive_failures", "Tries at the archive, or at trimming, that failed.")
CONSUMER_LAG = _gauge(_RATER, "consumer_lag_records", "Records waiting in its own partitions.", "partition")
OUTBOX_DEPTH = _gauge(_RATER, "outbox_messages", "Rating changes committed and not yet published.")
BATCH_SIZE = _histogram(
    _RATER, "batch_matches", "Matches in one commit.", buckets=(1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
)
COMMIT_SECONDS = _histogram(_RATER, "commit_seconds", "Time to commit a batch to Redis.")
RATING_DELAY = _BulkHistogram(
    _RATER,
    "rating_delay_seconds",
    "For each match, from its record's timestamp until it is published. A producer that sets its "
    "own timestamps shifts it.",
)


def count_batch(ladder: "Ladder", batch: "list[Entry]", outcome: "Outcome") -> None:
    """For a batch that is committed and published, and was not a re-read."""
    if played := outcome.played:
        MATCHES_RATED.inc(played.rated)
        if played.repeats:
            MATCHES_REPEATED.inc(played.repeats)
        if played.dropped_labels:
            LABELS_DROPPED.inc(played.dropped_labels)
            remark(
                f"ladder {ladder.name!r} has no room for another map, race, format or statistic, so matches "
                "in the last hour lost theirs; void or correct those that sent junk"
            )
        BATCH_SIZE.observe(len(batch))
        now = time.time()
        RATING_DELAY.observe([now - entry.timestamp / 1000 for entry in batch if entry.timestamp >= 0])
    elif isinstance(event := batch[0].event, Command) and not outcome.refusals:
        COMMANDS.labels(event.type).inc()


def reject_kind(reason: str) -> str:
    kind = _REJECT_KIND.match(reason)
    return kind.lastgroup if kind and kind.lastgroup else "invalid"


def count_reject(reason: str) -> None:
    RECORDS_REJECTED.labels(kind := reject_kind(reason)).inc()
    if kind in _REJECT_REMARKS:
        remark(f"{_REJECT_REMARKS[kind]}; see `ladderline tail rejects`")


def forget_partition(partition: int, ladders: Iterable[str] = ()) -> None:
    """For a partition that this rater no longer has."""
    with suppress(KeyError):
        CONSUMER_LAG.remove(str(partition))


# The solver, the simulator and the API

SOLVE_SECONDS = _histogram(_SOLVER, "solve_seconds", "Time to read and solve a ladder.")
POLICY_SECONDS = _histogram(_SIMULATOR, "policy_seconds", "Time to work out a ladder's policy.")
HTTP_RESPONSES = _counter(
    _API, "http_responses", "Responses, by class of status.", status=("2xx", "3xx", "4xx", "5xx")
)
HTTP_SECONDS = _histogram(_API, "http_request_seconds", "Time to answer a request.", "route")


def count_request(route: str, status: int, seconds: float) -> None:
    """`route` is a template or a fixed word, and never the path that was asked for."""
    HTTP_RESPONSES.labels(f"{status // 100}xx").inc()
    HTTP_SECONDS.labels(route).observe(seconds)


# The matchmaker

TICKET_OUTCOMES = ("matched", "cancelled", "expired", "refused")
TICKETS_ENDED = Counter(
    "ladderline_tickets_ended",
    f"Tickets that stopped waiting. `outcome` is one of {', '.join(TICKET_OUTCOMES)}.",
    ["queue", "outcome"],
    registry=_MATCHMAKER,
)
LOBBIES = Counter("ladderline_lobbies", "Lobbies made.", ["queue"], registry=_MATCHMAKER)
TICKET_REJECTS = _counter(
    _MATCHMAKER, "ticket_rejects", "Bad records, refused tickets and expired ones, sent to `rejects`."
)
TICKET_WAIT = _histogram(
    _MATCHMAKER,
    "ticket_wait_seconds",
    "For each ticket that was placed, its wait.",
    "queue",
    buckets=(0.5, 1, 2, 5, 10, 20, 30, 45, 60, 90, 120, 180, 300, 600, 1200),
)


def _of_queue(name: str, meaning: str) -> Gauge:
    return _gauge(_MATCHMAKER, f"queue_{name}", meaning, "queue")


_QUEUE_GAUGES: dict[Gauge, Callable[[QueueReport], float | None]] = {
    _of_queue("waiting_tickets", "Tickets in the queue."): lambda report: report.waiting,
    _of_queue("longest_wait_seconds", "Of the tickets now waiting."): lambda report: report.longest_wait,
    _of_queue("target_wait_seconds", "Its `target_wait`."): lambda report: report.target_wait,
    _of_queue("on_time_ratio", "Share of recent tickets placed in time."): lambda report: report.on_time,
    _of_queue("window_points", "A new ticket's, in the busiest region."): lambda report: report.window,
    _of_queue("favourite_chance_ratio", "Mean, in recent lobbies."): lambda report: report.favourite,
    _of_queue("results", "Lobbies with a result, up to the latest 2,000."): lambda report: report.judged,
    _of_queue("favourite_promised_ratio", "Their favourites' mean chance."): lambda report: report.promised,
    _of_queue("favourite_won_ratio", "Share of them that the favourite won."): lambda report: report.won,
}


def show_queue(report: QueueReport) -> None:
    for outcome in TICKET_OUTCOMES:
        TICKETS_ENDED.labels(report.queue, outcome)
    LOBBIES.labels(report.queue)
    for gauge, reading in _QUEUE_GAUGES.items():
        if (value := reading(report)) is None:
            gauge.remove(report.queue)
        else:
            gauge.labels(report.queue).set(value)


def forget_queue(queue: str) -> None:
    """For a queue that this matchmaker no longer runs."""
    for gauge in _QUEUE_GAUGES:
        gauge.remove(queue)


def count_tickets(queue: str, rows: Iterable[Row], lobbies: int) -> None:
    """For the rows and lobbies of one commit."""
    LOBBIES.labels(queue).inc(lobbies)
    waits, ended = TICKET_WAIT.labels(queue), dict.fromkeys(("waiting", *TICKET_OUTCOMES), 0)
    for row in rows:
        ended["refused" if row.status == "cancelled" and row.cause else row.status] += 1
        if row.status == "matched":
            waits.observe(max(0, row.ended - row.entered) / 1_000)
    for outcome in TICKET_OUTCOMES:
        TICKETS_ENDED.labels(queue, outcome).inc(ended[outcome])


# The survey


class Surveyed(NamedTuple):
    """A gauge that exists only while there is a fresh reading of it."""

    name: str
    meaning: str
    label: str | None = None


class Reading(NamedTuple):
    gauge: Surveyed
    value: float
    label: str = ""


SURVEYED: list[Surveyed] = []


def _surveyed(name: str, meaning: str, label: str | None = None) -> Surveyed:
    SURVEYED.append(Surveyed(f"ladderline_{name}", meaning, label))
    return SURVEYED[-1]


def _of_ladder(name: str, meaning: str) -> Surveyed:
    return _surveyed(f"ladder_{name}", meaning, "ladder")


KAFKA_UP = _surveyed("kafka_up", "1 if Kafka answered the latest survey.")
BACKLOG = _surveyed("backlog_records", "Records not yet dealt with, even if no rater runs.", "partition")
BACKLOG_AGE = _surveyed(
    "backlog_age_seconds", "Age of the first waiting record, by its timestamp.", "partition"
)
BACKLOG_HELD = _surveyed("backlog_held_records", "Records that wait for a transaction to end.", "partition")
TOPIC_RISKS = _surveyed("topic_risks", "Settings of the topics that put a guarantee at risk.", "risk")
REDIS_USED = _surveyed("redis_memory_used_ratio", "Memory used over `maxmemory`, on the fullest node.")
LADDERS = _surveyed("ladders", "Ladders in Redis, with a label of their own or not.")
ARCHIVE_BEHIND = _surveyed(
    "archive_behind_seconds", "How long the oldest unfinished seal, snapshot or trim has been due, or 0."
)

MATCHES = _of_ladder("matches", "Matches in the history, sealed or not.")
SEALED = _of_ladder("sealed_matches", "Matches that only the archive has.")
CAPACITY_USED = _of_ladder("capacity_used_ratio", "Share used of the room for matches or their ids.")
PLAYERS = _of_ladder("players", "Players, active or not.")
RECENT = _of_ladder(
    "recent_matches",
    "The matches on which predictions and rematches are measured: the latest 2,000 that count, or "
    "fewer if those have over 100,000 players in all.",
)
LOG_LOSS = _of_ladder(
    "log_loss",
    "Log loss of the published probabilities. A coin scores 0.693. With several sides, each side's "
    "chance and result are its means against the others.",
)
FAVOURITE_EXPECTED = _of_ladder("favourite_expected_ratio", "Share that favourites were expected to win.")
FAVOURITE_WON = _of_ladder("favourite_won_ratio", "Share that favourites won. A draw is half a win.")
CALIBRATION = _of_ladder(
    "calibration_error_ratio", "Mean gap between favourites' chances and results, over five bands of odds."
)
DOWN_WEIGHTED = _of_ladder("down_weighted_ratio", "Share that counted less for being rematches.")
ON_FLOOR = _of_ladder(
    "on_floor_ratio",
    "Share of active players whose floor holds their score up, from a sample of up to 4,000.",
)
UNSOLVED = _of_ladder("unsolved", "1 if it has changed since its latest solve.")
SOLVED_AT = _of_ladder("solve_timestamp_seconds", "When its latest solve was sent, or 0.")
RESIDUAL = _of_ladder("solve_residual_points", "Root mean square gap from ratings to that solve's targets.")
ANCHOR_DRIFT = _of_ladder(
    "anchor_drift_points", "The anchors' mean target less the reference, at that solve."
)
ACCURACY = _of_ladder("accuracy", "Estimated correlation of its skills with true skill.")
CEILING = _of_ladder("accuracy_ceiling", "The highest accuracy that can be sustained.")
SORTING = _of_ladder("sorting", "How tightly players are paired: 0 at random, 1 with equals.")
ADVISED_SORTING = _of_ladder("advised_sorting", "The sorting that the policy advises.")
ISLANDS = _of_ladder("islands", "Groups that hardly meet the rest.")


class SurveyCollector(Collector):
    def __init__(self, readings: Callable[[], Iterable[Reading]]) -> None:
        self._readings = readings

    def collect(self) -> Iterator[Metric]:
        families: dict[Surveyed, GaugeMetricFamily] = {}
        for gauge, value, label in self._readings():
            if gauge not in families:
                labels = [gauge.label] if gauge.label else []
                families[gauge] = GaugeMetricFamily(gauge.name, gauge.meaning, labels=labels)
            families[gauge].add_metric([label] if gauge.label else [], value)
        yield from families.values()
