"""The baseline over 200 workflows, against `zizmor --offline` on them."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..timing import FAIL, cost, failif, rival, side_by_side
from ..workspace import BenchError, Ratio, Workspace

WORKFLOWS = 200
OWN = Path(__file__).resolve().parents[3] / ".github" / "workflows"
INJECTED = """
  greet:
    runs-on: ubuntu-latest
    steps:
      - run: echo "${{ github.event.issue.title }}"
"""


def measure(workspace: Workspace) -> Iterator[Ratio]:
    zizmor = [rival("zizmor", "run `pip install zizmor`"), "--offline", "--no-exit-codes", "--format=json", "."]
    sources = [(OWN / name).read_text() for name in ["ci.yml", "release.yml"]]
    for number in range(WORKFLOWS):
        workspace.write(f".github/workflows/w{number}.yml", sources[number % 2] + ("" if number % 10 else INJECTED))
    workspace.commit()

    ours, theirs = side_by_side(
        lambda: failif(workspace, "check", "--format", "json", exits=FAIL), lambda: cost(workspace, zizmor)
    )
    found = next(len(rule["evidence"]) for rule in json.loads(ours.output)["rules"] if rule["id"] == "BASE1")
    also = sum(finding["ident"] == "template-injection" for finding in json.loads(theirs.output))
    if not WORKFLOWS // 10 == found <= also:
        raise BenchError(f"of {WORKFLOWS // 10} injections failif found {found}, and zizmor {also}")
    said = f"{WORKFLOWS} workflows in {ours.seconds:.2f} s, zizmor in {theirs.seconds:.2f} s"
    yield Ratio(ours.seconds / theirs.seconds, 1, said)
