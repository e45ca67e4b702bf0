"""Sealed archives, to and from the stock `age` and `tar`."""

import json
import shutil
from pathlib import Path
from typing import Any

from interop_suite.install import InstallError
from interop_suite.scenario import Suite, expect
from interop_suite.workspace import Workspace


def install() -> dict[str, Path]:
    found = {name: shutil.which(name) for name in ("age", "age-keygen")}
    if not all(found.values()):
        raise InstallError("age is not on PATH; install your distribution's `age` package")
    return {name: Path(path) for name, path in found.items() if path}


def failing_run(work: Workspace) -> Path:
    work.commit({".github/workflows/x.yml": "on: push\njobs:\n  a:\n    steps:\n      - uses: some/action@v1\n"})
    work.run(["failif", "audit", "--out", str(work.scratch / "run")], {})
    return work.scratch / "run"


def expect_same_report(work: Workspace, run: Path, copy: Path) -> None:
    def report(path: Path) -> Any:
        return json.loads(work.run(["failif", "report", str(path), "--format", "json"], {}).stdout) | {"run": None}

    expect(report(run)["verdict"] == "FAIL", "the run was meant to fail")
    expect(report(copy) == report(run), "the opened run gives another report")


def age_opens_ours(work: Workspace) -> None:
    run = failing_run(work)
    key, sealed, plain, out = (work.scratch / name for name in ("key", "a.age", "a.tar", "out"))
    recipient = work.succeed("failif", "seal", "keygen", "--out", key)
    expect(work.succeed("age-keygen", "-y", key) == recipient, "age derives another recipient from the identity")
    work.succeed("failif", "seal", "close", run, "--recipient", recipient, "--out", sealed)
    work.succeed("age", "--decrypt", "--identity", key, "--output", plain, sealed)
    out.mkdir()
    work.succeed("tar", "-xf", plain, "-C", out)
    expect_same_report(work, run, out)


def we_open_theirs(work: Workspace) -> None:
    run = failing_run(work)
    key, sealed, plain, out = (work.scratch / name for name in ("key", "a.age", "a.tar", "out"))
    work.succeed("age-keygen", "-o", key)
    work.succeed("tar", "-cf", plain, "-C", run, ".")
    work.succeed("age", "--recipient", work.succeed("age-keygen", "-y", key), "--output", sealed, plain)
    work.succeed("failif", "seal", "open", sealed, "--identity", key, "--out", out)
    expect_same_report(work, run, out)


SUITE = Suite(
    install,
    {"age and tar open what failif sealed": age_opens_ours, "failif opens what tar and age made": we_open_theirs},
)
