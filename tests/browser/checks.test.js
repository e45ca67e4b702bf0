// What checks find, with no model.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { session } from "./support/session.js";

// They are joined here, so that this file holds no secret of a known shape.
const TOKEN = ["ghp", "Zk3Lw9XbT4q8Rv2NcY7mHd5Gs1JpA6uEo0Bf"].join("_");
const PARTNER = ["q8Zk2L", "w9XbT4vN"].join("");
let run;

const it = session((repo) => {
  ["docs", "audit-prompts", ".github"].forEach((name) =>
    fs.rmSync(path.join(repo.root, name), { recursive: true, force: true }),
  );
  repo.write(
    ".github/workflows/ci.yml",
    "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: make\n",
  );
  repo.write("notes/deploy.py", `REGION = "north"\nTOKEN = "${TOKEN}"\nOTHER_HALF = "${PARTNER}"\n`);
  repo.commit();
  run = JSON.parse(repo.failif(["audit", "--format=json"], 1)).run;
  repo.write("notes/deploy.py", "# Mended.\n");
});

test("a rule that warns says so, in its own words", async () => {
  await it.openNewest();
  await it.click("link", /^Rules/);
  const rule = it.page.getByRole("article").filter({ hasText: ".github/workflows/ci.yml" });
  await it.see("WARNS", rule);
  await it.see("permissions", rule.locator(".result"));
  assert.doesNotMatch(await rule.innerText(), /PASS|must not be here/);
  await it.check("rule-warns");
});

test("a file with a secret is shown as it was audited, masked, and is stored without it", async () => {
  await it.openNewest();
  await it.click("link", /notes\/\s*deploy\.py:2/);
  await it.see('TOKEN = "[secret:', it.page.locator(".line.selected"));
  await it.see('REGION = "north"', it.line(1));
  await it.check("secret");
  const files = fs.readdirSync(run, { recursive: true }).map((name) => path.join(run, name));
  const stored = files.filter((file) => fs.statSync(file).isFile()).map((file) => fs.readFileSync(file, "utf8"));
  assert.ok(!stored.some((text) => text.includes(TOKEN.slice(4)) || text.includes(PARTNER)));
});
