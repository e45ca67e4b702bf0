// Open findings over time: a bar for each of the runs that can be compared.

import { badge, titleOfRun } from "./badges.js";
import { h } from "./dom.js";
import { href } from "./route.js";
import { tallyWords } from "./run-marks.js";

const MOST_BARS = 30;
const MOST_CHARTS = 3;
const SEVERITIES = ["INFO", "WARNING", "BLOCKER"];

/**
 * A run of only some rules would look like progress, so it has no bar.
 * @param {RunSummary[]} runs the newest first
 */
export function trends(runs) {
  const whole = runs.filter((run) => run.series && !run.source && !run.running && !run.part);
  const names = new Set(["audit", ...whole.map(({ series }) => series)]);
  const series = [...names].map((name) => whole.filter((run) => run.series === name).slice(0, MOST_BARS));
  const telling = series.filter((runs) => runs.length > 1 && runs.some((run) => totalOf(run) > 0));
  return telling.slice(0, MOST_CHARTS).map((runs) => chart(runs.toReversed()));
}

/** @param {RunSummary} run */
function totalOf({ open }) {
  return SEVERITIES.reduce((sum, severity) => sum + (open?.[severity] ?? 0), 0);
}

/** @param {RunSummary[]} runs the oldest first */
function chart(runs) {
  const most = Math.max(...runs.map(totalOf));
  /** @param {RunSummary} run */
  const day = ({ created }) => new Date(created).toLocaleDateString(undefined, { month: "short", day: "numeric" });
  /**
   * @param {RunSummary} run
   * @param {number} index
   */
  const column = (run, index) => {
    const parts = SEVERITIES.map((severity) => {
      const part = h("span", `part-${severity}`);
      part.style.height = `${(90 * (run.open?.[severity] ?? 0)) / most}px`;
      return run.open?.[severity] ? part : null;
    });
    const found = tallyWords(run.open ?? {}).join(", ") || "nothing open";
    const words = `${new Date(run.created).toLocaleString()}: ${found}${run.finished ? "" : ", with work in doubt"}`;
    const attributes = { href: href("run", { run: run.id, section: "findings" }), title: words };
    const isNewDay = index === 0 || day(runs[index - 1]) !== day(run);
    return h(
      "li",
      {},
      h("a", attributes, totalOf(run), !run.finished && "?", h("span", "hidden", ` open on ${words}`), parts),
      h("span", { class: "faint day", "aria-hidden": true }, isNewDay && day(run)),
    );
  };
  const title = `Open findings over time: ${runs[0].series === "audit" ? "audits" : titleOfRun(runs[0])}`;
  const legend = [badge("BLOCKER", "blockers and FAILs"), badge("WARNING", "warnings"), badge("INFO", "notes")];
  const doubt = runs.some((run) => !run.finished) && "? marks a run with doubts, which may have missed some.";
  return h(
    "section",
    { class: "card", "aria-label": title },
    h("h2", "card-title", title),
    h("ol", "trend", runs.map(column)),
    h("p", "buttons faint", legend, doubt),
  );
}
