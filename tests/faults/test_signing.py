"""With a key set, only signed commands count, and reading the log again judges each the same way."""

import hashlib
import hmac

import msgspec

from ladderline.schemas.errors import ServiceError
from ladderline.schemas.events import Void
from tests.support.live import won

MATCHES = [won("a", "b", number) for number in range(10)]


def void(number):
    return Void(ladder="main", command_id=f"void-{number}", match_ids=[f"m{number}"])


def wins(live):
    live.settle()
    return live.standings()[0].wins


def test_unsigned_and_forged_commands_are_rejected(live):
    live.deployment.configure(commands={"key": "secret"})
    home = live.append(*MATCHES).partition

    def send(number, key=None, signed=None, partition=home):
        value, covered = msgspec.json.encode(void(number)), msgspec.json.encode(void(signed or number))
        headers = [("signature", hmac.new(key, covered, hashlib.sha256).hexdigest().encode())] if key else []
        live.deployment.produce(value, partition=partition, headers=headers)

    send(1)  # before any rater has run
    live.rater()
    send(2, b"guess")
    send(3, b"secret", signed=4)
    send(4, partition=(home + 1) % 3)  # a rater signs what it forwards
    send(5, b"secret")
    send(6, b"secret", partition=(home + 1) % 3)
    assert wins(live) == 8
    assert [reject["reason"].split(":")[0] for reject in live.messages("rejects")] == ["signature"] * 4
    applied = [change["command_id"] for change in live.messages("rating-changes") if change["command_id"]]
    assert sorted(applied) == ["void-5", "void-6"]


def test_commands_from_before_a_key_and_under_an_old_key_survive_a_refill(live):
    rater = live.rater()
    live.append(*MATCHES, void(0))
    assert wins(live) == 9
    for number, keys in enumerate([{"key": "first"}, {"key": "second", "old_keys": ["first"]}], 1):
        rater.stop()
        live.lose_group_offsets()
        live.deployment.configure(commands=keys)
        rater = live.rater()
        live.append(void(number))
        assert wins(live) == 9 - number
    live.deployment.produce(msgspec.json.encode(void(9)), key="main")
    assert wins(live) == 7
    before = live.standings()
    live.lose_redis()
    assert wins(live) == 7
    assert live.standings() == before

    rater.stop()
    live.deployment.configure(commands={"key": None, "old_keys": None})
    error = live.rater().error()
    assert isinstance(error, ServiceError)
    assert "set commands.key" in str(error)
