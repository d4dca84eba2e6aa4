"""The rows that a ladder is made of. Redis holds these bytes, so a change here is a new stored format.

Ratings are log-odds, floors are whole points, and times are microseconds since 1970.
Labels (map, race, format, role, group) are numbers, with 0 for "not given".
"""

import numpy as np

NO_FLOOR = -(2**15)
TRAITS = 3  # named in `skill`
SIGNALS = 9  # named in `calibration`
FEW_RACES = 8  # a game with more is one of heroes
PAUSES = 62  # lengths of a pause that `clock` counts apart

# What a replay of the history works out again for a player.
PLAYED = [
    ("mean", "<f8"),  # μ
    ("variance", "<f8"),  # v
    ("experience", "<f8"),  # n
    ("activity", "<f8"),  # recent matches
    ("seasoning", "<f8"),  # the logarithms of those two, kept to save taking them twice
    ("busyness", "<f8"),
    ("rust", "<f8"),
    ("absorbed", "<f8", (TRAITS,)),  # how much of each trait the mean has taken over
    ("mean_by_drift", "<f8"),  # ∂μ/∂ln q
    ("variance_by_drift", "<f8"),  # ∂v/∂ln q
    ("mean_by_start", "<f8"),  # the same by ln v₀
    ("variance_by_start", "<f8"),
    ("opposition", "<f8"),  # the mean skill of recent opponents
    ("skill", "<f8"),
    ("deviation", "<f8"),
    ("form", "<f8"),  # ψ
    ("rating", "<f8"),  # θ: the public rating
    ("aim", "<f8"),  # θ's target, less the ladder's `centre`
    ("gap", "<f8"),  # the latest solve's smoothed mean less its filtered one
    ("peak", "<f8"),  # the highest θ in the history as it now stands, from the end of placement; or NaN
    ("results", "<f8"),  # Σy
    ("lift", "<f8"),  # the part of that which holds a seed up, for as long as the skill rests on the seed
    ("clock", "<i8"),
    ("first_played", "<i8"),
    ("matches", "<i4"),
    ("wins", "<i4"),
    ("losses", "<i4"),
    ("draws", "<i4"),
    ("season_matches", "<i4"),
    ("season_wins", "<i4"),
    ("season_losses", "<i4"),
    ("season_draws", "<i4"),
    ("placing", "<u2"),  # placement matches still to play after a soft reset
    ("usual_race", "<u2"),
    ("race_lead", "u1"),
    ("last_race_weight", "<i4"),  # heads of the player's lists of WEIGHT rows
    ("last_map_weight", "<i4"),  # this list also holds their OWN_ADVANTAGE row
    ("last_lasting_weight", "<i4"),  # those that a season leaves alone
    ("bot", "?"),  # in their latest match
    ("race", "<u2"),  # the latest one given
]
# What a replay leaves alone.
LASTING = [
    ("kept_peak", "<f8"),  # the highest θ that their own matches gave at the time; or NaN
    ("granted_floor", "<i2"),  # by a seed, `set-floor` or an upgrade
    ("seed", "<f8"),  # NaN without one
    ("seed_shift", "<f8"),  # the skill that it starts from, less its rating
    ("seed_variance", "<f8"),
    ("seed_matches", "<i4"),
    ("last_appearance", "<i4"),  # heads of the player's lists of APPEARANCE and ADJUSTMENT rows
    ("last_adjustment", "<i4"),
    ("merged_into", "<i4"),  # the account that plays their matches
    ("merged_via", "<i4"),  # the one that they were merged into, which may have been merged since
    ("floor_before_merge", "<i2"),  # that account's granted one
    ("group", "<u2"),  # the latest one given
    ("changed_at", "<i8"),  # the ladder's log offset when this row was last stored
    ("poe", "<f8"),  # these four are NaN until the metrics engine has run
    ("clutch", "<f8"),
    ("entropy", "<f8"),
    ("activity_points", "<f8"),
    ("farming", "?"),
    ("smurf", "?"),
    ("banned", "?"),
    ("erased", "?"),
    ("played_since_solve", "?"),
    ("named", "?"),  # by `rename`, which no match overrides
    ("merged_for_good", "?"),  # when no record was kept of whose matches were whose
]
PLAYER = np.dtype(PLAYED + LASTING)
PLAYED_BYTES = np.dtype(PLAYED).itemsize  # with which a player's row begins

