import asyncio
import base64
import math
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ladderline.pipeline.ladder.changes import match_changes
from ladderline.pipeline.ladder.commands.apply import apply_command
from ladderline.pipeline.ladder.ladder import Ladder
from ladderline.pipeline.ladder.standings import standings
from ladderline.pipeline.views.history import history
from ladderline.pipeline.views.source import MemorySource
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Ban, Correct, Merge, Seed, SeededPlayer, SetFloor, Void
from ladderline.schemas.model import ModelSettings
from tests.support.ladders import END, add_matches, command, history_of, match, sample_ladder


def entries(ladder, player, limit=10_000, **options):
    return asyncio.run(history(MemorySource(ladder), player, limit, **options)).entries


def words(entry):
    return " ".join(entry.explanation)


@pytest.fixture
def ladder():
    return Ladder.new("x", ModelSettings())


@pytest.fixture(scope="module")
def eventful():
    """A ladder with solves, and commands between its matches."""
    ladder = sample_ladder()
    first, second, third = [row.player for row in standings(ladder) if row.matches > 50][:3]
    command(ladder, SetFloor, player=first, floor=2_400)
    add_matches(ladder, match("late-1", second, first), match("late-2", first, third))
    command(ladder, Void, match_ids=["late-1"])
    command(ladder, SetFloor, player=first, floor=None)
    add_matches(ladder, match("late-3", first, second, day=1))
    return ladder, first


def test_a_first_win_is_explained_by_its_arithmetic(ladder):
    add_matches(ladder, match("m", "a", "b"))
    (entry,) = entries(ladder, "a")
    # One point is 1/173.718 log-odds. The step is divided by curvature 1/4, prior 0.4 and damping 0.5.
    k, gain = 173.718 / (0.25 + 0.4 + 0.5), 1 / (1 + math.exp(-900 / 173.718))
    assert entry.k_factor == pytest.approx(k, rel=2e-3)
    assert entry.after.score == pytest.approx(1500 + 0.5 * k * gain, abs=0.01)
    assert "a chance of 50%, so the win was 0.50 above" in words(entry)
    assert "still uncertain" in words(entry)
    assert f"= +{0.5 * k * gain:.1f}." in words(entry)


def test_a_history_says_what_the_rater_published_at_the_time():
    ladder = sample_ladder()
    a, b = ladder.roster.ids[:2]
    played = [match(f"n{n}", *((a, b) if n % 3 else (b, a)), map="New", importance=1.5) for n in range(12)]
    published = match_changes(ladder, add_matches(ladder, *played))
    for message, entry in zip(published[::-1], entries(ladder, a, 12), strict=True):
        change = next(change for change in message.players if change.player == a)
        assert entry.match.match_id == message.match_id
        for ours, theirs in (
            (entry.before, change.before),
            (entry.after, change.after),
            (entry.why, change.why),
        ):
            for field in ours.__struct_fields__:
                assert getattr(ours, field) == pytest.approx(getattr(theirs, field), abs=2e-3, rel=3e-4), (
                    field
                )
    assert "rematch counted" in words(entries(ladder, a)[0])
    assert "importance of 1.5" in words(entries(ladder, a)[0])


def test_every_step_starts_where_the_last_ended_and_the_last_ends_at_the_standings(eventful):
    ladder, causes = eventful[0], set()
    for row in standings(ladder):
        steps = entries(ladder, row.player)
        causes |= {step.cause for step in steps}
        assert (steps[0].after.score, steps[0].after.floor) == (pytest.approx(row.score, abs=0.06), row.floor)
        assert sum(step.cause == "match" and not step.match.uncounted for step in steps) == row.matches
        for later, earlier in pairwise(steps):
            assert earlier.after.score == pytest.approx(later.before.score, abs=0.06)
            assert earlier.after.floor == later.before.floor
    assert causes == {"match", "solve", "void", "set-floor"}


def test_the_arithmetic_shown_gives_the_change_shown(eventful):
    sums = [re.search(r"Together: (.*) = (\S+)\.", words(entry)) for entry in entries(*eventful) if entry.why]
    assert len(sums) > 40
    for found in sums:
        factors = list(map(float, found[1].split(" × ")))
        assert math.prod(factors) == pytest.approx(float(found[2]), rel=0.02, abs=0.06 + 0.006 * factors[1])


