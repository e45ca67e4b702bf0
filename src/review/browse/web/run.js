// The view of one run: its pages, its findings, and the code as it was audited.

import { get, onState, server, turns } from "./api.js";
import { badge, outcomeOf } from "./badges.js";
import { Code } from "./code.js";
import { banner, empty, failure, fill, h, keepsScroll, messageOf, when } from "./dom.js";
import { FindingList } from "./finding-list.js";
import { current, go, href, replace } from "./route.js";
import { agents } from "./run-agents.js";
import { causesOf, hrefOfCode, inRun } from "./run-cards.js";
import { detailsOf, pathOf, problemCard } from "./run-findings.js";
import { cardOfRule, citesOfProblem, citesOfRules, decorate, noteOf, othersInFile, tallyByPath } from "./run-marks.js";
import { coverage, doubts, entries, rules, verdict, withoutFindings } from "./run-sections.js";
import { keysTo } from "./tree-model.js";
import { Tree } from "./tree.js";
import { Triage, isEarlier } from "./triage.js";

const WHILE_RUNNING = 2000;
/** How long a run waits for a slow ledger before it is shown with only the decisions that it read itself. */
const LEDGER_PATIENCE = 500;

/**
 * @typedef {object} Section
 * @property {string} title
 * @property {(run: Run, params: Route["params"], rows: Problem[]) => Child | Promise<Child>} draw
 * @property {(run: Run, rows: Problem[]) => number | undefined} [size] undefined where this run has no such page
 */

/** @type {Record<string, Section>} */
const SECTIONS = {
  verdict: { title: "Summary", draw: verdict },
  findings: { title: "Findings", draw: withoutFindings, size: (_, rows) => rows.filter(isOpen).length },
  rules: { title: "Rules", draw: rules, size: ({ report }) => report.rules?.length },
  doubts: { title: "Doubts", draw: doubts, size: (run) => causesOf(run).length },
  entries: { title: "Ledger entries", draw: entries, size: ({ report }) => report.ledger?.length },
  coverage: { title: "What was read", draw: coverage },
  agents: { title: "Agents and cost", draw: agents },
};

/**
 * @typedef {object} Open
 * @property {Run} run
 * @property {string} json the run as it arrived
 * @property {ReturnType<typeof detailsOf>} detailOf
 * @property {Answers["standings"]} standings what the ledger says now
 * @property {Problem[]} rows the findings as they stand now
 * @property {Map<string, Record<string, number>>} tallies
 * @property {Tree} tree
 * @property {Triage} triage
 * @property {FindingList} list
 */

