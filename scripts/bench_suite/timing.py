"""The time and the peak memory of whole commands, taken in turns so that a busy moment costs each of them alike."""

import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .workspace import BenchError, Workspace

ROUNDS = 5
LAUNCHER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
PASS, FAIL, INCONCLUSIVE = 0, 1, 3


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str


def cost(workspace: Workspace, command: list[str], exits: int = 0, **variables: str) -> Cost:
    stdout, stderr = workspace.scratch / "stdout", workspace.scratch / "stderr"
    printed, _ = workspace.run([*LAUNCHER, str(stdout), str(stderr), *command], "", **variables)
    status, seconds, peak = printed.split()
    if int(status) != exits:
        raise BenchError(f"{shlex.join(command)} exited {status}, not {exits}\n{stderr.read_text()[-2000:]}")
    return Cost(float(seconds), int(peak) / 1e6, stdout.read_text())


def failif(workspace: Workspace, *arguments: str, exits: int = PASS) -> Cost:
    return cost(workspace, [str(workspace.binary), *arguments], exits)


def side_by_side(*works: Callable[[], Cost], rounds: int = ROUNDS) -> list[Cost]:
    """The fastest round of each."""
    turns = [[work() for work in works] for _ in range(rounds)]
    return [min(costs, key=lambda each: each.seconds) for costs in zip(*turns, strict=True)]


def rival(name: str, mend: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise BenchError(f"{name} is not on PATH; {mend}")
    return path


def ripgrep() -> list[str]:
    """With Unicode off, since `\\b` otherwise makes it many times slower on any file that is not all ASCII."""
    return [rival("rg", "install ripgrep"), "--no-config", "--no-unicode", "--line-number"]
