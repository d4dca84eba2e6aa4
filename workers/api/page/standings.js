// The standings, now and at the end of past seasons.
"use strict";

const ROWS = 50;
const REQUESTS_A_PAGE = 10; // each looks at 10,000 places

/** A page of a filtered list, which the API gives a stretch of the ladder at a time. */
async function collect(route, values, token) {
  const page = { rows: [], next: values.offset ?? 0 };
  for (let left = REQUESTS_A_PAGE; left && page.next !== null && page.rows.length < ROWS; left--) {
    const part = await app.ask(
      route,
      { ...values, offset: page.next, limit: ROWS - page.rows.length },
      token,
    );
    page.rows.push(...part.rows);
    page.next = part.next;
  }
  return page;
}

function form({ momentum, active }) {
  if (momentum === null || !active || Math.abs(momentum - 50) < 20) return null;
  const [direction, mark, title] =
    momentum > 50 ? ["up", "▲", "In good form"] : ["down", "▼", "In poor form"];
  return h(`span.form.${direction}`, { title, role: "img", "aria-label": title }, mark);
}

function winShare(row) {
  if (!row.matches) return "–";
  const share = percent(row.wins / row.matches);
  return [h("span.meter", { "--size": share, "aria-hidden": true }), h("span.share", share)];
}

function standingsTable(rows, picked) {
  const current = "active" in rows[0];
  const draws = rows.some((row) => row.draws);
  const columns = [
    ["#", ".rank", (row) => h(row.rank <= 3 ? `span.medal.place-${row.rank}` : "span", count(row.rank))],
    ["Player", ".who", (row) => h(".line", playerLink(row), current && [raceTag(row.race), form(row)])],
    ["Tier", ".middle", tierBadge],
    ["Score", ".number.score", (row) => points(row.score)],
    ["Skill", ".number.roomy", (row) => [points(row.skill), h("small.spread", `±${points(row.deviation)}`)]],
    [draws ? "W–D–L" : "W–L", ".number.wide", (row) => record(row, draws)],
    ["Won", ".number.roomy", winShare],
    current && ["Last played", ".number.roomy.quiet", (row) => date(row.last_played_at)],
  ];
  return table(columns, rows, (row) =>
    row.player === picked ? ".picked" : row.active === false ? ".idle" : "",
  );
}

function pager(link, previous, next, label = "Next") {
  const button = (offset, text) =>
    offset !== null && h("a.button", { href: link(offset || null), "data-key": text }, text);
  return (
    (previous !== null || next !== null) &&
    h(".pager", button(previous, previous ? "Previous" : "Top"), button(next, label))
  );
}

function standingsView(values) {
  const [facts, list] = [h("p.facts"), h("section.card.flush.standings")];
  const filters = { search: values.search, race: values.race, active: values.active };
  let { around, offset } = values;

  const load = () =>
    around ? app.ask("leaderboard", { around, limit: ROWS }) : collect("leaderboard", { ...filters, offset });
  const refresh = latestOnly(load, ({ rows, next }) => {
    const { players, matches, last_played_at } = app.ladder;
    const latest = last_played_at ? [`latest on ${date(last_played_at)}`] : [];
    swap(facts, [plural(players, "player"), plural(matches, "match", "matches"), ...latest].join(" · "));
    const filtered = Object.values(filters).some(Boolean);
    const start = around ? rows[0].rank - 1 : Number(offset ?? 0);
    const previous = !start ? null : filtered ? 0 : Math.max(0, start - ROWS);
    const nobody =
      next !== null
        ? `Nobody in the first ${count(next)} places.`
        : filtered
          ? "No player matches."
          : "No players yet.";
    swap(
      list,
      rows.length ? standingsTable(rows, around) : empty(nobody),
      pager(
        (from) => address("", { ...filters, offset: from }),
        previous,
        next,
        rows.length < ROWS ? "Look further" : "Next",
      ),
    );
  });

  function filter(name, value) {
    if (!list.isConnected) return;
    filters[name] = value;
    around = offset = undefined;
    history.replaceState(null, "", address("", filters));
    attempt(refresh());
  }

  const box = {
    type: "search",
    placeholder: "Find a player",
    "aria-label": "Find a player",
    maxlength: 256,
    value: filters.search,
  };
  const search = h("input", box, { oninput: debounced(() => filter("search", search.value.trim())) });
  const races = [["", "All races"], ...app.ladder.races.map((race) => [race, race])];
  const activity = [
    ["", "Everyone"],
    ["true", "Active"],
    ["false", "Inactive"],
  ];
  const node = h(
    "",
    h(
      ".heading",
      h("", h("h1", "Standings"), facts),
      h(
        ".controls",
        search,
        races.length > 1 && choice("Race", races, filters.race, (race) => filter("race", race)),
        choice("Activity", activity, filters.active, (active) => filter("active", active)),
      ),
    ),
    list,
    hint(
      h("b", "Score"),
      " ranks the ladder. ",
      h("b", "Skill"),
      " is the best guess at how well someone plays today; compare it with other skills, not with scores. A ",
      h("b", "tier"),
      ` spans ${count(app.ladder.tier_width)} points. Players in grey have not played in the ladder's last ${plural(app.ladder.active_days, "day")}.`,
    ),
  );
  return { title: "Standings", node, refresh };
}

function seasonsView(values) {
  const node = h("");
  let shown;
  async function refresh() {
    if (shown === app.ladder.seasons) return;
    const { seasons } = await app.ask("seasons");
    if (!seasons.length) return swap(node, card(null, empty("No season has ended yet.")));
    const offset = Number(values.offset ?? 0);
    const page = await app.ask("season", { season: values.season ?? seasons.length, offset, limit: ROWS });
    const options = seasons.map(({ season, name }) => [String(season), name]).reverse();
    const link = (from) => address("seasons", { season: page.season, offset: from });
    shown = seasons.length;
    swap(
      node,
      h(
        ".heading",
        h(
          "",
          h("h1", h("bdi", page.name)),
          h("p.facts", `Final standings · ${plural(page.players, "player")} · ${date(page.last_played_at)}`),
        ),
        h(
          ".controls",
          choice(
            "Season",
            options,
            String(page.season),
            (season) => (location.hash = address("seasons", { season })),
          ),
        ),
      ),
      h(
        "section.card.flush.standings",
        page.rows.length ? standingsTable(page.rows) : empty("No players."),
        pager(link, offset ? Math.max(0, offset - ROWS) : null, page.next),
      ),
    );
  }
  return { title: "Seasons", node, refresh };
}
