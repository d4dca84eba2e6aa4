// What the ladder has learnt of each map's race matchups.
"use strict";

const CARDS = 24;
const MATCHUPS_A_CARD = 45; // every pair of ten races

const isClear = (rate) => rate.low > 50 || rate.high < 50;

function matchupRow(rate) {
  const share = rate.win_percent / 100;
  const title = `${rate.low.toFixed(0)}% to ${rate.high.toFixed(0)}%, from about ${plural(rate.matches, "match", "matches")}`;
  return h(
    `.matchup${isClear(rate) ? ".clear" : ""}`,
    { title, "--size": percent(share, 1), "--left": raceHue(rate.race), "--right": raceHue(rate.against) },
    h(
      ".sides",
      h("span", h("bdi", rate.race), " ", h("b", percent(share))),
      h("span", h("b", `${100 - Math.round(100 * share)}%`), " ", h("bdi", rate.against)),
    ),
    h(".split", { "aria-hidden": true }),
  );
}

function mapCard([map, rates]) {
  const played = rates.reduce((sum, rate) => sum + rate.matches, 0);
  const shown =
    rates.length > MATCHUPS_A_CARD
      ? [...rates].sort((x, y) => y.matches - x.matches).slice(0, MATCHUPS_A_CARD)
      : rates;
  return h(
    `section.card.map${map === null ? ".overall" : ""}`,
    h("h2", h("bdi", map ?? "All maps"), h("small", `about ${plural(played, "match", "matches")}`)),
    h(".matchups", shown.map(matchupRow)),
    shown.length < rates.length &&
      hint(`The ${shown.length} most played of ${count(rates.length)} matchups.`),
  );
}

function advantageCard(rate) {
  const range = `Likely between ${rate.low.toFixed(0)}% and ${rate.high.toFixed(0)}%, from about ${plural(rate.matches, "match", "matches")}.`;
  return card(
    "Side advantage",
    h("b.chance", percent(rate.win_percent / 100)),
    hint(`The side with the advantage wins this often. ${range}`),
  );
}

function balanceView() {
  const list = h("");
  let balance;
  let cards = CARDS;

  function draw() {
    const byMap = new Map();
    for (const rate of balance.matchups)
      (byMap.get(rate.map) ?? byMap.set(rate.map, []).get(rate.map)).push(rate);
    const part = search.value.trim().toLowerCase();
    const maps = [...byMap].filter(([map]) => !part || map?.toLowerCase().includes(part));
    const nothing = part
      ? "No map matches."
      : "Nothing yet: balance is learnt from matches that name races or a side advantage.";
    const more = () => {
      cards += 2 * CARDS;
      draw();
    };
    search.hidden = byMap.size < 2;
    swap(
      list,
      balance.advantage && !part && advantageCard(balance.advantage),
      maps.length
        ? h(".maps", maps.slice(0, cards + 1).map(mapCard))
        : (part || !balance.advantage) && card(null, empty(nothing)),
      maps.length > cards + 1 &&
        h(".pager", h("button", { onclick: more, "data-key": "more" }, "Show more maps")),
      !balance.complete && hint("The least played matchups are left out."),
    );
  }

  const search = h("input", {
    type: "search",
    placeholder: "Find a map",
    "aria-label": "Find a map",
    oninput: draw,
  });
  const facts = h(
    "p.facts",
    "Who wins between equal players. Strong colours mark an edge too large to be luck.",
  );
  async function refresh() {
    balance = await app.ask("balance");
    draw();
  }
  return {
    title: "Balance",
    node: h("", h(".heading", h("", h("h1", "Balance"), facts), h(".controls", search)), list),
    refresh,
  };
}
