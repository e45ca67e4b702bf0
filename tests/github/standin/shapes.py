"""The objects that many replies share, with every field that GitHub's description requires."""

import zlib

from .messages import Json

WEB = "https://github.example"


def number(name: str) -> int:
    """An ID that stays the same however the state is ordered."""
    return zlib.crc32(name.encode()) % 100_000_000 + 1


def identity(name: str) -> Json:
    return {"id": number(name), "node_id": f"N_{number(name)}"}


def stamps(repository: Json) -> Json:
    return {"created_at": "2025-03-01T09:00:00Z", "updated_at": repository.get("updated_at", "2026-01-05T12:00:00Z")}


def links(url: str, names: str) -> Json:
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def is_bot(login: str) -> bool:
    return login.endswith("[bot]")


def user(base: str, login: str, kind: str = "User") -> Json:
    kind = "Bot" if is_bot(login) else kind
    related = "avatar followers following gists starred subscriptions organizations repos events received_events"
    facts = {"login": login, "type": kind, "site_admin": False, "gravatar_id": "", "html_url": f"{WEB}/{login}"}
    return identity(login) | facts | links(f"{base}/users/{login}", related)


def team(base: str, slug: str) -> Json:
    facts = {"slug": slug, "name": slug.title(), "description": None, "permission": "pull", "type": "organization"}
    return identity(slug) | facts | {"parent": None} | links(f"{base}/teams/{slug}", "html members repositories")


def app(base: str, slug: str) -> Json:
    facts = {"slug": slug, "name": slug.title(), "description": "", "permissions": {}, "events": []}
    pages = {"external_url": f"{WEB}/apps/{slug}", "html_url": f"{WEB}/apps/{slug}"}
    return identity(slug) | facts | pages | stamps({}) | {"owner": user(base, slug, "Organization")}


def actors(base: str, names: list[str]) -> Json:
    """Sorts names such as `user:alice`, `team:core` and `app:deployer` into GitHub's three lists."""
    parts = [name.split(":") for name in names]
    return {
        "users": [user(base, name) for kind, name in parts if kind == "user"],
        "teams": [team(base, name) for kind, name in parts if kind == "team"],
        "apps": [app(base, name) for kind, name in parts if kind == "app"],
    }
