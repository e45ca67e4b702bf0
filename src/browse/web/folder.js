// The middle pane for a folder: what its files' reviews add up to, which is a projection and never a grade.

import { propose } from "./actions.js";
import { get, server } from "./api.js";
import { KINDS, badge, bar, chip, totalOf } from "./badges.js";
import { button, command, count, empty, fill, h, table } from "./dom.js";
import { runRow } from "./pages.js";
import { hrefOfRow } from "./route.js";

/**
 * @param {string} path
 * @param {Subject | null} subject
 */
export function folderPage(path, subject) {
  const scan = button("Scan this subtree…", () => propose({ action: "scan", path }));
  const head = h("div", "pane-head", h("h1", "crumbs", path || server.name), scan);
  const body = [path === "" && latestRun(), subject && [projections(subject), lowest(subject), units(subject)]];
  return [
    head,
    h("div", { class: "scroller", tabindex: 0, role: "region", "aria-label": "Folder" }, h("div", "page", body)),
  ];
}

/** It is kept, so that drawing the page again does not make it blink. */
const latest = h("div", { class: "runs latest", hidden: true });

function latestRun() {
  // The list of runs has its own page, which says what went wrong.
  get("runs").then(
    ({ runs }) => {
      latest.hidden = runs.length === 0;
      fill(latest, runs.slice(0, 1).map(runRow));
    },
    () => (latest.hidden = true),
  );
  return latest;
}

/** @param {Subject} subject */
function projections({ projection }) {
  const card = (/** @type {Kind} */ kind) => {
    const counts = projection[kind];
    const others = Object.entries(counts).filter(([state]) => state !== "fresh");
    return h(
      "div",
      "card",
      h("h3", "label", kind),
      h(
        "p",
        {},
        h("span", "figure", (counts.fresh ?? 0).toLocaleString("en")),
        ` of ${count(totalOf(counts), "file")} fresh`,
      ),
      bar(counts),
      h(
        "div",
        "buttons",
        ...others.map(([state, number]) => badge(state, `${number} ${state.replace("missing", "not reviewed")}`)),
      ),
    );
  };
  return [
    h("h2", {}, "Freshness"),
    h("p", "faint", "A projection of the reviews of the files under this folder. It is not a review of the folder."),
    h("div", "three", KINDS.map(card)),
  ];
}

/** @param {Subject} subject */
function lowest({ lowest }) {
  if (lowest.length === 0) {
    const how =
      "A review stays attached to a piece of code, and says when that code has moved on. Pick a file to review it, or see what they would all cost:";
    return empty("No file here has been reviewed", how, command("failif review run --engine claude --dry-run"));
  }
  return [h("h2", {}, "Lowest grades"), graded("File", lowest, (row) => row.path)];
}

/** @param {Subject} subject */
function units({ units }) {
  const name = (/** @type {Row} */ row) => [row.name, h("span", "faint", ` ${row.type}`)];
  return units.length > 0 && [h("h2", {}, "Units at this folder"), graded("Unit", units, name)];
}

/**
 * @param {string} heading
 * @param {Graded[]} items
 * @param {(row: Row) => Child} name
 */
function graded(heading, items, name) {
  const cells = (/** @type {Graded} */ { row, chips }) => [
    h("a", { href: hrefOfRow(row) }, name(row)),
    ...chips.map(chip),
    chips.some(({ band }) => band) && chips.reduce((sum, { findings }) => sum + findings, 0),
  ];
  return h("div", "graded", table([heading, "Code", "Security", "Performance", "Findings"], items.map(cells)));
}
