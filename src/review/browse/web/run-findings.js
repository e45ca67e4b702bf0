// The card of one finding, with its path from source to sink.

import { badge } from "./badges.js";
import { banner, facts, h, prose } from "./dom.js";
import { agentLink, citation, entryCard, rulingBlock, ruleWords, waiverButton } from "./run-cards.js";

/**
 * What a report has about one row of the list.
 * @typedef {object} Detail
 * @property {RunFinding} [finding]
 * @property {RunFinding[]} merged the other reports of the same fault
 * @property {Result} [result] the FAIL
 * @property {RunEntry} [entry]
 * @property {Rule} [rule]
 */

/**
 * @param {Report} report
 * @returns {(row: Problem) => Detail}
 */
export function detailsOf({ findings, rules = [], unplaced = [], ledger = [] }) {
  const byId = new Map(findings.map((finding) => [finding.id, finding]));
  const results = [...rules.flatMap((rule) => rule.results), ...unplaced];
  const failures = new Map(results.map((result) => [result.finding ?? result.key, result]));
  const entries = new Map(ledger.map((entry) => [entry.key, entry]));
  const rulesById = new Map(rules.map((rule) => [rule.id, rule]));
  return ({ id, rule }) => {
    const [finding, result] = [byId.get(id), failures.get(id)];
    const merged = finding?.duplicates.flatMap((id) => byId.get(id) ?? []) ?? [];
    return { finding, merged, result, entry: result ? undefined : entries.get(id), rule: rulesById.get(rule ?? "") };
  };
}

/**
 * The places of a finding's path. A report that was merged into it may have the only one.
 * @param {Detail} detail
 */
export function pathOf({ finding, merged }) {
  return [finding, ...merged].find((report) => report?.locations.length)?.locations ?? [];
}

/**
 * @param {Problem} row
 * @param {Detail} detail
 * @param {Child} triage
 */
export function problemCard(row, detail, triage) {
  const { finding, result, entry, rule } = detail;
  const summary = finding?.summary ?? result?.summary ?? "";
  const rejected = finding?.rejected ?? result?.rejected;
  const isAgents = finding && !finding.rule;
  return h(
    "article",
    { class: "card", "aria-label": `Finding ${row.key}` },
    h("h3", "card-title", badge(row.label), h("span", {}, prose(row.title))),
    h(
      "div",
      "buttons faint",
      (row.change === "new" || row.change === "worse") && badge(row.change),
      row.state === "waived" && badge("WAIVED"),
      isAgents && !finding.fails && badge(finding.ruling),
      h("code", {}, row.key),
      finding?.cwe && h("span", {}, finding.cwe),
      finding && row.severity !== finding.severity && `${finding.fails ? "rated" : "reported as"} ${finding.severity}`,
    ),
    triage,
    EARLIER[row.state] && banner("info", EARLIER[row.state]),
    summary.replace(/\.$/, "") !== row.title.replace(/\.$/, "") && h("p", "prose", prose(summary)),
    rejected && banner("warn", `Its evidence was not accepted: ${rejected}`),
    rule && h("p", "faint", h("strong", {}, `${rule.id} `), ruleWords(rule)),
    (result?.evidence ?? (finding ? [finding] : [])).map((each) => citation(each, row.id)),
    steps(pathOf(detail), row.id),
    isAgents && aboutFinding(finding, detail.merged, row.id),
    entry && entryCard(entry),
    row.state === "open" && waiverButton(result?.waiver ?? finding?.waiver),
  );
}

/** @type {Record<string, string>} */
const EARLIER = {
  gone: "An earlier run found it. Its code has been read again or deleted, and it is gone.",
  unsettled: "An earlier run found it. This one did not report it, but has not shown that it is gone.",
};

/**
 * @param {Step[]} path
 * @param {string} item
 */
function steps(path, item) {
  const step = (/** @type {Step} */ place) => h("li", {}, citation(place, item, place.role));
  return path.length > 0 && [h("h4", "label", "From source to sink"), h("ol", "steps", path.map(step))];
}

/**
 * @param {RunFinding} finding
 * @param {RunFinding[]} merged
 * @param {string} item
 */
function aboutFinding({ cause, trace, reproduction, judgement, unit }, merged, item) {
  const rulings = [
    judgement?.verifier && rulingBlock("Verifier", judgement.verifier, item),
    judgement?.votes.map((vote, index) => rulingBlock(`Refuter ${index + 1}`, vote, item)),
  ];
  /** @param {RunFinding} other */
  const also = (other) => {
    const words = h("span", "prose", other.fails && h("strong", {}, `${other.fails} `), prose(other.summary));
    const sign = badge(other.fails ? "FAIL" : other.ruling);
    return h("div", "result", h("div", "card-head", sign, words), citation(other, item));
  };
  return [
    facts([
      ["Cause", cause],
      ["Trace", trace],
      ["Reproduction", reproduction],
      ["Recommendation", judgement?.assessment.fix],
      ["Ruling", judgement?.reason],
      ["Found by", agentLink(unit)],
    ]),
    merged.length > 0 && [h("h4", "label", "Also reported as"), merged.map(also)],
    judgement?.verifier && h("details", {}, h("summary", {}, "What the judges said"), rulings),
  ];
}
