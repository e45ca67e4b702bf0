"""An engine that times tool calls, each in turn with any command beside it, and writes down the fastest of each.

Its one argument is a JSON file, which lists `{"tool", "arguments", "beside"}` and is replaced by the results.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 7


def timed(command: list[str], stdin: str) -> tuple[float, str]:
    started = time.perf_counter()
    output = subprocess.check_output(command, input=stdin, text=True)
    return time.perf_counter() - started, output


def main(file: Path) -> None:
    results = []
    for call in json.loads(file.read_text()):
        commands = [[os.environ["FAILIF_BIN"], "tool", call["tool"]], *call["beside"]]
        turns = [[timed(command, json.dumps(call["arguments"])) for command in commands] for _ in range(ROUNDS)]
        results.append([min(each) for each in zip(*turns, strict=True)])
    file.write_text(json.dumps(results))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
