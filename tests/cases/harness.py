"""Runs failif on a scratch copy of the fixture and compares what it says with a case's right answer."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
STATUS = {"PASS": 0, "FAIL": 1, "ERROR": 2, "INCONCLUSIVE": 3}
SPEC = "docs/specs/security.md"
MARK = "- QUALITATIVE: done"
FRAGMENT = f"""VERDICT: PASS

- PASS: S1 — the owner is compared: src/app.py:7
- PASS: S2.a — parameters are bound: src/app.py:6
- PASS: S2.b — scrypt is used: src/app.py:13
{MARK} — all of src

<!-- END OF REPORT -->
"""
Case = dict[str, Any]


class Repo:
    """A git repository holding the fixture, with its own home and state directory."""

    def __init__(self, binary: str, scratch: Path, fixture: bool) -> None:
        self.binary, self.scratch, self.root = binary, scratch, scratch / "repo"
        (scratch / "home").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "FAILIF_OSV": "none",
            "HOME": str(scratch / "home"),
            "XDG_STATE_HOME": str(scratch / "state"),
            "LANG": "C.UTF-8",
        }
        self.root.mkdir()
        for source in (HERE / "fixture").rglob("*") if fixture else []:
            if source.is_file():
                self.write(str(source.relative_to(HERE / "fixture")), source.read_bytes())
        self.git("init", "-q", "-b", "main")

    def write(self, path: str, content: str | bytes) -> None:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)

    def git(self, *args: str) -> str:
        who = ["-c", "user.name=cases", "-c", "user.email=cases@example.invalid"]
        done = subprocess.run(["git", *who, *args], cwd=self.root, env=self.env, check=True, capture_output=True)
        return done.stdout.decode()

    def commit(self) -> None:
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "case")

    def failif(self, *args: str, timeout: float = 30, **env: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.binary, *args],
            cwd=self.root,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )


@contextmanager
def repo(binary: str, fixture: bool = True) -> Iterator[Repo]:
    scratch = Path(tempfile.mkdtemp(prefix="failif-case-"))
    try:
        yield Repo(binary, scratch, fixture)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def engine(*argv: str, script: Path = HERE / "engine.py") -> list[str]:
    return ["--engine", "command", "--engine-command", shlex.join([sys.executable, "-B", str(script), *argv])]


def saved_as(text: str, form: str | None) -> bytes:
    text = re.sub(r"<in (\d+) days>", lambda days: str(date.today() + timedelta(int(days[1]))), text)
    if form == "windows":
        return text.replace("\n", "\r\n").encode("utf-8-sig")
    return text.encode(form or "utf-8")


def arrange(case: Case, work: Repo) -> list[str]:
    """Writes the case's files and returns the arguments to run."""
    form = case.get("saved_as")
    args = case.get("args", [])
    if "spec" in case:
        work.write(SPEC, saved_as(case["spec"], form))
    if "check" in case:
        block = "".join(f"  {line}\n" for line in case["check"].splitlines())
        work.write(SPEC, f"# Security\n\n- **FAIL IF** `S1` the check fails.\n  ```check\n{block}  ```\n")
    for path, content in case.get("files", {}).items():
        work.write(path, saved_as(content, form))
    for path, target in case.get("links", {}).items():
        (work.scratch / "outside.txt").write_text("OUTSIDE-THE-TREE\n")
        (work.root / path).symlink_to(target)
    for path in case.get("remove", []):
        (work.root / path).unlink()
    work.commit()
    for path, content in case.get("uncommitted", {}).items():
        work.write(path, content)
    if "engine" in case:
        return ["audit", *engine(case["engine"]), *args]
    if "fragment" in case:
        text = FRAGMENT.replace(MARK, case["fragment"].get("add", "") + MARK)
        for old, new in case["fragment"].get("swap", []):
            assert old in text, f"{case['name']}: nothing to swap for {old!r}"
            text = text.replace(old, new)
        folder = work.scratch / "fragments"
        folder.mkdir()
        if not case["fragment"].get("absent"):
            (folder / "audit-main.md").write_bytes(saved_as(text, form))
        return ["audit", "--fragments", str(folder), *args]
    return [case.get("command", "rules" if "ids" in case else "check"), *args]


def judge(case: Case, done: subprocess.CompletedProcess[str]) -> str | None:
    """What is wrong with this answer, if anything."""
    allowed = case.get("expect", "PASS").split("|")
    got = next((name for name, code in STATUS.items() if code == done.returncode), f"exit {done.returncode}")
    said = done.stdout + done.stderr
    if got not in allowed:
        return f"wanted {' or '.join(allowed)}, got {got}: {done.stderr.strip()[-200:]}"
    if "says" in case and case["says"] not in said:
        return f"the output does not mention {case['says']!r}"
    if "hides" in case and case["hides"] in said:
        return f"the output shows {case['hides']!r}"
    if got == "ERROR":
        return None
    report = json.loads(done.stdout)
    if "ids" in case:
        ids = [rule["id"] for rule in report["rules"]]
        same = len(ids) == len(case["ids"]) and all(
            want in ("*", have) for want, have in zip(case["ids"], ids, strict=True)
        )
        return None if same else f"wanted rules {case['ids']}, got {ids}"
    if report["verdict"] != got:
        return f"exit status says {got}, the report says {report['verdict']}"
    if "eligible" in case and report["gate_eligible"] != case["eligible"]:
        return f"wanted gate_eligible to be {case['eligible']}"
    cited = [f"{e.get('path')}:{e.get('line')}" for rule in report["rules"] for e in rule["evidence"]]
    if "at" in case and case["at"] not in cited:
        return f"wanted evidence at {case['at']}, got {cited}"
    found = [f"{f['severity']} {f['path']}:{f['line']}" for f in report["findings"] if not f.get("duplicate_of")]
    if "findings" in case and sorted(found) != sorted(case["findings"]):
        return f"wanted findings {case['findings']}, got {found}"
    return None


def run_cases(binary: str, files: list[Path]) -> int:
    """Prints each wrong answer and a closing count; returns an exit status."""
    cases = [case for file in files for case in tomllib.loads(file.read_text())["case"]]
    failed = 0
    for case in cases:
        with repo(binary) as work:
            args = arrange(case, work)
            try:
                problem = judge(case, work.failif(*args, "--format", "json", **case.get("env", {})))
            except (subprocess.TimeoutExpired, json.JSONDecodeError, KeyError, TypeError) as error:
                problem = f"{type(error).__name__}: {error}"
        if problem:
            failed += 1
            print(f"wrong: {case['name']}: {problem}")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0
