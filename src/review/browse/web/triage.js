// Deciding about findings. A decision shows at once, and is taken off the page again if the ledger refuses it.

import { post, server } from "./api.js";
import { badge } from "./badges.js";
import { field, form, openDialog } from "./dialog.js";
import { announce, banner, button, command, count, fill, h, messageOf, prose } from "./dom.js";

/** @type {{as: Disposition, name: string, key: string, means: string}[]} */
export const DECISIONS = [
  { as: "false-positive", name: "False positive", key: "f", means: "It is not true." },
  { as: "by-design", name: "By design", key: "d", means: "It is true, and intended." },
  { as: "accepted", name: "Accepted", key: "a", means: "It is a debt, with a date." },
];
const USUAL_DAYS = 90;
const LONGEST_REASON = 2000;

/** @type {Map<Disposition, string>} the last reason for each kind of decision, which the next may share */
const lastReasons = new Map();
/** Decisions are sent one at a time, so that the ledger has them in their order. */
let queue = Promise.resolve();
let unsent = 0;
window.addEventListener("beforeunload", (event) => unsent > 0 && event.preventDefault());

export class Triage {
  /** @type {Map<string, Standing>} by ID, until the ledger has been read again */
  #assumed = new Map();
  #sending = 0;
  /** @type {Set<string>[]} the IDs in each decision that was made here, the last at the end */
  #made = [];
  /** How many decisions the ledger does not have yet. */
  progress = h("span");
  /** What the ledger refused. */
  notice = h("div");

  /**
   * @param {object} options
   * @param {string} [options.run] the run that has the findings, unless they are the ledger's own
   * @param {() => Problem[]} options.rows every finding
   * @param {() => void} options.redraw
   * @param {() => Promise<unknown>} options.reload reads the ledger again
   */
  constructor(options) {
    this.options = options;
  }

  get isSending() {
    return this.#sending > 0;
  }

