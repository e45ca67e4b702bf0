"""Builds failif and installs third-party programs under target/interop/."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INSTALLS = ROOT / "target" / "interop"


class InstallError(Exception):
    """A program that a suite needs could not be put in place."""


def build_failif() -> Path:
    output = _run(["cargo", "build", "--locked", "--bin", "failif", "--message-format", "json-render-diagnostics"])
    messages = [json.loads(line) for line in output.splitlines()]
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


def npm_program(package: str, version: str, pattern: str) -> Path:
    """Installs the package once, without its scripts, and returns the file in node_modules that matches the glob."""
    prefix = INSTALLS / f"{package.rpartition('/')[2]}-{version}"
    complete = prefix / "complete"
    if not complete.exists():
        print(f"installing {package} {version}", file=sys.stderr)
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(prefix)]
        _run(["npm", "install", *options, f"{package}@{version}"])
        complete.touch()
    program = min((prefix / "node_modules").glob(pattern), default=None)
    if program is None:
        raise InstallError(f"{prefix} has no {pattern}; delete that directory to install {package} again")
    return program


def _run(command: list[str]) -> str:
    try:
        return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
    except FileNotFoundError as error:
        raise InstallError(f"{command[0]} is not on PATH; install it and run this again") from error
    except subprocess.CalledProcessError as error:
        raise InstallError(f"`{' '.join(command)}` failed; its output above says why") from error
