// The pages of a run that its report fills.

import { get } from "./api.js";
import { READ, badge, bar, dollars, signOf, stats, tokensOf } from "./badges.js";
import { banner, batched, command, count, empty, h, icon, prose, table, when } from "./dom.js";
import { doubtCard, entryCard, findingCard, inRun, resultBlock, ruleCard } from "./run-cards.js";

const WORST_FIRST = ["FAIL", "BLOCKER", "MISSING", "UNVERIFIABLE", "WARNING", "INFO", "WAIVED", "PASS"];

/** @param {RunFinding} finding */
export function isOpen({ waived, duplicate_of }) {
  return !waived && !duplicate_of;
}

/** @param {Run} run */
export function verdict({ summary, report, notes }) {
  const [tone, sign] = signOf(summary.outcome);
  const isScan = summary.job === "scan";
  const blockers = report.findings.filter((finding) => isOpen(finding) && finding.effective_severity === "BLOCKER");
  const failures = [
    batched(report.rules?.filter((rule) => rule.status === "FAIL") ?? [], ruleCard),
    report.unplaced?.map((result) => h("div", "card", h("h3", "card-title", result.rule), resultBlock(result))),
    batched(isScan ? blockers.filter(({ ruling }) => ruling !== "REFUTED") : blockers, findingCard),
    report.ledger?.filter(({ standing, ruling }) => standing === "CONFIRMED" && ruling).map(entryCard),
  ];
  const doubts = report.doubts.filter((doubt) => !doubt.waived);
  const hasFailures = isScan ? blockers.some(({ ruling }) => ruling !== "REFUTED") : summary.outcome === "FAIL";
  return [
    h(
      "div",
      `verdict ${tone}`,
      icon(sign),
      h(
        "div",
        {},
        h("p", "verdict-word", isScan ? `Scan ${summary.outcome.toLowerCase()}` : summary.outcome),
        summary.headline,
      ),
    ),
    summary.running && banner("info", "This run is still going. What follows is how it stands so far."),
    stats([
      ["Started", when(summary.created)],
      ["Commit", summary.commit?.slice(0, 10) ?? "none"],
      isScan
        ? ["Scanned", summary.target || "everything"]
        : ["Can gate a release", report.gate_eligible ? "yes" : "no"],
      spent(report.usage),
    ]),
    hasFailures && [h("h2", {}, isScan ? "Blockers" : "What failed"), failures],
    doubts.length > 0 && [h("h2", {}, "What is in doubt"), batched(doubts, doubtCard)],
    summary.outcome === "PASS" &&
      h(
        "p",
        {},
        "Nothing failed, and nothing is in doubt. ",
        h("a", { href: inRun({ section: "rules" }) }, "See each rule's evidence"),
        ".",
      ),
    notes.length > 0 && [
      h("h2", {}, "Worth knowing"),
      h("ul", "notes", ...notes.map((note) => h("li", {}, prose(note)))),
    ],
    h("h2", {}, "Stages"),
    table(
      ["Stage", "Status", "Detail"],
      report.stages.map(({ name, status, reason }) => [name, badge(status), reason]),
    ),
  ];
}

/**
 * @param {Usage} usage
 * @returns {[string, string]}
 */
function spent(usage) {
  if (usage.attempts === 0) return ["Cost", "no model used"];
  return ["Cost", usage.cost_usd === null ? count(tokensOf(usage), "token") : dollars(usage.cost_usd)];
}

/** @param {Run} run */
export function rules({ report }) {
  const sorted = (report.rules ?? []).toSorted((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));
  if (sorted.length > 0) return [h("h2", "hidden", "Worst first"), batched(sorted, ruleCard)];
  return empty(
    "This run has no rules",
    "Write FAIL IF rules in docs/specs/security.md, and check them:",
    command("failif lint"),
  );
}

/** @param {Run} run */
export function findings({ report }) {
  if (report.findings.length === 0) {
    return empty("No findings", "For a deeper look than an audit gives:", command("failif scan --engine claude"));
  }
  /** @param {RunFinding} finding */
  const rank = (finding) => WORST_FIRST.indexOf(finding.effective_severity);
  /** @param {RunFinding} finding */
  const stands = (finding) => isOpen(finding) && finding.ruling !== "REFUTED";
  const sorted = report.findings.toSorted((a, b) => rank(a) - rank(b));
  const [open, aside] = [sorted.filter(stands), sorted.filter((finding) => !stands(finding))];
  return [
    open.length > 0 && [h("h2", {}, "Open"), batched(open, findingCard)],
    aside.length > 0 && [h("h2", {}, "Refuted, merged or waived"), batched(aside, findingCard)],
  ];
}

/** @param {Run} run */
export function doubts({ report }) {
  if (report.doubts.length === 0) return empty("No doubts", "Nothing was missing, cut off, refused or left unread.");
  return [h("h2", "hidden", "Each with its mend"), batched(report.doubts, doubtCard)];
}

/** @param {Run} run */
export function entries({ report }) {
  if (report.ledger?.length) return [h("h2", "hidden", "Open when it ran"), batched(report.ledger, entryCard)];
  const how = "The ledger had no open entry when this run was planned. To hold later audits to what it found:";
  return empty("No open entries", how, command("failif ledger file latest"));
}

/**
 * @param {Run} run
 * @param {Route["params"]} params
 */
export async function coverage({ summary, report }, { folder }) {
  const map = await get("coverage", { run: summary.id, path: folder });
  if (report.usage.attempts === 0 && map.counts.whole + map.counts.part === 0) {
    return empty(
      "No agent read anything",
      "Only checks ran. To have a model read the code:",
      command("failif audit --engine claude"),
    );
  }
  const states = /** @type {Read[]} */ (Object.keys(READ));
  /** @param {CoverageMap["folders"][number]} each */
  const group = ({ path, counts, files, more }) =>
    h(
      "section",
      "mapped",
      h(
        "div",
        {},
        h("h2", "card-title", path || "The root"),
        h("small", "faint", `${counts.whole} of ${files.length + more} read`),
      ),
      h(
        "div",
        "tiles",
        files.map(({ path, name, read }) =>
          h(
            "a",
            { class: `tile read-${read}`, href: inRun({ path }), title: READ[read][0] },
            icon(READ[read][1]),
            name,
            h("span", "hidden", `, ${READ[read][0]}`),
          ),
        ),
        more > 0 && h("span", "faint", `and ${more} more, in the tree`),
      ),
    );
  return [
    folder &&
      h(
        "p",
        {},
        "Under ",
        h("code", {}, folder),
        ". ",
        h("a", { href: inRun({ section: "coverage" }) }, "Show everything"),
      ),
    stats(
      states.map((read) => [
        READ[read][0],
        h("span", `sign read-${read}`, icon(READ[read][1]), map.counts[read].toLocaleString("en")),
      ]),
    ),
    bar(map.counts),
    h("p", "faint", "What the agents were shown, by their journals. Checks read files too, and are not counted here."),
    map.folders.map(group),
    map.more > 0 && h("p", "faint", `And ${count(map.more, "more folder")}. Pick one in the tree to map it.`),
  ];
}
