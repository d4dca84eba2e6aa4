// Picks the view from the address, and keeps it up to date.
"use strict";

const POLL_MILLISECONDS = 2000;

// A view takes the address's values and returns `{title, node, refresh}`. `refresh` fills the node in.
const VIEWS = new Map([
  ["", standingsView],
  ["player", playerView],
  ["compare", compareView],
  ["balance", balanceView],
  ["seasons", seasonsView],
  ["operator", operatorView],
]);

const app = {
  names: [],
  named: null, // the ladder that the address names, if it does
  ladder: null, // the summary of the one on show
  view: null, // null while there is none to refresh
  visits: 0,
  ask: (route, values, token) => source.get(route, { ladder: app.ladder.ladder, ...values }, token),
};

function addressed() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return { view: VIEWS.has(view) ? view : "", values: Object.fromEntries(new URLSearchParams(query)) };
}

function showHeader() {
  const { ladder, names } = app;
  const tabs = ladder && [
    ["", "Standings"],
    source.live && ["compare", "Compare"],
    ["balance", "Balance"],
    ladder.seasons > 0 && ["seasons", "Seasons"],
    ["operator", "Operator"],
  ];
  const current = addressed().view.replace("player", "");
  const tab = ([view, label]) =>
    h("a", { href: address(view), "data-key": label, "aria-current": view === current && "page" }, label);
  swap(document.getElementById("nav"), tabs && tabs.filter(Boolean).map(tab));
  const brand = document.getElementById("ladder");
  if (brand.contains(document.activeElement) && brand.firstChild.value === ladder?.ladder) return;
  const go = (name) => (location.hash = address(current === "compare" ? "" : current, { ladder: name }));
  const options = [...(ladder ? [] : [["", "Choose a ladder"]]), ...names.map((name) => [name, name])];
  const several = names.length > (ladder ? 1 : 0);
  swap(brand, several ? choice("Ladder", options, ladder?.ladder, go) : h("bdi", ladderTitle()));
}

const ladderTitle = () => (!app.ladder || app.ladder.ladder === "default" ? "Ladder" : app.ladder.ladder);

function showStatus(connected) {
  const status = document.getElementById("status");
  const text = !source.live ? "" : connected ? "Live" : "Reconnecting";
  status.className = text.toLowerCase();
  if (status.textContent !== text) status.textContent = text;
}

/** For work that a view starts by itself, such as a search. After a failure, the next poll tries again. */
function attempt(work) {
  work.catch((error) => {
    if (source.live && !(error.status >= 400 && error.status < 500)) {
      if (app.ladder) app.ladder.version = null;
      showStatus(false);
    } else showProblem(error);
  });
}

function showProblem(error) {
  app.view = null;
  const message = error.message[0].toUpperCase() + error.message.slice(1);
  const back = app.ladder && h("p", h("a", { href: address("") }, "Back to the standings"));
  swap(document.getElementById("view"), h("section.card.problem", h("p", `${message}.`), back));
  if (error.status === undefined) console.error(error);
}

async function visit({ scroll }) {
  const own = ++app.visits;
  const { view, values } = addressed();
  app.view = null;
  let ladder = null;
  try {
    app.names = (await source.get("ladders")).ladders;
    const name = values.ladder ?? (app.names.includes("default") ? "default" : app.names[0]);
    if (name === undefined) throw Object.assign(new Error("no match has been played yet"), { status: 404 });
    ladder = await source.get("ladder", { ladder: name });
    if (own !== app.visits) return;
    Object.assign(app, { ladder, named: values.ladder });
    const next = VIEWS.get(view)(values);
    await next.refresh();
    if (own !== app.visits) return;
    app.view = next;
    document.title = `${next.title} · ${ladderTitle()}`;
    swap(document.getElementById("view"), next.node);
    if (scroll) window.scrollTo(0, 0);
    next.node.querySelector("tr.picked")?.scrollIntoView({ block: "center" });
    showStatus(true);
  } catch (error) {
    if (own !== app.visits) return;
    app.ladder = ladder;
    showProblem(error);
    showStatus(error.status > 0 && error.status < 500);
  }
  showHeader();
}

async function poll() {
  const { view, visits } = app;
  if (!view) return document.querySelector(".problem") && visit({ scroll: false });
  const { version } = await app.ask("version");
  if (version !== app.ladder.version || view.stale?.()) {
    const ladder = await app.ask("ladder");
    if (visits !== app.visits) return;
    app.ladder = ladder;
    await view.refresh();
    showHeader();
  }
  showStatus(true);
}

async function keepPolling() {
  if (!document.hidden) {
    const polling = poll();
    attempt(polling);
    await polling.catch(() => {});
  }
  setTimeout(keepPolling, POLL_MILLISECONDS);
}

window.addEventListener("hashchange", () => visit({ scroll: true }));
visit({ scroll: false }).then(() => source.live && setTimeout(keepPolling, POLL_MILLISECONDS));
