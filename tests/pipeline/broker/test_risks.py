import pytest

from ladderline.pipeline.broker.risks import Topic, risks_of_copies, risks_of_log
from ladderline.schemas.config import KafkaConfig

KAFKA = KafkaConfig()


@pytest.mark.parametrize(
    ("brokers", "replicas", "in_sync", "unclean", "found"),
    [
        (1, 1, 1, "false", []),
        (3, 3, 2, "false", []),
        (3, 3, 1, "false", [(True, "min.insync.replicas=2`")]),
        (3, 3, 2, "true", [(True, "unclean.leader.election.enable=false`")]),
        (3, 1, 1, "false", [(False, "kafka-reassign-partitions.sh")]),
    ],
)
def test_copies_are_at_risk_if_one_broker_could_take_records_with_it(
    brokers, replicas, in_sync, unclean, found
):
    topic = Topic(
        "t", {"min.insync.replicas": str(in_sync), "unclean.leader.election.enable": unclean}, replicas
    )
    risks = risks_of_copies(KAFKA, [topic], brokers)
    assert [(risk.is_urgent, risk.text.split()[-1]) for risk in risks] == found


def test_a_kafka_too_old_to_bound_timestamps_is_told_to_set_them_itself():
    settings = {"retention.ms": "-1", "retention.bytes": "-1", "message.timestamp.type": "CreateTime"}
    (risk,) = risks_of_log(KAFKA, Topic("t", settings, 1))
    assert risk.text.endswith("message.timestamp.type=LogAppendTime`")
    assert not list(
        risks_of_log(KAFKA, Topic("t", settings | {"message.timestamp.type": "LogAppendTime"}, 1))
    )
