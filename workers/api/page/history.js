// A player's matches, with their line-ups, and why each change was the size it was.
"use strict";

const ENTRIES = 20;
const MOST_ENTRIES = 200; // that the API gives at once
const NAMED = 2; // opponents in a row's heading; the others are in its line-up
const CAUSES = new Map([
  ["void", "Matches voided"],
  ["correct", "Results corrected"],
  ["ban", "Players banned"],
  ["unban", "Ban lifted"],
  ["merge", "Accounts merged"],
  ["unmerge", "Accounts parted"],
  ["resort", "Older matches added"],
  ["rerate", "History rated again"],
  ["upgrade", "Ladder upgraded"],
  ["seed", "Starting rating"],
  ["set-floor", "Tier changed"],
  ["season", "Season ended"],
]);

/** Only two scores read as a score line. */
function factsOf(match, scores) {
  const facts = [
    date(match.played_at),
    match.map && h("bdi", match.map),
    scores.length === 2 && !scores.includes(null) && scores.join("–"),
    match.late && h("span.late", "reported late"),
    match.uncounted && (match.uncounted === "unrated" ? "friendly" : "not counted"),
    match.corrected && "corrected",
  ];
  return joined(facts, " · ");
}

const scoreOf = ({ points, scored }) => (scored === false ? null : points);
const matchFacts = (match) =>
  factsOf(match, match.sides === 2 ? [match.own, match.opponents[0]].map(scoreOf) : []);

/** A report leaves out the last sides of a large match. They count as beaten unless a tie reaches them. */
function playedMark({ outcome, own, opponents, sides }) {
  const level = new Set(opponents.filter(({ place }) => place === own.place).map(({ side }) => side)).size;
  const behind = sides - own.place - level;
  const beaten = own.left || opponents.at(-1).place === own.place ? 0 : behind;
  return outcomeMark({ outcome, place: own.place, sides, beaten });
}

const rolesOf = ({ role, left, bot, share = 1 }) => [
  role,
  left && "left early",
  bot && "bot",
  share < 1 && `played ${percent(share)}`,
];
const promotion = ({ promoted, after }) =>
  promoted && h("span.promotion", "Promoted to ", h("bdi", after.tier_name));
const explained = ({ explanation }) =>
  h(
    "ul",
    explanation.map((text) => h("li", text)),
  );

/** Strikes out a change that a later command has replaced, so that no win seems to have cost points. */
const undoneClass = ({ uncounted, corrected }) => (uncounted ? ".uncounted" : corrected ? ".corrected" : "");

/** In the figures that the explanation adds up, which are rounded already. */
function stepOf({ figures, after }) {
  const size = app.ladder.rank_by === "score" ? figures.score_change : figures.change;
  return [change(size, 1), h("span.total", wholePoints(headline(after)))];
}

function lineUps({ own, team_mates, opponents, sides }) {
  const bySide = Map.groupBy([own, ...team_mates, ...opponents], ({ side }) => side);
  const person = (one) =>
    h(
      "span",
      playerLink(one),
      rolesOf(one).map((role) => role && h("small", ` ${role}`)),
    );
  const row = (players) =>
    h(
      players.includes(own) ? ".own" : "",
      h("b", sides > 2 ? ordinal(players[0].place) : players.includes(own) ? "With" : "Against"),
      h("span", joined(players.filter((one) => sides > 2 || one !== own).map(person), ", ")),
      h("small", scoreOf(players[0])),
    );
  const shown = [...bySide.values()].filter((players) => sides > 2 || players.at(-1) !== own);
  if (sides > 2) shown.sort((x, y) => x[0].place - y[0].place);
  const rest = sides - bySide.size;
  return h(
    ".line-ups",
    shown.map(row),
    rest > 0 && hint(`This report leaves out ${plural(rest, "more side")}.`),
  );
}

function matchTitle({ own, opponents, sides }) {
  if (sides > 2) return h("span.name", `${ordinal(own.place)} of ${sides}`);
  if (opponents.length === 1) return [playerLink(opponents[0]), raceTag(opponents[0].race)];
  const rest = opponents.length - NAMED;
  return [
    h("span.name", h("small", "vs "), joined(opponents.slice(0, NAMED).map(playerLink), ", ")),
    rest > 0 && h("small.rest", `and ${rest} more`),
  ];
}

const entryKey = ({ match, cause, at, after }) =>
  match ? `match ${match.match_id}` : `${cause} ${at} ${after?.rating}`;

function entryRow(entry) {
  const { match } = entry;
  const title = match ? matchTitle(match) : (CAUSES.get(entry.cause) ?? "Operator's change");
  const mate = match?.team_mates.length === 1 && ["with ", h("bdi", match.team_mates[0].name)];
  const facts = match
    ? [
        mate,
        matchFacts(match),
        ...rolesOf(match.own),
        entry.placement && `placement ${placed(entry.placement)}`,
      ]
    : [entry.at && date(entry.at)];
  const id = match && ["Match ", h("bdi", match.match_id)];
  return h(
    `details.entry${match ? undoneClass(match) : ".aside"}`,
    h(
      "summary",
      { "data-key": entryKey(entry) },
      match ? playedMark(match) : h("span.mark", { "aria-hidden": true }, "↻"),
      h(".what", h(".line", title), h("small", joined([promotion(entry), ...facts], " · "))),
      entry.after && stepOf(entry),
    ),
    match && match.opponents.length + match.team_mates.length > 1 && lineUps(match),
    explained(entry),
    match && hint(source.live ? h("a", { href: address("match", { match_id: match.match_id }) }, id) : id),
  );
}

/** `memory` has how far back the reader has gone, and no update shows less than that. */
function historyCard(player, memory) {
  const [body, more] = [h(""), h(".pager")];
  let shown = [];

  async function read() {
    const { depth = ENTRIES, oldest } = memory;
    const hasOldest = (entries) => !oldest || entries.some((entry) => entryKey(entry) === oldest);
    const all = { entries: [], next: undefined };
    do {
      const limit = Math.min(MOST_ENTRIES, Math.max(ENTRIES, depth - all.entries.length));
      const page = await app.ask("player/history", { player, cursor: all.next, limit });
      Object.assign(all, page, { entries: [...all.entries, ...page.entries] });
    } while (all.next !== null && all.entries.length < depth + (hasOldest(all.entries) ? 0 : MOST_ENTRIES));
    return all;
  }

  const refresh = latestOnly(read, ({ entries, next, cut }) => {
    shown = entries;
    const sealed = app.ladder.sealed_before;
    const lead = hint(`Open a row to see why the ${headlineName().toLowerCase()} moved.`);
    swap(body, entries.length ? [lead, h(".entries", entries.map(entryRow))] : empty("No matches yet."));
    swap(
      more,
      next !== null && button("Show older", older),
      cut && hint("Older changes are not in this report."),
      next === null && sealed && hint(`Matches from before ${sealed.slice(0, 10)} are in the archive.`),
    );
  });
  function older() {
    memory.depth = shown.length + ENTRIES;
    attempt(refresh());
  }
  const onclick = () => shown.length && (memory.oldest = entryKey(shown.at(-1)));
  return { refresh, node: h("section.card.history", { onclick }, h("h2", "History"), body, more) };
}
