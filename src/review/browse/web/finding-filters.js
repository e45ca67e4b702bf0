// The filters above a list of findings. Each choice says how many findings it would leave.

import { button, fill, h } from "./dom.js";
import { DECISIONS, isEarlier } from "./triage.js";

/**
 * @typedef {object} Facet
 * @property {string} label
 * @property {(row: Problem) => (string | null | undefined)[]} valuesOf the choices that keep a row
 * @property {(rows: Problem[]) => [value: string, words: string][]} choices the first is the usual one
 */

/** @type {Record<string, Facet>} */
const FACETS = {
  severity: {
    label: "Severity",
    valuesOf: ({ severity }) => ["", severity],
    choices: () => [
      ["", "Any severity"],
      ["BLOCKER", "Blockers and FAILs"],
      ["WARNING", "Warnings"],
      ["INFO", "Notes"],
    ],
  },
  rule: {
    label: "Rule or kind",
    valuesOf: ({ rule, theme }) => ["", rule, theme],
    choices: (rows) => {
      const names = new Set(rows.flatMap(({ rule, theme }) => [rule ?? "", theme ?? ""]).filter(Boolean));
      const sorted = [...names].sort(new Intl.Collator("en", { numeric: true }).compare);
      return [["", "Any rule or kind"], ...sorted.map((name) => /** @type {[string, string]} */ ([name, name]))];
    },
  },
  change: {
    label: "Change",
    valuesOf: (row) => {
      if (isEarlier(row)) return [row.state];
      return ["", row.change, row.change === "new" || row.change === "worse" ? "news" : null];
    },
    choices: (rows) => {
      if (!rows.some((row) => row.change || isEarlier(row))) return [["", "Any change"]];
      return [
        ["", "Any change"],
        ["news", "New or worse"],
        ["new", "New"],
        ["worse", "Worse"],
        ["unchanged", "As before"],
        ["gone", "Gone"],
        ["unsettled", "Not seen again"],
      ];
    },
  },
  triage: {
    label: "Triage",
    valuesOf: (row) => ["all", row.state === "open" || isEarlier(row) ? "" : row.state, row.triage?.as],
    choices: () => [
      ["", "Not triaged"],
      ["triaged", "Triaged"],
      ...DECISIONS.map(({ as, name }) => /** @type {[string, string]} */ ([as, name])),
      ["waived", "Waived"],
      ["refuted", "Refuted"],
      ["all", "Everything"],
    ],
  },
};

export class Filters {
  #text = h("input", { type: "search", "aria-label": "Words or key", placeholder: "Words or key" });
  #file = h("input", { type: "search", "aria-label": "File", placeholder: "File or folder" });
  #selects = Object.entries(FACETS).map(([name, facet]) => ({
    name,
    facet,
    select: h("select", { "aria-label": facet.label }),
    /** @type {[string, string][]} */
    choices: [],
  }));
  /** @type {Record<string, HTMLInputElement | HTMLSelectElement>} by the name that each has in the URL */
  #controls = {
    text: this.#text,
    file: this.#file,
    ...Object.fromEntries(this.#selects.map(({ name, select }) => [name, select])),
  };
  element = h("div", { class: "filters", role: "search", "aria-label": "Filters" }, Object.values(this.#controls));

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.element.addEventListener("input", onChange);
  }

  /** @returns {Params} */
  get params() {
    return Object.fromEntries(Object.entries(this.#controls).map(([name, { value }]) => [name, value || null]));
  }

  /** @param {Params} params */
  set params(params) {
    for (const [name, control] of Object.entries(this.#controls)) {
      const value = String(params[name] ?? "");
      if (control.value !== value) control.value = value;
      if (control instanceof HTMLSelectElement && control.selectedIndex < 0) control.value = "";
    }
  }

  focus() {
    this.#text.select();
  }

  /** @param {string} label of a button that shows every finding */
  clearer(label) {
    return button(label, () => {
      this.params = { triage: "all" };
      this.onChange();
    });
  }

  /** @param {Problem[]} rows all that there are */
  offer(rows) {
    const { params } = this;
    for (const each of this.#selects) {
      const choices = each.facet.choices(rows);
      if (JSON.stringify(choices) === JSON.stringify(each.choices)) continue;
      each.choices = choices;
      each.select.hidden = choices.length === 1;
      fill(each.select, ...choices.map(([value, words]) => h("option", { value }, words)));
    }
    this.params = params;
  }

  /**
   * Returns the rows that pass, and counts for each choice those that the other filters pass.
   * @param {Problem[]} rows
   */
  apply(rows) {
    const words = this.#text.value.toLowerCase().split(/\s+/).filter(Boolean);
    const file = this.#file.value.trim().toLowerCase().replace(/^\.\//, "");
    const facets = this.#selects.map((each) => ({ ...each, chosen: each.select.value, counts: new Map() }));
    const kept = rows.filter((row) => {
      if (file && !row.path.toLowerCase().includes(file)) return false;
      const text = words.length > 0 ? textOf(row) : "";
      if (!words.every((word) => text.includes(word))) return false;
      const values = facets.map(({ facet }) => facet.valuesOf(row));
      const unmet = facets.filter(({ chosen }, index) => !values[index].includes(chosen));
      facets.forEach((facet, index) => {
        if (unmet.some((other) => other !== facet)) return;
        for (const value of new Set(values[index])) facet.counts.set(value, (facet.counts.get(value) ?? 0) + 1);
      });
      return unmet.length === 0;
    });
    for (const { select, choices, counts } of facets) {
      select.classList.toggle("set", select.value !== "");
      choices.forEach(([value, name], index) => {
        const label = value ? `${name} (${counts.get(value) ?? 0})` : name;
        if (select.options[index].textContent !== label) fill(select.options[index], label);
      });
    }
    return kept;
  }
}

/** @param {Problem} row */
function textOf({ title, key, path, rule, theme, reason }) {
  return [title, key, path, rule, theme, reason].join(" ").toLowerCase();
}
