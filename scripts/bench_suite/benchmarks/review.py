"""`review status` on 50,000 files: cold against hashing them in parallel, and warm against `git status`."""

import hashlib
import json
import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any

from ..workspace import BenchError, Ratio, Workspace

FILES = 50_000
PER_FOLDER = 50
ROUNDS = 7


def source(number: int) -> str:
    """About 4 KB."""
    return "".join(f"def handler_{number}_{part}(user):\n    return check(user, {part})\n\n\n" for part in range(70))


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def write_statement(workspace: Workspace, unit: Any) -> None:
    """A fresh statement, made here from the format alone."""
    content = "sha256:" + hashlib.sha256((workspace.root / unit["path"]).read_bytes()).hexdigest()
    prompt = {"id": "file-code-review", "version": "1", "contentHash": content}
    inputs = {"complete": True, "standards": [], "omitted": [], "prompt": prompt}
    effective = digest({"domain": "quality-studio/review-inputs/v1", **inputs})
    grade = {"score": 85, "band": "B", "rationale": "The reason for the score. " * 8}

    def hashed(form: str, value: str) -> dict[str, str]:
        return {"algorithm": "sha256", "canonicalization": f"quality-studio-{form}-v1", "value": value}

    statement = {
        "$schema": "https://agent-orchestrator.dev/quality/schemas/review-meta.v3.schema.json",
        "schemaVersion": 3,
        "unit": {"id": unit["id"], "adapter": "generic", "level": "file", "path": unit["path"], "displayName": "it"},
        "reviewedAt": "2026-01-01T00:00:00.000Z",
        "kind": "code",
        "reviewer": {"agent": "bench", "model": "none"},
        "reviewedHash": hashed("subject-manifest", unit["subject_hash"]),
        "subjectInputs": [{"path": unit["path"], "selector": "file", "contentHash": content}],
        "reviewInputs": {"effectiveHash": hashed("review-inputs", effective), **inputs},
        "grade": grade,
        "summary": "What the reviewer made of it. " * 8,
        "aspects": [{"id": f"aspect-{number}", "title": "An aspect", "grade": grade} for number in range(3)],
        "findings": [],
    }
    key = hashlib.sha256(unit["id"].encode()).hexdigest()
    folder = f"../data/reviews/{PurePosixPath(unit['path']).parent}/files"
    workspace.write(f"{folder}/file.{key}.review-meta.code.json", json.dumps(statement, indent=2))


def side_by_side(ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[float, str]:
    """The ratio of the medians, the two being run in turn."""
    mine, other = map(statistics.median, zip(*[(ours(), theirs()) for _ in range(ROUNDS)], strict=True))
    return mine / other, f"{mine:.3f} s against {other:.3f} s"


def measure(workspace: Workspace) -> Iterator[Ratio]:
    for number in range(FILES):
        folder = number // PER_FOLDER
        workspace.write(f"src/area{folder // 40}/part{folder}/file{number}.py", source(number))
    # git reads a file again if it is as new as the index.
    time.sleep(2.5)
    workspace.commit()
    status = [str(workspace.binary), "review", "status", "--data-root", "../data"]
    units = json.loads(workspace.run([*status, "--format", "json", "--level", "file"])[0])["units"]
    for unit in units[::PER_FOLDER]:
        write_statement(workspace, unit)
    if f"code: {FILES // PER_FOLDER} fresh" not in workspace.run(status)[0]:
        raise BenchError("the statements are not all fresh")

    def quietly(script: str, *arguments: str) -> float:
        return workspace.run(["sh", "-c", f"{script} >/dev/null", "sh", *arguments])[1]

    def cold() -> float:
        shutil.rmtree(workspace.scratch / ".local/state/failif/review-cache")
        return quietly('"$@"', *status)

    hashing = f"git ls-files -z | xargs -0 -P {os.cpu_count()} -n 1000 sha256sum"
    ratio, times = side_by_side(cold, lambda: quietly(hashing))
    yield Ratio(ratio, 1.5, f"cold, {times} for parallel sha256sum")
    ratio, times = side_by_side(lambda: quietly('"$@"', *status), lambda: quietly("git status"))
    yield Ratio(ratio, 3, f"warm, {times} for git status")
