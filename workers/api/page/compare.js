// Two players: who would win, why, and how their past meetings went.
"use strict";

const SUGGESTIONS = 6;

function picker(label, onPick) {
  const found = h(".suggestions");
  const load = async () =>
    input.value.trim() ? (await collect("leaderboard", { search: input.value.trim() })).rows : null;
  const option = (row) =>
    h(
      "button",
      { onclick: () => onPick(row.player) },
      h("bdi", row.name),
      raceTag(row.race),
      h("small", `#${count(row.rank)}`),
    );
  const suggest = latestOnly(load, (rows) =>
    swap(found, rows && (rows.length ? rows.slice(0, SUGGESTIONS).map(option) : hint("No player matches."))),
  );
  const input = h(
    "input",
    { type: "search", placeholder: label, "aria-label": label, maxlength: 256 },
    {
      oninput: debounced(() => attempt(suggest())),
      onkeydown: (event) => event.key === "Enter" && found.querySelector("button")?.click(),
    },
  );
  return { input, node: h(".picker", input, found) };
}

function oddsCard({ a, b, probability, parts, notes }) {
  const side = (one) =>
    h(
      "",
      h("b.chance", percent(one.probability)),
      h(".line", playerLink(one), raceTag(one.race)),
      h("small", `Skill ${points(one.skill)} ±${points(one.deviation)}`),
    );
  const telling = parts.filter((part) => Math.abs(part.points) >= 0.5);
  const reach = Math.max(50, ...telling.map((part) => Math.abs(part.points)));
  const row = (part) =>
    h(".edge", h("span.label", part.description), leaning(part.points, reach), change(part.points));
  return card(
    "If they met now",
    h(".versus", side(a), side(b)),
    h(".odds", { "--size": percent(probability, 1), "aria-hidden": true }),
    telling.length > 0 && [
      hint("What makes up the odds, in points for ", h("bdi", a.name), ":"),
      h(".factors", telling.map(row)),
    ],
    notes.map((note) => hint(note)),
  );
}

function meetingsCard(meetings, name) {
  const met = meetings.wins + meetings.losses + meetings.draws;
  const partial = !meetings.complete && hint("Only their latest 5,000 matches were searched.");
  if (!met) return card("Head to head", empty("They have not met."), partial);
  const row = (match) => h(".meeting", outcomeMark(match), h("span", matchFacts(match)));
  const lead = hint(h("bdi", name), `'s results in ${plural(met, "meeting")}`);
  return card("Head to head", h("b.chance", record(meetings)), lead, meetings.latest.map(row), partial);
}

function compareView({ a, b, map, advantage }) {
  const go = (changed) => (location.hash = address("compare", { a, b, map, advantage, ...changed }));
  const pickers = [
    picker("First player", (player) => go({ a: player })),
    picker("Second player", (player) => go({ b: player })),
  ];
  const maps = [
    ["", "Any map"],
    ...[...app.ladder.maps].sort((x, y) => x.localeCompare(y)).map((name) => [name, name]),
  ];
  const sides = [
    ["", "Neutral sides"],
    ["a", "First has the advantage"],
    ["b", "Second has the advantage"],
  ];
  const result = h("");
  let named = false;

  async function refresh() {
    if (!named) {
      for (const [at, player] of [a, b].entries()) {
        if (player) pickers[at].input.value = (await app.ask("player", { player })).player.name;
      }
      named = true;
    }
    if (!a || !b || a === b) return swap(result, card(null, empty("Choose two different players.")));
    const [odds, meetings] = await Promise.all([
      app.ask("prediction", { a, b, map, advantage }),
      app.ask("head-to-head", { a, b }),
    ]);
    swap(result, h(".columns", oddsCard(odds), meetingsCard(meetings, odds.a.name)));
  }

  const controls = h(
    ".controls.spaced",
    pickers.map(({ node }) => node),
    maps.length > 1 && choice("Map", maps, map, (name) => go({ map: name })),
    choice("Side advantage", sides, advantage, (side) => go({ advantage: side })),
  );
  return { title: "Compare", node: h("", h(".heading", h("h1", "Compare")), controls, result), refresh };
}
