"""A game server that publishes a result: python game_server.py BROKER MATCH_ID WINNER LOSER [PREFIX]

Needs kafka-python. Any Kafka client will do.
"""

import json
import sys
from datetime import UTC, datetime

from kafka import KafkaProducer


def main(broker: str, match_id: str, winner: str, loser: str, prefix: str = "ladderline.") -> None:
    # Build the event once. Sending it again is always safe, but the same id with a new time is a conflict.
    match = {
        "type": "match",
        "ladder": "default",
        "match_id": match_id,
        "played_at": datetime.now(UTC).isoformat(),
        "sides": [
            {"players": [{"id": winner}], "score": 1},
            {"players": [{"id": loser}], "score": 0},
        ],
    }
    producer = KafkaProducer(bootstrap_servers=broker, acks="all")
    sent = producer.send(prefix + "matches", key=b"default", value=json.dumps(match).encode())
    sent.get(timeout=30)  # only now is the result safe to forget
    producer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
