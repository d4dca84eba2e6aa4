// Two players or teams: who would win, why, and how their past meetings went.
"use strict";

const MEETINGS = 20;
const MOST_MEETINGS = 200; // that the API gives at once
const FEW_RACES = 8; // a game with more is one of heroes

const optionsOf = (none, names) => [
  ["", none],
  ...names.toSorted((x, y) => x.localeCompare(y)).map((name) => [name, name]),
];

function oddsCard({ sides, probability, parts, notes }) {
  // Rounded once, so that the two add up to 100.
  const first = Math.round(100 * probability);
  const person = (one) => h(".line", playerLink(one), raceTag(one.race), h("small", wholePoints(one.rating)));
  const side = ({ players }, at) => h("", h("b.chance", `${at ? 100 - first : first}%`), players.map(person));
  const telling = parts.filter((part) => Math.abs(part.points) >= 0.5);
  const reach = Math.max(50, ...telling.map((part) => Math.abs(part.points)));
  const row = (part) =>
    h(".edge", h("span.label", part.description), leaning(part.points, reach), change(part.points));
  const [{ name }, mate] = sides[0].players;
  return card(
    "If they met now",
    h(".versus", sides.map(side)),
    h(".odds", { "--size": percent(probability, 1), "aria-hidden": true }),
    telling.length > 0 && [
      hint("What makes up the odds, in points for ", h("bdi", name), mate && "'s team", ":"),
      h(".factors", telling.map(row)),
    ],
    notes.map((note) => hint(note)),
  );
}

function meetingsCard(meetings, sides, showMore) {
  const [{ name }, mate] = sides[0].players;
  const inTeams = sides.some(({ players }) => players.length > 1);
  const { latest, together, map } = meetings;
  const total = ({ wins, losses, draws }) => wins + losses + draws;
  const where = map && [" on ", h("bdi", map)];
  const notes = [
    together && total(together) > 0 && hint(`On the same side: ${record(together)}.`),
    !meetings.complete && hint("Only their latest 5,000 matches were searched."),
  ];
  if (!total(meetings))
    return card(
      "Head to head",
      empty(
        inTeams ? "These exact line-ups have not met" : "They have not met",
        where,
        " in a match that counts.",
      ),
      notes,
    );
  const row = (match) =>
    h(
      ".meeting",
      playedMark(match),
      h("a", { href: address("match", { match_id: match.match_id }) }, matchFacts(match)),
    );
  return card(
    "Head to head",
    h("b.chance", record(meetings)),
    hint(
      h("bdi", name),
      mate && "'s team",
      `'s ${meetings.draws ? "wins, draws" : "wins"} and losses in ${plural(total(meetings), "meeting")}`,
      where,
    ),
    latest.map(row),
    meetings.next !== null &&
      hint(
        `The latest ${count(latest.length)} of ${count(total(meetings))}. `,
        latest.length < MOST_MEETINGS && button("Show more", showMore, ".plain"),
      ),
    notes,
  );
}

/** Gives each of a side's players their race or role, from the API's form: one for all, or one for each. */
function deal(team, kind, text) {
  const each = text?.split(",") ?? [];
  team.forEach((entrant, at) => (entrant[kind] = each.length === team.length ? each[at] : text));
}

/** The other way: `race_a`, `role_a` and so on. */
function picksOf(teams) {
  const entries = teams.flatMap((team, at) =>
    ["race", "role"].map((kind) => {
      const each = team.filter(({ player }) => player).map((entrant) => entrant[kind] ?? "");
      return [`${kind}_${"ab"[at]}`, each.some(Boolean) ? each.join(",") : null];
    }),
  );
  return Object.fromEntries(entries);
}

function whyNoOdds(teams) {
  const isEmpty = (team) => !team.some(typedName);
  return (
    namingProblem(teams.flat().filter(typedName)) ??
    (teams.some(isEmpty) && "Choose a player or a team for each side.")
  );
}

function compareView({ map, advantage }, memory) {
  const { query } = addressed();
  const [result, conditions] = [h(""), { map, advantage }];
  const teams = ["a", "b"].map((key) =>
    query.has(key)
      ? query.getAll(key).map((player) => entrantFor({ player, name: player }))
      : [entrantFor(null)],
  );
  const { races, roles } = app.ladder;
  const kinds = [
    races.length > FEW_RACES ? ["race", races, "Hero", "Any hero"] : ["race", races, "Race", "Last race"],
    ["role", roles, "Role", "Any role"],
  ].filter(([, names]) => names.length > 1);
  function row(label, entrant) {
    const field = picker(label, entrant, { onChange: () => changed() });
    const picks = kinds.map(([kind, names, title, none]) =>
      choice(title, optionsOf(none, names), entrant[kind], (name) => {
        entrant[kind] = name;
        changed();
      }),
    );
    return { ...field, node: h(".entrant", field.node, picks) };
  }
  const lineUps = teams.map((team, second) => {
    const label = second ? "Second player" : "First player";
    for (const [kind] of kinds) deal(team, kind, query.get(`${kind}_${"ab"[second]}`));
    return lineUp(team, (entrant, at) => row(at ? `${label}'s team-mate ${at}` : label, entrant));
  });

  const asked = () => ({ a: idsOf(teams[0]), b: idsOf(teams[1]), ...picksOf(teams), ...conditions });

  let named; // the revision as of which the names are right: a name can change, and an address has only ids
  async function load() {
    const { revision } = app.ladder;
    if (named !== revision) await Promise.all(lineUps.flatMap(({ rows }) => rows.map((row) => row.reread())));
    named = revision;
    const reason = whyNoOdds(teams);
    if (reason) return card(null, empty(reason));
    const odds = await app.ask("prediction", asked());
    const [a, b] = odds.sides.map(({ players }) => players.map(({ player }) => player));
    const limit = memory.meetings ?? MEETINGS;
    const meetings = await app.ask("head-to-head", { a, b, map: conditions.map, limit });
    return h(".columns", oddsCard(odds), meetingsCard(meetings, odds.sides, showMore));
  }
  // A refusal, as of two ids that are one account, leaves the fields there to put it right.
  const refused = (error) =>
    error.status === 400 ? card(null, empty(plainWords(error))) : Promise.reject(error);
  const refresh = latestOnly(
    () => load().catch(refused),
    (node) => swap(result, node),
  );

  function showMore() {
    memory.meetings = MOST_MEETINGS;
    attempt(refresh());
  }
  function changed(more) {
    if (!result.isConnected) return;
    Object.assign(conditions, more);
    readdress("compare", asked());
    swap(result); // at once, so that no odds stand under another's name
    attempt(refresh());
  }

  const maps = optionsOf("Any map", app.ladder.maps);
  const sides = [
    ["", "Neutral sides"],
    ["a", "First has the advantage"],
    ["b", "Second has the advantage"],
  ];
  const controls = h(
    ".controls.spaced.teams",
    joined(
      lineUps.map(({ node }) => node),
      h("small.against", "against"),
    ),
    maps.length > 1 && choice("Map", maps, map, (map) => changed({ map })),
    choice("Side advantage", sides, advantage, (advantage) => changed({ advantage })),
  );
  return { title: "Compare", node: h("", h(".heading", h("h1", "Compare")), controls, result), refresh };
}
