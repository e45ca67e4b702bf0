"""The GraphQL queries that failif sends, recognised by their shape. Any other is an error."""

import json
import re

from ..access import Caller
from ..messages import ApiError, Json, Reply, Request

IS_PINNED = re.compile(
    r"(?:query\w*(?:\([^)]*\))?)?"
    r"{repository\(owner:([^,]+),name:([^)]+)\){issue\(number:([^)]+)\){isPinned}}}"
)


def _failure(kind: str, message: str, data: Json | None = None) -> Reply:
    """GraphQL fails with status 200."""
    return Reply({"data": data, "errors": [{"type": kind, "message": message}]})


def answer(state: Json, caller: Caller, request: Request) -> Reply:
    if caller.grant is None:
        raise ApiError(401, "This endpoint requires you to be authenticated.")
    found = IS_PINNED.fullmatch(re.sub(r"\s", "", request.body["query"]))
    if found is None:
        return _failure("UNKNOWN_QUERY", "The stand-in does not know this query.")
    variables = request.body.get("variables", {})
    owner, repo, issue = (variables[text[1:]] if text[0] == "$" else json.loads(text) for text in found.groups())
    try:
        name, repository = caller.find(state, f"{owner}/{repo}")
        caller.require(name, "issues=read", members_only=False)
    except ApiError as error:
        kind = "NOT_FOUND" if error.reply.status == 404 else "FORBIDDEN"
        return _failure(kind, error.reply.body["message"], {"repository": None})
    if str(issue) not in repository.get("issues", {}):
        return _failure("NOT_FOUND", f"Could not resolve to an issue: {issue}.", {"repository": {"issue": None}})
    return Reply(
        {"data": {"repository": {"issue": {"isPinned": repository["issues"][str(issue)].get("pinned", False)}}}}
    )
