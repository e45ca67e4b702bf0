// Runs as they begin, go on, stop and end, with the state directory behind a link.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { session } from "./support/session.js";

const it = session((repo) => {
  fs.mkdirSync(path.join(repo.scratch, "real-state"));
  fs.symlinkSync("real-state", path.join(repo.scratch, "state"));
  repo.env.XDG_STATE_HOME = path.join(repo.scratch, "state");
  return [...repo.engine, "--votes=1", "--jobs=1"];
});

const scan = (...flags) => ["scan", ...it.repo.engine, "--yes", "--max-tokens=100000000", "--format=json", ...flags];
const absent = async (text) => assert.equal(await it.page.getByText(text).filter({ visible: true }).count(), 0);

test("a running audit has no doubts, and the page sees it end", async () => {
  await it.open("runs");
  it.repo.instruct({ hang: true });
  const ended = it.repo.start(["audit", ...it.repo.engine, "--rule=S5", "--no-judges"]);
  await it.click("link", /RUNNING/);
  await it.see("This run is still going");
  await absent(/in doubt|\d+ doubts?/);
  await it.check("run-running");
  await it.click("link", "Runs");
  await it.see("RUNNING");
  it.repo.instruct({});
  await ended;
  await it.see("FAIL", it.page.locator("a.run"));
});

test("a scan of a change says so, and leaves the failed audit on the first page", async () => {
  it.repo.write("notes/bulk.py", `${it.repo.read("notes/bulk.py")}LIMIT = 1\n`);
  it.repo.failif(scan("--diff=HEAD", "--effort=low"));
  it.repo.git("checkout", "-q", "notes");
  await it.open("code");
  await it.page.getByRole("link", { name: /COMPLETE\s*Scan of the changes since HEAD/ }).waitFor();
  await it.page.getByRole("link", { name: /FAIL\s*Audit/ }).waitFor();
  await it.check("root-runs");
});

test("a scan starts once its cost is shown, has one bar that advances, resumes when it is retried, and opens", async () => {
  await it.open("code?folder=notes");
  await it.page.evaluate(() => {
    window.shares = [];
    const note = () => window.shares.push(...[...document.querySelectorAll("progress")].map(({ value }) => value));
    new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
  });
  const start = async () => {
    await it.dialog.getByRole("spinbutton").fill("100000000");
    await it.click("button", "Start");
  };
  it.repo.instruct({ readers: 1 });
  const runs = () => JSON.parse(it.repo.failif(["runs", "--format=json"])).runs.length;
  const before = runs();
  it.repo.write("../readers", "");
  await it.click("button", "Scan this subtree");
  await it.see("Tokens, about", it.dialog);
  assert.equal(runs(), before);
  await it.check("scan-cost");
  await start();
  await it.page.waitForFunction(() => window.shares.at(-1) > 0);
  assert.ok((await it.page.getByRole("progressbar").evaluate(({ value }) => value)) < 0.5);
  await it.click("button", "Cancel", it.details);
  await it.click("button", "Retry");
  await it.see(/It carries on: 1 of \d+ units are done/, it.dialog);
  await it.check("scan-resumed");

  const [first] = it.repo.read("../readers").split("\n");
  it.repo.write("../readers", "");
  it.repo.instruct({});
  await it.page.evaluate(() => (window.shares = []));
  await start();
  await it.see("done", it.details.locator(".badge"));
  assert.ok(!it.repo.read("../readers").split("\n").includes(first));
  const shares = await it.page.evaluate(() => window.shares);
  assert.deepEqual(
    shares,
    shares.toSorted((a, b) => a - b),
  );
  assert.ok(new Set(shares).size > 2 && shares.at(-1) < 1, `${shares}`);
  await it.click("link", "Open the scan");
  await it.see("Scan complete");
  await it.see("An expired link still serves attachments");
  await it.check("scan");
});

test("a waiver that is copied from a scan holds in the next", async () => {
  await it.click("link", /An expired link still serves attachments/);
  await it.click("button", "Copy a waiver");
  await it.see("Committing it discloses");
  const [config, waiver] = [it.repo.read(".github/failif.yml"), await it.clipboard()];
  it.repo.write(".github/failif.yml", `${config}waivers:\n${waiver.replaceAll("SAY WHY", "Known")}\n`);
  const { findings } = JSON.parse(it.repo.failif(scan("notes", "--effort=low", "--fail-on=BLOCKER")));
  assert.ok(findings.some(({ severity, waived }) => severity === "BLOCKER" && waived));
  it.repo.write(".github/failif.yml", config);
});

test("an engine that crashes is one doubt, with a command that carries the audit on", async () => {
  it.repo.instruct({ crash: true });
  const flags = ["--rule=S3", "--rule=S6", "--ledger=none", "--format=json"];
  const { doubts } = JSON.parse(it.repo.failif(["audit", ...it.repo.engine, ...flags], 3));
  assert.ok(doubts.length > 1);
  await it.openNewest();
  await it.see("more of the same cause");
  assert.equal(await it.page.getByRole("article").count(), 1);
  await it.check("run-crashed");
  it.repo.instruct({});
  it.repo.shell(await it.page.getByRole("article").locator(".command code").innerText());
  await it.see("PASS", it.page.locator(".verdict-word"));
});
