"""Failures that a test asks for."""

import math
import time
from dataclasses import dataclass, field

from .access import forbidden, primary_limit, secondary_limit
from .messages import ApiError, Json, Reply, not_found

KINDS = {
    "403",
    "rate-limit",
    "secondary-limit",
    "429",
    "404",
    "500",
    "502",
    "502-after",
    "drop-after",
    "cut",
    "total-count",
}


@dataclass
class Fault:
    kind: str
    match: Json = field(default_factory=dict)  # Fields that the request's log entry must have.
    times: int | None = None  # None is always.
    skip: int = 0  # Matching requests to let pass first.
    seconds: int = 3600  # How long a rate limit claims to last.
    off_by: int = 1

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"no fault is called {self.kind}; use one of {sorted(KINDS)}")

    def awaits(self, entry: Json) -> bool:
        """Counts the request against `skip`, so ask once for each."""
        if self.times == 0 or any(entry[name] != value for name, value in self.match.items()):
            return False
        if self.skip:
            self.skip -= 1
            return False
        return True

    def spend(self) -> None:
        if self.times is not None:
            self.times -= 1

    def refusal(self, permission: str) -> ApiError | None:
        """What replaces the request, for the kinds that keep it from being carried out."""
        refusals = {
            "403": forbidden(permission),
            "rate-limit": primary_limit(5000, math.ceil(time.time() + self.seconds)),
            "secondary-limit": secondary_limit(self.seconds),
            "429": secondary_limit(self.seconds, 429),
            "404": not_found(),
            "500": ApiError(500, "Server Error"),
            "502": ApiError(502, "Server Error"),
        }
        return refusals.get(self.kind)

    def damage(self, reply: Reply) -> bool:
        """Spoils the reply to a request that was carried out, and says whether there was anything to spoil."""
        if self.kind == "502-after":
            vars(reply).update(vars(ApiError(502, "Server Error").reply))
            return True
        if self.kind == "drop-after":
            reply.dropped = True
            return True
        if self.kind == "cut":
            reply.cut = True
            return True
        if isinstance(reply.body, dict) and "total_count" in reply.body:
            reply.body["total_count"] += self.off_by
            return True
        return False
