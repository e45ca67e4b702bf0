"""llama.cpp's server on loopback, for the length of one scenario."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from interop_suite.scenario import ScenarioError
from interop_suite.workspace import TIMEOUT_SECONDS, Workspace

MODEL_NAME = "smol"


@dataclass(frozen=True)
class LlamaServer:
    url: str

    def counter(self, name: str) -> int:
        lines = self.ask("/metrics").splitlines()
        return next(round(float(line.split()[1])) for line in lines if line.startswith(f"llamacpp:{name} "))

    def reply_to(self, question: str) -> str:
        request = {"messages": [{"role": "user", "content": question}], "max_tokens": 16}
        reply = json.loads(self.ask("/v1/chat/completions", json.dumps(request).encode()))
        return str(reply["choices"][0]["message"]["content"])

    def ask(self, path: str, body: bytes | None = None) -> str:
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        request = urllib.request.Request(self.url + path, body, {"Content-Type": "application/json"})
        with without_proxy.open(request, timeout=TIMEOUT_SECONDS) as response:
            return str(response.read().decode())


@contextmanager
def serve(work: Workspace, model: Path, context_tokens: int) -> Iterator[LlamaServer]:
    port = _free_port()
    command = [
        *(str(work.programs["llama-server"]), "--model", str(model), "--alias", MODEL_NAME),
        *("--host", "127.0.0.1", "--port", str(port), "--metrics", "--jinja"),
        *("--ctx-size", str(context_tokens), "--parallel", "1", "--temp", "0"),
        # Both flash attention and more threads than free cores slow it down on a CPU.
        *("--flash-attn", "off", "--threads", "1"),
    ]
    with (
        (work.scratch / "llama-server.log").open("w") as log,
        subprocess.Popen(command, env=work.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            server = LlamaServer(f"http://127.0.0.1:{port}")
            _wait_until_ready(server, process)
            yield server
        finally:
            process.kill()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _wait_until_ready(server: LlamaServer, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        try:
            server.ask("/health")
        except OSError:
            time.sleep(0.1)
        else:
            return
    raise ScenarioError("llama-server did not start; llama-server.log says why")
