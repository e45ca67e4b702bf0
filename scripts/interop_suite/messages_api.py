"""Anthropic's streaming Messages API on loopback, answered by a scripted model."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from interop_suite.model import Call, HttpError, Model, Refuse, Say, Turn
from interop_suite.scenario import expect

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    key: str | None
    body: Json

    def tool_names(self) -> set[str]:
        return {tool["name"] for tool in self.body.get("tools", [])}

    def tool_results(self) -> list[str]:
        contents = [message["content"] for message in self.body["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        results = [block["content"] for block in blocks if block["type"] == "tool_result"]
        return [result if isinstance(result, str) else result[0]["text"] for result in results]


class MessagesApi(ThreadingHTTPServer):
    def __init__(self, model: Model, tool_prefix: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.script_errors: list[str] = []
        self.tool_prefix = tool_prefix
        self._model = model
        self._lock = threading.Lock()

    def was_sent(self, text: str) -> bool:
        return any(text in json.dumps(request.body) for request in self.requests)

    def answer(self, request: Request) -> Turn:
        with self._lock:
            self.requests.append(request)
            results = request.tool_results()
            try:
                return self._model(results)
            except (ValueError, KeyError, TypeError) as error:
                self.script_errors.append(f"{error!r} on {str(results[-1:])[:300]}")
                return Say("I cannot read that result.")


@contextmanager
def serve(model: Model, tool_prefix: str = "") -> Iterator[MessagesApi]:
    with MessagesApi(model, tool_prefix) as api:
        threading.Thread(target=api.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield api
        finally:
            api.shutdown()
    expect(not api.script_errors, f"the scripted model could not read a tool's result: {api.script_errors[:1]}")


class _Handler(BaseHTTPRequestHandler):
    server: MessagesApi

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages":
            self.send_error(404)
            return
        turn = self.server.answer(Request(self.headers["x-api-key"], body))
        if isinstance(turn, HttpError):
            error = {"type": "error", "error": {"type": turn.kind, "message": turn.message}}
            self._send(turn.status, "application/json", json.dumps(error))
            return
        events = _events(turn, body["model"], self.server.tool_prefix)
        frames = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self._send(200, "text/event-stream", "".join(frames))

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the output to one line a scenario."""

    def _send(self, status: int, content_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _events(turn: Call | Say | Refuse, model: str, tool_prefix: str) -> list[Json]:
    serial = uuid.uuid4().hex
    block: Json
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": tool_prefix + turn.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": turn.text if isinstance(turn, Say) else "I"}
    stop_reason = {Call: "tool_use", Say: "end_turn", Refuse: "refusal"}[type(turn)]
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": model, "content": []}
    return [
        {"type": "message_start", "message": message | {"usage": {"input_tokens": 1000, "output_tokens": 1}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 50}},
        {"type": "message_stop"},
    ]
