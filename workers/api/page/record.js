// The form that records a result of any shape, or corrects one.
"use strict";

const MOST_SIDES = 250;
const DUEL_PLACES = new Map([
  ["won", [1, 2]],
  ["lost", [2, 1]],
  ["drew", [1, 1]],
]);

const field = (label, control) => h("label.field", h("span", label), control);
const tick = (label, checked, classes = "") => {
  const box = h("input", { type: "checkbox", checked: Boolean(checked) });
  return { box, node: h(`label.tick${classes}`, box, label) };
};

function labelField(label, value, known) {
  const list = `known-${freshId()}`;
  const input = h("input", { value, list, maxlength: 256, "aria-label": label, placeholder: label });
  const options = h(
    "datalist",
    { id: list },
    known.map((one) => h("option", { value: one })),
  );
  return { input, node: [input, options], read: () => input.value.trim() || undefined };
}

/** `person` is a participant as stored, with its `shown` name. What the form has no field for is kept. */
function playerRow(label, person) {
  const { shown, ...stored } = person ?? {};
  const race = labelField("Race", stored.race, app.ladder.races);
  const left = tick("Left early", stored.left, ".rare");
  const who = picker(label, person && { player: stored.id, name: shown }, {
    newcomers: true,
    onPick: (one) => attempt(usualRace(one)),
  });
  async function usualRace(one) {
    if (!one || one.fresh || !app.ladder.races.length) return;
    const was = race.input.value;
    const profile = await app.ask("player", { player: one.player });
    if (who.chosen === one && race.input.value === was) race.input.value = profile.player.race ?? "";
  }
  return {
    picker: who,
    node: h(
      ".entrant",
      who.node,
      h(app.ladder.races.length ? ".races" : ".races.rare", race.node),
      left.node,
    ),
    read: () => ({
      ...stored,
      ...(who.chosen.player !== stored.id && { id: who.chosen.player, name: undefined }),
      race: race.read(),
      left: left.box.checked || undefined,
    }),
  };
}

function sideCard(side, number, onScore) {
  const name = `Side ${number}`;
  const players = lineUp(side.players, (person, at) => playerRow(`${name}, player ${at + 1}`, person));
  const score = h(
    "input.figure",
    { type: "number", step: "any", placeholder: "Score", "aria-label": `${name}, score` },
    { value: side.score, oninput: onScore },
  );
  const [result, advantage] = [
    h("span"),
    tick("Had the advantage (at home, or first)", side.advantage, ".rare"),
  ];
  const self = {
    name,
    rank: side.rank,
    result,
    rows: players.rows,
    score: () => (score.value === "" ? undefined : score.valueAsNumber),
    node: h("section.card.side", h("h2", name, h(".controls", result, score)), players.node, advantage.node),
    read: () => ({
      players: self.rows.filter((row) => row.picker.chosen).map((row) => row.read()),
      rank: self.rank,
      score: self.score(),
      advantage: advantage.box.checked || undefined,
    }),
  };
  return self;
}

const placesBy = (scores) => scores.map((own) => 1 + scores.filter((other) => other > own).length);
const scoresDisagree = (sides) =>
  sides.every(({ score }) => score !== undefined) &&
  String(placesBy(sides.map(({ score }) => score))) !== String(placesBy(sides.map(({ rank }) => -rank)));

/** The places follow the scores until one is set by hand. */
function sidesEditor(given) {
  let byHand = scoresDisagree(given);

  function place(ranks) {
    for (const [at, side] of sides.entries()) side.rank = ranks[at];
    drawResults();
  }
  function follow() {
    const scores = sides.map((side) => side.score());
    if (!byHand && !scores.includes(undefined)) place(placesBy(scores));
  }
  function duelResult(side, at) {
    const lead = Math.sign(sides[1 - at].rank - side.rank);
    const options = [...DUEL_PLACES.keys()].map((key) => [key, key[0].toUpperCase() + key.slice(1)]);
    const select = choice(`${side.name}, result`, options, ["lost", "drew", "won"][lead + 1], (key) => {
      byHand = true;
      place(at ? DUEL_PLACES.get(key).toReversed() : DUEL_PLACES.get(key));
    });
    return filled(select, [], [{ "data-key": "result" }]);
  }
  function placeInput(side) {
    function oninput(event) {
      byHand = true;
      side.rank = event.target.valueAsNumber;
    }
    const limits = { type: "number", min: 1, required: true };
    return h(
      "label",
      "Place ",
      h("input.figure", limits, { "aria-label": `${side.name}, place`, value: side.rank, oninput }),
    );
  }
  function drawResults() {
    for (const [at, side] of sides.entries())
      swap(side.result, sides.length === 2 ? duelResult(side, at) : placeInput(side));
    more.hidden = sides.length === MOST_SIDES;
    fewer.hidden = sides.length === 2;
  }
  function add() {
    const players = sides.at(-1).rows.map(() => null);
    sides.push(sideCard({ players, rank: sides.length + 1 }, sides.length + 1, follow));
    cards.append(sides.at(-1).node);
    drawResults();
    sides.at(-1).rows[0].picker.input.focus();
  }
  function remove() {
    sides.pop().node.remove();
    drawResults();
  }

  const sides = given.map((side, at) => sideCard(side, at + 1, follow));
  const cards = h(
    ".columns.even",
    sides.map(({ node }) => node),
  );
  const [more, fewer] = [button("Add a side", add), button("Remove the last side", remove)];
  drawResults();
  return { sides, node: cards, buttons: [more, fewer] };
}

