// A list of any number of findings, one to a line. One of them is shown, and several may be selected for triage.

import { badge } from "./badges.js";
import { button, count, empty, fill, h, icon, prose } from "./dom.js";
import { Filters } from "./finding-filters.js";
import { amended, replace } from "./route.js";
import { DECISIONS, isEarlier, stateBadge } from "./triage.js";
import { Viewport } from "./viewport.js";

const ROW_HEIGHT = 30;
/** A browser refuses more than twenty changes of the URL in a second, and a held key makes more. */
const URL_PAUSE = 60;
let lists = 0;

export class FindingList {
  /** @type {Problem[]} */
  #rows = [];
  /** @type {Problem[]} those that the filters pass */
  #shown = [];
  /** @type {Set<string>} */
  #selected = new Set();
  /** The ID of the finding that is shown. A link may lead to one that the filters hide. */
  #current = "";
  /** @type {{timer: number, from: string} | null} a change that has not reached the URL yet */
  #unpublished = null;
  #id = `findings-${++lists}`;
  #filters = new Filters(() => this.#refilter());
  #tally = h("span", { class: "faint", role: "status" });
  #actions = h("span", "buttons");
  #nothing = h("div", "scroller");
  #scroller = h("div", { class: "scroller finding-rows", role: "listbox", tabindex: 0, "aria-multiselectable": true });
  #viewport = new Viewport(
    this.#scroller,
    ROW_HEIGHT,
    (index) => this.#draw(index),
    () => this.#pointAtCurrent(),
  );

  /**
   * @param {string} title
   * @param {import("./triage.js").Triage} triage
   */
  constructor(title, triage) {
    this.triage = triage;
    this.#scroller.setAttribute("aria-label", title);
    const head = h("div", "pane-head", h("h1", "list-title", title), this.#tally, triage.progress, this.#actions);
    const parts = [head, this.#filters.element, triage.notice, this.#scroller, this.#nothing];
    this.element = h("div", "code-frame finding-list", parts);
    this.#scroller.addEventListener("click", (event) => this.#click(event));
    this.#scroller.addEventListener("keydown", (event) => this.#pressInList(event));
    this.#filters.element.addEventListener("keydown", ({ key, target }) => {
      if (target instanceof HTMLInputElement && (key === "Enter" || key === "ArrowDown")) this.focus();
    });
  }

  focus() {
    this.#scroller.focus();
  }

  /**
   * If the finding that was shown has left the list, the next takes its place.
   * @param {Problem[]} rows
   */
  take(rows) {
    const [before, at] = [this.#shown, this.#index];
    this.#rows = rows;
    this.#filters.offer(rows);
    this.#filter();
    if (at < 0 || this.#index >= 0) return;
    const left = new Set(this.#shown.map(({ id }) => id));
    this.#moveTo(before.slice(at).find(({ id }) => left.has(id)) ?? this.#shown.at(-1));
  }

  /** @param {Route["params"]} params */
  show(params) {
    if (this.#unpublished?.from === location.hash) return;
    this.#cancelPublishing();
    const before = JSON.stringify(this.#filters.params);
    this.#filters.params = params;
    if (JSON.stringify(this.#filters.params) !== before) this.#filter();
    const named = this.#rows.find(({ id }) => id === params.item);
    this.#current = named?.id ?? "";
    if (!named && this.#shown.length > 0) return this.#moveTo(this.#shown[0]);
    this.#reveal();
  }

  /**
   * The keys that work wherever the focus is in the view.
   * @param {string} key
   */
  press(key) {
    const decision = DECISIONS.find((decision) => decision.key === key);
    if (decision) this.triage.ask(this.#chosen, decision.as, () => this.#select([]));
    else if (key === "u") this.#undo();
    else if (key === "j" || key === "k") this.#step(key === "j" ? 1 : -1);
    else if (key === "x") this.#toggle(this.#current);
    else if (key === "/") this.#filters.focus();
    else return false;
    return true;
  }

  get #index() {
    return this.#shown.findIndex(({ id }) => id === this.#current);
  }

  /** The selected findings, or else the one that is shown. */
  get #chosen() {
    const ids = this.#selected.size > 0 ? this.#selected : new Set([this.#current]);
    return this.#rows.filter(({ id }) => ids.has(id));
  }

  #undo() {
    if (this.#chosen.some(({ state }) => state === "triaged")) this.triage.undo(this.#chosen);
    else if (this.#selected.size === 0) this.triage.undoLast();
    this.#select([]);
  }

  /** Nothing that is out of the list stays selected, or it would be triaged unseen. */
  #filter() {
    const hadFocus = this.#scroller === document.activeElement;
    this.#shown = this.#filters.apply(this.#rows);
    const isEmpty = this.#shown.length === 0;
    [this.#scroller.hidden, this.#nothing.hidden] = [isEmpty, !isEmpty];
    fill(this.#nothing, isEmpty && this.#whyEmpty());
    if (isEmpty && hadFocus) this.#nothing.querySelector("button")?.focus();
    this.#select(this.#shown.filter(({ id }) => this.#selected.has(id)));
  }

  #whyEmpty() {
    const isFiltered = Object.values(this.#filters.params).some(Boolean);
    const all = this.#filters.clearer("Show everything");
    if (isFiltered) return empty("Nothing matches", "No finding passes all of these filters.", all);
    const why = "Each finding here is triaged, waived or refuted. Only a new audit has a verdict that knows of it.";
    return empty("Nothing is left to triage", why, all);
  }

  #refilter() {
    this.#filter();
    this.#moveTo(this.#shown[Math.max(0, this.#index)]);
  }

  /** @param {Problem[]} rows */
  #select(rows) {
    this.#selected = new Set(rows.map(({ id }) => id));
    const [shown, chosen] = [this.#shown.length, rows.length];
    const total = this.#rows.filter((row) => !isEarlier(row)).length;
    const share =
      shown < total ? `${shown.toLocaleString("en")} of ${count(total, "finding")}` : count(shown, "finding");
    fill(this.#tally, chosen > 0 ? `${chosen.toLocaleString("en")} selected` : share);
    const selectAll = button("Select all", () => (this.#select(this.#shown), this.focus()), "quiet");
    const clear = button("Clear", () => (this.#select([]), this.focus()), "quiet");
    const done = () => (this.#select([]), this.focus());
    fill(this.#actions, chosen > 0 ? [this.triage.buttons(rows, done), clear] : shown > 1 && selectAll);
    this.#viewport.redraw(shown);
  }

  /** @param {string} id */
  #toggle(id) {
    this.#select(this.#shown.filter((row) => this.#selected.has(row.id) !== (row.id === id)));
  }

  /** @param {number} to selects every row from the one that is shown to this one */
  #extend(to) {
    const from = Math.max(0, this.#index);
    const isBetween = (/** @type {number} */ index) => Math.min(from, to) <= index && index <= Math.max(from, to);
    this.#select(this.#shown.filter(({ id }, index) => isBetween(index) || this.#selected.has(id)));
  }

  /** @param {number} by */
  #step(by, isExtending = false) {
    const to = Math.max(0, Math.min(this.#shown.length - 1, this.#index + by));
    if (isExtending) this.#extend(to);
    this.#moveTo(this.#shown[to]);
  }

  /** @param {Problem | undefined} row */
  #moveTo(row) {
    this.#current = row?.id ?? "";
    this.#reveal();
    this.#cancelPublishing();
    const from = location.hash;
    const publish = () => {
      this.#unpublished = null;
      // A list that is out of sight has no say in the URL.
      if (location.hash !== from || !this.element.offsetParent) return;
      replace(amended({ ...this.#filters.params, item: this.#current || null, path: null, line: null }));
    };
    this.#unpublished = { from, timer: window.setTimeout(publish, URL_PAUSE) };
  }

  #cancelPublishing() {
    clearTimeout(this.#unpublished?.timer);
    this.#unpublished = null;
  }

  #reveal() {
    const index = this.#index;
    if (index >= 0) this.#viewport.reveal(index);
    this.#pointAtCurrent();
  }

  /** Only the mark moves, since drawing the rows again would take most of a frame. */
  #pointAtCurrent() {
    const row = this.#scroller.querySelector(`#${this.#id}-${this.#index}`);
    this.#scroller.querySelector(".current")?.classList.remove("current");
    row?.classList.add("current");
    if (row) this.#scroller.setAttribute("aria-activedescendant", row.id);
    else this.#scroller.removeAttribute("aria-activedescendant");
  }

  /** @param {MouseEvent} event */
  #click({ target, shiftKey, ctrlKey, metaKey }) {
    if (!(target instanceof Element)) return;
    const index = Number(target.closest("[aria-posinset]")?.ariaPosInSet) - 1;
    const row = this.#shown[index];
    if (!row) return;
    if (shiftKey) this.#extend(index);
    else if (ctrlKey || metaKey || target.closest(".box")) this.#toggle(row.id);
    this.#moveTo(row);
  }

  /** @param {KeyboardEvent} event */
  #pressInList(event) {
    const { pageRows: page, length } = this.#viewport;
    const by = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: length, Home: -length }[event.key];
    if (by) this.#step(by, event.shiftKey);
    else if (event.key === " ") this.#toggle(this.#current);
    else if (event.key === "a" && (event.ctrlKey || event.metaKey)) this.#select(this.#shown);
    else if (event.key === "Escape") this.#select([]);
    else return;
    event.preventDefault();
  }

  /** @param {number} index */
  #draw(index) {
    const row = this.#shown[index];
    const isSelected = this.#selected.has(row.id);
    const attributes = {
      id: `${this.#id}-${index}`,
      class: "finding",
      role: "option",
      "aria-selected": isSelected,
      "aria-posinset": index + 1,
      "aria-setsize": this.#shown.length,
    };
    return h("div", attributes, h("span", "box", isSelected && icon("check")), cells(row));
  }
}

/**
 * A finding in one line.
 * @param {Problem} row
 * @param {Child} what
 * @param {Child} where
 */
export function cells(row, what = titleOf(row), where = placeOf(row)) {
  return [
    h("span", "severity", badge(row.label)),
    (row.change === "new" || row.change === "worse") && badge(row.change),
    h("span", "name", what),
    row.state !== "open" && stateBadge(row),
    h("span", "where faint", where),
  ];
}

/** @param {Problem} row */
export function titleOf({ rule, title }) {
  return [rule && h("strong", {}, `${rule} `), prose(title)];
}

/**
 * The folder gives way first, so that the file's name stays in view.
 * @param {Problem} row
 */
function placeOf({ path, line }) {
  const cut = path.lastIndexOf("/") + 1;
  return [h("span", "folder", path.slice(0, cut)), h("span", {}, path.slice(cut), line > 0 && `:${line}`)];
}
