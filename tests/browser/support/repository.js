// A scratch copy of the example service with two of its seeds applied, and the real failif run on it.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";

const PROJECT = path.resolve(import.meta.dirname, "../../..");
const FAILIF = path.resolve(process.env.FAILIF ?? path.join(PROJECT, "target/debug/failif"));
const SEEDS = ["expired-link-serves-attachments", "search-operator-precedence"];

export class Repository {
  scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "failif-browser-")));
  root = path.join(this.scratch, "notes");
  env = { PATH: process.env.PATH, HOME: this.scratch, TMPDIR: this.scratch, GIT_CONFIG_NOSYSTEM: "1" };
  engine = [
    "--engine=command",
    `--engine-command='${process.execPath}' '${import.meta.dirname}/engine.js' '${this.scratch}'`,
    "--attempts=1",
  ];

  constructor() {
    fs.cpSync(path.join(PROJECT, "docs/example"), this.root, { recursive: true });
    this.git("init", "-q", "-b", "main");
    SEEDS.forEach((seed) => this.git("apply", `canaries/${seed}.patch`));
    fs.rmSync(path.join(this.root, "canaries"), { recursive: true });
    this.commit();
  }

  /** A path starts from the root, so `../name` lies outside the tree. */
  write(name, text) {
    const file = path.join(this.root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }

  /** Leaves one rule, which a check decides, and no code. */
  clear() {
    this.git("rm", "-rq", ".");
    this.write(
      "docs/specs/security.md",
      "- FAIL IF `S1` it prints.\n  ```check\n  { files: shop/**, forbid: print }\n  ```\n",
    );
  }

  read(name) {
    return fs.readFileSync(path.join(this.root, name), "utf8");
  }

  lineOf(name, text) {
    return (
      this.read(name)
        .split("\n")
        .findIndex((line) => line.includes(text)) + 1
    );
  }

  git(...args) {
    const who = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"];
    return execFileSync("git", [...who, ...args], { cwd: this.root, env: this.env, encoding: "utf8" });
  }

  commit() {
    this.git("add", "-A");
    this.git("commit", "-qm", "test");
  }

  failif(args, status = 0) {
    const done = spawnSync(FAILIF, args, { cwd: this.root, env: this.env, encoding: "utf8", maxBuffer: 1 << 28 });
    if (done.status !== status)
      throw new Error(`failif ${args[0]} exited ${done.status}\n${done.stdout}${done.stderr}`);
    return done.stdout;
  }

  /** Resolves when it has ended. */
  start(args) {
    return once(spawn(FAILIF, args, { cwd: this.root, env: this.env, stdio: "ignore" }), "exit");
  }

  /** Runs a command as a user would who pasted it. */
  shell(command) {
    const env = { ...this.env, PATH: `${path.dirname(FAILIF)}${path.delimiter}${this.env.PATH}` };
    execFileSync("sh", ["-c", command], { cwd: this.root, env, stdio: "pipe" });
  }

  review(...args) {
    return this.failif(["review", "run", ...args, ...this.engine, "--yes", "--max-tokens=100000000"]);
  }

  /** Changes what the engine does from now on: see engine.js. */
  instruct(orders) {
    this.write("../orders.json", JSON.stringify(orders));
  }

  async serve(...args) {
    const options = { cwd: this.root, env: this.env, stdio: ["ignore", "pipe", "ignore"] };
    this.server = spawn(FAILIF, ["browse", "--port=0", "--no-open", ...args], options);
    for await (const line of readline.createInterface(this.server.stdout)) return line;
    throw new Error("failif browse ended without a URL");
  }

  async stop() {
    if (this.server?.kill("SIGINT")) await once(this.server, "exit");
  }

  async remove() {
    await this.stop();
    fs.rmSync(this.scratch, { recursive: true });
  }
}
