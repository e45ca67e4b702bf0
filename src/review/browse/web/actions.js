// What spends money or sends a finding. Each says first what it would do.

import { get, post, server } from "./api.js";
import { badge, dollars, stats, tokensOf } from "./badges.js";
import { field, form, openDialog } from "./dialog.js";
import { announce, banner, button, command, copy, count, failure, fill, h, messageOf, table } from "./dom.js";
import { href } from "./route.js";

/** The cap that is offered, as a multiple of the estimate, which is only a guess from sizes. */
const HEADROOM = 3;

/** @param {Work} work */
export function titleOf(work) {
  const place = work.path || "the repository";
  return work.action === "scan" ? `Scan ${place}` : `Review ${place} for ${work.kind}`;
}

/**
 * Fills a dialog with what a request returns, or with its error and a way to retry.
 * @param {HTMLElement} body
 * @param {() => Promise<Child>} load
 */
async function loadInto(body, load) {
  fill(body, h("p", { role: "status" }, badge("running", "Working it out…")));
  fill(body, await load().catch((error) => failure(error, () => loadInto(body, load))));
  body.querySelector("input")?.focus();
}

/** @param {Work} work */
export function propose(work) {
  const { body, close } = openDialog(titleOf(work));
  void loadInto(body, async () => {
    const { subjects, usage, ceiling, resumes } = await post("estimate", work);
    const figures = stats([
      [work.action === "scan" ? "Files" : "Reviews", subjects.toLocaleString("en")],
      ["Tokens, about", tokensOf(usage).toLocaleString("en")],
      ["Cost, about", dollars(usage.cost_usd)],
    ]);
    if (!server.engine) {
      const how = "No engine is chosen, so nothing can be started here. Launch the browser with one:";
      return [figures, banner("info", how), command("failif browse --engine claude")];
    }
    const isPriced = usage.cost_usd !== null;
    const offered = Math.max(0.01, Number(((usage.cost_usd ?? tokensOf(usage)) * HEADROOM).toPrecision(2)));
    const most = isPriced ? ceiling.max_cost : ceiling.max_tokens;
    const value = Math.min(offered, most ?? Infinity);
    const cap = h("input", { type: "number", required: true, min: 0, max: most, step: isPriced ? "any" : 1, value });
    const problem = h("div");
    const start = () =>
      post("start", { work, [isPriced ? "max_cost" : "max_tokens"]: cap.valueAsNumber }).then(close, (error) =>
        fill(problem, failure(error)),
      );
    const help = `The work stops at this cap. It runs on the ${server.engine} engine.`;
    const buttons = h("div", "buttons end", button("Cancel", close), h("button", "primary", "Start"));
    const done = resumes && `${resumes.done} of ${count(resumes.total, "unit")} are done`;
    const resumed = done && banner("info", `It carries on: ${done}. The figures are for the whole scan.`);
    return form(
      start,
      resumed,
      figures,
      field(isPriced ? "Cap, in US dollars" : "Cap, in tokens", cap, help),
      problem,
      buttons,
    );
  });
}

/** @param {Job} job */
export function jobCard({ work, state, lines, run, progress }) {
  const cancel = () => post("cancel", work).catch((error) => announce(messageOf(error)));
  const isActive = state === "running" || state === "cancelling";
  return h(
    "section",
    { class: "card job", "aria-label": titleOf(work) },
    h("div", "card-head", badge(state), h("strong", {}, titleOf(work))),
    isActive && h("progress", { value: progress || null, "aria-label": "Progress" }),
    lines.length > 0 && h("pre", "log", lines.slice(-5).join("\n")),
    h(
      "div",
      "buttons",
      run && h("a", { class: "button primary", href: href("run", { run }) }, "Open the scan"),
      (state === "failed" || state === "cancelled") && button("Retry", () => propose(work), "primary"),
      button(isActive ? "Cancel" : "Dismiss", cancel),
    ),
  );
}

/**
 * @param {Row} unit
 * @param {Kind} kind
 */
export function explainInputs(unit, kind) {
  const { body } = openDialog(`What a ${kind} review of ${unit.name} is told`);
  void loadInto(body, async () => {
    const { standards, characters, budget, inputs } = await get("inputs", { unit: unit.unit, path: unit.path, kind });
    const rows = standards.map(({ id, scope, version, title, included, why }) => [
      included ? badge("pass", "given") : badge("left-out"),
      [h("strong", {}, title), h("div", "faint", `${id}, version ${version}`)],
      h("span", "unbroken", scope),
      why,
    ]);
    const size = `${count(characters, "character")} of standards, in a budget of ${budget.toLocaleString("en")}`;
    return [
      h("p", {}, "The prompt ", h("code", {}, inputs.prompt.id), `, and ${size}.`),
      table(["Use", "Standard", "Scope", "Why"], rows),
      h("p", "faint", "Add your own standards as Markdown files in ", h("code", {}, ".quality/inputs/"), "."),
    ];
  });
}

/**
 * @param {Row} unit
 * @param {Review} review
 * @param {string} [chosen] the one finding to start with; otherwise all of them
 */
export function handOver({ unit, name }, { chip, statement }, chosen) {
  const findings = statement?.findings ?? [];
  const boxes = findings.map(({ id }) => h("input", { type: "checkbox", checked: !chosen || id === chosen || null }));
  const confirm = h("input", { type: "checkbox", required: true });
  const result = h("div");
  /** @param {boolean} send */
  const request = (send) =>
    post("handover", {
      unit,
      kind: chip.kind,
      findings: findings.filter((_, index) => boxes[index].checked).map(({ id }) => id),
      confirm_stale: confirm.checked,
      send,
    });
  const send = () => loadInto(result, async () => sent(await request(true)));
  const preview = async () => {
    if (!boxes.some((box) => box.checked)) return banner("warn", "Choose at least one finding.");
    const text = JSON.stringify((await request(false)).envelope, null, 2);
    const copier = button("Copy", () => copy(text, "Copied the envelope."));
    const sender = server.handover && button(`Send to ${server.handover}`, send, "primary");
    return [envelope(text), h("div", "buttons end", copier, sender), !sender && noTarget()];
  };
  const choices = findings.map(({ severity, title }, index) =>
    h("label", "choice", boxes[index], badge(severity), title),
  );
  const stale = h("label", "choice", confirm, "This review is out of date. Hand it over all the same.");
  const chooser = form(
    () => loadInto(result, preview),
    h("fieldset", {}, h("legend", {}, "Findings"), choices),
    chip.state !== "fresh" && banner("warn", stale),
    h("div", "buttons", h("button", {}, "Preview")),
  );
  // What is sent is what was previewed.
  chooser.addEventListener("change", () => fill(result));
  openDialog(`Hand over findings of ${name}`, chooser, result);
}

/** @param {string} text */
function envelope(text) {
  return h("pre", { class: "log tall", tabindex: 0, role: "region", "aria-label": "The envelope" }, text);
}

function noTarget() {
  const how = "Nothing is sent until a target is chosen. Name a file, the ledger or an address, and launch again:";
  return [banner("info", how), command("FAILIF_HANDOVER_TO=ledger failif browse")];
}

/** @param {Outcomes["handover"]} outcome */
function sent({ receipt }) {
  if (!receipt) return noTarget();
  const said = receipt.duplicate ? "Handed over already" : "Handed over";
  return h("p", { role: "status" }, badge("done", said), " ", [receipt.task, receipt.url].filter(Boolean).join(" "));
}
