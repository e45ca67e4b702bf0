"""Requests and replies, apart from the socket that carries them."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Request:
    method: str
    path: str  # Still percent-encoded, so that %2F is not a separator.
    query: dict[str, str]
    token: str | None
    body: Any


@dataclass
class Reply:
    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    cut: bool = False
    dropped: bool = False
    raw: bytes | None = None  # Sent in place of `body`.


class ApiError(Exception):
    """Ends a request with one of GitHub's error replies."""

    def __init__(self, status: int, message: str, headers: dict[str, str] | None = None) -> None:
        body = {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
        self.reply = Reply(body, status, headers or {})


def not_found() -> ApiError:
    return ApiError(404, "Not Found")


def invalid(resource: str, name: str, message: str) -> ApiError:
    error = ApiError(422, "Validation Failed")
    del error.reply.body["status"]  # The description's validation error has none.
    error.reply.body["errors"] = [{"resource": resource, "code": "invalid", "field": name, "message": message}]
    return error
