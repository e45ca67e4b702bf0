// Chromium from PATH, with nothing downloaded.

import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

export function launch() {
  const names = process.env.CHROMIUM ? [process.env.CHROMIUM] : ["google-chrome", "chromium", "chromium-browser"];
  const folders = process.env.PATH.split(path.delimiter);
  const executablePath = names
    .flatMap((name) => folders.map((folder) => path.resolve(folder, name)))
    .find(fs.existsSync);
  if (!executablePath) throw new Error("There is no Chromium on PATH; install it, or name it in CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
