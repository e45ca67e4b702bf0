"""The peak memory of sealing a run of one gigabyte, against its size."""

import os
import subprocess
import sys
from collections.abc import Iterator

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
    sealing = subprocess.Popen(command, env={"ANTHROPIC_API_KEY": KEY}, stdout=subprocess.DEVNULL)
    _, sealing.returncode, usage = os.wait4(sealing.pid, 0)
    if sealing.returncode != 0 or sealed.stat().st_size < MEGABYTES * 1e6:
        raise BenchError("the run was not sealed whole")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    yield Ratio(peak / MEGABYTES, 0.1, f"{MEGABYTES} MB sealed in {peak:.0f} MB of memory")
