"""Requests, responses and refusals."""

import json
import re
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qsl
from wsgiref.types import WSGIEnvironment

MAX_BODY_BYTES = 1024 * 1024
SAFETY_HEADERS = [
    ("Cache-Control", "no-store"),
    ("Content-Security-Policy", "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
]


class RequestError(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class Request:
    route: str
    token: str
    body: bytes

    def field(self, name: str) -> str:
        form = dict(parse_qsl(self.body.decode(errors="replace")))
        if name not in form:
            raise RequestError(HTTPStatus.BAD_REQUEST, f"the form needs a field named {name}")
        return form[name]


@dataclass(frozen=True)
class Response:
    body: bytes
    headers: list[tuple[str, str]]
    status: HTTPStatus = HTTPStatus.OK


def read_request(environ: WSGIEnvironment) -> Request:
    length = environ.get("CONTENT_LENGTH") or "0"
    if not re.fullmatch(r"[0-9]{1,7}", length) or int(length) > MAX_BODY_BYTES:
        raise RequestError(HTTPStatus.BAD_REQUEST, "Content-Length must be at most 1 MiB")
    return Request(
        route=f"{environ['REQUEST_METHOD']} {environ['PATH_INFO']}",
        token=environ.get("HTTP_AUTHORIZATION", "").removeprefix("Bearer "),
        body=environ["wsgi.input"].read(int(length)),
    )


def as_json(value: object, status: HTTPStatus = HTTPStatus.OK) -> Response:
    return Response(json.dumps(value).encode(), [("Content-Type", "application/json")], status)


def as_download(name: str, content: bytes) -> Response:
    disposition = f'attachment; filename="{name}"'
    return Response(content, [("Content-Type", "application/octet-stream"), ("Content-Disposition", disposition)])
