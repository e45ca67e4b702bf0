"""The peak memory of auditing a tree with a file of 2 GB, half code and half noise, against its size."""

import json
import random
from collections.abc import Iterator

from .. import trees
from ..timing import FAIL, failif
from ..workspace import SPEC, BenchError, Ratio, Workspace

MEGABYTES = 2000


def measure(workspace: Workspace) -> Iterator[Ratio]:
    workspace.write(SPEC, trees.rule(1, "BACKDOOR"))
    workspace.write(".github/failif.yml", "qualitative: false\nbaseline: true\n")
    workspace.write("src/app.py", "x = 1\n")
    workspace.commit()
    with (workspace.root / "src/dump").open("wb") as dump:
        for megabyte in b"".join(trees.texts())[:1_000_000], random.Random(1).randbytes(1_000_000):
            dump.writelines([megabyte] * (MEGABYTES // 2))
        dump.write(b"\nBACKDOOR\n")

    audit = failif(workspace, "audit", "--format", "json", exits=FAIL)
    if [rule["id"] for rule in json.loads(audit.output)["rules"] if rule["status"] != "PASS"] != ["R1"]:
        raise BenchError("the audit did not find just the file's last line")
    said = f"{MEGABYTES} MB hashed and searched in {audit.megabytes:.0f} MB of memory and {audit.seconds:.0f} s"
    yield Ratio(audit.megabytes / MEGABYTES, 0.1, said)
