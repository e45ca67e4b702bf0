// A page says PASS, or that nothing was found, only as far as the run has earned it.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { session } from "./support/session.js";

const it = session(() => []);

/** Returns the run's directory. */
function audit(status, ...flags) {
  return JSON.parse(it.repo.failif(["audit", ...it.repo.engine, "--ledger=none", "--format=json", ...flags], status))
    .run;
}

const verdict = () => it.page.locator(".verdict-word");
const absent = async (text) => assert.equal(await it.page.getByText(text).filter({ visible: true }).count(), 0);

test("a PASS of one rule is shown as partial wherever it stands", async () => {
  audit(0, "--rule=S3");
  for (const view of ["code", "runs"]) {
    await it.open(view);
    await it.see("PARTIAL PASS");
    await it.see("only a part (--rule S3)");
  }
  await it.openNewest();
  assert.equal(await verdict().innerText(), "PARTIAL PASS");
  await it.see(/Good for a release\s*no$/);
  await absent(/^PASS$|Nothing failed/);
  await it.check("run-partial");
  await it.click("link", /^Findings/);
  await it.see("This was not a full audit");
});

test("a run is judged again when the user comes back to it, and an error stands beside no verdict", async () => {
  const run = audit(0, "--rule=S3");
  await it.openNewest();
  const journals = path.join(run, "journals");
  fs.renameSync(journals, `${journals}.away`);
  await it.click("link", "Ledger", it.page.getByRole("banner"));
  await it.see("No open entries");
  await it.page.goBack();
  await it.see("INCONCLUSIVE", verdict());
  await it.see(`--run ${run}`);
  fs.renameSync(`${journals}.away`, journals);
  await it.refocus();
  await it.see("PASS", verdict());

  await it.page.evaluate(() => (location.hash = "#/run?run=gone"));
  await it.see("That run is gone");
  await absent("PASS");
});

test("the latest run is never an older one, nor one that was opened by hand", async () => {
  await it.open("code");
  await it.see("PASS");
  audit(1, "--rule=S5", "--no-judges");
  await it.refocus();
  await it.see("1 rule failed");

  // A newer run, which another machine might have made.
  const elsewhere = { ...it.repo.env, HOME: path.join(it.repo.scratch, "elsewhere") };
  const { env } = it.repo;
  it.repo.env = elsewhere;
  audit(0, "--rule=S3", "--out=../given");
  it.repo.env = env;
  await it.open("runs");
  await it.click("button", "Open an archive");
  await it.dialog.getByLabel(/^Archive/).fill("../given");
  await it.page.keyboard.press("Enter");
  await it.see("Anyone can write or seal a run");
  await it.check("run-opened");
  await it.open("code");
  await it.see("1 rule failed");
  await absent("PASS");
});

test("no findings are claimed of a run that did not finish", async () => {
  it.repo.instruct({ crash: true });
  audit(3);
  await it.openNewest();
  await it.see(/Good for a release\s*no$/);
  await it.click("link", /^Findings/);
  await it.see("has not done all of its work");
  await absent("No findings");
  await it.check("run-unfinished");
  await it.click("link", "Summary");
  await it.click("link", "1 not seen again");
  await it.see("has not shown that it is gone", it.details);
});

test("a refuted blocker, which still fails an audit, is listed as open", async () => {
  it.repo.instruct({ refute: true });
  audit(1, "--votes=1");
  await it.openNewest();
  await it.click("link", /^Findings/);
  await it.click("option", /An expired link/);
  await it.see("REFUTED", it.details);
});

test("a narrow list of runs still says what each was", async () => {
  await it.page.setViewportSize({ width: 420, height: 800 });
  await it.open("runs");
  assert.ok((await it.page.locator(".run .about").first().boundingBox()).width > 150);
  await it.check("narrow-runs");
});

test("a damaged run is listed, and no older one becomes the latest", async () => {
  audit(0, "--rule=S3");
  fs.writeFileSync(path.join(audit(1, "--rule=S5", "--no-judges"), "plan.json"), "{");
  await it.open("runs");
  await it.see("DAMAGED", it.page.locator("a.run").first());
  await it.click("link", /DAMAGED/);
  await it.see("is damaged; audit again", it.page.getByRole("alert"));
  await it.open("code");
  await it.see("Freshness");
  await absent("PASS");
});
