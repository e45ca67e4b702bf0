"""Issues, among which GitHub lists pull requests too."""

from ..messages import Json, Reply
from ..routing import Call, route
from ..shapes import WEB, identity, links, stamps, user


def _shape(call: Call, key: str, state: Json) -> Json:
    url = f"{call.url}/issues/{key}"
    body = {
        **identity(url.removeprefix(call.base)),
        **stamps(call.repository),
        **links(url, "labels comments events"),
        **dict.fromkeys(["assignee", "milestone"]),
        **{"number": int(key), "title": state["title"], "body": state.get("body"), "state": state["state"]},
        **{"locked": False, "comments": 0, "repository_url": call.url, "html_url": f"{WEB}/{call.name}/issues/{key}"},
        "assignees": [],
        "author_association": state.get("author_association", "MEMBER"),
        "closed_at": stamps(call.repository)["updated_at"] if state["state"] == "closed" else None,
        "user": user(call.base, state["user"]),
        "labels": [_label(call, name) for name in state["labels"]],
    }
    if state.get("pull_request"):
        body["pull_request"] = links(f"{call.url}/pulls/{key}", "diff html patch")
    return body


def _label(call: Call, name: str) -> Json:
    facts = {"name": name, "color": "ededed", "default": False, "description": None}
    return identity(name) | facts | {"url": f"{call.url}/labels/{name}"}


@route("GET", "/issues", "issues=read")
def issues(call: Call) -> Reply:
    wanted = call.request.query.get("state", "open")
    labels = set(call.request.query.get("labels", "").split(",")) - {""}
    newest_first = sorted(call.repository.get("issues", {}).items(), key=lambda item: -int(item[0]))
    return call.page(
        [
            _shape(call, key, issue)
            for key, issue in newest_first
            if wanted in ("all", issue["state"]) and labels <= set(issue["labels"])
        ]
    )
