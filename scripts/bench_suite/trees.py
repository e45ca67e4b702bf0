"""Large trees of real code, and rules about them. The code is that of the running Python's standard library."""

import functools
import random
import re
import sysconfig
from pathlib import Path

from .workspace import Workspace

# Each pattern, and a line that breaks it.
FORBIDDEN = dict(line.split("\t") for line in Path(__file__).with_name("patterns.tsv").read_text().splitlines())
TEXTS = 1000
FILES_PER_FOLDER = 20


@functools.cache
def texts() -> list[bytes]:
    """Stretches of 20 to 200 lines that break no rule. One in ten has a letter that is not ASCII."""
    modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    lines = [line for module in modules for line in module.read_text(errors="replace").splitlines(keepends=True)]
    chance, patterns = random.Random(1), [re.compile(pattern, re.MULTILINE) for pattern in FORBIDDEN]
    found: list[bytes] = []
    while len(found) < TEXTS:
        start = chance.randrange(len(lines) - 200)
        text = "".join(lines[start : start + chance.randint(20, 200)])
        if not any(pattern.search(text) for pattern in patterns):
            found.append((text if len(found) % 10 else f"# © the authors\n{text}").encode())
    return found


def path_of(number: int) -> str:
    folder = number // FILES_PER_FOLDER
    return f"src/package{folder // 100:02}/area{folder // 10 % 10}/module{folder % 10}/part{number}.py"


def grow(workspace: Workspace, files: int) -> None:
    for number in range(files):
        file = workspace.root / path_of(number)
        if number % FILES_PER_FOLDER == 0:
            file.parent.mkdir(parents=True)
        file.write_bytes(texts()[number % TEXTS])


def rule(number: int, pattern: str, severity: str = "BLOCKER") -> str:
    keys = ["files: src/**", f"forbid: '{pattern}'", f"severity: {severity}"]
    block = "".join(f"  {line}\n" for line in ["```check", *keys, "```"])
    return f"- **FAIL IF** `R{number}` the source has a forbidden call.\n{block}"


def rules() -> str:
    return "".join(rule(number, pattern) for number, pattern in enumerate(FORBIDDEN, 1))
