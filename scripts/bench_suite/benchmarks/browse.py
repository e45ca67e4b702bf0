"""How quickly the browser's tree and code view answer on 100,000 files, and its list on 2,000 findings."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..workspace import BenchError, Ratio, Workspace

DRIVER = Path(__file__).resolve().parents[3] / "tests/browser"
FOLDERS, SUBFOLDERS, FILES = 40, 20, 100
WIDE = 20_000
SOURCES, SOURCE_BYTES = 40, 200_000
LARGE_BYTES = 20_000_000
FINDINGS = 2000

# In milliseconds, at the 95th percentile.
BUDGETS = {"expand": 50, "collapse": 50, "move": 50, "first text": 150}
FINDING_BUDGETS = {"list": 150, "filter": 50, "next finding": 50, "triage": 150}
LONGEST_FRAME = 200
MOST_ELEMENTS = 3000


def source(seed: int, size: int) -> str:
    function = 'def handle_{0}_{1}(request: Request) -> str:\n    # Step {1}.\n    return render("page", {1})\n\n'
    return "".join(function.format(seed, number) for number in range(size // 80))[:size]


def plant(workspace: Workspace) -> None:
    for number in range(FOLDERS * SUBFOLDERS * FILES):
        folder, subfolder = divmod(number // FILES, SUBFOLDERS)
        workspace.write(f"part{folder:02}/area{subfolder:02}/unit{number:05}.py", f"VALUE = {number}\n")
    for number in range(WIDE):
        workspace.write(f"wide/item{number:05}.py", f"ITEM = {number}\n")
    for number in range(SOURCES):
        workspace.write(f"big/source{number:02}.py", source(number, SOURCE_BYTES))
    workspace.write("large.py", source(SOURCES, LARGE_BYTES))
    workspace.commit()


def measure(workspace: Workspace) -> Iterator[Ratio]:
    if not (DRIVER / "node_modules").is_dir():
        raise BenchError("the browser's driver is not installed; run `npm ci --prefix tests/browser`")
    yield from measure_tree(workspace)
    yield from measure_findings(workspace)


def against(budgets: dict[str, int], seen: Any) -> Iterator[Ratio]:
    for name, budget in budgets.items():
        times = sorted(seen[name])
        median, high = times[len(times) // 2], times[len(times) * 95 // 100]
        figures = f"p50 {median:.0f} ms, p95 {high:.0f} ms, worst {times[-1]:.0f} ms of {len(times)}"
        yield Ratio(high / budget, 1, f"{name}: {figures}, against {budget} ms")
    yield Ratio(seen["elements"] / MOST_ELEMENTS, 1, f"at most {seen['elements']} elements, against {MOST_ELEMENTS}")


def measure_findings(workspace: Workspace) -> Iterator[Ratio]:
    command = ["node", str(DRIVER / "bench-findings.js"), str(FINDINGS)]
    printed, _ = workspace.run(command, FAILIF=str(workspace.binary))
    yield from against(FINDING_BUDGETS, json.loads(printed))


def measure_tree(workspace: Workspace) -> Iterator[Ratio]:
    plant(workspace)
    command = [str(workspace.binary), "browse", "--no-open"]
    env = {"PATH": os.environ["PATH"], "HOME": str(workspace.scratch)}
    with subprocess.Popen(command, cwd=workspace.root, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline() if server.stdout else ""
            printed, _ = workspace.run(["node", str(DRIVER / "bench.js")], stdin=url)
        finally:
            server.send_signal(signal.SIGINT)
    seen = json.loads(printed)
    yield from against(BUDGETS, seen)
    large = f"20 MB: first text in {seen['large']:.0f} ms, and no frame longer than {seen['frame']:.0f} ms"
    yield Ratio(seen["frame"] / LONGEST_FRAME, 1, f"{large}, against {LONGEST_FRAME} ms")
