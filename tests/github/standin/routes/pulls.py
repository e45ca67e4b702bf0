"""Pull requests, which the state keeps among the issues."""

from ..messages import Json, Reply, not_found
from ..routing import Call, route
from ..shapes import identity, links
from .issues import merged_at, shared_with_pull
from .refs import DEFAULT_SHA
from .repository import summary

RELATED = "diff patch issue commits review_comments review_comment comments statuses"


def _side(call: Call, branch: str) -> Json:
    repository: Json = summary(call, call.name) | {"has_downloads": False}
    owner = repository["owner"]
    return {"label": f"{owner['login']}:{branch}", "ref": branch, "sha": DEFAULT_SHA, "repo": repository, "user": owner}


@route("GET", "/pulls/{pull_number}", "pull_requests=read", setting=False)
def pull(call: Call) -> Reply:
    key, issue = call.parameters["pull_number"], call.find("issues", "pull_number")
    if not issue.get("pull_request"):
        raise not_found()
    url = f"{call.url}/pulls/{key}"
    linked = ["comments", "commits", "statuses", "html", "issue", "review_comments", "review_comment", "self"]
    return Reply(
        {
            **identity(url.removeprefix(call.base)),
            **links(url, RELATED),
            **shared_with_pull(call, key, issue),
            **dict.fromkeys(["auto_merge", "mergeable", "merged_by"]),
            **dict.fromkeys(["commits", "additions", "deletions", "changed_files"], 1),
            **{"review_comments": 0, "maintainer_can_modify": False, "mergeable_state": "unknown"},
            **{"merged": issue.get("merged", False), "merged_at": merged_at(issue)},
            # GitHub gives an unmerged one a trial merge, so this shows nothing about merging.
            "merge_commit_sha": issue.get("merge_commit_sha", DEFAULT_SHA),
            "head": _side(call, f"topic-{key}"),
            "base": _side(call, issue.get("base") or call.repository.get("default_branch", "main")),
            "_links": {name: {"href": f"{url}/{name}"} for name in linked},
        }
    )
