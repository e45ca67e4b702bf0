"""Secrets, workflows and the settings of Actions."""

from ..messages import ApiError, Reply
from ..routing import Call, route
from ..shapes import identity, links, number, stamps


def _secrets(call: Call, kind: str) -> Reply:
    names = call.repository.get("secrets", {}).get(kind, [])
    return call.page([{"name": name} | stamps(call.repository) for name in names], "secrets")


@route("GET", "/actions/secrets", "secrets=read")
def repository_secrets(call: Call) -> Reply:
    return _secrets(call, "repository")


@route("GET", "/actions/organization-secrets", "secrets=read")
def organization_secrets(call: Call) -> Reply:
    if call.repository.get("owner_type") == "User":
        raise ApiError(422, "Validation Failed")
    return _secrets(call, "organization")


@route("GET", "/dependabot/secrets", "dependabot_secrets=read")
def dependabot_secrets(call: Call) -> Reply:
    return _secrets(call, "dependabot")


@route("GET", "/actions/permissions", "administration=read")
def permissions(call: Call) -> Reply:
    body = dict(call.repository["actions"])
    if not body["enabled"]:
        body.pop("allowed_actions", None)
    if body.get("allowed_actions") == "selected":
        body["selected_actions_url"] = f"{call.url}/actions/permissions/selected-actions"
    return Reply(body)


@route("GET", "/actions/permissions/selected-actions", "administration=read")
def selected_actions(call: Call) -> Reply:
    if "selected_actions_url" not in permissions(call).body:
        raise ApiError(409, "Conflict")
    return Reply(call.repository["selected_actions"])


@route("GET", "/actions/permissions/workflow", "administration=read")
def workflow_permissions(call: Call) -> Reply:
    return Reply(call.repository["workflow_permissions"])


@route("GET", "/actions/workflows", "actions=read")
def workflows(call: Call) -> Reply:
    every = [
        {
            **identity(path),
            **stamps(call.repository),
            **links(f"{call.url}/actions/workflows/{number(path)}", "html badge"),
            **{"name": path.rpartition("/")[2], "path": path, "state": state},
        }
        for path, state in call.repository.get("workflows", {}).items()
    ]
    return call.page(every, "workflows")
