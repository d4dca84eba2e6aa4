"""docs/explanation/model.md in plain Python, with the default settings and every default feature on.

It keeps dicts of names, takes every ordered pair of sides in turn, and shares no code with the engine.
Left out, since they have tests of their own: seeds, a change of usual race, roles, statistics,
1–0 scores, and the solve.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import permutations
from statistics import fmean
from types import SimpleNamespace as Bag

import numpy as np
from scipy.special import expit

POINTS = 173.718
TRAIT_PRIORS = 0.25 * np.array([1, 0.4, 0.08])
SIGNAL_PRIORS = np.diag([0.1, 0.02, 1, 0.1, 0.04, 0.06, 0.02, 0.25, 0.1])
PRIORS = {"matchup": 0.02, "against": 0.03, "map": 0.04, "own home": 0.02, "home": 0.1}
PRIORS |= {"size": 2, "party": 0.1, "format": 0.02, "hero": 0.04}


@dataclass
class Player:
    mean: float = 0.0
    variance: float | None = None
    absorbed: np.ndarray = field(default_factory=lambda: np.zeros(3))
    n: float = 0.0
    recent: float = 0.0
    rust: float = 0.0
    mean_by_q: np.ndarray | float = 0.0  # by ln q, and by ln v₀
    variance_by_q: np.ndarray | float = 0.0
    opposition: float = 0.0
    skill: float = 0.0
    form: float = 0.0
    theta: float = 0.0
    matches: int = 0
    day: float | None = None
    first_day: float | None = None

    @property
    def lasting(self):
        return np.array([math.log1p(self.n / 5), 0, 0]) - self.absorbed

    def tenure(self, day):
        return 0.0 if self.first_day is None else min(1.5, (day - self.first_day) / 3650)


def eased(mean, value, count, w, rate):
    return mean + (value - mean) * w * max(rate, 1 / (count + w))


class Textbook:
    def __init__(self):
        self.players, self.weights, self.sittings, self.margins = defaultdict(Player), {}, {}, {}
        self.recent = defaultdict(float)
        self.traits, self.traits_known = np.zeros(3), np.zeros(3)
        self.signals, self.signals_known = np.zeros(9), np.zeros((9, 9))
        self.count = self.draws = self.level = self.origin = self.day = 0.0
        self.shown, self.logs, self.q_evidence, self.agreement = np.zeros(3), *np.zeros((3, 2))
        self.spread, self.usual_traits = 50.0, np.zeros(3)
        self.usual = np.zeros(7)  # strength, activity, opposition, tenure, doubt, format, faintness

    def weight(self, key, day):
        prior = PRIORS[key[0]]
        value, variance, n, last = self.weights.get(key, (2.0 * (key[0] == "size"), prior, 0.0, day))
        lapsed = prior * (day - last) / (120 if key[0] == "hero" else 4000)
        return Bag(key=key, value=value, n=n, variance=min(prior, variance + lapsed))

    def revise(self, was, pull, information, w, day):
        bound = {"size": 8, "party": 8, "format": 4, "hero": 4}.get(was.key[0], 1)
        value = np.clip(was.value + was.variance * pull, -bound, bound)
        self.weights[was.key] = (
            value,
            was.variance * (1 - was.variance * information),
            float(np.float32(was.n + w)),
            day,
        )

    def seat(self, entry, home, against, on_map, day):
        player = self.players[entry["id"]]
        days = 0 if player.day is None else day - player.day
        keys = [("map", entry["id"], on_map)] + [("own home", entry["id"])] * home
        fits = [self.weight(key, day) for key in keys + [("against", entry["id"], against)] * bool(against)]
        started = math.exp(self.logs[1]) if player.variance is None else 0
        player.variance = player.variance or started
        drifted = max(0, min(2e-4 * math.exp(self.logs[0]) * days, 4 - player.variance))
        recent, experience = player.recent * 0.5 ** (days / 42), math.log1p(player.n / 5)
        rust = min(2, player.rust + max(days - 30, 0) / 180)
        traits = np.array([experience, rust, math.log1p(fits[0].n / 1.5) - experience])
        return Bag(
            player=player,
            days=days,
            fits=fits,
            added=np.array([drifted, started]),
            race=entry["race"],
            v=player.variance + drifted,
            recent=recent,
            traits=traits,
            party="party" in entry,
        )

    def size_up(self, match, day):
        given = match["sides"]
        races = [{entry["race"] for entry in side["players"]} for side in given]
        races = [next(iter(own)) if len(own) == 1 and len(given) == 2 else None for own in races]
        size, sides = fmean(len(side["players"]) for side in given), []
        for number, side in enumerate(given):
            home, n = side.get("advantage", False), len(side["players"])
            seats = [
                self.seat(entry, home, races[number - 1], match["map"], day) for entry in side["players"]
            ]
            f = math.sqrt(size) / n
            first_race = (
                0.5 - (races[number] > races[number - 1]) if all(races) and len(set(races)) > 1 else 0
            )
            line_up = [home, math.log(n), fmean(seat.party for seat in seats), first_race]
            habits = [(math.log1p(s.recent), s.player.opposition, s.player.tenure(day)) for s in seats]
            sides.append(
                Bag(
                    seats=seats,
                    f=f,
                    ids=frozenset(entry["id"] for entry in side["players"]),
                    rank=side["rank"],
                    score=side.get("score"),
                    own=f * sum(s.player.mean + sum(fit.value for fit in s.fits) for s in seats),
                    V=f * f * sum(s.v + sum(fit.variance for fit in s.fits) for s in seats),
                    x=np.array([*f * sum(s.traits - s.player.absorbed for s in seats), *line_up], float),
                    on_map=f * sum(s.fits[0].value for s in seats),
                    skill=fmean(s.player.skill for s in seats),
                    habits=np.mean(habits, axis=0) / size,
                    by_q=f * sum(s.player.mean_by_q for s in seats),
                )
            )
        heroes = {}
        for race in () if all(races) else {seat.race for side in sides for seat in side.seats}:
            hero = heroes[race] = self.weight(("hero", race), day)
            hero.variance = max(hero.variance, self.weights.get(hero.key, (0, 0))[1])
            picks = np.array([sum(seat.race == race for seat in side.seats) for side in sides])
            hero.f = picks * [side.f for side in sides]
            hero.squares = hero.f * [side.f for side in sides]
            hero.told = len(sides) * np.var(hero.f, ddof=1) / hero.squares.sum()
            for side, f, square in zip(sides, hero.f, hero.squares, strict=True):
                side.own, side.V = side.own + f * hero.value, side.V + square * hero.told * hero.variance
        self.heroes = heroes.values()
        pair = tuple(sorted(map(str, races)))
        shared = [self.weight((term,), day) for term in ("home", "size", "party")]
        shared.append(self.weight(("matchup", match["map"], pair), day))
        all_maps = self.weight(("matchup", None, pair), day)
        shared[3].value = shared[3].value if shared[3].n else all_maps.value
        return sides, size, shared, all_maps

    def rematch(self, sides, day):
        for side in sides:
            key = frozenset(other.ids for other in sides), side.ids
            load, count, mean, last = self.sittings.get(key, (0, 0, 0.5, day))
            load, count = (math.exp((last - day) / 30) * number for number in (load, count))
            load, count, mean = (load, count, mean) if load >= 0.01 else (0, 0, 0.5)
            w = min(1, (8 - load) / 2)
            side.y = fmean((1 + np.sign(o.rank - side.rank)) / 2 for o in sides if o is not side)
            side.swapped, side.against_sitting = (1 - w) * (load + w) / (count + 1), side.y - mean
            self.sittings[key] = load + w, count + 1, mean + (side.y - mean) / (count + 1), day
        return w

    def margin_scale(self, sides, on_map, w):
        if sides[0].score is None:
            return 0.0
        square = fmean((a.score - b.score) ** 2 for a, b in permutations(sides, 2))
        size = int(math.log(1e6 * max(side.score for side in sides), 3))

        def usual(where):
            means, counts = np.transpose([self.margins.get((where, size + n), (0, 0)) for n in (-1, 0, 1)])
            return means @ counts / (counts.sum() or 1), counts.sum()

        square = min(square, 25 * usual(None)[0] or square)
        for key in ((None, size), (on_map, size)):
            mean, n = self.margins.get(key, (0, 0))
            self.margins[key] = eased(mean, square, n, w, 1 / 500), float(np.float32(n + w))
        (overall, _), (own, n) = usual(None), usual(on_map)
        return overall and 2 / math.sqrt(overall + (own - overall) * n / (n + 20))

    def play(self, match, day):
        """Returns each player's expected result, skill, deviation and rating."""
        self.q_evidence, self.day = self.q_evidence / (1 + (day - self.day) / 3650), day
        sides, size, shared, all_maps = self.size_up(match, day)
        k, importance, by_format = len(sides), match["importance"], self.weight(("format",), day)
        w, omega = self.rematch(sides, day), 3 / (k + 1)
        scale = self.margin_scale(sides, match["map"], w)
        stretch = np.clip(np.divide(*np.maximum(self.agreement, 0) + 0.5), 1, 1.5) if scale else 1
        values = np.array([*self.traits, *(weight.value for weight in shared)])
        doubts = np.array([*TRAIT_PRIORS * (1 - self.traits_known) / size**2, *(s.variance for s in shared)])

        for a in sides:
            a.pairs = []
            for b in (other for other in sides if other is not a):
                c = (1 + math.pi * (a.V + b.V + doubts @ (a.x - b.x) ** 2) / 8) ** -0.5
                z = c * (a.own - b.own + values @ (a.x - b.x))
                level = np.clip((a.skill + b.skill) / 2 - self.level, -2, 2) if self.count else 0
                x = np.array(
                    [
                        z,
                        z * level,
                        z * (1 - c),
                        c * (a.on_map - b.on_map),
                        *a.habits - b.habits,
                        0,  # the gap
                        z * (1 - abs(z)) / (2 + abs(z)),
                    ]
                )
                added = self.signals[3:8] @ x[3:8]
                wanted = self.signals @ x - added + by_format.value * z
                sharpened = max(wanted, -0.9 * z) if z > 0 else min(wanted, -0.9 * z)
                y = (1 + np.sign(b.rank - a.rank)) / 2
                agrees = scale and (a.score - b.score) * (y - 0.5) > 0
                t = expit(scale * (a.score - b.score)) if agrees else y
                p = expit(z)
                t = 0.5 + (t - 0.5) * (1 + (stretch - 1) * 4 * p * (1 - p))
                a.pairs.append(
                    Bag(
                        c=c,
                        p=p,
                        x=x,
                        y=y,
                        t=t,
                        shown=expit(z + sharpened + added),
                        fitted=expit(z + wanted + added),
                    )
                )
                self.spread += w * omega * p * (1 - p) / 2
                self.draws += w * omega * 4 * t * (1 - t) / 2
            a.p = fmean(pair.p for pair in a.pairs)
            a.omega = 3 / (2 + np.clip(sum(pair.p * (1 - pair.p) / 0.2 for pair in a.pairs), 1, k - 1))
            by_odds = a.y - a.p
            a.swap = a.swapped * np.clip(a.against_sitting, min(by_odds, 0), max(by_odds, 0))

        if scale:
            leans = [(a.y - 0.5, (fmean(pair.t for pair in a.pairs) - 0.5) / stretch) for a in sides]
            self.agreement += w * (np.array([a.p - 0.5 for a in sides]) @ leans / k - self.agreement / 2000)
        worth = self.worth()
        for side in sides:
            for seat in side.seats:
                self.price(side, seat, w, side.omega * importance, worth, day)
        self.calibrate(sides, by_format, w * omega, w, day)
        for side in sides:
            met = fmean(other.skill for other in sides if other is not side)
            for seat in side.seats:
                seat.player.opposition = eased(seat.player.opposition, met, seat.player.n, w, 0.025)
        self.level = eased(self.level, fmean(side.skill for side in sides), self.count, w, 0.005)
        self.filter(sides, shared, all_maps, doubts, w, day)
        return self.settle(sides, size, by_format, worth, w, day)

    def worth(self):
        scale = max(0.25, 1 + self.signals[0] + self.signals[2] * self.usual[4] + self.usual[5])
        heard = (1 - self.usual[6]) * self.signals[4:7]
        return np.array([scale, 0.75 * heard[0], *heard[1:]])

    def standing(self, player, day):
        strength = player.mean + self.shown @ player.lasting + self.origin
        return np.array([strength, math.log1p(player.recent), player.opposition, player.tenure(day)])

    def target(self, player, worth, day):
        return self.usual[0] + worth @ (self.standing(player, day) - self.usual[:4])

    def price(self, side, seat, w, stake, worth, day):
        player = seat.player
        if player.day is None:
            player.theta = self.target(player, worth, day) + worth[2] * self.usual[2]
        player.form *= 0.5 ** (seat.days / 7)
        veteran = player.matches >= 50 and POINTS * math.sqrt(player.variance) < 70
        breakout = player.form >= (2.5 if veteran else 4)
        gain = 1 + (0.3 if player.form >= 0 else 0.1) * math.tanh(player.form)
        gain *= expit(900 / POINTS - player.theta) * (1.2 if breakout else 1)
        surprise = sum(w * (pair.y - pair.shown) + side.swap for pair in side.pairs)
        curvature = stake * w * side.f**2 * sum(pair.shown * (1 - pair.shown) for pair in side.pairs)
        seat.d = gain * stake * side.f * surprise / (1 / seat.v + curvature + (0.1 if breakout else 0.5))
        player.form += w * (side.y - side.p)

    def calibrate(self, sides, by_format, stake, w, day):
        k, gradient, information = len(sides), np.zeros(9), np.zeros((9, 9))
        for side in sides:
            x = np.mean([pair.x for pair in side.pairs], axis=0)
            gradient += stake * (k - 1) / k * sum(pair.y - pair.fitted for pair in side.pairs) * x
            spread = sum(pair.fitted * (1 - pair.fitted) for pair in side.pairs)
            information += stake * (k - 1) / k * spread * np.outer(x, x)
        covariance = SIGNAL_PRIORS - self.signals_known
        d = 1 + np.trace(covariance @ information) + by_format.variance * information[0, 0]
        self.signals = self.signals + covariance @ gradient / d
        self.signals_known = (1 - 1e-6) * self.signals_known + covariance @ information @ covariance / d
        self.revise(by_format, gradient[0] / d, information[0, 0] / d, w, day)

    def filter(self, sides, shared, all_maps, doubts, w, day):
        k = len(sides)
        evidence = min(3, self.spread / (self.spread - self.draws / 4))
        pull, information, q_pull = np.zeros(7), np.zeros(7), 0.0
        for side in sides:
            others = [other for other in sides if other is not side]
            gaps = side.x - np.mean([other.x for other in others], axis=0)
            g = (
                evidence
                * side.omega
                * sum(pair.c * (w * (pair.t - pair.p) + side.swap) for pair in side.pairs)
            )
            h = evidence * side.omega * w * sum(pair.c**2 * pair.p * (1 - pair.p) for pair in side.pairs)
            alone = 1 + h * (side.V + sum(other.V for other in others) / (k - 1) ** 2)
            d, effect = (
                alone + h * doubts @ gaps**2,
                side.by_q - sum(other.by_q for other in others) / (k - 1),
            )
            pull += (k - 1) / k * g * gaps / alone
            information += (k - 1) / k * h * gaps**2 / alone
            q_pull += (k - 1) / k * g / d * effect
            self.q_evidence += (k - 1) / k * h / d * effect**2
            side.g, side.h = g / d, h / d
            for seat in side.seats:
                player, f, v = seat.player, side.f, seat.v
                for fit in seat.fits:
                    self.revise(fit, f * g / d, f * f * h / d, w, day)
                    if fit.key[0] == "against":
                        self.centre(player, fit.key)
                kept, from_q = 1 - v * f * f * h / d, player.variance_by_q + seat.added
                player.mean_by_q += from_q * kept * f * g / d - v * f * h / d * effect
                player.variance_by_q, player.variance = from_q * kept**2, v * kept + 1e-4 * w
                absorbed, seat.step = v * f * h / d * gaps[:3], v * f * g / d
                player.mean += seat.step + absorbed @ self.traits
                player.absorbed = player.absorbed + absorbed
        self.logs = np.clip(self.logs + q_pull / (self.q_evidence + np.array([2, 5])), [-3, -1.5], [3, 1.5])
        for hero in self.heroes:
            g, h = np.transpose([(side.g, side.h) for side in sides])
            told, recent = hero.told * hero.squares @ h, self.recent[hero.key]
            self.revise(hero, hero.f @ g, told, w, day)
            recent = self.recent[hero.key] = recent + (hero.f @ g + told * (hero.value - recent)) / (4 + told)
            value, variance, *rest = self.weights[hero.key]
            self.weights[hero.key] = value, max(variance, min((recent - value) ** 2 - 3 / 8, 1)), *rest
        pull, information = (sums / (1 + doubts @ information) for sums in (pull, information))
        self.traits = self.traits + doubts[:3] * pull[:3]
        sure = max(0, 1 - 9 * doubts[0] / self.traits[0] ** 2) if self.traits[0] else 0
        shown = self.traits * [sure, 1, 1]
        self.origin, self.shown = self.origin - (shown - self.shown) @ self.usual_traits, shown
        self.traits_known = (1 - 1e-6) * (1 - (1 - self.traits_known) * (1 - doubts[:3] * information[:3]))
        for at, weight in enumerate(shared, 3):
            if len({side.x[at] for side in sides}) > 1:
                self.revise(weight, pull[at], information[at], w, day)
                if at == 6:
                    stood_in = pull[at] + information[at] * (weight.value - all_maps.value)
                    self.revise(all_maps, stood_in, information[at], w, day)

    def centre(self, player, like):
        keys = [key for key in self.weights if key[:2] == like[:2]]
        mean = fmean(self.weights[key][0] for key in keys)
        player.mean += mean
        self.weights |= {key: (self.weights[key][0] - mean, *self.weights[key][1:]) for key in keys}

    def settle(self, sides, size, by_format, worth, w, day):
        seats = [(side, seat, seat.player) for side in sides for seat in side.seats]
        for _, seat, player in seats:
            player.n, player.recent, player.rust = player.n + w, seat.recent + w, 0.9 * seat.traits[1]
            moved = player.mean + self.shown @ player.lasting - player.skill
            player.skill += np.clip(moved, min(2 * seat.step, 0), max(2 * seat.step, 0))
        lasting = np.mean([player.lasting for *_, player in seats], axis=0)
        self.usual_traits = eased(self.usual_traits, lasting, self.count, w, 0.005)
        doubt = 1 - fmean(pair.c for side in sides for pair in side.pairs)
        now = np.mean([self.standing(player, day) for *_, player in seats], axis=0)
        self.usual = eased(
            self.usual,
            np.array([*now, doubt, by_format.value, 1 - size**-1.5]),
            self.count,
            w,
            0.001,
        )
        self.count += w
        found = []
        for side, seat, player in seats:
            owed, reach = self.target(player, worth, day) - player.theta - seat.d, (2 * seat.d, -seat.d / 2)
            player.theta += seat.d + np.clip(owed / 2, min(reach), max(reach))
            player.first_day = day if player.day is None else player.first_day
            player.day, player.matches = day, player.matches + 1
            expected = fmean(pair.shown for pair in side.pairs)
            found.append((expected, player.skill, math.sqrt(player.variance), player.theta))
        return found
