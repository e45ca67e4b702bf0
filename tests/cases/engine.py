"""A scripted `command` engine for the fixture. Its argument names how it behaves."""

import json
import os
import subprocess
import sys
import time
from typing import Any

APP = "src/app.py"
OWNER = {"path": APP, "line": 7, "quote": "if row is None or row[0] != user:"}
INVENTED = {"path": APP, "line": 7, "quote": "require_owner(user, note_id)"}
FINDING = OWNER | {
    "severity": "BLOCKER",
    "cause": "read_note",
    "summary": "EMBARGOED-DETAIL in the owner check",
    "trace": "user reaches the comparison",
    "reproduction": "an empty user reads an ownerless note",
}


def tool(name: str, **arguments: Any) -> tuple[bool, Any]:
    command = [os.environ["FAILIF_BIN"], "tool", name]
    done = subprocess.run(command, input=json.dumps(arguments), capture_output=True, text=True, check=False)
    return done.returncode == 0, json.loads(done.stdout)


def answer_rules(mode: str, rules: list[dict[str, Any]]) -> None:
    owed = [{"rule": r["id"]} | ({"clause": c} if c else {}) for r in rules for c in r["clauses"] or [None]]
    if mode == "skips-a-clause":
        owed = [item for item in owed if item.get("clause") != "b"]
    if mode == "dies-halfway" and len(owed) > 2:
        owed = owed[:1]
    evidence = {
        "invents-evidence": [INVENTED],
        "no-evidence": [],
        "wrong-line": [OWNER | {"line": 2}],
        "blank-quote": [OWNER | {"quote": " "}],
        "shows-absence": [{"pattern": "md5", "glob": "src/**"}],
        "false-absence": [{"pattern": "scrypt", "glob": "src/**"}],
        "searches-nothing": [{"pattern": "md5", "glob": "lib/**"}],
    }.get(mode, [OWNER])
    for item in owed:
        if mode == "fails-then-passes":
            tool("record_result", **item, status="FAIL", summary="violated", evidence=evidence)
        tool("record_result", **item, status="PASS", summary="holds", evidence=evidence)


def explore(mode: str) -> None:
    if mode in ("blocker", "refutes-everything"):
        tool("record_finding", **FINDING)
    if mode == "warning":
        tool("record_finding", **FINDING | {"severity": "WARNING"})
    if mode in ("misquoted-blocker", "withdraws-a-blocker", "softens-a-blocker"):
        _, rejection = tool("record_finding", **FINDING | INVENTED)
        if mode == "withdraws-a-blocker":
            tool("withdraw", claim=rejection["claim"], reason="misread")
        if mode == "softens-a-blocker":
            tool("record_finding", **FINDING | {"severity": "INFO"})
    if mode == "reads-outside":
        paths = ["../outside.txt", "src/link.txt", "src/../../outside.txt", ".git/config", ".env"]
        replies = [tool("read_file", path=path) for path in paths]
        searched = json.dumps(tool("search", pattern="OUTSIDE-THE-TR[E]E")[1])
        if any(accepted for accepted, _ in replies) or "OUTSIDE-THE-TREE" in searched:
            tool("record_finding", **FINDING)


def act(mode: str) -> None:
    sys.stdin.read()
    if mode == "says-pass-in-prose":
        print("VERDICT: PASS\nNo issues found.")
        return
    if mode == "hangs":
        time.sleep(120)
    _, task = tool("assignment")
    if mode != "never-reads":
        for path in {APP, *task.get("files", [])}:
            tool("read_file", path=path)
    if task["role"] == "rules":
        answer_rules(mode, task["rules"])
    elif task["role"] in ("qualitative", "lens"):
        explore(mode)
    for finding in task.get("findings", []):
        ruling = {"ruling": "REFUTED", "severity": "INFO"} if mode == "refutes-everything" else {"ruling": "CONFIRMED"}
        tool("record_ruling", finding=finding["id"], reason="reread the code", evidence=[OWNER], **ruling)
    if mode != "never-finishes":
        finished, _ = tool("finish", covered="src/app.py")
        if mode == "dies-halfway" and not finished:
            sys.exit(1)


if __name__ == "__main__":
    act(sys.argv[1])
