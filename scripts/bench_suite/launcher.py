"""Runs a command with its output in files, and prints its exit status, its seconds and its peak memory in bytes.

A child's peak memory starts at its parent's, so this parent is kept small.
"""

import os
import sys
import time


def main(stdout: str, stderr: str, *command: str) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
    streams = [(os.POSIX_SPAWN_OPEN, number, path, flags, 0o600) for number, path in [(1, stdout), (2, stderr)]]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ, file_actions=streams), 0)
    seconds = time.perf_counter() - started
    print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


if __name__ == "__main__":
    main(*sys.argv[1:])
