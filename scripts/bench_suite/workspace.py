"""A scratch repository with its own home and state directory, and what a benchmark reports."""

import json
import os
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SPEC = "docs/specs/security.md"


class BenchError(Exception):
    """The work was not done as intended, so no figure for it means anything."""


@dataclass(frozen=True)
class Ratio:
    value: float
    at_most: float
    of: str


class Workspace:
    def __init__(self, binary: Path, scratch: Path) -> None:
        self.binary = binary
        self.scratch = scratch
        self.root = scratch / "repo"
        self.root.mkdir()
        self.run(["git", "init", "-q"])
        # Packing in the background would compete with what is measured.
        self.run(["git", "config", "gc.auto", "0"])

    def beside(self, name: str) -> "Workspace":
        """Another repository, which shares nothing with this one."""
        (self.scratch / name).mkdir()
        return Workspace(self.binary, self.scratch / name)

    def write(self, path: str, text: str) -> None:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def commit(self) -> None:
        self.run(["git", "add", "-A"])
        self.run(["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "commit", "-qm", "bench"])

    def run(self, command: list[str], stdin: str = "", **variables: str) -> tuple[str, float]:
        """What it printed, and how many seconds it took. It must exit 0."""
        env = {"PATH": os.environ["PATH"], "HOME": str(self.scratch), "GIT_CONFIG_NOSYSTEM": "1", **variables}
        started = time.perf_counter()
        done = subprocess.run(command, cwd=self.root, env=env, input=stdin, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
        if done.returncode != 0:
            raise BenchError(f"{shlex.join(command)} exited {done.returncode}\n{done.stderr[-2000:]}")
        return done.stdout, seconds

    def audit(self, engine: list[str], *flags: str) -> tuple[Any, float]:
        """The report of an audit that must pass, and how many seconds it took."""
        command = [str(self.binary), "audit", "--format", "json", "--engine", "command"]
        report, seconds = self.run([*command, "--engine-command", shlex.join(engine), *flags])
        return json.loads(report), seconds
