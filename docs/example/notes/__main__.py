"""Serves notes.db on loopback, for a reverse proxy to reach."""

import os
from pathlib import Path
from wsgiref.simple_server import WSGIRequestHandler, make_server

from notes.app import create_app


class QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """Logs nothing, because the path of a share link is a credential."""


os.umask(0o077)
make_server("127.0.0.1", 8080, create_app(Path("notes.db")), handler_class=QuietHandler).serve_forever()
