"""The peak memory of sealing a run of one gigabyte, against its size."""

import os
from collections.abc import Iterator

from ..timing import cost
from ..workspace import BenchError, Ratio, Workspace

MEGABYTES = 1000
KEY = "made-up-key-that-must-be-redacted"


def measure(workspace: Workspace) -> Iterator[Ratio]:
    failif, run, sealed = str(workspace.binary), workspace.scratch / "run", workspace.scratch / "run.age"
    workspace.write("app.py", "x = 1\n")
    workspace.run([failif, "audit", "--out", str(run)])
    with (run / "transcript").open("wb") as transcript:
        for _ in range(MEGABYTES):
            transcript.write(KEY.encode() + os.urandom(1_000_000 - len(KEY)))
    recipient, _ = workspace.run([failif, "seal", "keygen", "--out", str(workspace.scratch / "key")])

    command = [failif, "seal", "close", str(run), "--recipient", recipient.strip(), "--out", str(sealed)]
    peak = cost(workspace, command, ANTHROPIC_API_KEY=KEY).megabytes
    if sealed.stat().st_size < MEGABYTES * 1e6:
        raise BenchError("the run was not sealed whole")
    yield Ratio(peak / MEGABYTES, 0.1, f"{MEGABYTES} MB sealed in {peak:.0f} MB of memory")
