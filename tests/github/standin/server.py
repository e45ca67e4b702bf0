"""The socket and the command line."""

import argparse
import contextlib
import json
import socketserver
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from .api import Api
from .messages import ApiError, Reply, Request


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256
    api: Api


class Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        # A client that has reached its deadline hangs up.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Requests are in /_standin/log."""

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(self.server.api.clock.seconds())

    def _answer(self) -> Reply:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "User-Agent" not in self.headers and not self.path.startswith("/_standin/"):
            return ApiError(403, "Request forbidden by administrative rules: a User-Agent header is required.").reply
        try:
            body = json.loads(content) if content else None
        except ValueError:
            return ApiError(400, "Problems parsing JSON").reply
        target = urlsplit(self.path)
        query = dict(parse_qsl(target.query, keep_blank_values=True))
        credentials = self.headers.get("Authorization")
        token = None if credentials is None else credentials.partition(" ")[2]
        try:
            return self.server.api.answer(Request(self.command, target.path, query, token, body))
        except Exception as error:
            traceback.print_exc()
            return ApiError(501, f"the stand-in failed: {error!r}").reply

    def _serve(self) -> None:
        reply = self._answer()
        if reply.dropped:
            self.close_connection = True
            return
        content = json.dumps(reply.body, ensure_ascii=False).encode() if reply.raw is None else reply.raw
        self.send_response(reply.status)
        framing = {"Content-Type": "application/json; charset=utf-8", "Content-Length": str(len(content))}
        for name, value in (framing | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if reply.cut else content)
        self.close_connection |= reply.cut

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints its URL, then serves GitHub's API until stdin closes.")
    parser.add_argument("state", type=Path, help="a JSON file such as tests/github/acme.json")
    parser.add_argument("--prefix", default="", choices=["/api/v3"], help="serve as GitHub Enterprise Server does")
    options = parser.parse_args()
    server = Server(("127.0.0.1", 0), Connection)
    origin = f"http://127.0.0.1:{server.server_address[1]}"
    server.api = Api(json.loads(options.state.read_bytes()), origin, options.prefix)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.api.base, flush=True)
    sys.stdin.read()
