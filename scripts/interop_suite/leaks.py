"""The key that every suite uses, and the places where it must not turn up."""

import contextlib
import os
import subprocess

from interop_suite.workspace import Workspace

MADE_UP_KEY = "made-up-key-for-the-interop-suite"
# Searching for the start alone also finds a key that was cut short before it could be masked.
KEY_START = MADE_UP_KEY[:8]


def files_with_the_key(work: Workspace) -> list[str]:
    found = []
    for folder, _, names in os.walk(work.scratch):
        for path in (work.scratch / folder / name for name in names):
            # A running engine deletes its temporary files.
            with contextlib.suppress(FileNotFoundError):
                if path.is_file() and not path.is_symlink() and KEY_START.encode() in path.read_bytes():
                    found.append(str(path.relative_to(work.scratch)))
    return found


def command_lines_started_here() -> list[str]:
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], text=True, errors="replace")
    rows = [line.split(maxsplit=2) for line in table.splitlines()]
    lines: list[str] = []
    parents = {str(os.getpid())}
    while children := [row for row in rows if row[1] in parents]:
        lines += [row[-1] for row in children]
        parents = {row[0] for row in children}
    return lines
