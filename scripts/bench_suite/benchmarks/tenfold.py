"""Ten times the files, rules, findings or ledger entries, against the time and the memory of one time."""

import json
import shutil
from collections.abc import Callable, Iterator
from functools import partial

from .. import trees
from ..timing import FAIL, INCONCLUSIVE, Cost, failif, side_by_side
from ..workspace import SPEC, BenchError, Ratio, Workspace

Works = dict[str, Callable[[], Cost]]

# Every unit is planned, prompted, started, closed and judged, and no time goes to answering it.
GIVING_UP = ["--engine", "command", "--engine-command", "true", "--attempts", "1"]
LINES_PER_FILE = 100


def files(workspace: Workspace, count: int) -> Works:
    trees.grow(workspace, count)
    workspace.write(SPEC, trees.rules())
    workspace.commit()
    return {
        "check": partial(failif, workspace, "check"),
        "audit": partial(failif, workspace, "audit", *GIVING_UP, exits=INCONCLUSIVE),
    }


def rules(workspace: Workspace, count: int) -> Works:
    """Half are checks that each fail once, and half go to agents."""
    trees.grow(workspace, 1000)
    patterns, numbers = list(trees.FORBIDDEN), range(1, count // 2 + 1)
    checked = [trees.rule(number, f"{patterns[number % len(patterns)]}|<{number}>") for number in numbers]
    asked = [f"- **FAIL IF** `A{number}` the owner of record {number} is not checked.\n" for number in numbers]
    workspace.write(SPEC, "".join(checked + asked))
    workspace.write(".github/failif.yml", "qualitative: false\n")
    workspace.write("src/broken.txt", "".join(f"<{number}>\n" for number in numbers))
    workspace.commit()
    return {"audit": partial(failif, workspace, "audit", *GIVING_UP, exits=FAIL)}


def blockers(workspace: Workspace, count: int, reports_of_each: int) -> list[str]:
    """Writes a fragment with this many BLOCKERs and the files that it cites, and gives the flags that take it."""
    source = "".join(f"run_{line}(given)\n" for line in range(1, LINES_PER_FILE + 1))
    lines = []
    for number in range(count):
        path, line = f"src/part{number // LINES_PER_FILE}.py", number % LINES_PER_FILE + 1
        if line == 1:
            workspace.write(path, source)
        lines += [
            f"- BLOCKER: `{path}:{line}` `run_{(line - 1) // reports_of_each}` — it runs what it is given",
            f"  - Code: `run_{line}(given)`\n  - Path: request → run\n  - Reproduction: send a command → it runs",
        ]
    ending = ["- QUALITATIVE: done — every file", "<!-- END OF REPORT -->\n"]
    workspace.write("../fragments/audit-main.md", "\n".join(["VERDICT: FAIL", *lines, *ending]))
    workspace.commit()
    return ["--fragments", str(workspace.scratch / "fragments")]


def findings(workspace: Workspace, count: int) -> Works:
    """Half are a check's violations, and half are BLOCKERs, each reported twice."""
    workspace.write(SPEC, trees.rule(1, "given"))
    audit = partial(failif, workspace, "audit", *blockers(workspace, count // 2, 2), exits=FAIL)
    report = json.loads(audit("--format", "json").output)
    if len(report["findings"]) + len(report["rules"][0]["evidence"]) != count:
        raise BenchError(f"the audit does not have {count} findings")
    return {"audit": audit, "report": partial(failif, workspace, "report", "latest", "--format", "html", exits=FAIL)}


def entries(workspace: Workspace, count: int) -> Works:
    workspace.write(SPEC, trees.rule(1, "BACKDOOR"))
    run = str(workspace.scratch / "run")
    failif(workspace, "audit", "--out", run, *blockers(workspace, count, 1), exits=FAIL)

    def file_afresh() -> Cost:
        shutil.rmtree(workspace.scratch / ".local/state/failif/ledgers", ignore_errors=True)
        filed = failif(workspace, "ledger", "file", run, "--format", "json")
        if len(json.loads(filed.output)["opened"]) != count:
            raise BenchError(f"the ledger does not have {count} entries")
        return filed

    return {"ledger file": file_afresh, "audit": partial(failif, workspace, "audit", *GIVING_UP, exits=INCONCLUSIVE)}


def measure(workspace: Workspace) -> Iterator[Ratio]:
    for prepare, count in [(files, 10_000), (rules, 400), (findings, 2000), (entries, 1000)]:
        noun = prepare.__name__
        few, many = (prepare(workspace.beside(f"{size}-{noun}"), size) for size in (count, 10 * count))
        for command in few:
            one, ten = side_by_side(few[command], many[command], rounds=3)
            said = f"{command} with {count} and {10 * count} {noun}"
            yield Ratio(ten.seconds / one.seconds, 12, f"{said}: {one.seconds:.2f} s and {ten.seconds:.2f} s")
            yield Ratio(ten.megabytes / one.megabytes, 12, f"{said}: {one.megabytes:.0f} MB and {ten.megabytes:.0f} MB")