  /** @param {Problem[]} rows as the server has them */
  assumedOf(rows) {
    return rows.map((row) => (this.#assumed.has(row.id) ? { ...row, ...this.#assumed.get(row.id) } : row));
  }

  /**
   * @param {Problem[]} rows
   * @param {() => void} [done]
   */
  buttons(rows, done) {
    const decided = rows.filter(({ state }) => state === "triaged");
    const covered = this.#coveredWith(decided).length;
    const undo = () => (this.undo(rows), done?.());
    return [
      rows.some(canBeTriaged) && DECISIONS.map(({ as, name, key }) => keyed(name, key, () => this.ask(rows, as, done))),
      decided.length > 0 && keyed(covered > decided.length ? `Undo all ${covered}` : "Undo", "u", undo),
    ];
  }

  /**
   * What has been decided about one finding, and the buttons that decide.
   * @param {Problem} row
   */
  block(row) {
    const { triage, reason } = row;
    const lasts = triage?.until ? `until ${triage.until}` : "until its code changes";
    return [
      triage && h("div", "decision", h("p", {}, stateBadge(row), ` ${lasts}`), reason && h("p", "prose", reason)),
      canBeTriaged(row) && h("div", { class: "buttons", role: "group", "aria-label": "Decide" }, this.buttons([row])),
    ];
  }

  /**
   * @param {Problem[]} chosen
   * @param {Disposition} as
   * @param {() => void} [done]
   */
  ask(chosen, as, done) {
    const rows = chosen.filter(canBeTriaged);
    const decision = DECISIONS.find((decision) => decision.as === as);
    if (rows.length === 0 || !decision) return;
    const title = `${decision.name}: ${count(rows.length, "finding")}`;
    if (server.ledger === "none") {
      const how = "A decision is kept in a ledger, and none is chosen. Launch the browser with one:";
      return void openDialog(title, banner("info", how), command("failif browse --ledger local"));
    }
    const value = lastReasons.get(as);
    const reason = h("input", { type: "text", required: true, pattern: ".*\\S.*", maxlength: LONGEST_REASON, value });
    const until = h("input", { type: "date", required: true, min: dayIn(0), value: dayIn(USUAL_DAYS) });
    const isDebt = as === "accepted";
    const save = () => {
      const triage = { as, until: isDebt ? until.value : null };
      lastReasons.set(as, reason.value);
      this.#made.push(new Set(rows.map(({ id }) => id)));
      close();
      done?.();
      const keys = rows.map(({ key }) => key);
      const standing = { state: /** @type {const} */ ("triaged"), triage, reason: reason.value, entry: null };
      this.#send(rows, standing, { keys, decision: { ...triage, reason: reason.value } }, `${title}.`);
    };
    const lasts = isDebt
      ? "It blocks no release until its last day has passed."
      : "It stays away until the code that it cites changes.";
    const { close } = openDialog(
      title,
      form(
        save,
        h("ul", "notes", rows.slice(0, 3).map(named), rows.length > 3 && h("li", {}, `and ${rows.length - 3} more`)),
        h("p", "faint", `${decision.means} ${lasts}`),
        field("Reason", reason, `It is kept privately, in the ${server.ledger} ledger. Agents are told it.`),
        isDebt && field("Last day", until),
        h(
          "div",
          "buttons end",
          button("Cancel", () => close()),
          h("button", "primary", "Save"),
        ),
      ),
    );
    reason.select();
  }

  /** @param {Problem[]} chosen */
  undo(chosen) {
    const rows = this.#coveredWith(chosen.filter(({ state }) => state === "triaged"));
    if (rows.length === 0) return;
    const keys = [...new Set(rows.map(({ key, entry }) => entry ?? key))];
    const told = `Took back the triage of ${count(rows.length, "finding")}.`;
    this.#send(rows, { state: "open", triage: null, reason: null, entry: null }, { keys }, told);
  }

  /** A finding leaves the list when it is triaged, so a slip must be mended without it. */
  undoLast() {
    const ids = this.#made.pop();
    this.undo(this.options.rows().filter(({ id }) => ids?.has(id)));
  }

  #showProgress() {
    fill(this.progress, this.#sending > 0 && badge("running", `saving ${count(this.#sending, "decision")}`));
  }

  /**
   * One entry may hold the decision about many violations of a rule.
   * @param {Problem[]} rows
   */
  #coveredWith(rows) {
    if (rows.length === 0) return rows;
    const entries = new Set(rows.map(({ key, entry }) => entry ?? key));
    return this.options.rows().filter(({ state, key, entry }) => state === "triaged" && entries.has(entry ?? key));
  }

  /**
   * @param {Problem[]} rows
   * @param {Standing} standing
   * @param {object} order
   * @param {string} told
   */
  #send(rows, standing, order, told) {
    const { run, redraw, reload } = this.options;
    rows.forEach(({ id }) => this.#assumed.set(id, standing));
    this.#sending++;
    unsent++;
    this.#showProgress();
    redraw();
    queue = queue.then(async () => {
      try {
        await post("triage", { run, ...order });
        announce(told);
      } catch (error) {
        this.#refuse(rows, error);
      }
      unsent--;
      if (this.#sending === 1) await reload();
      if (--this.#sending === 0) this.#assumed.clear();
      this.#showProgress();
      redraw();
    });
  }

  /**
   * @param {Problem[]} rows
   * @param {unknown} error
   */
  #refuse(rows, error) {
    rows.forEach(({ id }) => this.#assumed.delete(id));
    const what = rows.length === 1 ? rows[0].key : count(rows.length, "finding");
    const lead = h("strong", {}, `The decision about ${what} was not saved. `);
    const said = h("p", "prose", lead, prose(messageOf(error)));
    const dismiss = button("Dismiss", () => fill(this.notice));
    fill(this.notice, banner("bad", said, dismiss));
    announce(`The decision about ${what} was not saved.`);
  }
}

/** @param {Problem} row */
export function stateBadge({ state, triage }) {
  const words = DECISIONS.find(({ as }) => as === triage?.as)?.name.toLowerCase();
  return badge(state, words ?? (state === "unsettled" ? "not seen again" : state));
}

/** @param {Problem} row which may be an earlier run's, and not this one's */
export function isEarlier({ state }) {
  return state === "gone" || state === "unsettled";
}

/** @param {Problem} row */
function canBeTriaged(row) {
  return !isEarlier(row);
}

/**
 * @param {string} name
 * @param {string} key
 * @param {() => unknown} onclick
 */
function keyed(name, key, onclick) {
  const attributes = { type: "button", "aria-keyshortcuts": key, title: `Press ${key}`, onclick: () => onclick() };
  return h("button", attributes, name, h("kbd", { "aria-hidden": true }, key));
}

/** @param {Problem} row */
function named({ title, path, line }) {
  return h("li", {}, prose(title), path && h("span", "faint", ` ${path}`, line > 0 && `:${line}`));
}

/** @param {number} days */
function dayIn(days) {
  return new Date(Date.now() + days * 86_400_000).toISOString().slice(0, 10);
}
