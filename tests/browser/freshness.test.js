// A review is called fresh, and drawn at lines, only while that is known to be so.

import assert from "node:assert/strict";
import { test } from "node:test";
import { session } from "./support/session.js";

const SHARES = "notes/shares.py";
const STANDARD = ".quality/inputs/own.md";

const it = session((repo) => {
  for (let index = 0; index < 26; index++) repo.write(`many/${index}.py`, `x = ${index}\n`);
  repo.review("--level=file", "--kind=security", `--path={${SHARES},many/*}`);
});

test("an edited file is not marked by the reviews from before, however late the new ones come", async () => {
  await it.open(`code?path=${SHARES}`);
  await it.page.locator(".marker a").first().waitFor();
  let release;
  const released = new Promise((resolve) => (release = resolve));
  await it.page.route(/api\/subject/, (route) => released.then(() => route.continue()));
  const text = it.repo.read(SHARES);
  it.repo.write(SHARES, `# One line more.\n${text}`);
  await it.row(/^shares\.py.*security: stale/).waitFor();
  await it.see("One line more", it.line(1));
  await it.page.waitForTimeout(500);
  const [marks, said] = [await it.page.locator(".marker a, .range").count(), await it.details.innerText()];
  release();
  assert.equal(marks, 0);
  assert.doesNotMatch(said, /fresh/);
  await it.see("2 findings when it was reviewed");
  it.repo.write(SHARES, text);
  await it.page.locator(".marker a").first().waitFor();
});

test("a late answer from before an edit does not make a row fresh again", async () => {
  let hold;
  const held = new Promise((resolve) => (hold = resolve));
  const delay = async (route) => hold([route, await route.fetch()]);
  await it.page.route(/marks\?path=many/, delay, { times: 1 });
  await it.open("code?path=many/0.py");
  const [route, response] = await held;
  it.repo.write("many/0.py", "x = 'edited'\n");
  const stale = it.row(/^0\.py.*security: stale/);
  await stale.waitFor();
  await it.page.waitForTimeout(1500);
  await route.fulfill({ response });
  await it.page.waitForTimeout(500);
  assert.equal(await stale.count(), 1);
});

test("a list of grades that is cut short says so", async () => {
  await it.open("code?folder=many");
  await it.see("A file that is not listed may have findings too");
});

test("a fresh review says when the standards have changed, or cannot be read", async () => {
  await it.open(`code?path=${SHARES}`);
  const head = "schemaVersion: 1\nid: own.rule\nversion: '1'\ntitle: Own\nenabled: true\npriority: 800";
  const applies = "appliesTo: { kinds: [security], levels: [file], technologies: [any], paths: ['notes/**'] }";
  it.repo.write(STANDARD, `---\n${head}\n${applies}\n---\nName the owner.\n`);
  await it.see("inputs stale", it.details);
  await it.page.getByRole("link", { name: /security: fresh, inputs stale/ }).waitFor();
  await it.check("inputs-stale");
  it.repo.write(STANDARD, "---\nid: own.rule\n---\n");
  await it.see("The standards cannot be read", it.details);
});
