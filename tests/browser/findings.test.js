import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { session } from "./support/session.js";
import { route, writeShop } from "./support/shop.js";

const MARKUP = "<img src=x onerror=alert(1)> **--undo** `x`";
const ROUTES = 60;
const MENDED = [3, 4];

const it = session((repo) => {
  repo.clear();
  writeShop(repo, ROUTES - 2);
  repo.commit();
  audit(repo);
  writeShop(repo, ROUTES, MENDED);
  repo.write("shop/debug.py", "print(1)\nprint(2)\n");
  repo.commit();
  audit(repo);
});

function audit(repo, status = 1) {
  return repo.failif(["audit", ...repo.engine, "--no-judges", "--format=json"], status);
}

const rows = () => it.page.getByRole("listbox").getByRole("option");
const filter = (name) => it.page.getByLabel(name, { exact: true });
const press = (key) => it.page.keyboard.press(key);
const saved = (text) => it.see(text, it.page.locator(".toast"));
const listed = (text) => it.see(new RegExp(`^${text} findings?$`), it.page.locator(".finding-list .pane-head"));

async function openFindings() {
  await it.openNewest();
  await it.click("link", /^Findings/);
  await it.details.getByRole("article").waitFor();
}

test("the summary says what is new and gone, and has one line for each theme", async () => {
  await it.openNewest();
  await it.see(/Since the run of .*: 4 new, 56 still open, 2 gone\./);
  assert.ok((await it.page.locator(".overview a").count()) < 10);
  await it.check("overview");
  await it.click("link", /access check.*24 places in 6 files/);
  await listed("24 of 60");
  await it.page.goBack();
  await it.click("link", "2 gone");
  await it.click("option", route(MENDED[1]).title);
  assert.equal(await rows().count(), MENDED.length);
  await it.see("and it is gone", it.details);
});

test("the list is compact, and its filters are in the URL", async () => {
  await openFindings();
  await listed("60");
  assert.ok((await rows().count()) < 30);
  assert.match(await rows().first().innerText(), /FAIL\s+new\s+S1/);
  await filter("Severity").selectOption("BLOCKER");
  await listed("38 of 60");
  await filter("Change").selectOption({ label: "New (2)" });
  await listed("2 of 60");
  await filter("Change").selectOption("");
  await filter("Rule or kind").selectOption("query injection");
  await listed("12 of 60");
  await filter("File").fill("routes/invoices");
  await listed("2 of 60");
  await it.page.waitForURL(/file=routes/);
  await it.page.reload();
  await listed("2 of 60");
  await filter("Words or key").fill("no such words");
  await it.see("Nothing matches");
  await it.click("button", "Show everything");
  await listed("60");
});

test("a finding's path is followed from its source to its sink, at the code", async () => {
  await openFindings();
  await filter("Rule or kind").selectOption("query injection");
  await it.see("store.search", it.page.locator(".line.selected"));
  await it.see("1 · source", it.page.locator(".code"));
  await it.click("link", /^source shop\/routes/, it.details);
  await it.see("request.args", it.page.locator(".line.selected"));
  await it.page.getByRole("listbox").focus();
  await press("Space");
  await it.see("1 selected");
  await press("ArrowRight");
  await press("ArrowRight");
  await it.see(route(2).sink, it.page.locator(".line.selected"));
  await it.see("3 · sink", it.page.locator(".line.selected"));
  await it.check("findings-path");
});

test("Back returns to the same place in a list", async () => {
  await openFindings();
  await press("End");
  await it.see("error shows", it.details);
  const last = await it.page.locator(".finding.current").innerText();
  await it.click("link", "Rules");
  await it.page.getByRole("article", { name: "Rule S1" }).waitFor();
  await it.page.goBack();
  await it.see("error shows", it.page.locator(".finding.current"));
  assert.equal(await it.page.locator(".finding.current").innerText(), last);

  await it.page.setViewportSize({ width: 1440, height: 300 });
  await it.click("link", "Rules");
  const citation = it.page.getByRole("link", { name: "shop/debug.py:2" });
  await citation.scrollIntoViewIfNeeded();
  const before = await citation.boundingBox();
  assert.ok(await it.page.getByRole("region", { name: "Page of the run" }).evaluate((page) => page.scrollTop > 0));
  await citation.click();
  await it.see("print(2)", it.page.locator(".line.selected"));
  await it.page.goBack();
  await it.see("FAIL IF", it.page.getByRole("region", { name: "Page of the run" }));
  assert.deepEqual(await citation.boundingBox(), before);
  await it.page.setViewportSize({ width: 1440, height: 860 });
});

