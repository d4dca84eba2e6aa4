// Two players or teams: who would win, why, and how their past meetings went.
"use strict";

const MEETINGS = 20;
const MOST_MEETINGS = 200; // that the API gives at once

function oddsCard({ sides, probability, parts, notes }) {
  // Rounded once, so that the two add up to 100.
  const first = Math.round(100 * probability);
  const person = (one) => h(".line", playerLink(one), raceTag(one.race), h("small", points(one.rating)));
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

function meetingsCard(meetings, name, showMore) {
  const { latest, together, map } = meetings;
  const total = ({ wins, losses, draws }) => wins + losses + draws;
  const where = map && [" on ", h("bdi", map)];
  const notes = [
    total(together) > 0 && hint(`On the same side: ${record(together)}.`),
    !meetings.complete && hint("Only their latest 5,000 matches were searched."),
  ];
  if (!total(meetings))
    return card("Head to head", empty("They have not met", where, " in a match that counts."), notes);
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

function whyNoOdds(a, b) {
  if (!a.length || !b.length) return "Choose a player or a team for each side.";
  return new Set([...a, ...b]).size < a.length + b.length
    ? "A player is named twice. Choose different ones."
    : null;
}

function compareView({ map, advantage }, memory) {
  const { query } = addressed();
  const [result, conditions] = [h(""), { map, advantage }];
  const teams = ["a", "b"].map((key, second) => {
    const label = second ? "Second player" : "First player";
    const people = query.getAll(key).map((player) => ({ player, name: player }));
    return lineUp(people.length ? people : [null], (one, at) => {
      const own = picker(at ? `${label}'s team-mate ${at}` : label, one, { onPick: () => changed() });
      return { picker: own, node: own.node };
    });
  });
  const pickers = (team) => team.rows.map((row) => row.picker).filter(({ chosen }) => chosen);
  const chosen = () => teams.map((team) => pickers(team).map((own) => own.chosen.player));
  let [a, b] = chosen();

  /** A name can change, and an address has only the ids. */
  async function rename(own) {
    const was = own.chosen;
    const { name } = (await app.ask("player", { player: was.player })).player;
    if (own.chosen === was && name !== was.name) own.show({ ...was, name });
  }
  let named;
  async function load() {
    const { revision } = app.ladder;
    if (named !== revision) await Promise.all(teams.flatMap(pickers).map(rename));
    named = revision;
    const reason = whyNoOdds(a, b);
    if (reason) return card(null, empty(reason));
    const [odds, meetings] = await Promise.all([
      app.ask("prediction", { a, b, ...conditions }),
      a.length + b.length === 2 &&
        app.ask("head-to-head", { a, b, map: conditions.map, limit: memory.meetings ?? MEETINGS }),
    ]);
    return h(
      meetings ? ".columns" : "",
      oddsCard(odds),
      meetings && meetingsCard(meetings, odds.a.name, showMore),
    );
  }
  // A refusal, as of two ids that are one account, leaves the fields there to put it right.
  const refused = (error) =>
    error.status === 400 ? card(null, empty(sentence(error.message))) : Promise.reject(error);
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
    [a, b] = chosen();
    readdress("compare", { a, b, ...Object.assign(conditions, more) });
    attempt(refresh());
  }

  const maps = [
    ["", "Any map"],
    ...[...app.ladder.maps].sort((x, y) => x.localeCompare(y)).map((name) => [name, name]),
  ];
  const sides = [
    ["", "Neutral sides"],
    ["a", "First has the advantage"],
    ["b", "Second has the advantage"],
  ];
  const controls = h(
    ".controls.spaced.teams",
    joined(
      teams.map(({ node }) => node),
      h("small.against", "against"),
    ),
    maps.length > 1 && choice("Map", maps, map, (map) => changed({ map })),
    choice("Side advantage", sides, advantage, (advantage) => changed({ advantage })),
  );
  return { title: "Compare", node: h("", h(".heading", h("h1", "Compare")), controls, result), refresh };
}
