// A finding is shown at the code, whichever unit's review holds it.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { session } from "./support/session.js";

const SHARES = "notes/shares.py";
const TITLE = "An expired link still serves attachments";

const it = session((repo) => void repo.review("--level=function", "--kind=security", `--path=${SHARES}`));

test("a function's finding is shown with its file, at its line while the file is as it was", async () => {
  await it.open(`code?path=${SHARES}&kind=security`);
  await it.see("In this file, from other reviews", it.details);
  await it.page.locator(".marker a").first().waitFor();
  await it.check("other-findings");
  await it.details.getByRole("link", { name: TITLE }).click();
  await it.see("Add AND expires > ? to the query", it.details);

  await it.open(`code?path=${SHARES}&kind=security`);
  it.repo.write(SHARES, `# One line more.\n${it.repo.read(SHARES)}`);
  await it.see("One line more", it.line(1));
  await it.see(/shared_attachment fresh/, it.details);
  assert.equal(await it.page.locator(".marker a, .range").count(), 0);
});

test("the grave finding of a unit that is gone is among the diagnostics", async () => {
  await it.open("diagnostics");
  fs.renameSync(path.join(it.repo.root, SHARES), path.join(it.repo.root, "notes/links.py"));
  await it.see("Grave findings that no review shows");
  await it.see(TITLE);
  await it.check("loose-findings");
});
