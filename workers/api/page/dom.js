// Building blocks for every view. Text only ever becomes a text node, so a name cannot be markup.
"use strict";

function filled(node, classes, contents) {
  if (classes.length) node.classList.add(...classes);
  for (const item of contents.flat(Infinity)) {
    if (item === null || item === undefined || item === false) continue;
    if (item instanceof Node || typeof item !== "object") node.append(item);
    else for (const [name, value] of Object.entries(item)) setAttribute(node, name, value);
  }
  return node;
}

function setAttribute(node, name, value) {
  if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
  else if (name.startsWith("--")) node.style.setProperty(name, value);
  else if (value !== false && value !== null && value !== undefined) node.setAttribute(name, value);
}

/** `h("a.big", {href}, "text")`. Objects hold attributes, listeners and CSS variables. */
function h(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag || "div"), classes, contents);
}

function svg(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, contents);
}

/** Replaces a node's contents. Whatever has a `data-key` keeps its focus, and stays open if it was. */
function swap(node, ...contents) {
  const keyed = () => [...node.querySelectorAll("[data-key]")];
  const open = new Set(keyed().flatMap((item) => (item.parentNode.open ? [item.dataset.key] : [])));
  const focused = node.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  node.replaceChildren();
  filled(node, [], contents);
  for (const item of keyed()) {
    if (open.has(item.dataset.key)) item.parentNode.open = true;
    if (item.dataset.key === focused) item.focus({ preventScroll: true });
  }
}

function queryOf(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== "")).toString();
}

/** The address of a view of the ladder on show. */
function address(view, values = {}) {
  const query = queryOf({ ladder: app.named, ...values });
  return `#/${view}${query && "?"}${query}`;
}

/** Runs `load`, and gives its result to `show` unless a later call has begun since. */
function latestOnly(load, show) {
  let calls = 0;
  return async (...values) => {
    const call = ++calls;
    const result = await load(...values);
    if (call === calls) show(result);
  };
}

function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 150);
  };
}

const count = (value) => Math.round(value).toLocaleString("en");
const plural = (value, one, many = `${one}s`) => `${count(value)} ${Math.round(value) === 1 ? one : many}`;
const points = (value) => String(Math.round(value) + 0).replace("-", "−");
const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

function signed(value, digits = 0) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : (value > 0 ? "+" : "−") + size;
}

function date(time, parts = { day: "numeric", month: "short", year: "numeric" }) {
  if (!time) return "–";
  // Midnight in UTC is a date with no time, which is the same day everywhere.
  const timeZone = time.endsWith("T00:00:00Z") ? "UTC" : undefined;
  return new Date(time).toLocaleDateString("en-GB", { ...parts, timeZone });
}

function change(value, digits = 0) {
  const text = signed(value, digits);
  return h(`span.change.${{ "+": "up", "−": "down" }[text[0]] ?? "flat"}`, text);
}

function playerLink({ player, name }) {
  return h("a.name", { href: address("player", { player }), "data-key": `player ${player}` }, h("bdi", name));
}

function raceTag(race) {
  if (!race) return null;
  return h("span.race", { "--hue": raceHue(race) }, h("bdi", race));
}

const raceHue = (race) =>
  ([225, 25, 300, 150][app.ladder.races.indexOf(race)] ?? 67 * app.ladder.races.indexOf(race)) % 360;

function tierBadge(row) {
  if (row.tier === null) return h("span.tier.none", { title: "No tier yet" }, row.provisional ? "new" : "–");
  const title =
    row.floor === null ? `Tier ${row.tier}` : `Tier ${row.tier}: the score stays above ${row.floor}`;
  return h("span.tier", { title, "--hue": (355 - 55 * row.tier) % 360 }, row.tier);
}

function record({ wins, losses, draws }, withDraws = draws > 0) {
  return (withDraws ? [wins, draws, losses] : [wins, losses]).map(count).join("–");
}

/** A bar that grows to either side of its middle, and is full at `reach`. */
function leaning(value, reach) {
  const size = percent(Math.min(Math.abs(value) / reach, 1) / 2, 1);
  return h(`span.lean.${value < 0 ? "down" : "up"}`, { "--size": size, "aria-hidden": true });
}

const card = (title, ...contents) => h("section.card", title && h("h2", title), contents);
const hint = (...contents) => h("p.hint", contents);
const empty = (...contents) => h("p.empty", contents);
const tile = (label, value, note) =>
  h(".tile", h("dt", label), h("dd", h("b", value), note && h("small", note)));

/** Each column is `[heading, classes, cell of a row]`, or false to leave it out. */
function table(columns, rows, rowClass = () => "") {
  const shown = columns.filter(Boolean);
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        shown.map(([heading, classes]) => h(`th${classes}`, { scope: "col" }, heading)),
      ),
    ),
    h(
      "tbody",
      rows.map((row) =>
        h(
          `tr${rowClass(row)}`,
          shown.map(([, classes, cell]) => h(`td${classes}`, cell(row))),
        ),
      ),
    ),
  );
}

/** `options` are `[value, label]`. */
function choice(label, options, value, onchange) {
  const items = options.map(([own, text]) =>
    h("option", { value: own, selected: own === (value ?? "") }, text),
  );
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, items);
}
