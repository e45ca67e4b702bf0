// Drives the list of findings for `scripts/bench browse`: audits a service with as many faults as its argument says,
// and prints what it measured as JSON. Each time runs from a real key's event to the end of the first frame that
// shows its effect.

import { launch } from "./support/chromium.js";
import { Repository } from "./support/repository.js";
import { writeShop } from "./support/shop.js";

const [ROUNDS, DECISIONS] = [40, 20];
const findings = Number(process.argv[2]);
const seen = { list: [], filter: [], "next finding": [], triage: [], elements: 0 };

/** Runs in the page. The effect is a change to the text of what the selector finds. */
function arm(selector) {
  const text = () => [...document.querySelectorAll(selector)].map((it) => it.offsetParent && it.textContent).join();
  const before = text();
  window.took = new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${selector} never changed from ${before}`)), 20_000);
    const watch = ({ timeStamp }) => {
      const afterPaint = () => setTimeout(() => resolve(performance.now() - timeStamp));
      const look = () => (text() !== before ? afterPaint() : requestAnimationFrame(look));
      requestAnimationFrame(look);
    };
    addEventListener("keydown", watch, { once: true, capture: true });
  });
}

async function measure(page, url) {
  const time = async (key, selector) => {
    await page.evaluate(arm, selector);
    await page.keyboard.press(key);
    const took = await page.evaluate(() => window.took);
    seen.elements = Math.max(seen.elements, await page.evaluate(() => document.querySelectorAll("*").length));
    return took;
  };
  const [tally, current] = [".finding-list [role=status]", ".finding.current"];
  await page.goto(url);
  await page.getByText(`Work through ${findings.toLocaleString("en")} findings`).waitFor();
  await page.getByText("Live", { exact: true }).waitFor();

  for (let round = 0; round < ROUNDS; round++) {
    await page.getByRole("link", { name: "Summary" }).click();
    await page.getByRole("link", { name: /^Findings/ }).focus();
    seen.list.push(await time("Enter", ".finding-rows .finding"));
    for (const key of ["End", "PageUp", "ArrowUp", "Home"]) seen["next finding"].push(await time(key, current));
    await page.getByLabel("Severity").focus();
    for (const key of ["ArrowDown", "ArrowDown", "Home"]) seen.filter.push(await time(key, tally));
    await page.getByLabel("Words or key").focus();
    for (const key of ["q", "Backspace"]) seen.filter.push(await time(key, tally));
  }
  await page.getByRole("listbox").focus();
  for (let round = 0; round < DECISIONS; round++) {
    await page.keyboard.press("f");
    await page.keyboard.type("Measured.");
    seen.triage.push(await time("Enter", tally));
  }
  await page.getByText(/^saving/).waitFor({ state: "detached" });
}

const repo = new Repository();
const browser = await launch();
try {
  repo.clear();
  writeShop(repo, findings);
  repo.commit();
  repo.failif(["audit", ...repo.engine, "--no-judges", "--yes"], 1);
  const page = await browser.newPage({ viewport: { width: 1440, height: 860 } });
  page.setDefaultTimeout(120_000);
  await measure(page, await repo.serve("--run=latest"));
} finally {
  await browser.close();
  await repo.remove();
}
console.log(JSON.stringify(seen));
