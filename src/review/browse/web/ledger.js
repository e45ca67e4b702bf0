// The ledger's open entries: the list, the code that one cites as it is now, and the entry beside it.

import { get, onState, server, turns } from "./api.js";
import { badge } from "./badges.js";
import { Code } from "./code.js";
import { banner, command, empty, failure, fill, h, prose, when } from "./dom.js";
import { FindingList } from "./finding-list.js";
import { amended, current } from "./route.js";
import { Triage } from "./triage.js";

/** Nothing says when a ledger on GitHub changes. */
const REMOTE_INTERVAL = 60_000;

export class LedgerView {
  /** @type {Problem[] | null} as the server has them */
  #filed = null;
  /** @type {Problem[]} */
  #rows = [];
  /** @type {{id: string, generation: number, entry: LedgerEntry} | null} */
  #open = null;
  #drawn = "";
  #listTurn = turns();
  #entryTurn = turns();
  #triage = new Triage({ rows: () => this.#rows, redraw: () => this.#redraw(), reload: () => this.#load() });
  list = new FindingList("Ledger", this.#triage);
  code = new Code(() => this.#annotate());
  #details = h("div", { class: "scroller padded", tabindex: 0, role: "region", "aria-label": "Details" });
  #panes = h(
    "div",
    "panes split",
    h("div", "pane middle", this.list.element, this.code.element),
    h(
      "section",
      { class: "pane right", "aria-label": "Entry" },
      h("div", "pane-head", h("h2", "crumbs", "Entry")),
      this.#details,
    ),
  );
  #notice = h("div");
  #page = h("div", "scroller whole-page", h("div", "page", h("div", "page-head", h("h1", {}, "Ledger")), this.#notice));
  element = h("div", "stage", this.#page, this.#panes);

  constructor() {
    this.#panes.hidden = this.code.element.hidden = true;
    const reload = () => this.element.isConnected && !this.#triage.isSending && void this.#load();
    onState((before) => before.version >= 0 && before.pulse.ledger !== server.pulse.ledger && reload());
    setInterval(() => server.ledger.startsWith("github:") && !document.hidden && reload(), REMOTE_INTERVAL);
  }

  /** @param {Route} route */
  show({ params }, again = false) {
    if (again) void this.#load();
    if (!this.#filed?.length) return;
    this.list.show(params);
    void this.#showEntry();
  }

  async #load() {
    const isLatest = this.#listTurn();
    const isFirst = !this.#filed?.length;
    try {
      const { entries } = await get("ledger");
      if (!isLatest()) return;
      [this.#filed, this.#open] = [entries, null];
      fill(this.#notice, entries.length === 0 && withoutEntries());
    } catch (error) {
      if (!isLatest()) return;
      this.#filed = null;
      fill(
        this.#notice,
        failure(error, () => this.#load()),
      );
    }
    this.#page.hidden = Boolean(this.#filed?.length);
    this.#panes.hidden = !this.#page.hidden;
    this.#redraw();
    if (isFirst && this.element.isConnected) this.list.focus();
  }

  #redraw() {
    this.#rows = this.#triage.assumedOf(this.#filed ?? []);
    if (!this.element.isConnected) return;
    this.list.take(this.#rows);
    this.show(current());
  }

  async #showEntry() {
    const [isLatest, { item }] = [this.#entryTurn(), current().params];
    const row = this.#rows.find(({ id }) => id === item);
    try {
      if (row && (this.#open?.id !== row.id || this.#open.generation !== server.generation)) {
        const { generation } = server;
        const entry = await get("entry", { entry: row.id });
        if (!isLatest()) return;
        this.#open = { id: row.id, generation, entry };
      }
    } catch (error) {
      if (isLatest()) this.#clear(failure(error));
      return;
    }
    if (!row || !this.#open) return this.#clear(null);
    const path = this.#place?.path;
    this.code.element.hidden = !path;
    if (path) void this.code.open({ path });
    this.#annotate();
    const drawn = JSON.stringify([row, this.#open.entry, current().params]);
    if (drawn !== this.#drawn) fill(this.#details, card(row, this.#open.entry, this.#triage.block(row)));
    this.#drawn = drawn;
  }

  /** @param {Child} notice */
  #clear(notice) {
    [this.#open, this.#drawn, this.code.element.hidden] = [null, "", true];
    fill(this.#details, notice);
  }

  /** The place that the URL names, or else the first that is still there. */
  get #place() {
    const { path, line } = current().params;
    const places = this.#open?.entry.places.filter((place) => place.path) ?? [];
    const named = places.find((place) => place.path === path && place.line === Number(line));
    return named ?? places.find((place) => place.path === path) ?? places[0];
  }

  #annotate() {
    const [shown, row] = [this.#place, this.#rows.find(({ id }) => id === this.#open?.id)];
    if (!shown || !row) return;
    const here = this.#open?.entry.places.filter(({ path, line }) => path === shown.path && line) ?? [];
    const notes = here.map((place) => ({
      severity: row.state === "open" ? row.label : row.state,
      title: row.title,
      start: { line: place.line ?? 1, column: 1 },
      end: { line: (place.line ?? 1) + place.quote.trimEnd().split("\n").length, column: 1 },
      href: amended({ path: place.path, line: place.line }),
      selected: place === shown,
    }));
    this.code.annotate(notes, shown.line ?? 0);
    const isLost = shown.quote !== "" && !shown.line;
    fill(this.code.banners, isLost && banner("warn", "This file no longer has the code that the entry quotes."));
  }
}

function withoutEntries() {
  if (server.ledger === "none")
    return empty("No ledger is chosen", "Launch the browser with one:", command("failif browse --ledger local"));
  const how =
    "An open entry binds every later audit, until the code changes or it is triaged. To file what a run found:";
  return empty("No open entries", how, command("failif ledger file latest"));
}

/**
 * @param {Problem} row
 * @param {LedgerEntry} entry
 * @param {Child} triage
 */
function card({ id, key, label, rule, title }, { opened, places, text }, triage) {
  /** @param {LedgerEntry["places"][number]} place */
  const citation = ({ filed_at, quote, path, line }) => {
    const code = quote && h("pre", {}, quote);
    if (!path) return h("div", "citation", h("span", "faint", `${filed_at} is no longer in the tree.`), code);
    const moved = path !== filed_at && h("span", "faint", ` moved from ${filed_at}`);
    const place = h("span", "place", path, Boolean(line) && `:${line}`);
    return h("a", { class: "citation", href: amended({ path, line: line || null }) }, place, moved, code);
  };
  return h(
    "article",
    { class: "card", "aria-label": `Entry ${key}` },
    h("h3", "card-title", badge(label), h("span", {}, rule && `${rule}: `, prose(title))),
    h("div", "buttons faint", h("code", {}, key), h("span", {}, `entry ${id}, opened `, when(opened))),
    triage,
    places.map(citation),
    h("p", "prose", prose(text)),
  );
}
