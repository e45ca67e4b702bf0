// What a run marks in its files: at their lines, in the pane beside them, and in the tree.

import { READ, badge, bar, totalOf } from "./badges.js";
import { batched, count, h, icon, prose } from "./dom.js";
import { hrefOfCode, resultBlock, ruleCard } from "./run-cards.js";
import { pathOf } from "./run-findings.js";
import { keysTo } from "./tree-model.js";
import { isEarlier } from "./triage.js";

/**
 * A "finding" is where a fault is. A "part" is another place of one, and is marked only while that is shown.
 * The rest is "evidence", which is no fault.
 * @typedef {Evidence & {item: string, kind: "finding" | "part" | "evidence", severity: string, title: string,
 *   step?: string}} Cite
 */

const SEVERITIES = { BLOCKER: "blocker", WARNING: "warning", INFO: "note" };

/**
 * @param {Problem} row
 * @param {import("./run-findings.js").Detail} detail
 * @returns {Cite[]}
 */
export function citesOfProblem(row, detail) {
  const { id: item, path, line, state } = row;
  if (isEarlier(row)) return [];
  const { finding, merged, result, entry } = detail;
  const severity = state === "open" ? row.label : state;
  const steps = pathOf(detail).map((step, index) => ({ ...step, title: `${index + 1} · ${step.role}` }));
  const isOwn = (/** @type {Evidence} */ place) => place.path === path && place.line === line;
  const step = steps.filter(isOwn).map(({ title }) => `${title} · `);
  const quote = finding?.quote ?? (result ?? entry?.ruling)?.evidence.find(isOwn)?.quote;
  const others = [...(result?.evidence ?? []), ...merged];
  const rulings = [finding?.judgement?.verifier, ...(finding?.judgement?.votes ?? []), entry?.ruling];
  /** @type {Cite[]} */
  const cites = [{ item, kind: "finding", path, line, quote, severity, title: row.title, step: step.join("") }];
  /**
   * @param {Evidence} place
   * @param {Omit<Cite, "item">} cite
   */
  const add = ({ path, line, quote }, cite) => {
    if (!cites.some((known) => known.path === path && known.line === line))
      cites.push({ item, path, line, quote, ...cite });
  };
  steps.forEach((step) => add(step, { kind: "part", severity: step.role, title: step.title }));
  others.forEach((place) => add(place, { kind: "part", severity, title: row.title }));
  for (const ruling of rulings) {
    const words = `Cited by a judge: ${ruling?.reason}`;
    ruling?.evidence.forEach((place) => add(place, { kind: "evidence", severity: ruling.ruling, title: words }));
  }
  return cites;
}

/**
 * The evidence of each rule. That of a FAIL is a finding too, and is not counted twice.
 * @param {Report} report
 * @returns {Cite[]}
 */
export function citesOfRules({ rules = [], unplaced = [] }) {
  return [...rules.flatMap((rule) => rule.results), ...unplaced].flatMap(
    ({ rule, clause, status, waived, summary, evidence }) =>
      evidence.map((place) => ({
        ...place,
        item: rule,
        kind: status === "FAIL" ? /** @type {const} */ ("part") : /** @type {const} */ ("evidence"),
        severity: waived ? "WAIVED" : status,
        title: `${rule}${clause ? `.${clause}` : ""}: ${summary}`,
      })),
  );
}

/**
 * @param {Run} run
 * @param {string} id
 */
export function cardOfRule(run, id) {
  const rule = run.report.rules?.find((rule) => rule.id === id);
  if (rule) return ruleCard(rule, run);
  const results = run.report.unplaced?.filter((result) => result.rule === id) ?? [];
  return results.length > 0 && h("div", "card", h("h3", "card-title", id), results.map(resultBlock));
}

/**
 * @param {Cite} cite
 * @param {string} shown the item that is shown, which alone has its steps numbered
 * @param {number} shownLine
 * @returns {Note}
 */
export function noteOf({ item, path = "", line = 1, quote = "", severity, title, step = "" }, shown, shownLine) {
  const end = { line: line + quote.trimEnd().split("\n").length, column: 1 };
  const [href, selected] = [hrefOfCode(path, line, item), item === shown && line === shownLine];
  return { severity, title: item === shown ? step + title : title, start: { line, column: 1 }, end, href, selected };
}

/** @param {Cite[]} cites of one file, other than those of what is shown */
export function othersInFile(cites) {
  /** @param {Cite} cite */
  const link = ({ item, path = "", line = 1, severity, title }) =>
    h(
      "a",
      { href: hrefOfCode(path, line, item) },
      badge(severity),
      h("span", "name", prose(title)),
      h("span", "faint", `line ${line}`),
    );
  /**
   * @param {string} label
   * @param {Cite["kind"]} kind
   */
  const group = (label, kind) => {
    const own = cites.filter((cite) => cite.kind === kind).toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
    const list = h("div", { class: "list", role: "group", "aria-label": label }, batched(own, link));
    return own.length > 0 && [h("h3", "label", label), list];
  };
  return [group("Other findings in this file", "finding"), group("Cited as evidence", "evidence")];
}

/**
 * The open findings of each file and folder, by severity.
 * @param {Problem[]} rows
 */
export function tallyByPath(rows) {
  /** @type {Map<string, Record<string, number>>} */
  const tallies = new Map();
  for (const { path, severity } of rows.filter(({ path, state }) => path && state === "open")) {
    for (const key of keysTo(path)) {
      const tally = tallies.get(key) ?? {};
      tallies.set(key, { ...tally, [severity]: (tally[severity] ?? 0) + 1 });
    }
  }
  return tallies;
}

/**
 * Open findings in words, the gravest first.
 * @param {Record<string, number>} tally
 */
export function tallyWords(tally) {
  const present = Object.entries(SEVERITIES).filter(([severity]) => tally[severity]);
  return present.map(([severity, noun]) => count(tally[severity], noun));
}

/**
 * @param {import("./tree-model.js").TreeNode} node
 * @param {Record<string, number>} tally
 */
export function decorate({ row, mark }, tally = {}) {
  const counts = mark?.read;
  const read = /** @type {Read[]} */ (Object.keys(READ)).find((state) => counts?.[state]) ?? "outside";
  const share = counts && (row.type === "folder" ? `${counts.whole} of ${totalOf(counts)} read` : READ[read][0]);
  const words = tallyWords(tally);
  const badges = Object.keys(SEVERITIES).map(
    (severity) => tally[severity] > 0 && badge(severity, `${tally[severity]}`),
  );
  const signs = [
    words.length > 0 && h("span", { class: "tally", title: words.join(", ") }, badges),
    counts &&
      h(
        "span",
        { class: `sign reading read-${read}`, title: share },
        row.type === "folder" ? bar(counts) : icon(READ[read][1]),
      ),
  ];
  return { signs, words: [...words, ...(share ? [share] : [])] };
}
