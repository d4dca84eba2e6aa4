// One player: where they stand, how they got there, and why each change was the size it was.
"use strict";

const ENTRIES = 20;
const EDGES = 4; // best maps, and worst
const CAUSES = new Map([
  ["solve", "Ladder review"],
  ["void", "Matches voided"],
  ["correct", "Results corrected"],
  ["ban", "Players banned"],
  ["merge", "Accounts merged"],
  ["resort", "Older matches added"],
  ["seed", "Starting rating"],
  ["set-floor", "Floor changed"],
  ["season", "Season ended"],
]);

function outcomeMark(match) {
  return h(
    `span.mark.${match.outcome}`,
    { role: "img", "aria-label": match.outcome },
    match.outcome[0].toUpperCase(),
  );
}

function matchFacts(match) {
  const scores = [match.points, ...match.opponents.map((rival) => rival.points)];
  const facts = [
    date(match.played_at),
    match.map && h("bdi", match.map),
    scores.some((score) => score > 1) && scores.join("–"),
    match.uncounted && "not counted",
    match.corrected && "corrected",
  ];
  return facts.filter(Boolean).flatMap((fact, at) => (at ? [" · ", fact] : [fact]));
}

function entryRow(entry, at) {
  const { match, before, after } = entry;
  const promoted = after && after.floor !== null && (before.floor === null || after.floor > before.floor);
  const title = match
    ? match.opponents.map((rival) => [playerLink(rival), raceTag(rival.race)])
    : [
        CAUSES.get(entry.cause) ?? "Operator's change",
        promoted && h("span.promotion", `Tier ${after.tier} secured`),
      ];
  const forecast =
    entry.why &&
    `The forecast, which goes by skill and not by score, gave them ${percent(entry.why.expected)}.`;
  return h(
    `details.entry${!match ? ".aside" : match.uncounted ? ".uncounted" : ""}`,
    h(
      "summary",
      { "data-key": match ? `match ${match.match_id}` : `${entry.cause} ${after?.score ?? at}` },
      match ? outcomeMark(match) : h("span.mark", { "aria-hidden": true }, "↻"),
      h(".what", h(".line", title), entry.at && h("small", match ? matchFacts(match) : date(entry.at))),
      after && [change(after.score - before.score, 1), h("span.total", points(after.score))],
    ),
    h(
      "ul",
      entry.explanation.map((sentence) => h("li", sentence)),
    ),
    match && hint(forecast, " Match ", h("bdi", match.match_id)),
  );
}

function historyCard(player, first) {
  const [list, more] = [h(".entries"), h(".pager")];
  async function older(event, cursor) {
    event.target.disabled = true;
    try {
      add(await app.ask("player/history", { player, cursor, limit: ENTRIES }));
    } finally {
      event.target.disabled = false;
    }
  }
  function add({ entries, next, cut }) {
    list.append(...entries.map(entryRow));
    const button =
      next !== null && h("button", { onclick: (event) => attempt(older(event, next)) }, "Show older");
    swap(more, button, cut && hint("Older changes are not in this report."));
  }
  add(first);
  const lead = first.entries.length
    ? hint("Open a row to see why the score moved.")
    : empty("No matches yet.");
  return h("section.card.history", h("h2", "History"), lead, list, more);
}

function edgesCard(title, edges, label) {
  const known = edges.filter((edge) => edge.matches >= 3);
  const shown = known.length > 2 * EDGES ? [...known.slice(0, EDGES), ...known.slice(-EDGES)] : known;
  const reach = Math.max(40, ...shown.map((edge) => Math.abs(edge.points)));
  const row = (edge) =>
    h(
      ".edge",
      { title: `±${points(edge.deviation)}, from about ${plural(edge.matches, "match", "matches")}` },
      h("span.label", label(edge.label)),
      leaning(edge.points, reach),
      change(edge.points),
    );
  return shown.length > 1 && card(title, hint("Points above or below their usual skill."), shown.map(row));
}

function metricsCard(row) {
  const metrics = [
    ["Momentum", row.momentum, points, "Recent form; 50 is par"],
    ["Stability", row.stability, points, "How settled the rating is, of 100"],
    ["Clutch", row.clutch, (value) => percent(value / 100), "Wins in important matches"],
    ["Over expectation", row.poe, (value) => `${signed(100 * value, 1)}%`, "Results against the forecast"],
  ].filter(([, value]) => value !== null);
  const line = ([label, value, shown, note]) =>
    h(".metric", h("", label, h("small", note)), h("b", shown(value)));
  return metrics.length > 0 && card("Form", metrics.map(line));
}

function floorNote(row) {
  if (row.floor !== null)
    return row.below_floor >= 0.5
      ? `${plural(row.below_floor, "point")} to win back`
      : `Score stays above ${points(row.floor)}`;
  if (row.provisional)
    return `${plural(app.ladder.provisional_matches - row.matches, "more match", "more matches")} to qualify`;
  return row.tier === null ? "Earned with a win" : null;
}

function overview({ player: row, rank, players, banned, first_played_at }) {
  const span = first_played_at && `Played from ${date(first_played_at)} to ${date(row.last_played_at)}`;
  const facts = [banned ? "Banned" : !row.active && row.matches && "Inactive", span]
    .filter(Boolean)
    .join(" · ");
  const link = (href, text) => h("a.button", { href, "data-key": text }, text);
  const won =
    row.matches > 0 && `Won ${percent(row.wins / row.matches)} of ${plural(row.matches, "match", "matches")}`;
  return [
    h(
      ".heading",
      h(
        "",
        h("h1.line", h("bdi", row.name), raceTag(row.race)),
        h("p.facts", row.name !== row.player && [h("bdi", row.player), " · "], facts),
      ),
      h(
        ".controls",
        rank && link(address("", { around: row.player }), "In the standings"),
        source.live && link(address("compare", { a: row.player }), "Compare"),
      ),
    ),
    h(
      "dl.tiles",
      tile("Score", points(row.score), rank ? `Rank ${count(rank)} of ${count(players)}` : "Not ranked"),
      banned ? tile("Tier", "–") : tile("Tier", tierBadge(row), floorNote(row)),
      tile("Skill", points(row.skill), `Give or take ${points(row.deviation)}`),
      tile("Record", record(row), won),
    ),
  ];
}

function playerView({ player }) {
  const [top, rest] = [h(""), h("")];
  const view = { title: "Player", node: h("", top, rest) };
  const range = { recent: false };
  let shown;
  view.refresh = async () => {
    const profile = await app.ask("player", { player });
    const row = profile.player;
    view.title = row.name;
    swap(top, overview(profile));
    // Other people's matches move the rank, and must not close the history that is being read.
    const state = JSON.stringify([row.score, row.skill, row.matches, row.season_matches]);
    if (state === shown) return;
    const [whole, recent, first] = await Promise.all([
      app.ask("player/chart", { player }),
      row.matches > RECENT ? app.ask("player/chart", { player, matches: RECENT }) : null,
      app.ask("player/history", { player, limit: ENTRIES }),
    ]);
    const asides = [
      metricsCard(row),
      edgesCard("Against each race", profile.against_race, raceTag),
      edgesCard("Best and worst maps", profile.on_map, (map) => h("bdi", map)),
    ].filter(Boolean);
    swap(
      rest,
      chartCard(whole, recent, range),
      h(asides.length ? ".columns" : "", historyCard(player, first), h("aside", asides)),
    );
    shown = state;
  };
  return view;
}