export class RunView {
  /** @type {Open | null} */
  #open = null;
  #turn = turns();
  #ledgerTurn = turns();
  /** What the page and the right pane were last drawn from. */
  #drawn = { page: "", pane: "" };
  #isDue = false;
  #timer = 0;
  code = new Code(() => this.#annotate());
  #outline = h("div");
  #files = h("div", "tree-frame");
  #title = h("h1", "crumbs");
  #body = h("div", "page");
  #scroller = h("div", { class: "scroller", tabindex: 0, role: "region", "aria-label": "Page of the run" }, this.#body);
  #scroll = keepsScroll(this.#scroller);
  #page = h("div", "code-frame", h("div", "pane-head", this.#title), this.#scroller);
  #listFrame = h("div", "list-frame");
  #trouble = h("div");
  #rightTitle = h("h2", "crumbs");
  #cited = h("div", { class: "scroller padded", tabindex: 0, role: "region", "aria-label": "Details" });
  #right = h(
    "section",
    { class: "pane right", "aria-label": "Cited here" },
    h("div", "pane-head", this.#rightTitle),
    this.#cited,
  );
  element = h(
    "div",
    "panes",
    h("nav", { class: "pane left", "aria-label": "Run" }, this.#outline, this.#files),
    h("div", "pane middle", this.#trouble, this.#listFrame, this.code.element, this.#page),
    this.#right,
  );

  constructor() {
    onState((before) => {
      const isOwnChange = this.#open?.triage.isSending;
      if (before.pulse.ledger !== server.pulse.ledger && this.element.isConnected && !isOwnChange)
        void this.#readLedger();
    });
    this.#listFrame.addEventListener("keydown", ({ key, target }) => {
      const by = { ArrowRight: 1, ArrowLeft: -1 }[key];
      if (by && target instanceof Element && target.role === "listbox") this.#followPath(by);
    });
  }

  /** The list of findings, while it is in view. */
  get list() {
    return this.#listFrame.hidden ? undefined : this.#open?.list;
  }

  /**
   * @param {Route} route
   * @param {boolean} again whether to judge the run again, which may have changed while it was out of sight
   */
  async show(route, again = false) {
    const [{ params }, isLatest] = [route, this.#turn()];
    try {
      if (this.#open?.run.summary.id !== params.run) this.#close();
      this.#isDue ||= again;
      if (this.#isDue || !this.#open) {
        const run = await get("run", { run: params.run });
        if (!isLatest()) return;
        this.#isDue = false;
        const isFirst = !this.#open;
        this.#take(run);
        const reading = this.#readLedger();
        if (isFirst) await Promise.race([reading, new Promise((done) => setTimeout(done, LEDGER_PATIENCE))]);
        if (!isLatest()) return;
      }
      if (this.#open) await this.#draw(this.#open, params, isLatest);
    } catch (error) {
      if (!isLatest()) return;
      this.#close();
      fill(
        this.#body,
        failure(error, () => this.show(route, true)),
        h("p", {}, h("a", { href: href("runs") }, "All runs")),
      );
    }
  }

  /**
   * @param {Open} open
   * @param {Route["params"]} params
   * @param {() => boolean} isLatest
   */
  async #draw({ run, rows, tree, list }, params, isLatest) {
    const section = Object.hasOwn(SECTIONS, params.section ?? "") ? (params.section ?? "") : "verdict";
    const isList = section === "findings" && rows.some((row) => params.change || !isEarlier(row));
    const isEntered = isList && this.#listFrame.hidden;
    const { path } = this.#place;
    this.#arrange(isList, Boolean(path));
    this.#followIfRunning(run);
    fill(this.#outline, outline(run, rows, path && !isList ? "" : section));
    if (path) void this.code.open({ run: params.run, path });
    if (isList) list.show(params);
    else void tree.select(keysTo(path ?? params.folder ?? ""));
    if (isEntered) list.focus();
    if (isList || path) return this.#annotate();
    // A page that is come back to is left as it was, with whatever had been unfolded in it.
    const drawn = JSON.stringify([section, params.folder, params.agent, params.run]);
    if (drawn !== this.#drawn.page) {
      const page = await SECTIONS[section].draw(run, params, rows);
      if (!isLatest()) return;
      this.#drawn.page = drawn;
      fill(this.#title, SECTIONS[section].title);
      fill(this.#body, page);
    }
    this.#scroll(drawn);
  }

  /**
   * @param {boolean} hasList
   * @param {boolean} hasCode
   */
  #arrange(hasList, hasCode) {
    this.element.classList.toggle("split", hasList);
    [this.#listFrame.hidden, this.#files.hidden, this.code.element.hidden] = [!hasList, hasList, !hasCode];
    this.#page.hidden = hasList || hasCode;
    this.#right.hidden = !this.#page.hidden;
    fill(this.#rightTitle, hasList ? "Finding" : "Cited in this file");
  }

  /** So that one run's verdict never stands beside another's name, or beside an error. */
  #close() {
    [this.#open, this.#drawn] = [null, { page: "", pane: "" }];
    [this.#outline, this.#files, this.#body, this.#cited, this.#listFrame, this.#trouble].forEach((part) => fill(part));
    fill(this.#title, "Run");
    this.#arrange(false, false);
    this.code.close();
  }

  /** @param {Run} run */
  #followIfRunning({ summary }) {
    clearTimeout(this.#timer);
    const again = () => current().view === "run" && this.show(current(), true);
    if (summary.running) this.#timer = window.setTimeout(again, WHILE_RUNNING);
  }

  /**
   * While a run goes on, its tree and its list stay as the user has left them.
   * @param {Run} run
   */
  #take(run) {
    const [json, before] = [JSON.stringify(run), this.#open];
    if (json === before?.json) return;
    const tree = before && run.summary.running ? before.tree : this.#treeOf(run);
    const triage =
      before?.triage ??
      new Triage({
        run: run.summary.id,
        rows: () => this.#open?.rows ?? [],
        redraw: () => this.#redraw(),
        reload: () => this.#readLedger(),
      });
    const list = before?.list ?? new FindingList("Findings", triage);
    const standings = before?.standings ?? {};
    this.#open = {
      run,
      json,
      detailOf: detailsOf(run.report),
      standings,
      rows: [],
      tallies: new Map(),
      tree,
      triage,
      list,
    };
    if (!before) fill(this.#listFrame, list.element);
    if (tree !== before?.tree) fill(this.#files, h("p", "label padded-label", "Files as audited"), tree.element);
    this.#weigh(this.#open);
  }

  /** @param {Run} run */
  #treeOf({ summary }) {
    return new Tree({
      label: "Files as audited",
      source: { run: summary.id },
      decorate: (node) => decorate(node, this.#open?.tallies.get(node.row.path)),
      version: ({ row }) => this.#open?.tallies.get(row.path),
      onOpen: ({ type, path }) => go(inRun(type === "folder" ? { section: "coverage", folder: path } : { path })),
    });
  }

  /** @param {Open} open */
  #weigh(open) {
    open.rows = open.triage.assumedOf(open.run.problems.map((row) => ({ ...row, ...open.standings[row.id] })));
    open.tallies = tallyByPath(open.rows);
    open.list.take(open.rows);
    this.#drawn.page = "";
  }

  #redraw() {
    if (!this.#open) return;
    this.#weigh(this.#open);
    if (current().view === "run") void this.show(current());
  }

  async #readLedger() {
    const [isLatest, run] = [this.#ledgerTurn(), this.#open?.run.summary.id];
    if (!run) return;
    const answer = await get("standings", { run }).catch((error) => messageOf(error));
    if (!isLatest() || this.#open?.run.summary.id !== run) return;
    const lead = h("strong", {}, "What has been triaged since this run is not known. ");
    fill(this.#trouble, typeof answer === "string" && banner("warn", lead, answer));
    if (typeof answer === "string" || JSON.stringify(answer) === JSON.stringify(this.#open.standings)) return;
    this.#open.standings = answer;
    this.#redraw();
  }

  /** The finding and the line that the URL names. In the list, a finding alone means its own line. */
  get #place() {
    const { section, item, path, line } = current().params;
    const row = this.#open?.rows.find(({ id }) => id === item);
    const isHere = row && section === "findings" && !isEarlier(row);
    if (path || !isHere) return { row, path, line: Number(line) || 0 };
    return { row, path: row.path || undefined, line: Number(line) || row.line };
  }

  /** @param {number} by to the next place on the path of the finding that is shown, or the one before */
  #followPath(by) {
    const { row, path, line } = this.#place;
    const steps = row && this.#open ? pathOf(this.#open.detailOf(row)) : [];
    const at = steps.findIndex((step) => step.path === path && step.line === line);
    const next = steps.at(at < 0 && by < 0 ? -1 : (at + by) % steps.length);
    if (row && next) replace(hrefOfCode(next.path, next.line, row.id));
  }

  #annotate() {
    if (!this.#open || current().view !== "run") return;
    const { run, rows, detailOf, triage } = this.#open;
    const { row: named, path, line } = this.#place;
    const isList = !this.#listFrame.hidden;
    const problems = isList ? rows.filter((row) => row === named) : rows;
    const all = [
      ...problems.flatMap((row) => citesOfProblem(row, detailOf(row))),
      ...(isList ? [] : citesOfRules(run.report)),
    ];
    const inFile = all.filter((cite) => cite.path === path && cite.line);
    const item = current().params.item ?? inFile.find(({ kind }) => kind !== "part")?.item ?? "";
    const cites = inFile.filter((cite) => cite.kind !== "part" || cite.item === item);
    this.code.annotate(
      cites.map((cite) => noteOf(cite, item, line)),
      line,
    );
    fill(this.code.banners, path && this.code.file && !isList && asAudited(this.code.file, path));
    const row = rows.find(({ id }) => id === item);
    const others = cites.filter((cite) => cite.item !== item);
    const drawn = JSON.stringify([current().params, row, others, run.summary]);
    if (drawn === this.#drawn.pane) return;
    this.#drawn.pane = drawn;
    const card = row ? problemCard(row, detailOf(row), triage.block(row)) : cardOfRule(run, item);
    const nothing =
      !isList && empty("Nothing cites this file", "No result, finding or ruling of this run points at it.");
    fill(this.#cited, card || nothing, othersInFile(others));
    if (this.#cited.dataset.item !== item) this.#cited.scrollTo(0, 0);
    this.#cited.dataset.item = item;
  }
}

/** @param {Problem} row */
function isOpen({ state }) {
  return state === "open";
}

/**
 * @param {FilePage} file
 * @param {string} path
 */
function asAudited({ read, lines }, path) {
  const seen = (read ?? []).reduce((sum, [first, last]) => sum + last - first + 1, 0);
  const share = seen >= lines ? "Agents read all of it." : `Agents read ${seen} of its lines; the rest are hatched.`;
  const today = h("a", { href: href("code", { path }) }, "See it as it is now");
  return banner("info", h("strong", {}, "As it was audited. "), seen ? share : "No agent read it.", " ", today);
}

/**
 * @param {Run} run
 * @param {Problem[]} rows
 * @param {string} chosen
 */
function outline(run, rows, chosen) {
  const { summary } = run;
  const links = Object.entries(SECTIONS)
    .filter(([, { size }]) => !size || size(run, rows) !== undefined)
    .map(([section, { title, size }]) =>
      h(
        "a",
        { href: inRun({ section }), "data-key": section, "aria-current": section === chosen || null },
        h("span", "name", title),
        h("span", "faint", size?.(run, rows)),
      ),
    );
  return [
    h(
      "div",
      "pane-head",
      badge(outcomeOf(summary)),
      h("span", "crumbs", summary.job, h("span", "started", " · ", when(summary.created))),
    ),
    h("div", "list outline", links),
  ];
}
