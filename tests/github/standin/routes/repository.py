"""The repository itself, and who and what can reach into it."""

from ..messages import Json, Reply, not_found
from ..routing import Call, route
from ..shapes import WEB, identity, links, number, stamps, user

RELATED = """archive assignees blobs branches collaborators comments commits compare contents contributors deployments
downloads events forks git_commits git_refs git_tags git issue_comment issue_events issues keys labels languages merges
milestones notifications pulls releases ssh stargazers statuses subscribers subscription tags teams trees clone hooks
svn"""
COUNTS = "forks forks_count stargazers_count watchers watchers_count size open_issues open_issues_count"
ROLES = {"read": "pull", "triage": "triage", "write": "push", "maintain": "maintain", "admin": "admin"}


@route("GET", "", "metadata=read")
def repository(call: Call) -> Reply:
    state = call.repository
    body: Json = {
        **identity(call.name),
        **links(call.url, RELATED),
        **stamps(state),
        **dict.fromkeys([*COUNTS.split(), "subscribers_count", "network_count"], 0),
        **dict.fromkeys(["description", "homepage", "language", "license", "mirror_url"]),
        **dict.fromkeys(["fork", "archived", "disabled", "has_projects", "has_wiki", "has_pages"], False),
        "has_discussions": False,
        "has_issues": True,
        "name": call.name.partition("/")[2],
        "full_name": call.name,
        "html_url": f"{WEB}/{call.name}",
        "owner": user(call.base, call.owner, state.get("owner_type", "Organization")),
        "private": state["private"],
        "visibility": "private" if state["private"] else "public",
        "default_branch": state.get("default_branch", "main"),
        "pushed_at": stamps(state)["updated_at"],
    }
    if "security_and_analysis" in state and call.caller.holds(call.name, "administration=read"):
        body["security_and_analysis"] = {name: {"status": on} for name, on in state["security_and_analysis"].items()}
    return Reply(body)


@route("GET", "/private-vulnerability-reporting", "metadata=read")
def private_reporting(call: Call) -> Reply:
    if call.repository["private"]:
        raise not_found()
    return Reply({"enabled": call.repository.get("private_vulnerability_reporting", False)})


@route("GET", "/collaborators", "metadata=read", members_only=True)
def collaborators(call: Call) -> Reply:
    people = []
    for login, role in call.repository.get("collaborators", {}).items():
        rank = list(ROLES).index(call.repository.get("custom_roles", {}).get(role, role))
        permissions = {permission: index <= rank for index, permission in enumerate(ROLES.values())}
        if permissions.get(call.request.query.get("permission", "pull")):
            people.append(user(call.base, login) | {"role_name": role, "permissions": permissions})
    return call.page(people)


@route("GET", "/keys", "administration=read")
def deploy_keys(call: Call) -> Reply:
    common = {"verified": True, "enabled": True, "created_at": stamps(call.repository)["created_at"]}
    common["last_used"] = stamps(call.repository)["updated_at"]
    keys = call.repository.get("keys", {}).items()
    return call.page([{"id": int(key), "url": f"{call.url}/keys/{key}"} | common | facts for key, facts in keys])


@route("GET", "/hooks", "repository_hooks=read")
def webhooks(call: Call) -> Reply:
    def hook(name: str, url: str) -> Json:
        return {
            **links(f"{call.url}/hooks/{number(name)}", "test ping deliveries"),
            **stamps(call.repository),
            **{"id": number(name), "type": "Repository", "name": "web", "active": True, "events": ["push"]},
            "config": {"url": url, "content_type": "json", "insecure_ssl": "0", "secret": "********"},
            "last_response": {"code": 200, "status": "active", "message": "OK"},
        }

    return call.page([hook(name, url) for name, url in call.repository.get("hooks", {}).items()])
