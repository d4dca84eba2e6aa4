"""Every Prometheus metric, and the functions through which workers report."""

import time

from prometheus_client import Counter, Gauge, Histogram

from pipeline.ladder.ladder import Ladder
from pipeline.ladder.log import Entry, Outcome

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

MATCHES_RATED = Counter("ladderline_matches_rated", "Matches rated.")
MATCHES_REPEATED = Counter("ladderline_matches_repeated", "Matches dropped as repeats.")
RECORDS_REJECTED = Counter("ladderline_records_rejected", "Records sent to the rejects topic.")
RECORDS_FORWARDED = Counter("ladderline_records_forwarded", "Records sent on to their ladder's home.")
RECOVERIES = Counter("ladderline_recoveries", "Times that a rater went back to what Redis holds.", ["cause"])
CONSUMER_LAG = Gauge("ladderline_consumer_lag_records", "Records not yet dealt with.", ["partition"])
OUTBOX_DEPTH = Gauge("ladderline_outbox_messages", "Rating changes committed and not yet published.")
COMMIT_SECONDS = Histogram("ladderline_commit_seconds", "Time to commit a batch to Redis.", buckets=_SECONDS)
RATING_DELAY = Histogram("ladderline_rating_delay_seconds", "From publish to rated.", buckets=_SECONDS)
SOLVE_SECONDS = Histogram("ladderline_solve_seconds", "Time to read and solve a ladder.", buckets=_SECONDS)


def count_batch(ladder: Ladder, batch: list[Entry], outcome: Outcome) -> None:
    """For a batch that is committed and published, and was not a re-read."""
    if outcome.played:
        MATCHES_RATED.inc(len(outcome.played.steps))
        MATCHES_REPEATED.inc(outcome.played.repeats)
        RATING_DELAY.observe(time.time() - batch[0].timestamp / 1000)


def count_reject(reason: str) -> None:
    RECORDS_REJECTED.inc()


def forget_partition(partition: int, ladders: list[str]) -> None:
    """For a partition that this rater no longer has."""
    CONSUMER_LAG.remove(str(partition))
