// A report's source of data. It comes in scripts, because a page opened from a file cannot fetch.
"use strict";

const arrived = new Map();
const requested = new Map();

/** Each file in data/ is one call of this. */
function received(name, data) {
  arrived.set(name, data);
}

function load(name) {
  if (!requested.has(name)) {
    const loading = new Promise((resolve, reject) => {
      const onerror = () => {
        requested.delete(name);
        reject(new Error(`the report's file data/${name}.js cannot be loaded`));
      };
      document.head.append(
        h("script", { src: `data/${name}.js`, onload: () => resolve(arrived.get(name)), onerror }),
      );
    });
    requested.set(name, loading);
  }
  return requested.get(name);
}

function present(value, what) {
  if (value === undefined || value === null)
    throw Object.assign(new Error(`this report has no ${what}`), { status: 404 });
  return value;
}

function pageOf(rows, { offset, limit }, passes = () => true) {
  const found = [];
  let at = Number(offset ?? 0);
  for (; at < rows.length && found.length < limit; at++) if (passes(rows[at])) found.push(rows[at]);
  return { rows: found, next: at < rows.length ? at : null };
}

async function pagesOf(report, player) {
  const file = present(
    report.files[report.rows.findIndex((row) => row.player === player)],
    "page for that player",
  );
  return present(
    (await load(file)).find((pages) => pages.profile.player.player === player),
    "page for that player",
  );
}

const searchable = (text) =>
  text
    .normalize("NFKD")
    .replace(/\p{Mn}/gu, "")
    .toLowerCase();

const ANSWERS = {
  ladders: (report) => ({ ladders: [report.ladder.ladder] }),
  leaderboard({ rows, ladder }, { around, race, active, search, ...paging }) {
    if (around) {
      const place = rows.findIndex((row) => row.player === around);
      paging.offset = Math.max(0, Math.min(place - Math.floor(paging.limit / 2), rows.length - paging.limit));
    }
    const part = searchable(search ?? "").trim();
    const passes = (row) =>
      (!race || row.race === race) &&
      (!active || String(row.active) === active) &&
      (!part || searchable(row.player).includes(part) || searchable(row.name).includes(part));
    return { players: ladder.players, ...pageOf(rows, paging, passes) };
  },
  player: async (report, { player }) => (await pagesOf(report, player)).profile,
  "player/chart": async (report, { player, matches }) =>
    (await pagesOf(report, player))[matches ? "recent" : "chart"],
  async "player/history"(report, { player, cursor, limit }) {
    const { history } = await pagesOf(report, player);
    const { rows, next } = pageOf(history.entries, { offset: cursor, limit: 2 * limit });
    return { entries: rows, next, cut: next === null && history.next !== null };
  },
  async season(report, values) {
    const season = await load(
      `season-${present(report.seasons.seasons[values.season - 1], "such season").season}`,
    );
    return { ...season, ...pageOf(season.rows, values) };
  },
};

const source = {
  live: false,

  async get(route, values = {}) {
    const report = await load("ladder");
    return route in ANSWERS ? ANSWERS[route](report, values) : present(report[route], route);
  },
};
