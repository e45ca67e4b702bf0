"""What failif adds to its agents' own time: an audit, against `xargs` running the same engine with no tools."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ..workspace import SPEC, BenchError, Ratio, Workspace

UNITS = 64
JOBS = 16
ENGINE = ["sh", str(Path(__file__).parents[1] / "one_second.sh")]


def measure(workspace: Workspace) -> Iterator[Ratio]:
    numbers = range(1, UNITS + 1)
    workspace.write(SPEC, "".join(f"- **FAIL IF** `R{number}` the owner is not checked.\n" for number in numbers))
    workspace.write(".github/failif.yml", "qualitative: false\n")
    workspace.write("app.py", "check_owner(user)\n")
    workspace.commit()

    units = "".join(f"unit-{number}\n" for number in numbers)
    true = shutil.which("true") or "/bin/true"
    _, bare = workspace.run(["xargs", f"-P{JOBS}", "-n1", *ENGINE], units, FAILIF_BIN=true)
    report, audited = workspace.audit(ENGINE, "--jobs", str(JOBS), "--rules-per-unit", "1")
    if report["usage"]["attempts"] != UNITS:
        raise BenchError(f"the audit made {report['usage']['attempts']} attempts, not {UNITS}")
    yield Ratio(audited / bare, 1.15, f"{UNITS} units at --jobs {JOBS} in {audited:.2f} s, xargs in {bare:.2f} s")
