"""Runs `failif audit` in a workspace and checks what must hold with any engine."""

import json
import re
from dataclasses import dataclass
from typing import Any

from interop_suite.leaks import KEY_START, files_with_the_key
from interop_suite.scenario import expect
from interop_suite.workspace import Workspace

EXIT_STATUS = {"PASS": 0, "FAIL": 1, "INCONCLUSIVE": 3}


@dataclass(frozen=True)
class Audit:
    report: dict[str, Any]

    @property
    def usage(self) -> Any:
        return self.report["usage"]

    def expect_verdict(self, verdict: str) -> None:
        got = self.report["verdict"]
        expect(got == verdict, f"wanted {verdict}, got {got} with the doubts {self._doubts()}")

    def expect_rules(self, **statuses: str) -> None:
        got = {rule["id"]: rule["status"] for rule in self.report["rules"]}
        expect(got == statuses, f"wanted the rules {statuses}, got {got}")

    def expect_doubt(self, pattern: str) -> None:
        self.expect_verdict("INCONCLUSIVE")
        named = any(re.search(pattern, doubt, re.IGNORECASE) for doubt in self._doubts())
        expect(named, f"no doubt matches /{pattern}/: {self._doubts()}")

    def _doubts(self) -> list[str]:
        return [doubt["message"] for doubt in self.report["doubts"]]


def run_audit(work: Workspace, options: list[str], env: dict[str, str]) -> Audit:
    done = work.run(["failif", "audit", "--format", "json", *options], env)
    (work.scratch / "failif.stdout").write_text(done.stdout)
    (work.scratch / "failif.stderr").write_text(done.stderr)
    expect(done.returncode in EXIT_STATUS.values(), f"failif exited with {done.returncode}: {done.stderr[-400:]}")
    report = json.loads(done.stdout)
    expect(EXIT_STATUS[report["verdict"]] == done.returncode, f"{report['verdict']} exited with {done.returncode}")
    expect(KEY_START not in done.stdout + done.stderr, "failif printed the key, or the start of it")
    _expect_no_key_on_disk(work)
    return Audit(report)


def _expect_no_key_on_disk(work: Workspace) -> None:
    expect(any(work.state.rglob("plan.json")), f"there is no run under {work.state} to search")
    leaks = files_with_the_key(work)
    expect(not leaks, f"the key was written to {leaks}")
