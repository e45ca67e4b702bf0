"""A network of loopback alone, and the two servers on it."""

import contextlib
import ctypes
import functools
import http.server
import json
import multiprocessing
import os
import subprocess
import sys
import threading
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from interop_suite.install import ROOT
from interop_suite.scenario import expect

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000
STAND_IN = ROOT / "tests" / "github"


def run_isolated(task: Callable[[], None]) -> None:
    """Runs the task in a process with a network namespace of its own. Only Linux has them."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(_isolate_and_run, task).result()


def _isolate_and_run(task: Callable[[], None]) -> None:
    user, group = os.geteuid(), os.getegid()
    failed = ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0))
    expect(not failed, f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
    if user:
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    task()


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextlib.contextmanager
def serve_files(folder: Path) -> Iterator[str]:
    handler = functools.partial(QuietFiles, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@dataclass(frozen=True)
class GitHub:
    url: str

    def control(self, method: str, what: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/_standin/{what}", data, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.loads(reply.read() or "null")

    def repository(self, name: str) -> Any:
        return self.control("GET", "state")["repositories"][name]

    def patch(self, name: str, change: dict[str, Any]) -> None:
        self.control("PATCH", "state", {"repositories": {name: change}})


@contextlib.contextmanager
def serve_github() -> Iterator[GitHub]:
    command = [sys.executable, str(STAND_IN / "serve"), str(STAND_IN / "acme.json")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        yield GitHub(server.stdout.readline().strip())
