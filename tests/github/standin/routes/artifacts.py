"""What runs upload, and the storage that a download is redirected to."""

import base64
import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from urllib.parse import urljoin

from ..clock import DAY, Clock, seconds_of, timestamp
from ..messages import ApiError, Json, Reply, Request, not_found
from ..routing import Call, route
from ..shapes import number
from .runs import RUN, with_defaults

STORAGE = "/_storage/"
RETENTION = 90 * DAY
LINK_SECONDS = 60


def _of_run(key: str, run: Json) -> Iterator[Json]:
    for index, artifact in enumerate(run.get("artifacts", [])):
        yield {"id": number(f"{key}/artifact/{index}"), "created_at": run["created_at"]} | artifact


def _find(repository: Json, wanted: str) -> Json:
    for key, run in repository.get("runs", {}).items():
        for artifact in _of_run(key, run):
            if str(artifact["id"]) == wanted:
                return artifact
    raise not_found()


def _archive(artifact: Json) -> bytes:
    if "zip_base64" in artifact:
        return base64.b64decode(artifact["zip_base64"])
    files = {
        name: (content if isinstance(content, str) else json.dumps(content)).encode()
        for name, content in artifact.get("files", {}).items()
    }
    files |= {name: base64.b64decode(content) for name, content in artifact.get("files_base64", {}).items()}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            # A ZipInfo has a fixed date, which keeps the digest the same.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _expiry(artifact: Json) -> float:
    return seconds_of(artifact["created_at"]) + RETENTION


def _expired(call: Call, artifact: Json) -> bool:
    return bool(artifact.get("expired", call.clock.seconds() >= _expiry(artifact)))


def _shape(call: Call, run: Json, artifact: Json) -> Json:
    url, archive = f"{call.url}/actions/artifacts/{artifact['id']}", _archive(artifact)
    return {
        **{"id": artifact["id"], "node_id": f"A_{artifact['id']}", "name": artifact["name"]},
        **{"url": url, "archive_download_url": f"{url}/zip", "size_in_bytes": len(archive)},
        **dict.fromkeys(["created_at", "updated_at"], artifact["created_at"]),
        **{"expired": _expired(call, artifact), "expires_at": timestamp(_expiry(artifact))},
        "digest": artifact.get("digest", f"sha256:{hashlib.sha256(archive).hexdigest()}"),
        "workflow_run": {
            **{"id": int(call.parameters["run_id"]), "head_branch": run["head_branch"], "head_sha": run["head_sha"]},
            **{"repository_id": number(call.name), "head_repository_id": number(run.get("head_repository", call.name))},
        },
    }


@route("GET", f"{RUN}/artifacts", "actions=read", setting=False)
def artifacts(call: Call) -> Reply:
    run = with_defaults(call.find("runs", "run_id"))
    every = [_shape(call, run, artifact) for artifact in _of_run(call.parameters["run_id"], run)]
    return call.page([one for one in every if call.request.query.get("name") in (None, one["name"])], "artifacts")


@route("GET", "/actions/artifacts/{artifact_id}/{archive_format}", "actions=read", setting=False)
def redirect(call: Call) -> Reply:
    if call.caller.grant is None:
        raise ApiError(401, "Requires authentication")
    if call.parameters["archive_format"] != "zip":
        raise not_found()
    artifact = _find(call.repository, call.parameters["artifact_id"])
    if _expired(call, artifact):
        raise ApiError(410, "Artifact has expired")
    link = f"{STORAGE}{call.name}/{artifact['id']}?until={int(call.clock.seconds()) + LINK_SECONDS}"
    return Reply(None, 302, {"Location": urljoin(call.base, link)}, raw=b"")


def download(state: Json, clock: Clock, request: Request) -> Reply:
    until = request.query.get("until", "")
    if not until.isdecimal() or clock.seconds() > int(until):
        raise ApiError(403, "The link has expired.")
    name, _, key = request.path.removeprefix(STORAGE).rpartition("/")
    archive = _archive(_find(state["repositories"].get(name, {}), key))
    return Reply(None, headers={"Content-Type": "application/zip"}, raw=archive)