/** The sides as a match has them, or null if a name has yet to be settled, which it then asks about. */
async function readSides(cards) {
  for (const { picker } of cards.flatMap(({ rows }) => rows)) {
    if (picker.isOpen()) await picker.settle();
    if (!picker.isOpen()) continue;
    picker.input.focus();
    await picker.settle();
    return null;
  }
  // Among many sides, an empty one is a place that nobody took.
  const sides = cards.map((card) => card.read()).filter(({ players }) => players.length);
  if (sides.length < 2) throw failure("name the players of at least two sides", 400);
  const chosen = cards.flatMap(({ rows }) => rows.flatMap(({ picker }) => picker.chosen ?? []));
  const twice = chosen.find((one, at) => chosen.findIndex(({ player }) => player === one.player) < at);
  if (twice) throw failure(`the match lists ${twice.name} twice`, 400);
  if (new Set(sides.map(({ score }) => score === undefined)).size > 1)
    throw failure("give every side a score, or none", 400);
  return sides;
}

function localTime(time) {
  const at = new Date(time);
  return new Date(at - 60_000 * at.getTimezoneOffset()).toISOString().slice(0, 16);
}

/** `stored` is the match to start from. `submit` gets it as edited. */
function resultForm(stored, action, submit) {
  const editor = sidesEditor(stored.sides);
  const map = labelField("Map", stored.map, app.ladder.maps);
  const format = labelField("Format", stored.format, app.ladder.formats);
  const was = stored.played_at ? localTime(stored.played_at) : "";
  const when = h("input", { type: "datetime-local", value: was });
  const friendly = tick("A friendly, which moves no rating", stored.rated === false);
  const [said, go] = [complaint(), h("button.primary", action)];

  async function read() {
    const sides = await readSides(editor.sides);
    if (!sides) return;
    const played = when.value && when.value !== was ? new Date(when.value) : null;
    if (played > Date.now()) throw failure("the time played is in the future", 400);
    await submit({
      ...stored,
      sides,
      played_at: played?.toISOString() ?? stored.played_at,
      map: map.read(),
      format: format.read(),
      rated: friendly.box.checked ? false : undefined,
      decided_by: scoresDisagree(sides) ? "rank" : undefined,
    });
  }
  function onsubmit(event) {
    event.preventDefault();
    pressed(go, said, read);
  }
  const clash = h("p.hint.late", { role: "status" });
  function compare() {
    const sides = editor.sides.map((side) => ({ rank: side.rank, score: side.score() }));
    swap(clash, scoresDisagree(sides) && "The scores do not match the result. The result decides who won.");
  }
  const options = button("More options", () => (options.ariaExpanded = node.classList.toggle("whole")));
  options.ariaExpanded = false;
  const node = h(
    "form.result",
    { onsubmit, oninput: compare, onchange: compare },
    editor.node,
    clash,
    h(".controls.spaced", editor.buttons, options),
    h(app.ladder.maps.length ? ".controls.spaced" : ".controls.spaced.rare", map.node),
    h(
      ".controls.spaced.rare",
      format.node,
      field(was ? "Played at" : "Played at, if not now", when),
      friendly.node,
    ),
    said,
    h(".controls", go),
  );
  return node;
}

function newResultForm() {
  const shape = app.ladder.shape.length ? app.ladder.shape : [1, 1];
  const sides = shape.map((size, at) => ({ players: Array(size).fill(null), rank: at + 1 }));
  let now; // with the id, the same for every press
  return resultForm({ match_id: `page-${freshId()}`, sides }, "Record result", async (match) => {
    await deliver(access.operate ? "record" : "matches", {
      ...match,
      played_at: match.played_at ?? (now ??= new Date().toISOString()),
    });
    location.hash = address("match", { match_id: match.match_id, recorded: true });
  });
}

function correctionForm(found) {
  const { result, match_id } = found;
  const names = found.players.map(({ name }) => name).values();
  const sides = result.sides.map((side, at) => ({
    ...side,
    rank: found.sides[at].place,
    players: side.players.map((person) => ({ ...person, shown: names.next().value })),
  }));
  return resultForm({ ...result, sides }, "See who would move", (match) =>
    confirmCommand({
      question: "Correct this match?",
      effect: "Every match since is rated again.",
      action: "Correct",
      command: { type: "correct", matches: [match] },
      done: () => location.replace(address("match", { match_id })),
    }),
  );
}

function recordView({ correct }) {
  const [title, right] = correct ? ["Correct a result", "operate"] : ["Record a result", "record"];
  const body = h("");
  let form, madeFrom; // made again only if its match changes, so that no update touches what is being typed

  async function refresh() {
    if (!may(right))
      return swap(body, card(null, hint("This needs the token that the ladder's operator has.")));
    const found = correct && (await app.ask("match", { match_id: correct }));
    const stored = JSON.stringify(found?.result ?? null);
    if (stored !== madeFrom) [form, madeFrom] = [found ? correctionForm(found) : newResultForm(), stored];
    if (form.parentNode !== body) swap(body, form);
  }
  const node = h(
    "",
    h(".heading", h("h1", title)),
    body,
    signIn(right, () => attempt(refresh())),
  );
  return { title, node, refresh };
}
