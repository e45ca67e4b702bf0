"""`check` with 50 regex rules over 100,000 files, against one pass of ripgrep with the same patterns."""

import json
from collections.abc import Iterator

from .. import trees
from ..timing import FAIL, cost, failif, ripgrep, side_by_side
from ..workspace import SPEC, BenchError, Ratio, Workspace

FILES = 100_000


def measure(workspace: Workspace) -> Iterator[Ratio]:
    search = [*ripgrep(), *(f"--regexp={pattern}" for pattern in trees.FORBIDDEN), "src"]
    trees.grow(workspace, FILES)
    workspace.write(SPEC, trees.rules())
    planted = {trees.path_of(number * 1999): line for number, line in enumerate(trees.FORBIDDEN.values())}
    for path, line in planted.items():
        workspace.write(path, f"{(workspace.root / path).read_text()}{line}\n")
    workspace.commit()

    ours, theirs = side_by_side(
        lambda: failif(workspace, "check", "--format", "json", exits=FAIL), lambda: cost(workspace, search)
    )
    cited = {seen["path"] for rule in json.loads(ours.output)["rules"] for seen in rule["evidence"]}
    if not cited == {line.split(":")[0] for line in theirs.output.splitlines()} == set(planted):
        raise BenchError("failif and ripgrep did not both find exactly what was planted")
    said = f"{len(planted)} rules over {FILES} files in {ours.seconds:.2f} s, ripgrep in {theirs.seconds:.2f} s"
    yield Ratio(ours.seconds / theirs.seconds, 1.5, said)
