"""Fetches a pinned release with its registry's own client."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path


def run(argv: list[str], cwd: Path, accepted: tuple[int, ...] = (0,), env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        sys.exit(f"{argv[0]} was not found; install or build it first")
    if done.returncode not in accepted:
        sys.exit(f"`{' '.join(argv)}` exited {done.returncode} in {cwd}:\n{done.stderr}")
    return done.stdout


def download(registry: str, name: str, version: str, scratch: Path) -> Path:
    """`registry` is `crate`, `npm`, `debian`, `pypi` for a source archive, or `wheel`."""
    if registry == "crate":
        run(["cargo", "info", f"{name}@{version}"], scratch)
        cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        return next(cargo_home.glob(f"registry/cache/*/{name}-{version}.crate"))
    if registry == "npm":
        run(["npm", "pack", "--ignore-scripts", f"{name}@{version}"], scratch)
    elif registry == "debian":
        run(["apt-get", "download", f"{name}={version}"], scratch)
    else:
        form = "--only-binary" if registry == "wheel" else "--no-binary"
        options = ["--no-deps", "--ignore-requires-python", form, name]
        run([sys.executable, "-m", "pip", "download", *options, f"{name}=={version}"], scratch)
    return next(scratch.iterdir())


def fetch(registry: str, name: str, version: str, tree: Path) -> None:
    print(f"fetching {name} {version}", file=sys.stderr)
    # It is unpacked aside, so that an interrupted fetch leaves no half tree to be audited later.
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        path = download(registry, name, version, scratch)
        top = scratch / "unpacked"
        if registry == "wheel":
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(top)
        elif registry == "debian":
            run(["dpkg-deb", "--extract", str(path), str(top)], scratch)
        else:
            with tarfile.open(path) as archive:
                archive.extractall(top, filter="data")
            (top,) = top.iterdir()
        shutil.move(top, tree)
