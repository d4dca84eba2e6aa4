// Choosing players by name, with the mouse, a finger or the keyboard alone.
"use strict";

const SUGGESTIONS = 6;

/** Whom the text may mean. With `newcomers`, the last choice is a new player of that name. */
async function candidates(text, newcomers) {
  const known = text && !app.ladder.unborn;
  const { exact, near } = known
    ? await app.ask("names", { name: text, limit: SUGGESTIONS })
    : { exact: [], near: [] };
  const fresh = newcomers && text && !exact.length ? [{ player: text, name: text, fresh: true }] : [];
  return { text, exact, options: [...exact, ...near, ...fresh] };
}

function suggestion({ player, name, fresh, banned, matches }) {
  if (fresh) return h("span", "Add ", h("bdi", name), " as a new player");
  const facts = [
    name !== player && h("bdi", player),
    banned ? "banned" : plural(matches, "match", "matches"),
  ];
  return [h("bdi", name), h("small", joined(facts, " · "))];
}

/** Its `chosen` is `{player, name}`, or null while the text names nobody for certain. */
function picker(label, chosen, { newcomers = false, onPick }) {
  const id = `suggestions-${freshId()}`;
  const [question, list] = [
    h("p.hint", { role: "status" }),
    h("", { id, role: "listbox", "aria-label": "Suggestions" }),
  ];
  // A press on a suggestion must not take the focus from the field.
  const popup = h(
    ".suggestions",
    { hidden: true, onmousedown: (event) => event.preventDefault() },
    question,
    list,
  );
  const typed = () => input.value.trim();
  let [options, marked] = [[], -1];

  function mark(at) {
    marked = at;
    for (const [own, item] of [...list.children].entries()) item.ariaSelected = own === at;
    if (at < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", list.children[at].id);
  }

  function offer(found, asked = "") {
    options = found;
    const item = (one, at) =>
      h("", { id: `${id}-${at}`, role: "option", onclick: () => pick(one) }, suggestion(one));
    swap(list, found.map(item));
    swap(question, asked);
    popup.hidden = !found.length && !asked;
    input.ariaExpanded = !popup.hidden;
    mark(-1);
  }

  function show(one) {
    self.chosen = one;
    input.value = one?.name ?? "";
    input.classList.toggle("fresh", Boolean(one?.fresh));
  }

  function pick(one) {
    show(one);
    offer([]);
    onPick(one);
  }

  /** Looks up the text as it is now. An answer that comes after the text has changed is dropped. */
  async function lookUp(then) {
    const found = await candidates(typed(), newcomers);
    if (found.text === typed() && !self.chosen) then(found);
  }

  function suggest({ text, exact, options }) {
    if (document.activeElement !== input) return;
    const unknown = newcomers ? "Not on this ladder. New player?" : !options.length && "No player matches.";
    offer(options, exact.length > 1 ? "Which one?" : (text && !exact.length && unknown) || "");
  }

  /** Takes a name that only one player has. Otherwise it asks, or with `guess` takes the nearest. */
  const settle = (guess = false) =>
    lookUp((found) => {
      if (found.exact.length === 1 || (guess && !found.exact.length && found.options.length))
        pick(found.options[0]);
      else suggest(found);
    });

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && options.length)
      mark((Math.max(marked, step < 0 ? 0 : -1) + step + options.length) % options.length);
    else if (event.key === "Escape") offer([]);
    else if (event.key !== "Enter") return;
    else if (marked >= 0) pick(options[marked]);
    else attempt(settle(!newcomers));
    event.preventDefault();
  }

  const suggestSoon = debounced(() => attempt(lookUp(suggest)));
  function oninput() {
    self.chosen = null;
    input.classList.remove("fresh");
    mark(-1);
    if (typed()) suggestSoon();
    else pick(null);
  }

  function onblur() {
    offer([]);
    if (typed() && !self.chosen) attempt(settle());
  }

  const input = h(
    "input",
    { placeholder: label, "aria-label": label, maxlength: 256, autocomplete: "off", autocapitalize: "off" },
    { spellcheck: "false", role: "combobox", "aria-autocomplete": "list", "aria-controls": id },
    { "aria-expanded": "false", oninput, onkeydown, onblur },
  );
  const self = {
    input,
    node: h(".picker", input, popup),
    chosen,
    show,
    settle,
    isOpen: () => typed() && !self.chosen,
  };
  show(chosen);
  return self;
}

/** One side's players, a row each. `row(person, at)` gives `{node, picker}`; an empty field is nobody. */
function lineUp(people, row) {
  const rows = people.map(row);
  function add() {
    rows.push(row(null, rows.length));
    more.before(rows.at(-1).node);
    rows.at(-1).picker.input.focus();
  }
  const more = button("+ Team-mate", add, ".plain");
  return {
    rows,
    node: h(
      ".line-up",
      rows.map(({ node }) => node),
      more,
    ),
  };
}
