"""The server's time, which a test can move."""

import time
from datetime import UTC, datetime

from .messages import Json

DAY = 86_400


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_of(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


class Clock:
    def __init__(self) -> None:
        self._ahead = 0.0

    def advance(self, advance_days: float = 0, advance_seconds: float = 0) -> None:
        self._ahead += advance_days * DAY + advance_seconds

    def seconds(self) -> float:
        return time.time() + self._ahead

    def now(self) -> str:
        return timestamp(self.seconds())


def stamp(state: Json, now: str) -> None:
    """Dates what was planted without a date, or closed or reopened by a patch."""
    for repository in state["repositories"].values():
        issues = repository.get("issues", {}).values()
        comments = [comment for issue in issues for comment in issue.get("comments", {}).values()]
        labellings = [labelling for issue in issues for labelling in issue.get("labellings", [])]
        for item in [*issues, *comments, *labellings, *repository.get("runs", {}).values()]:
            item.setdefault("created_at", now)
        for issue in issues:
            if issue.setdefault("state", "open") == "closed":
                issue.setdefault("closed_at", now)
            else:
                issue.pop("closed_at", None)