test("a file's badges count each severity, and its pane keeps findings apart from evidence", async () => {
  await it.openNewest();
  await it.row(/^shop, folder, 38 blockers, 11 warnings, 11 notes/).click();
  await it.row(/^routes, folder/).click();
  const file = it.row(/^invoices_1\.py, file, 6 blockers, 2 warnings, 2 notes/);
  assert.deepEqual(await file.locator(".badge").allInnerTexts(), ["6", "2", "2"]);
  await file.click();
  const others = it.page.getByRole("group", { name: "Other findings in this file" }).getByRole("link");
  await others.first().waitFor();
  assert.equal(await others.count(), 9);
  await it.check("findings-file");
});

test("a decision by key is kept with its reason as text, covers one finding, and can be taken back", async () => {
  await openFindings();
  await filter("Rule or kind").selectOption("an open redirect");
  await listed("11 of 60");
  await it.page.getByRole("listbox").focus();
  await press("f");
  await it.dialog.getByLabel("Reason").fill(MARKUP);
  await it.check("triage");
  await press("Enter");
  await saved("False positive: 1 finding.");
  await listed("10 of 60");
  // The next one is shown, and is offered the same reason.
  await press("f");
  assert.equal(await it.dialog.getByLabel("Reason").inputValue(), MARKUP);
  await press("Enter");
  await listed("9 of 60");
  await press("u");
  await saved("Took back the triage of 1 finding.");
  await listed("10 of 60");

  await filter("Triage").selectOption({ label: "False positive (1)" });
  await it.page.waitForURL(/triage=false/);
  await it.page.reload();
  await it.see(MARKUP, it.details);
  assert.equal(await it.page.locator("main img").count(), 0);
  await it.check("triaged");
  await press("u");
  await saved("Took back the triage of 1 finding.");
  await it.see("Nothing matches");
  await it.page.getByText(/^saving/).waitFor({ state: "detached" });
});

test("a decision that the ledger refuses is said to be, and its finding comes back", async (context) => {
  await openFindings();
  const ledgers = path.join(it.repo.scratch, ".local/state/failif/ledgers");
  const [ledger] = fs.readdirSync(ledgers).map((name) => path.join(ledgers, name));
  const whole = fs.readFileSync(ledger);
  context.after(() => fs.writeFileSync(ledger, whole));
  fs.appendFileSync(ledger, "damaged\n");
  await it.click("button", "By design", it.details);
  await it.dialog.getByLabel("Reason").fill("It is a script.");
  await press("Enter");
  await it.see(/was not saved.*is damaged/, it.page.getByRole("alert"));
  await listed("60");
  await it.check("triage-refused");
});

test("an entry of the ledger opens at its line, after a move too, and leaves the page when it is closed", async () => {
  const { path: file, fault, title } = route(12);
  await it.open(`ledger?file=${file}&rule=query injection`);
  await it.see(fault, it.page.locator(".line.selected"));
  await it.see(title, it.details);
  await it.check("ledger");

  const text = it.repo.read(file);
  it.repo.git("mv", file, "shop/moved.py");
  it.repo.write("shop/moved.py", `# Moved.\n\n${text}`);
  it.repo.commit();
  await it.see(`shop/moved.py:${it.repo.lineOf("shop/moved.py", fault)}`, it.details);
  await it.see(fault, it.line(it.repo.lineOf("shop/moved.py", fault)).and(it.page.locator(".selected")));
  it.repo.git("reset", "-q", "--hard", "HEAD~1");

  await it.open(`ledger?file=${route(MENDED[0]).path}&rule=an open redirect`);
  await it.see("This file no longer has the code that the entry quotes.");
  const key = await it.details.locator(".buttons code").innerText();
  assert.equal(await rows().count(), 2);
  it.repo.failif(["ledger", "close", key]);
  await listed("1 of \\d+");
});

test("everything is accepted at once, the next audit passes, and the chart shows it", async () => {
  await openFindings();
  await press("Control+a");
  await it.see("60 selected");
  await press("a");
  await it.dialog.getByLabel("Reason").fill("They were there before the gate.");
  await press("Enter");
  await saved("Accepted: 60 findings.");
  await it.page.reload();
  await it.see("Nothing is left to triage");
  await it.click("link", "Summary");
  await it.see("The triage of 60 findings has changed since this run.");
  await it.see("FAIL", it.page.locator(".verdict-word"));

  await it.click("link", "Runs");
  audit(it.repo, 0);
  const bars = it.page.getByRole("region", { name: "Open findings over time" }).getByRole("link");
  await it.see("nothing open", bars.nth(2));
  assert.deepEqual((await bars.allInnerTexts()).map(parseFloat), [58, 60, 0]);
  await it.check("trend");
});
