"""What every kind of ladder can be asked. Views are imported when first used, to keep the import light."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ladderline.library.rows import Standings
from ladderline.pipeline.entry.matches import Sides, id_of, match_from
from ladderline.pipeline.entry.names import Bearers, id_meant, possible_names, with_ids
from ladderline.pipeline.ladder.sealing.afresh import SealedPages
from ladderline.pipeline.ladder.standings.rows import player_rows
from ladderline.pipeline.ladder.state.ladder import Ladder
from ladderline.pipeline.views.accounts import account_of
from ladderline.pipeline.views.source import NotFound, Source, at_once
from ladderline.schemas.errors import InputError
from ladderline.schemas.events import Match
from ladderline.schemas.messages import Standing

if TYPE_CHECKING:
    import networkx

    from ladderline.schemas.answers.board import LadderSummary, NameMatches, PastSeason, SeasonStandings
    from ladderline.schemas.answers.learnt import Accuracy, LadderBalance
    from ladderline.schemas.answers.matches import MatchResult
    from ladderline.schemas.answers.odds import BracketEntry
    from ladderline.schemas.answers.players import Chart, HeadToHead, HistoryEntry, Profile
    from ladderline.schemas.operating import AuditEntry
    from ladderline.schemas.policy import Policy

T = TypeVar("T")
Players = str | int | Iterable[str | int]


def _count(given: Any, field: str) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__") or given < 1:
        raise InputError(f"{field}: give a whole number from 1, and not {given!r:.60}")
    return int(given)


def _label(given: Any, field: str) -> str | None:
    if not isinstance(given, str | None):
        raise InputError(f"{field}: give its name, and not {given!r:.60}")
    return given


class Reading(ABC):
    name: str

    @abstractmethod
    def _view(self, view: Callable[[Source], Awaitable[T]], *, with_metrics: bool = False) -> T: ...

    @abstractmethod
    def _whole(self, use: Callable[[Ladder], T]) -> T: ...

    def _sealed(self, ladder: Ladder) -> SealedPages | None:
        """Only a live ladder has sealed matches."""
        return None

    @abstractmethod
    def _bearers(self, texts: Sequence[str]) -> Bearers: ...

    def _with_ids(self, match: Match) -> Match:
        return with_ids(match, self._bearers(possible_names(match)))

    def _ids(self, players: Players) -> list[str]:
        listed = players if isinstance(players, Iterable) and not isinstance(players, str) else [players]
        given = list(map(id_of, listed))
        bearers = self._bearers(given)
        return [id_meant(text, bearers) for text in given]

    def _id(self, player: str | int) -> str:
        return self._ids([player])[0]

    def predict(
        self,
        sides: Sides,
        *,
        map: str | None = None,
        format: str | None = None,
        advantage: int | None = None,
        best_of: int = 1,
    ) -> list[float]:
        """Each side's chance of coming first. They add up to 1. An unknown player is taken as a newcomer.

        With `best_of`, it is each of two sides' chance of winning a series of so many games.
        """
        from ladderline.pipeline.views.series import series_chances

        match = match_from(self.name, sides, match_id="-", advantage=advantage, map=map, format=format)
        match = self._with_ids(match)
        return self._view(lambda source: series_chances(source, match, best_of))

    def bracket(
        self, entrants: Sides, *, best_of: int = 1, map: str | None = None, format: str | None = None
    ) -> "list[BracketEntry]":
        """Seeds up to 128 players or teams for a knockout, and gives the best seeds any byes.

        Each entry has its `seed`, its `entrant` and `name`, the seed of its first `opponent` (None for a
        bye), its chance of the `title`, and its chance of getting through each of the `rounds`.
        """
        from ladderline.pipeline.views.series import bracket

        field = self._with_ids(match_from(self.name, entrants, match_id="-", map=map, format=format))
        return self._view(lambda source: bracket(source, field, best_of))

    def standings(
        self,
        *,
        at: datetime | date | str | None = None,
        players: Players | None = None,
        group: str | None = None,
        tier: str | None = None,
        around: str | int | None = None,
        top: int | None = None,
    ) -> Standings:
        """Every player, best first, as `ladderline standings` lists them.

        `at` gives them as they stood at a time, or at the end of a date. `players`, `group` and `tier` keep
        only some, whose rows then have their `place` in the list beside their `rank`. `top` keeps the first
        rows, or so many `around` a player.
        """
        from ladderline.pipeline.views import standings as table
        from ladderline.pipeline.views.search import Filter

        chosen = None if players is None else tuple(self._ids(players))
        wanted = Filter(players=chosen, group=_label(group, "group"), tier=_label(tier, "tier"))
        middle, size = (
            None if around is None else self._id(around),
            None if top is None else _count(top, "top"),
        )

        def view(source: Source) -> Awaitable[list[Standing]]:
            return table.standings(source, wanted, middle, size)

        if at is None:
            return Standings(self._view(view, with_metrics=True))
        moment = table.moment_of(at)
        past = self._whole(
            lambda ladder: at_once(view(table.as_it_stood(ladder, moment, self._sealed(ladder))))
        )
        return Standings(past)

    def player(self, player: str | int) -> Standing:
        """Their row of the standings, by id or display name. Raises NotFound for one who has none."""
        meant = self._id(player)

        async def view(source: Source) -> Standing:
            account = await account_of(source, meant)
            place, _ = await source.place(account.number)
            if place is None:
                cause = "is banned" if account.row["banned"] else "has no match that counts"
                raise NotFound(f"the player {account.id!r} {cause}")
            return player_rows(
                Standing, source.frame, account.rows, [account.id], [account.name], [place + 1]
            )[0]

        return self._view(view, with_metrics=True)

    def profile(self, player: str | int) -> "Profile":
        """Their numbers, strengths and best team-mates, as `/v1/player` gives them."""
        from ladderline.pipeline.views.players import profile

        meant = self._id(player)
        return self._view(lambda source: profile(source, meant, flags=True), with_metrics=True)

    def history(self, player: str | int, last: int = 20) -> "list[HistoryEntry]":
        """Each change of their rating and why, newest first. A command's entry has a `match_id` of None."""
        from ladderline.pipeline.views.history import history

        meant, count = self._id(player), _count(last, "last")
        return self._view(lambda source: history(source, meant, count, reasons=True)).entries

    def chart(self, player: str | int) -> "Chart":
        """Their rating and skill over time, in at most 300 points, as `/v1/player/chart` gives them."""
        from ladderline.pipeline.views.players import chart

        meant = self._id(player)
        return self._view(lambda source: chart(source, meant))

    def match(self, match_id: str | int) -> "MatchResult":
        """What a match did to each of its players, and why. Raises NotFound."""
        from ladderline.pipeline.views.results import match_result

        return self._view(lambda source: match_result(source, id_of(match_id)))

    def matches(self, last: int = 20) -> "list[MatchResult]":
        """The last to arrive, newest first, each as `match` gives it. One that is void is `uncounted`."""
        from ladderline.pipeline.views.matches import latest_ids
        from ladderline.pipeline.views.results import match_result

        async def view(source: Source) -> "list[MatchResult]":
            return [
                await match_result(source, each) for each in await latest_ids(source, _count(last, "last"))
            ]

        return self._view(view)

    def head_to_head(self, a: Players, b: Players, *, map: str | None = None, last: int = 20) -> "HeadToHead":
        """The record of a player or a line-up against another, with their `latest` meetings."""
        from ladderline.pipeline.views.meetings import head_to_head

        first, second, count = self._ids(a), self._ids(b), _count(last, "last")
        return self._view(lambda source: head_to_head(source, first, second, _label(map, "map"), 0, count))

    def find(self, name: str, limit: int = 8) -> "NameMatches":
        """Who a typed name may mean: those who have it `exact`ly, and those who are `near`."""
        from ladderline.pipeline.views.search import name_matches

        return self._view(lambda source: name_matches(source, id_of(name), _count(limit, "limit")))

    def summary(self) -> "LadderSummary":
        """The ladder's size, labels and tiers, as `/v1/ladder` gives them."""
        from ladderline.pipeline.views.board import summary

        return self._view(summary)

    def seasons(self) -> "list[PastSeason]":
        """Those that have ended, oldest first."""
        from ladderline.pipeline.views.board import seasons

        return self._view(seasons)

    def season(self, season: str | int) -> "SeasonStandings":
        """A past season, by its name or its number. Its `rows` are the final standings."""
        from ladderline.pipeline.views.board import season_called

        return self._view(lambda source: season_called(source, id_of(season)))

    def balance(
        self, *, map: str | None = None, sort: Literal["played", "lopsided", "strongest"] = "played"
    ) -> "LadderBalance":
        """What the ladder has learnt of race matchups, of heroes, and of the side advantage."""
        from ladderline.pipeline.views.learnt import balance

        if sort not in ("played", "lopsided", "strongest"):
            raise InputError(f"sort: give played, lopsided or strongest, and not {sort!r:.60}")
        return self._view(lambda source: balance(source, _label(map, "map"), sort))

    def accuracy(self) -> "Accuracy":
        """Log loss and calibration over the latest 20,000 matches."""
        from ladderline.pipeline.views.learnt import accuracy

        return self._view(accuracy)

    def policy(self) -> "Policy":
        """Matchmaking advice and the ladder's `health`, worked out now as `ladderline advise` does."""
        from ladderline.pipeline.matchmaking.policy import policy_of

        return self._whole(policy_of)

    def audit(self) -> "list[AuditEntry]":
        """The commands that the ladder has applied, oldest first."""
        from ladderline.pipeline.views.accounts import audit

        return self._view(audit)

    def match_graph(self) -> "networkx.Graph":
        """Who has opposed whom. An edge's `weight` is how often.

        A node is a player's id, with their `name`, `rating`, `skill` and `matches`, whether they are an
        `anchor`, and their `island`: 0 for the main group, and from 1 for those that hardly meet it.
        """
        from ladderline.library.graph import match_graph

        return self._whole(match_graph)
