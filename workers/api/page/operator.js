// For whoever runs the ladder: how well it predicts, how to pair, whether it is in one piece, and flags.
"use strict";

const OPERATOR_MILLISECONDS = 15_000; // its reads are the dearest, and a new policy changes no version
const SYSTEMS = new Map([
  ["ladderline", "Ladderline"],
  ["elo", "Elo"],
  ["glicko2", "Glicko-2"],
  ["trueskill", "TrueSkill"],
]);

const orDash = (value, shown) => (value === null ? "–" : shown(value));

function optional(route) {
  return app.ask(route).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
}

function calibrationCard(found) {
  if (!found.matches) return card("Accuracy", empty("No match has been rated yet."));
  const columns = [
    ["Favourite", "", (band) => `${percent(band.low)}–${percent(band.high)}`],
    ["Matches", ".number", (band) => count(band.matches)],
    ["Expected", ".number", (band) => percent(band.predicted, 1)],
    ["Won", ".number", (band) => percent(band.observed, 1)],
    ["Gap", ".roomy", (band) => leaning(band.observed - band.predicted, 0.1)],
  ];
  const lead = `The odds given before each of the latest ${plural(found.matches, "match", "matches")}, since ${date(found.since)}, beside what happened.`;
  return card("Calibration", hint(lead), table(columns, found.calibration));
}

function accuracyTiles(found) {
  return h(
    "dl.tiles",
    tile("Log loss", found.log_loss.toFixed(4), "Guessing scores 0.6931"),
    tile(
      "Favourite won",
      orDash(found.accuracy, (share) => percent(share, 1)),
      "Of decided matches",
    ),
    tile("Brier score", found.brier.toFixed(4), "Lower is better"),
    tile("Calibration error", percent(found.calibration_error, 1), "Mean gap in the table"),
  );
}

function backtestCard({ models, test_matches, test_from, difference: gap, best_baseline }) {
  const columns = [
    ["System", "", ([name]) => SYSTEMS.get(name) ?? name],
    ["Log loss", ".number", ([, scores]) => scores.log_loss.toFixed(4)],
    ["Brier", ".number", ([, scores]) => scores.brier.toFixed(4)],
    ["Right", ".number", ([, scores]) => orDash(scores.accuracy, (share) => percent(share, 1))],
  ];
  const interval =
    gap.low === null
      ? "too few days to tell that from luck"
      : `95% interval ${signed(gap.low, 4)} to ${signed(gap.high, 4)}`;
  return card(
    "Beside other systems",
    hint(
      `Scored on the last ${count(test_matches)} matches, from ${date(test_from)}. The others are tuned on the earlier ones. A lower log loss is better.`,
    ),
    table(columns, Object.entries(models), ([name]) => (name === "ladderline" ? ".own" : "")),
    hint(
      `Against ${SYSTEMS.get(best_baseline)}, the best of them: ${signed(gap.log_loss, 4)} (${interval}).`,
    ),
  );
}

function adviceCard(policy, words) {
  // A row's own `window` is for ratings with the advised spread, which the ladder's skills may not have.
  const reach = (row) => policy.estimates.rating_spread * Math.sqrt(6 * (1 - row.sorting));
  const columns = [
    ["Cost of waiting", "", (row) => row.sort_cost],
    ["Window", ".number", (row) => (row.sorting ? `±${points(reach(row))}` : "any")],
    ["Quality", ".number", (row) => row.match_quality.toFixed(2)],
    ["Wait", ".number", (row) => `×${row.wait.toFixed(1)}`],
  ];
  const own = (row) => (row.sort_cost === policy.sort_cost ? ".own" : "");
  return card(
    "Matchmaking advice",
    words.advice.map((text) => h("p", text)),
    policy.trade_off.length > 0 && table(columns, policy.trade_off, own),
  );
}

function healthCard({ health }, words) {
  const bridge = ({ players }) =>
    h(
      "li",
      players.map((player, at) => [at > 0 && " against ", playerLink({ player, name: player })]),
    );
  const bridges = health.islands.flatMap((island) => island.bridges.slice(0, 5));
  const state = health.shortfall
    ? null
    : health.islands.length
      ? h("span.state.down", "Split")
      : h("span.state.up", "In one piece");
  return card(
    ["Health", state],
    words.health.map((text) => h("p", text)),
    bridges.length > 0 && [hint("Matches that would help:"), h("ul", bridges.map(bridge))],
  );
}

function flagsTable({ rows, next }) {
  const suspicion = (row) =>
    [row.farming && "Farming few opponents", row.smurf && "Smurf"].filter(Boolean).join(", ");
  const columns = [
    ["Player", ".who", playerLink],
    ["Suspicion", "", suspicion],
    ["Rank", ".number", (row) => count(row.rank)],
  ];
  return [
    rows.length ? table(columns, rows) : empty("Nobody is flagged."),
    next !== null && hint(`Within the first ${count(next)} places.`),
  ];
}

/** The token stays in its field: it is not stored, and is sent only with this request. */
function flagsCard() {
  const [result, token] = [
    h(""),
    h("input", {
      type: "password",
      autocomplete: "off",
      placeholder: "Operator token",
      "aria-label": "Operator token",
    }),
  ];
  async function onsubmit(event) {
    event.preventDefault();
    try {
      swap(result, flagsTable(await collect("flags", {}, token.value.trim())));
    } catch (error) {
      swap(
        result,
        empty(
          error.status === 401 ? "That is not the operator's token." : `Not available: ${error.message}.`,
        ),
      );
    }
  }
  const lead = hint(
    "Possible farmers and smurfs. A flag is a reason to look and no proof, so only the operator sees them.",
  );
  return card("Flags", lead, h("form.controls", { onsubmit }, token, h("button", "Show")), result);
}

function operatorView() {
  const body = h("");
  let loaded = -Infinity;
  const stale = () => Date.now() - loaded > OPERATOR_MILLISECONDS;
  async function refresh() {
    if (!stale()) return;
    const asked = ["accuracy", "policy", "advice", ...(source.live ? [] : ["backtest", "flags"])];
    const [accuracy, policy, words, backtest, flags] = await Promise.all(asked.map(optional));
    const waiting = card("Advice and health", empty("The simulator has not looked at this ladder yet."));
    const sides = [calibrationCard(accuracy), backtest && backtestCard(backtest)];
    swap(
      body,
      accuracy.matches > 0 && accuracyTiles(accuracy),
      h(
        ".columns.even",
        h("", sides),
        h("", policy && words ? [healthCard(policy, words), adviceCard(policy, words)] : waiting),
      ),
      flags && card("Flags", flagsTable(flags)),
    );
    loaded = Date.now();
  }
  return {
    title: "Operator",
    node: h("", h(".heading", h("h1", "Operator")), body, source.live && flagsCard()),
    refresh,
    stale,
  };
}
