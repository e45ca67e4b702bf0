// The findings of a run on one screen: what has changed, and a line for each theme or finding.

import { command, banner, count, h, when } from "./dom.js";
import { cells, titleOf } from "./finding-list.js";
import { inRun } from "./run-cards.js";

const MOST_LINES = 15;

/**
 * @param {Run} run
 * @param {Problem[]} rows as they stand now
 */
export function overview(run, rows) {
  const open = rows.filter(({ state }) => state === "open");
  /** @type {Map<number | string, Problem[]>} */
  const groups = new Map();
  for (const row of open) groups.get(row.group ?? row.id)?.push(row) ?? groups.set(row.group ?? row.id, [row]);
  const all = h("a", { href: inRun({ section: "findings" }) }, `Work through ${count(open.length, "finding")}`);
  const changes = since(run.report, rows);
  return [
    decidedSince(run, rows),
    (open.length > 0 || changes) && h("h2", {}, open.length > 0 ? "Open findings" : "What has changed"),
    changes,
    open.length > 0 && [
      h("div", "overview", [...groups.values()].slice(0, MOST_LINES).map(line)),
      h("p", {}, groups.size > MOST_LINES && `These are the ${MOST_LINES} most pressing. `, all, "."),
    ],
  ];
}

/** @param {Problem[]} group */
function line(group) {
  const [first] = group;
  if (group.length === 1)
    return h("a", { class: "finding", href: inRun({ section: "findings", item: first.id }) }, cells(first));
  const theme = group.every((row) => row.theme === first.theme) ? first.theme : null;
  const change = first.change && (first.change === "unchanged" ? "unchanged" : "news");
  const href = inRun({ section: "findings", rule: theme ?? first.rule, severity: first.severity, change });
  const files = new Set(group.map(({ path }) => path)).size;
  const where = `${count(group.length, "place")} in ${count(files, "file")}`;
  return h("a", { class: "finding", href }, cells(first, theme ? h("span", "theme", theme) : titleOf(first), where));
}

/**
 * @param {Report} report
 * @param {Problem[]} rows
 */
function since({ since }, rows) {
  const changes = rows.map(({ state, change }) => (state === "open" ? change : state));
  const words = { new: "new", worse: "worse", unchanged: "still open", gone: "gone", unsettled: "not seen again" };
  const links = Object.entries(words).flatMap(([change, what]) => {
    const number = changes.filter((each) => each === change).length;
    return number > 0 ? [", ", h("a", { href: inRun({ section: "findings", change }) }, `${number} ${what}`)] : [];
  });
  return since && links.length > 0 && h("p", {}, "Since the run of ", when(since.created), ": ", links.slice(1), ".");
}

/**
 * A verdict is that of the decisions that the run read.
 * @param {Run} run
 * @param {Problem[]} rows
 */
function decidedSince({ summary, problems }, rows) {
  const changed = rows.filter((row, index) => (row.state === "open") !== (problems[index].state === "open"));
  const words = `The triage of ${count(changed.length, "finding")} has changed since this run. `;
  const again = summary.job === "audit" && ["For a verdict that knows of it, audit again:", command("failif audit")];
  return changed.length > 0 && banner("info", h("strong", {}, words), again);
}