# Bits of a match's status.
VOID, BANNED, SELF_PLAY, CORRECTED, UNRATED = 1, 2, 4, 8, 16
STRUCK = VOID | BANNED | SELF_PLAY  # by a command
UNCOUNTED = STRUCK | UNRATED

# In order of arrival. `lineups` leads from a match to its APPEARANCE rows.
MATCH = np.dtype(
    [
        ("played_at", "<i8"),
        ("importance", "<f4"),
        ("weight", "<f4"),  # w: the rematch weight
        ("first", "<i4"),  # its first APPEARANCE row
        ("first_stat", "<u4"),  # and STAT row
        ("fingerprint", "<u4"),  # of the first version, which repeats are compared with
        ("id_end", "<u4"),  # where its id ends among the match ids
        ("map", "<u2"),
        ("format", "<u2"),
        ("season", "<u2"),
        ("stats", "<u2"),
        ("status", "u1"),
        ("sides", "u1"),
        ("participants", "u1"),
        ("unscored", "?"),  # a duel that had only a result, which its `points` repeat as 1, ½ or 0
    ]
)

DEVIATION_UNIT = 1e-4
GAIN_UNIT = 2e-3
SHARE_UNIT = SWAP_UNIT = 1e-4
APPEARANCE = np.dtype(
    [
        ("player", "<i4"),
        ("previous", "<i4"),  # the player's appearance before this one, in order of arrival
        ("match", "<i4"),
        ("listed_as", "<i4"),  # the id that the match named, which may have been merged into `player`
        ("points", "<f4"),  # the side's score in the game, or NaN
        ("expected", "<f4"),  # the published chance of beating each other side, on average
        ("offset", "<f4"),  # x: what the context gave the side over the others' mean
        ("weight", "<f4"),  # f: the player's coefficient in their side's strength
        ("swap", "<i2"),  # in SWAP_UNIT: what the side's result changed of a long sitting's evidence
        # The ledger: what happened when the match was first rated. NaN if it was not rated for this player.
        ("rating_before", "<f4"),
        ("rating_after", "<f4"),
        ("for_result", "<f4"),  # the rest of the change was catching up
        ("by_heroes", "<f4"),  # the part of `offset` that the heroes made
        ("skill", "<f4"),  # before the match
        ("skill_after", "<f4"),
        ("deviation", "<u2"),  # before the match, in DEVIATION_UNIT
        ("deviation_after", "<u2"),
        ("gain", "<u2"),  # in GAIN_UNIT
        ("peak", "<f8"),  # before the match
        ("granted_floor", "<i2"),
        ("placement", "<u2"),  # which placement match this was, or 0 for a settled player
        ("placement_of", "<u2"),
        ("race", "<u2"),
        ("share", "<u2"),  # in SHARE_UNIT
        ("half_points", "<u2"),  # the side's: 2 for each side that it beat, and 1 for each tie
        ("role", "u1"),
        ("side", "u1"),
        ("rank", "u1"),  # 1 more than the number of sides ahead
        ("party", "u1"),  # numbered within the match; 0 for a player who came alone
        ("advantage", "?"),
        ("left", "?"),
        ("bot", "?"),
    ]
)
# A statistic of the player at `seat` in the match's line-up.
STAT = np.dtype([("value", "<f4"), ("seat", "u1"), ("name", "u1")])
LEDGER = (
    *("rating_before", "rating_after", "for_result", "skill", "skill_after", "deviation", "deviation_after"),
    *("by_heroes", "gain", "peak", "granted_floor", "placement", "placement_of"),
)

# What a solve or a command told the engine, after `place` matches of the rating order. A replay tells it
# again, and so repeats the past exactly.
SET_GAP, SET_CENTRE, LIMIT_PEAK = range(3)
INTERVENTION = np.dtype([("place", "<i4"), ("player", "<i4"), ("kind", "u1"), ("value", "<f8")])

