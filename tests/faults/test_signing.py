"""With a key set, only signed commands count, and reading the log again judges each the same way."""

import hashlib
import hmac

import msgspec

from ladderline.pipeline.broker.homes import Revocation
from ladderline.pipeline.broker.signatures import key_id
from ladderline.schemas.errors import ServiceError
from ladderline.schemas.events import Rebuild, Void
from ladderline.workers.monitoring import remarks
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


def send_signed(live, number, key, partition):
    value = msgspec.json.encode(void(number))
    signature = hmac.new(key, value, hashlib.sha256).hexdigest().encode()
    live.deployment.produce(value, partition=partition, headers=[("signature", signature)])


def test_a_revoked_key_counts_before_its_revocation_and_never_after(live):
    deployment = live.deployment
    deployment.configure(commands={"key": "new", "old_keys": ["spare", "leaked"]})
    rater = live.rater()
    home = live.append(*MATCHES).partition
    send_signed(live, 0, b"leaked", home)
    assert wins(live) == 9
    assert "from 1 to 2" in deployment.run("revoke-key", "--yes", status=2).stderr
    ends = live.ends()
    revoked = deployment.json("revoke-key", 2, "--yes")
    assert revoked["refused_from"] == {str(number): end for number, end in ends.items()}

    send_signed(live, 1, b"leaked", home)
    send_signed(live, 2, b"leaked", (home + 1) % 3)  # or a rater would sign it afresh
    send_signed(live, 3, b"spare", home)
    assert wins(live) == 8
    reasons = [reject["reason"] for reject in live.messages("rejects")]
    assert reasons == [f"signature: its key, {revoked['key_id']}, has been revoked"] * 2

    assert any("revoked signature was rejected" in text for text in remarks.recent())

    before = live.standings()
    rater.stop()
    live.lose_group_offsets()
    live.lose_redis()
    rater = live.rater()
    assert wins(live) == 8
    assert live.standings() == before
    live.append(Rebuild(ladder="main", command_id="rebuild"))
    assert wins(live) == 8

    rater.stop()
    deployment.configure(commands={"key": "leaked", "old_keys": ["new"]})
    assert "commands.key has been revoked" in str(live.rater().error())


def test_a_revocation_that_was_cut_short_is_finished_by_a_rater_and_its_place_never_moves(live):
    live.deployment.configure(commands={"key": "new", "old_keys": ["leaked"]})
    live.rater()
    home = live.append(*MATCHES).partition
    live.settle()

    def claim(*offsets):
        live.call(
            live.using_broker(lambda broker: broker.homes.claim([Revocation(key_id("leaked"), *offsets)]))
        )

    claim()
    send_signed(live, 0, b"leaked", home)  # the ends are found after this is read
    assert wins(live) == 9
    claim({home: 1_000})
    send_signed(live, 1, b"leaked", home)
    assert wins(live) == 9
    live.lose_redis()
    assert wins(live) == 9
