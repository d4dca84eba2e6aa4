// Picks the view from the address, and keeps it up to date.
"use strict";

const POLL_MILLISECONDS = 2000;

// A view takes the address's values, and a `memory` that it gets again after Back or Forward. It returns
// `{title, node, refresh}`, and `refresh` fills the node in.
const VIEWS = new Map([
  ["", standingsView],
  ["player", playerView],
  ["balance", balanceView],
  ["seasons", seasonsView],
  ["operator", operatorView],
  ["gone", goneView],
  ...(source.live ? Object.entries({ compare: compareView, match: matchView, record: recordView }) : []),
]);

const app = {
  names: [],
  ladder: null, // the summary of the one on show
  view: null, // null while there is none to refresh
  visits: 0,
  memory: {}, // of the view on show
  ask: (route, values, token) => watched(source.get(route, { ladder: app.ladder.ladder, ...values }, token)),
};

const memories = new Map(); // by the key of an entry in the browser's history

function recall() {
  if (!history.state?.key) history.replaceState({ key: freshId() }, "");
  const { key, scroll = 0 } = history.state;
  if (!memories.has(key)) memories.set(key, { scroll });
  return memories.get(key);
}

function addressed() {
  const [, view, text] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  const query = new URLSearchParams(text);
  return { view: VIEWS.has(view) ? view : "", values: Object.fromEntries(query), query };
}

/** Makes the address say what the view on show has changed to, with no new visit. */
const readdress = (view, values) => history.replaceState(history.state, "", address(view, values));

function showHeader() {
  const { ladder, names } = app;
  const tabs = ladder && [
    ["", "Standings"],
    source.live && ["compare", "Compare"],
    ["balance", "Balance"],
    ladder.seasons > 0 && ["seasons", "Seasons"],
    source.live && ["record", "Record"],
    ["operator", "Operator"],
  ];
  const current = addressed().view.replace(/player|match|gone/, "");
  const tab = ([view, label]) =>
    h("a", { href: address(view), "data-key": label, "aria-current": view === current && "page" }, label);
  swap(document.getElementById("nav"), tabs && tabs.filter(Boolean).map(tab));
  const brand = document.getElementById("ladder");
  if (brand.contains(document.activeElement) && brand.firstChild.value === ladder?.ladder) return;
  const go = (name) => (location.hash = address(current, { ladder: name }));
  const known = names.includes(ladder?.ladder);
  const options = [...(known ? [] : [["", "Choose a ladder"]]), ...names.map((name) => [name, name])];
  swap(brand, options.length > 1 ? choice("Ladder", options, ladder?.ladder, go) : h("bdi", ladderTitle()));
}

const ladderTitle = () => (!app.ladder || app.ladder.ladder === "default" ? "Ladder" : app.ladder.ladder);

function showTitle(title) {
  document.title = `${title} · ${ladderTitle()}`;
}

/** For work that a view starts by itself, such as a search. After an outage, the next poll tries again. */
function attempt(work) {
  return work.catch((error) => {
    if (!isOutage(error)) showProblem(error);
    else if (app.ladder) app.ladder.version = null;
  });
}

const problemCard = (text, ...more) =>
  h("section.card.notice", h("p", text), app.ladder && h("p", linkTo("", {}, "Back to the standings")), more);

function showProblem(error) {
  app.view = null;
  const { ladder } = addressed().values;
  const start = source.live && !app.ladder && error.status === 404;
  const card = problemCard(
    sentence(error.message),
    start && h("p", linkTo("record", { ladder }, "Record its first result")),
  );
  card.classList.add("problem");
  swap(document.getElementById("view"), card);
  showTitle("Not available");
  if (error.status === undefined) console.error(error);
}

/** Takes the place of a view whose player has been erased, so that not even the address names them. */
function goneView() {
  return { title: "Gone", node: problemCard("That player is no longer on this ladder."), refresh() {} };
}

/** The summary of the ladder that the address names. The form can start one that is not there yet. */
async function summaryFor(view, named) {
  app.names = (await watched(source.get("ladders"))).ladders;
  const ladder = named ?? (app.names.includes("default") ? "default" : (app.names[0] ?? "default"));
  if (view === "record" && !app.names.includes(ladder))
    return { ladder, unborn: true, races: [], maps: [], formats: [], shape: [] };
  if (!app.names.length) throw failure("there is no ladder here yet", 404);
  return watched(source.get("ladder", { ladder }));
}

async function visit() {
  const own = ++app.visits;
  const { view, values, query } = addressed();
  const [main, memory] = [document.getElementById("view"), recall()];
  if (app.view) app.memory.scroll = window.scrollY;
  main.ariaBusy = !main.querySelector(".problem");
  app.view = null;
  let ladder = null;
  try {
    ladder = await summaryFor(view, values.ladder);
    if (own !== app.visits) return;
    Object.assign(app, { ladder, memory });
    // An address that is copied from the browser must outlast the coming of a second ladder.
    if (source.live && values.ladder === undefined)
      readdress(view, Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)])));
    const next = VIEWS.get(view)(values, memory);
    await next.refresh();
    if (own !== app.visits) return;
    app.view = next;
    showTitle(next.title);
    swap(main, next.node);
    window.scrollTo(0, memory.scroll);
    if (!memory.scroll) next.node.querySelector("tr.picked")?.scrollIntoView({ block: "center" });
  } catch (error) {
    if (own !== app.visits) return;
    app.ladder = ladder;
    showProblem(error);
  }
  main.ariaBusy = false;
  showHeader();
}

async function update() {
  const { view, visits } = app;
  if (!view) return document.querySelector(".problem") && visit();
  if (app.ladder.unborn) return;
  try {
    const { version } = await app.ask("version");
    if (version === app.ladder.version && !view.stale?.()) return;
    const ladder = await app.ask("ladder");
    if (visits !== app.visits) return;
    app.ladder = ladder;
    await view.refresh();
  } catch (error) {
    if (visits !== app.visits) return;
    if (error.status !== 404 || !(await source.get("ladders")).ladders.includes(app.ladder.ladder))
      throw error;
    return location.replace(address("gone"));
  }
  if (visits !== app.visits) return;
  showTitle(view.title);
  showHeader();
}

async function keepPolling() {
  if (!document.hidden) await attempt(update());
  setTimeout(keepPolling, POLL_MILLISECONDS);
}

// The browser would restore a place before the view that it was in had arrived.
history.scrollRestoration = "manual";
window.addEventListener("pagehide", () => history.replaceState({ ...history.state, scroll: scrollY }, ""));
window.addEventListener("hashchange", visit);
visit().then(() => source.live && setTimeout(keepPolling, POLL_MILLISECONDS));