# `key` is a hash of line-ups that met. The row is forgotten once the ladder's clock passes the day `expires`.
# `count` is their meetings, faded as the load is, and `lean` one side's mean result less ½.
PAIR = np.dtype(
    [("key", "<i8"), ("load", "<f8"), ("count", "<f4"), ("lean", "<f4"), ("clock", "<i8"), ("expires", "<i4")]
)

# A learnt weight. `matches` sums their rematch weights, and `previous` links a player's rows.
WEIGHT = np.dtype(
    [
        ("key", "<i8"),
        ("value", "<f8"),
        ("variance", "<f8"),
        ("clock", "<i8"),
        ("matches", "<f4"),
        ("accumulator", "<f4"),  # RMSProp's G; or a hero's picks, faded to `clock`
        ("recent", "<f4"),  # what a hero's latest picks alone say that it is worth
        ("previous", "<i4"),
    ]
)

# The one row that belongs to the whole ladder. But for its clock, it starts as zeros.
LADDER = np.dtype(
    [
        ("clock", "<i8"),  # the latest match time that can be trusted
        ("latest", "<i8"),  # the latest of all
        ("started", "<i8"),  # that of the first match rated
        ("ranked_since", "<i8"),  # the earliest last match of a ranked player
        ("place", "<i8"),  # how many matches of the rating order have been passed
        ("interventions", "<i8"),  # and how many of those have been applied
        ("leaps", "<i8"),  # how many matches in a row were far ahead of the clock
        ("leaps_to", "<i8", (2,)),  # the times of the last two
        ("pauses", "<u4", (PAUSES,)),
        ("centre", "<f8"),  # what anchoring adds to every target
        ("origin", "<f8"),  # what keeps targets level while the traits' weights are learnt
        ("usual_traits", "<f8", (TRAITS,)),
        *(
            (f"usual_{name}", "<f8")
            for name in (
                "strength",
                "activity",
                "opposition",
                "tenure",
                "gap",
                "doubt",
                "faintness",
                "format",
            )
        ),
        ("season", "<i8"),  # how many have ended
        ("matches", "<f8"),  # Σw
        ("draws", "<f8"),
        ("spread", "<f8"),  # Σw·p·(1 − p)
        ("level", "<f8"),  # the mean skill in recent matches
        ("log_drift", "<f8"),  # ln of q over its setting
        ("drift_evidence", "<f8"),
        ("log_start", "<f8"),  # ln of v₀ over its setting
        ("start_evidence", "<f8"),
        ("results_agree", "<f8"),  # over scored matches, faded: the lean expected times the result's,
        ("margins_agree", "<f8"),  # and times the margin's
        ("first_races", "<u2", (FEW_RACES + 1,)),  # as they were first played, and then zeros
        ("hero_matches", "<f8"),  # faded to `hero_clock`, as picks are
        ("hero_clock", "<i8"),
        ("hero_coefficient", "<f8"),  # the usual f of a player in those matches
        ("trait_weights", "<f8", (TRAITS,)),
        ("trait_shown", "<f8", (TRAITS,)),  # the weights as skills count them
        ("trait_known", "<f8", (TRAITS,)),  # the share of each weight's prior variance that is gone
        ("signal_weights", "<f8", (SIGNALS,)),
        ("signals_known", "<f8", (SIGNALS, SIGNALS)),  # their prior covariance less their present one
        ("statistics", "<i8"),  # the highest label of one that has been learnt from
    ]
)

# The LADDER row as it was, the lengths of the three keyed tables then, and which journal is its own.
CHECKPOINT = np.dtype([("ladder", LADDER), ("lengths", "<i8", (3,)), ("journal", "u1")])

# All that says where a player stands. Not stored.
STAND = np.dtype(
    [
        *((name, "f8") for name in ("rating", "peak", "skill", "deviation")),
        ("granted_floor", "i4"),
        ("settled", "?"),  # whether they are through placement
    ],
    align=True,
)

# What one match did to one player, at full precision. Not stored.
STEP = np.dtype(
    [
        ("before", STAND),
        ("after", STAND),
        *(
            (name, "f8")
            for name in ("result", "expected", "for_result", "offset", "by_heroes", "weight", "gain")
        ),
        ("importance", "f4"),
        *((name, "i4") for name in ("player", "placement", "placement_of")),
    ],
    align=True,
)
