"""Direct requests to the stand-in."""

import http.client
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

NOTES, EMBARGO = "/repos/acme/notes", "/repos/acme/notes-embargo"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    content: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.content)


def same(found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"expected {wanted!r}, got {found!r}")


@dataclass
class Client:
    url: str
    holder: str | None = None  # `actions` stands for `made-up-actions-token`.

    def of(self, holder: str | None) -> "Client":
        return Client(self.url, holder)

    def send(self, method: str, path: str, body: Any = None, status: int = 200) -> Answer:
        headers = {"User-Agent": "conformance"}
        headers |= {"Authorization": f"Bearer made-up-{self.holder}-token"} if self.holder else {}
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc)
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            reply = connection.getresponse()
            answer = Answer(reply.status, reply.headers, reply.read())
        finally:
            connection.close()
        if answer.status != status:
            raise AssertionError(f"{method} {path} answered {answer.status}, not {status}: {answer.content[:300]!r}")
        return answer

    def get(self, path: str, status: int = 200) -> Any:
        return self.send("GET", path, status=status).json

    def post(self, path: str, body: Any, status: int = 201) -> Any:
        return self.send("POST", path, body, status).json

    def patch(self, path: str, body: Any, status: int = 200) -> Any:
        return self.send("PATCH", path, body, status).json

    def control(self, method: str, name: str, body: Any = None) -> Any:
        return self.send(method, f"/_standin/{name}", body).json

    def plant(self, **patch: Any) -> None:
        self.control("PATCH", "state", {"repositories": {"acme/notes": patch}})
