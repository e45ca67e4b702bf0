"""`state check` over many environments on a slow network, against the same requests made one at a time."""

import json
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from ..workspace import BenchError, Ratio, Workspace

ENVIRONMENTS = 50
LATENCY_MS = 100
STAND_IN = Path(__file__).resolve().parents[3] / "tests" / "github"


def control(url: str, method: str, name: str, body: object) -> None:
    request = urllib.request.Request(f"{url}/_standin/{name}", json.dumps(body).encode(), method=method)
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def measure(workspace: Workspace) -> Iterator[Ratio]:
    serve = [sys.executable, "-B", str(STAND_IN / "serve"), str(STAND_IN / "acme.json")]
    with subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip() if server.stdout else ""
        if not url:
            raise BenchError("the stand-in for GitHub did not start")
        environment = {"policies": [{"type": "branch", "name": "main"}], "secrets": ["DEPLOY_KEY"]}
        added = {f"stage-{number}": environment for number in range(ENVIRONMENTS)}
        environments = {"release": None, "preview": None} | added
        control(url, "PATCH", "state", {"repositories": {"acme/notes": {"environments": environments}}})

        state = [str(workspace.binary), "state"]
        variables = {"GITHUB_API_URL": url, "AUDIT_PAT": "made-up-audit-token"}
        workspace.run([*state, "snapshot", "--repository", "acme/notes"], "", **variables)
        control(url, "PUT", "latency", {"ms": LATENCY_MS})
        _, serial = workspace.run([*state, "check"], "", FAILIF_GITHUB_JOBS="1", **variables)
        _, usual = workspace.run([*state, "check"], "", **variables)
    yield Ratio(usual / serial, 1 / 6, f"{ENVIRONMENTS} environments in {usual:.2f} s, one at a time in {serial:.2f} s")