def test_the_words_end_at_the_change_in_the_heading(eventful):
    ladder, softened = eventful[0], set()
    for entry in (entry for row in standings(ladder) for entry in entries(ladder, row.player)):
        said = re.findall(r"(?:= [+-]|moved it |score moved [+-])(\d+\.\d)\b", words(entry))
        if said:
            assert said[-1] == f"{abs(entry.after.score - entry.before.score):.1f}", words(entry)
        if len(said) > 1:
            softened.add((entry.cause, entry.before.floor == entry.after.floor))
    assert softened >= {("match", True), ("solve", True), ("solve", False)}


def test_a_command_is_explained_however_long_its_audit_line(ladder):
    """Only the line's start is read, so AuditRecord must keep these fields ahead of its lists."""
    add_matches(ladder, match("m", "a", "b"))
    longest = "\x01" * 1_000  # six bytes each in JSON
    void = Void(
        ladder="x",
        command_id=longest[:256],
        reason=longest,
        match_ids=["m", *(f"{n:x>256}" for n in range(999))],
    )
    apply_command(ladder, void, END)
    entry = entries(ladder, "a", reasons=True)[0]
    assert (entry.cause, entry.at, entry.reason) == ("void", END, longest)


def test_a_solve_moves_no_further_than_its_limit_and_announces_a_new_tier():
    ladder = sample_ladder()
    solves = [e for row in standings(ladder) for e in entries(ladder, row.player) if e.cause == "solve"]
    assert max(abs(e.after.score - e.before.score) for e in solves if e.after.floor is None) == pytest.approx(
        25, abs=0.01
    )
    raised = [entry for entry in solves if entry.after.floor != entry.before.floor]
    assert raised
    assert all(f"Tier {entry.after.floor // 100} is secured" in words(entry) for entry in raised)


@settings(max_examples=8)
@given(st.integers(1, 30))
def test_pages_of_any_size_join_up_into_the_whole_history(eventful, limit):
    ladder, player = eventful
    joined, cursor = [], None
    while True:
        page = asyncio.run(history(MemorySource(ladder), player, limit, cursor))
        joined += page.entries
        if (cursor := page.next) is None:
            break
    assert joined == entries(ladder, player)


def test_a_cursor_that_is_broken_or_another_players_is_refused(eventful):
    ladder, player = eventful
    other = next(one for one in ladder.roster.ids if one != player)
    theirs = asyncio.run(history(MemorySource(ladder), other, 1)).next
    for cursor in (theirs, "é", "AAAA", base64.urlsafe_b64encode(b"\xff" * 34).decode()):
        with pytest.raises(InputError, match="cursor"):
            entries(ladder, player, cursor=cursor)


def test_a_loss_at_the_floor_says_what_is_owed(ladder):
    command(ladder, Seed, players=[SeededPlayer("a", 1500, floor=1500)])
    add_matches(ladder, match("m", "b", "a"))
    loss, seed = entries(ladder, "a")
    assert seed.cause == "seed"
    assert loss.after.score > 1500
    assert loss.why.below_floor == pytest.approx(75.1, abs=0.1)  # the step of a first match
    assert "75 points below 1500" in words(loss)
    assert "and not -75.1" in words(loss)


def test_a_void_match_stays_and_the_command_undoes_it(ladder):
    add_matches(ladder, match("m", "a", "b"))
    command(ladder, Void, match_ids=["m"], reason='said ,"players": twice')
    void, played = entries(ladder, "a")
    assert (played.match.uncounted, void.cause, void.reason) == ("void", "void", None)
    assert void.after.score == pytest.approx(1500)
    assert entries(ladder, "a", reasons=True)[0].reason == 'said ,"players": twice'


def test_a_corrected_match_does_not_explain_its_old_step_by_the_new_result(ladder):
    add_matches(ladder, match("m", "a", "b"))
    command(ladder, Correct, matches=list(history_of(match("m", "b", "a")).events("x")))
    correction, played = entries(ladder, "a")
    assert (played.match.outcome, played.match.corrected, played.why) == ("loss", True, None)
    assert played.after.score > 1500 > correction.after.score


def test_matches_that_were_never_rated_for_an_account_show_no_change(ladder):
    add_matches(ladder, match("1", "old", "b"), match("2", "new", "c"))
    command(ladder, Merge, player="old", into="new")
    command(ladder, Ban, players=["cheat"])
    add_matches(ladder, match("3", "cheat", "new"))
    found = entries(ladder, "old")
    assert [(entry.cause, entry.after is None) for entry in found] == [
        ("match", True),
        ("merge", False),
        ("match", False),
        ("match", True),
    ]
    assert "banned" in words(found[0])
    assert entries(ladder, "b")[-1].match.opponents[0].player == "new"
