"""A streaming model API on loopback, answered by a scripted model. Each API's module supplies its wire format."""

import json
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from interop_suite.model import Call, HttpError, Model, Refuse, Say, Turn
from interop_suite.scenario import expect

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    key: str | None
    body: Json
    tool_names: set[str]
    tool_results: list[str]


class WireFormat(ABC):
    path: str

    @abstractmethod
    def request(self, headers: Message, body: Json) -> Request: ...

    @abstractmethod
    def events(self, turn: Call | Say | Refuse, model: str) -> list[Json]: ...

    @abstractmethod
    def error(self, error: HttpError) -> Json: ...


class MockApi(ThreadingHTTPServer):
    def __init__(self, wire: WireFormat, model: Model) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.wire = wire
        self.requests: list[Request] = []
        self.script_errors: list[str] = []
        self._model = model
        self._lock = threading.Lock()

    def was_sent(self, text: str) -> bool:
        return any(text in json.dumps(request.body) for request in self.requests)

    def was_sent_unasked(self, text: str) -> bool:
        """Looks only at requests made before any tool call, since an agent may read any file with failif's tools."""
        return any(text in json.dumps(request.body) for request in self.requests if not request.tool_results)

    def answer(self, request: Request) -> Turn:
        with self._lock:
            self.requests.append(request)
            try:
                return self._model(request.tool_results)
            except (ValueError, KeyError, TypeError) as error:
                self.script_errors.append(f"{error!r} on {str(request.tool_results[-1:])[:300]}")
                return Say("I cannot read that result.")


@contextmanager
def serve(wire: WireFormat, model: Model) -> Iterator[MockApi]:
    with MockApi(wire, model) as api:
        threading.Thread(target=api.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
    expect(not api.script_errors, f"the scripted model could not read a tool's result: {api.script_errors[:1]}")


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        wire = self.server.wire
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != wire.path:
            self.send_error(404)
            return
        turn = self.server.answer(wire.request(self.headers, body))
        if isinstance(turn, HttpError):
            self._send(turn.status, "application/json", json.dumps(wire.error(turn)))
            return
        frames = (
            f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in wire.events(turn, body["model"])
        )
        self._send(200, "text/event-stream", "".join(frames))

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the output to one line a scenario."""

    def _send(self, status: int, content_type: str, text: str) -> None:
        body = text.encode()
        # failif may end an engine in the middle of a request.
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
