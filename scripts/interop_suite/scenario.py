"""What a suite is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from interop_suite.workspace import Workspace

Scenario = Callable[[Workspace], None]


class ScenarioError(Exception):
    """A scenario saw something other than what it expects."""


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise ScenarioError(otherwise)


@dataclass(frozen=True)
class Suite:
    # Installs the pinned programs, and returns each by the name that it gets on PATH.
    install: Callable[[], dict[str, Path]]
    scenarios: dict[str, Scenario]
