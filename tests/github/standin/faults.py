"""Failures that a test asks for."""

import math
import time
from dataclasses import dataclass

from .access import forbidden, primary_limit, secondary_limit
from .messages import ApiError, Json, Reply, not_found

KINDS = {"403", "rate-limit", "secondary-limit", "429", "404", "500", "cut", "total-count"}


@dataclass
class Fault:
    kind: str
    match: Json  # Fields that the request's log entry must have.
    times: int | None = None  # None is always.
    seconds: int = 3600  # How long a rate limit claims to last.
    off_by: int = 1

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"no fault is called {self.kind}; use one of {sorted(KINDS)}")

    def awaits(self, entry: Json) -> bool:
        return self.times != 0 and all(entry[name] == value for name, value in self.match.items())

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
        }
        return refusals.get(self.kind)

    def damage(self, reply: Reply) -> bool:
        """Spoils the reply to a request that was carried out, and says whether there was anything to spoil."""
        if self.kind == "cut":
            reply.cut = True
            return True
        if isinstance(reply.body, dict) and "total_count" in reply.body:
            reply.body["total_count"] += self.off_by
            return True
        return False
