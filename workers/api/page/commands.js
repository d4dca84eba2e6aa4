// The token, and the operator's commands. Each shows who would move before it is sent.
"use strict";

const MOVERS = 8;
const NO_ACCESS = { token: undefined, record: false, operate: false };

let access = NO_ACCESS; // in memory alone, so a reload forgets the token

/** The operator may do anything. */
const may = (right, rights = access) => rights[right] || rights.operate;

const send = (route, body, values) =>
  source.post(route, { ladder: app.ladder.ladder, ...values }, body, access.token);

const complaint = () => h("p.complaint", { role: "alert" });

/** Runs `work` with the button off, so that a second press does nothing, and says why it failed. */
async function pressed(control, said, work) {
  if (control.ariaDisabled === "true") return;
  control.ariaDisabled = true;
  swap(said);
  try {
    await work();
  } catch (error) {
    if (error.status === undefined) throw error;
    swap(said, sentence(error.message), isOutage(error) && " Press again: it will count only once.");
  } finally {
    control.ariaDisabled = false;
  }
}

/** Sends a match or a command, and returns once the ladder has it. */
async function deliver(route, body) {
  const answer = await send(route, body, { wait: true });
  const { status, reason } = answer.matches?.[0] ?? answer;
  if (status === "rejected") throw failure(reason, 400);
  if (status === "queued") throw failure("it was sent, but has not been rated yet", 503);
}

/** Asks for a token that has the `right`, and calls `onChange` after signing in or out. */
function signIn(right, onChange) {
  const [node, said, submit] = [h(".sign-in"), complaint(), h("button", "Sign in")];
  const label = right === "operate" ? "Operator token" : "Token";
  const field = h("input", { type: "password", required: true, placeholder: label, "aria-label": label });

  function become(next) {
    access = next;
    field.value = "";
    draw();
    onChange();
  }
  async function check() {
    const token = field.value.trim();
    // A header cannot hold any other character.
    const rights = /^[ -ÿ]+$/.test(token) ? await source.get("access", {}, token) : NO_ACCESS;
    if (!may(right, rights))
      throw failure(
        right === "operate" ? "that is not the operator's token" : "that is not this ladder's token",
        401,
      );
    become({ ...rights, token });
  }
  function onsubmit(event) {
    event.preventDefault();
    pressed(submit, said, check);
  }
  const draw = () =>
    swap(
      node,
      may(right)
        ? hint(
            "Signed in until this page is closed or reloaded. ",
            button("Sign out", () => become(NO_ACCESS), ".plain"),
          )
        : [h("form.controls", { onsubmit }, field, submit), said],
    );
  draw();
  return node;
}

function movers({ moved: total, players, names }) {
  // Of the figures as shown, so that each row adds up.
  const step = ({ before, after }) => Math.round(headline(after)) - Math.round(headline(before));
  const size = (one) => Math.abs(step(one));
  const shown = players.filter((one) => size(one) > 0 || one.before.tier_name !== one.after.tier_name);
  if (!shown.length) return empty(`Nobody's ${headlineName().toLowerCase()} would change by a point.`);
  const nameOf = ({ player }) => (Object.hasOwn(names, player) ? names[player] : player);
  const tier = ({ before, after }) =>
    before.tier_name !== after.tier_name && h("small", after.tier_name ?? "No tier");
  const columns = [
    ["Would move", ".who", (one) => h(".line", h("bdi.name", nameOf(one)), tier(one))],
    ["Now", ".number.quiet", ({ before }) => points(headline(before))],
    ["After", ".number", ({ after }) => points(headline(after))],
    ["By", ".number", (one) => change(step(one))],
  ];
  const rest = shown.length - MOVERS;
  return [
    table(columns, shown.sort((x, y) => size(y) - size(x)).slice(0, MOVERS)),
    rest > 0 && hint(`And ${total > players.length ? "at least " : ""}${plural(rest, "other")}.`),
  ];
}

/** Asks before it sends the command, which has one id however often it is sent. */
function confirmCommand({ question, effect, action, command, done = () => attempt(update()) }) {
  const whole = { ...command, ladder: app.ladder.ladder, command_id: freshId() };
  const [preview, said] = [h("", empty("Working out who would move…")), complaint()];
  const reason = h("input", { placeholder: "Reason (optional)", "aria-label": "Reason", maxlength: 1000 });
  const close = () => dialog.close();
  async function apply() {
    await deliver("commands", { ...whole, reason: reason.value.trim() || undefined });
    close();
    done();
  }
  const yes = button(action, () => pressed(yes, said, apply), ".primary");
  const dialog = h(
    "dialog.card",
    { "aria-label": action, onclose: () => dialog.remove() },
    h("h2", h("span", question)),
    hint(effect),
    preview,
    reason,
    said,
    h(".controls", filled(button("Cancel", close), [], [{ autofocus: true }]), yes),
  );
  yes.disabled = true;
  document.body.append(dialog);
  dialog.showModal();
  send("commands", whole, { dry_run: true }).then(
    (answer) => {
      yes.disabled = answer.status === "rejected";
      swap(preview, yes.disabled ? empty(sentence(answer.reason)) : movers(answer));
    },
    (error) => swap(preview, empty(sentence(error.message))),
  );
}

window.addEventListener("hashchange", () => document.querySelector("dialog")?.close());
