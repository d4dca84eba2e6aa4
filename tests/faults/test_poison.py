"""No record stops its partition."""

import base64

import msgspec
import pytest
from aiokafka import AIOKafkaProducer

from ladderline.pipeline.broker.sender import Record
from tests.support.live import won


def match(number):
    return msgspec.json.encode(won("a", "b", number))


def counted(live):
    live.settle()
    ladder = live.ladder()
    return [ladder.match_ids[number] for number in range(len(ladder.state.matches))]


def test_null_empty_and_oversized_values_are_rejected_and_the_next_is_rated(live):
    bad = [None, b"", b"\xff\xfe", b"{", b"[" * 900_000, b" " * 1_000_000]
    records = [Record(b"\xff", value, [("signature", None)]) for value in [*bad, match(0)]]
    live.call(live.using_broker(lambda broker: broker.sender.send("matches", 0, records)))
    live.rater()
    assert counted(live) == ["m0"]
    rejects = sorted(live.messages("rejects"), key=lambda reject: reject["offset"])
    assert [reject["truncated"] for reject in rejects] == [False] * 4 + [True] * 2
    for reject, value in zip(rejects, bad, strict=True):
        assert base64.b64decode(reject["original"]) == (value or b"")[: 600 * 1024]


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_header_key_that_is_not_utf_8_and_a_missing_timestamp_are_read_past(live, compression):
    from kafka import KafkaProducer

    class NotUtf8(str):
        def encode(self, *_):
            return b"\xff\xfe"

    live.deployment.create_topics()
    topic = live.deployment.topic("matches")
    producer = KafkaProducer(**live.deployment.client_settings, compression_type=compression, linger_ms=100)
    for batch in ([0], [1, 2, 3], [4]):
        for number in batch:
            producer.send(topic, match(number), partition=0, headers=[(NotUtf8("ab"), b"x")] * (number == 2))
        producer.flush()
    producer.close()
    timeless = [Record(None, match(number), (), -1) for number in range(5, 25)]
    live.call(live.using_broker(lambda broker: broker.sender.send("matches", 0, timeless)))
    live.rater()
    assert counted(live) == [f"m{number}" for number in range(25)]
    records = live.records("matches")
    assert list(records[2].headers) == [("\ufffd\ufffd", b"x")]
    assert records[5].timestamp in (None, -1)


def test_only_committed_transactions_count_and_their_markers_are_passed(live):
    async def send():
        servers, topic = live.deployment.config.kafka.bootstrap_servers, live.deployment.topic("matches")
        async with AIOKafkaProducer(bootstrap_servers=servers, transactional_id=topic) as producer:
            for number in range(4):
                await producer.begin_transaction()
                await producer.send_and_wait(topic, match(number), partition=0)
                await (producer.abort_transaction if number % 2 else producer.commit_transaction)()

    live.deployment.create_topics()
    live.rater()
    live.call(send())
    live.wait_for(lambda: live.ends()[0] == 8, "the last marker")
    assert counted(live) == ["m0", "m2"]
