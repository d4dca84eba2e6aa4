"""Matches, repeats, solves and commands that flow through real processes while a test breaks things."""

import asyncio
import random
from collections import defaultdict
from datetime import timedelta
from itertools import islice

import msgspec

from ladderline.pipeline.broker.sender import Record
from ladderline.pipeline.broker.signatures import sign
from ladderline.pipeline.broker.topics import MATCHES
from ladderline.schemas import events
from ladderline.schemas.events import Ban, Correct, Erase, Match, Participant, Result, SetFloor, Side, Void
from tests.support import shortened
from tests.support.live import START, Live

LEAVER, CHEAT = "leaver", "p1"
REBORN, GONE = "reborn", "gone"  # more ladders, which are deleted: one goes on getting matches
_LADDERS = 20
_OPENING = 5  # matches a ladder, rated before any fault
_SECONDS = 5 * 86_400  # of match time. Everyone stays active, so no row ages without being sent.
_TICK = 0.2
_DUEL = (1, 1)
# Each side's players, for a ladder of duels, one of teams, and one of everything.
_SHAPES = ([_DUEL], [(2, 2), (2, 2), (3, 3), (2, 3)], [_DUEL, (2, 2), (1, 1, 1), (1,) * 5, (2, 2, 2)])


def _matches_of(ladder, count, shapes, chance):
    """Players with lower numbers are likelier to win."""
    players, matches = max(4 * max(map(sum, shapes)), count // 25), []
    for number in range(count):
        shape = chance.choice(shapes)
        drawn = sorted(chance.sample(range(players), sum(shape)), key=lambda n: chance.gauss(n, players / 2))
        ids = [f"p{each}" for each in drawn]
        if number < 2:
            ids[-1] = LEAVER
        seats = (_participant(player, shape, chance) for player in ids)
        sides = [Side(list(islice(seats, size)), len(shape) - at) for at, size in enumerate(shape)]
        chance.shuffle(sides)
        played_at = START + timedelta(seconds=number * _SECONDS // count)
        matches.append(Match(ladder=ladder, match_id=f"m{number}", played_at=played_at, sides=sides))
    return matches


def _participant(player, shape, chance):
    if shape == _DUEL:
        return Participant(player)
    party, left = chance.choice([None, "friends"]), chance.random() < 0.02 or None
    return Participant(player, party=party, stats={"kills": chance.randrange(20)}, left=left)


def _commands_for(matches, chance):
    """Some name a match that is yet to come."""
    named = {"ladder": matches[0].ladder}
    void, wrong = chance.sample(matches[_OPENING:], 2)
    sides = [msgspec.structs.replace(side, score=-side.score) for side in wrong.sides]
    right = Result(match_id=wrong.match_id, played_at=wrong.played_at, sides=sides)
    return [
        Void(**named, command_id="void", match_ids=[void.match_id]),
        Correct(**named, command_id="correct", matches=[right]),
        Ban(**named, command_id="ban", players=[CHEAT]),
        Erase(**named, command_id="erase", players=[LEAVER]),
        SetFloor(**named, command_id="floor", player=matches[2].sides[0].players[0].id, floor=2500),
    ]


def _steps_for(matches):
    """Commands that must come in this order, and then leave the same matches counting as before."""
    named = {"ladder": matches[0].ladder}
    known = {each.id for match in matches[2:_OPENING] for side in match.sides for each in side.players}
    first, second, *_, last = sorted(known)
    return [
        events.Merge(**named, command_id="merge", player=first, into=second),
        Ban(**named, command_id="ban", players=[last]),
        events.Rename(**named, command_id="rename", player=second, name="Renamed"),
        events.Unmerge(**named, command_id="unmerge", player=first),
        events.Unban(**named, command_id="unban", players=[last]),
        events.Rerate(**named, command_id="rerate"),
    ]


class Flow:
    """Lets the records out a share at a time, so that each of `moments` faults meets traffic."""

    def __init__(self, deployment, *, soak, moments, seed):
        self.deployment, self.soak, self.chance = deployment, soak, random.Random(seed)
        self.size, self._moments = 100_000 if soak else 4_000, moments
        deployment.program = shortened.PROGRAM
        deployment.configure(
            rater={"session_seconds": 2, "audit_seconds": 0.5},
            solver={"interval_seconds": 15 if soak else 2},
            commands={"key": f"key-{self.chance.getrandbits(64):x}"},
        )
        self._lasting = [f"ladder-{number}" for number in range(_LADDERS)]
        self.matches = {
            name: _matches_of(name, self.size // _LADDERS, _SHAPES[number % 3], self.chance)
            for number, name in enumerate([*self._lasting, REBORN])
        }
        self.commands = {name: _commands_for(self.matches[name], self.chance) for name in self._lasting[::4]}
        self.steps = {name: _steps_for(self.matches[name]) for name in self._lasting[1:4]}
        self.steps |= {
            name: [events.DeleteLadder(ladder=name, command_id="delete")] for name in (REBORN, GONE)
        }
        short = _matches_of(GONE, _OPENING, _SHAPES[1], self.chance)
        self._events = short + [match for turn in zip(*self.matches.values(), strict=True) for match in turn]
        self.matches[GONE] = short
        self._opening = _OPENING * len(self.matches)
        repeats = [*self.chance.sample(self._events, self.size // 50), *short]
        for event in [*repeats, *(command for each in self.commands.values() for command in each * 2)]:
            self._events.insert(self.chance.randrange(self._opening, len(self._events)), event)
        for steps in self.steps.values():  # in the half of the flow where faults strike, and again later
            places = sorted(self.chance.sample(range(self._opening, self.size // 2), len(steps)))
            for place, step in zip(places, steps, strict=True):
                self._events.insert(place, step)
            for step in steps:
                self._events.insert(self.chance.randrange(places[-1] + 1, len(self._events)), step)
        self._sent, self._allowed = 0, self._opening
        self._a_tick = 1_000 if soak else 60
        self.partitions = deployment.config.kafka.partitions
        self.raters, self.solver = [], None
        self.live = Live(deployment)

    def begin(self):
        self._feeding = asyncio.run_coroutine_threadsafe(self._feed(), self.live.loop)
        self.add_rater()
        self.start_solver()
        self.wait_for(lambda: self.rated() == _OPENING * _LADDERS, "the first matches")
        self.wait_for(lambda: self.live.stored("ladder-0").progress.solved_at, "the first solve")

    def add_rater(self):
        self.raters.append(self.deployment.rater())
        return self.raters[-1]

    def start_solver(self):
        self.solver = self.deployment.start("worker", "solver")

    async def _feed(self):
        chance, homes = random.Random(0), {name: number for number, name in enumerate(self.matches)}
        in_order = [step for steps in self.steps.values() for step in steps]
        while self._sent < len(self._events):
            piece = self._events[self._sent : min(self._allowed, self._sent + self._a_tick)]
            by_partition = defaultdict(list)
            for event in piece:
                astray = self._sent >= self._opening and chance.random() < 0.02 and event not in in_order
                value = msgspec.json.encode(event)
                headers = () if type(event) is Match else sign(self.deployment.config.commands, value)
                partition = (homes[event.ladder] + astray) % self.partitions
                by_partition[partition].append(Record(event.ladder.encode(), value, headers))
            for number, records in by_partition.items():
                await self.live.using_broker(
                    lambda kafka, n=number, r=records: kafka.sender.send(MATCHES, n, r)
                )
            self._sent += len(piece)
            await asyncio.sleep(_TICK)

    def rated(self):
        async def count():
            ladders = await asyncio.gather(*map(self.live.store.ladder, self._lasting))
            return sum(stored.length("matches") for stored in ladders if stored)

        return self.live.call(count())

    def wait_for(self, condition, what):
        """Fails at once if a process that should be running has ended."""

        def holds():
            for process in [*self.raters, self.solver]:
                assert process is None or process.status is None, process.output()
            if self._feeding.done():
                self._feeding.result()
            return condition()

        return self.live.wait_for(holds, what)

    def release(self, count=10):
        self._allowed += count
        assert self._allowed < len(self._events), "the flow ran out before its faults did"

    def advance(self, count):
        """Lets out `count` more records, and waits until a new match among them is rated."""
        matches = (event for event in self._events[: self._allowed] if type(event) is Match)
        before = len({(match.ladder, match.match_id) for match in matches if match.ladder in self._lasting})
        self.release(count)
        return self.wait_for(lambda: (rated := self.rated()) > before and rated, "new matches to be rated")

    def share(self):
        return (len(self._events) - self._allowed) // (self._moments + 1)

    def moment(self):
        """Returns at a random moment when the pipeline has recovered, and more matches are on their way."""
        share = self.share()
        self.release(self.chance.randrange(1, share // 3))
        rated = self.advance(share // 4)
        self.release(share // 4)
        self._moments -= 1
        assert _OPENING * _LADDERS < rated < self.size

    def finish(self):
        """Lets everything be rated and solved, and stops the workers."""
        self._allowed = len(self._events)
        self.wait_for(self._feeding.done, "the last record to be sent")
        self.live.settle()
        self.wait_for(
            lambda: not any(self.live.stored(name).progress.unsolved for name in [*self._lasting, REBORN]),
            "last solves",
        )
        solver, self.solver = self.solver, None
        assert solver.stop(120) == 0
        self.live.settle()
        while self.raters:
            assert self.raters.pop().stop(120) == 0
