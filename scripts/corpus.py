"""Published projects, and how the baseline is run on one."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from registries import fetch, run

ROOT = Path(__file__).resolve().parent.parent
VERDICT_STATUSES = (0, 1, 3)


class Project(NamedTuple):
    registry: str
    name: str
    version: str
    repository: str

    @property
    def folder(self) -> str:
        return f"{self.registry}-{self.name}-{self.version}"


PROJECTS = [
    Project("crate", "aho-corasick", "1.1.5", "BurntSushi/aho-corasick"),
    Project("crate", "anyhow", "1.0.105", "dtolnay/anyhow"),
    Project("crate", "bat", "0.25.0", "sharkdp/bat"),
    Project("crate", "bytes", "1.10.1", "tokio-rs/bytes"),
    Project("crate", "cargo-deny", "0.18.3", "EmbarkStudios/cargo-deny"),
    Project("crate", "fd-find", "10.2.0", "sharkdp/fd"),
    Project("crate", "git2", "0.20.2", "rust-lang/git2-rs"),
    Project("crate", "indexmap", "2.15.0", "indexmap-rs/indexmap"),
    Project("crate", "indicatif", "0.18.6", "console-rs/indicatif"),
    Project("crate", "jsonwebtoken", "9.3.1", "Keats/jsonwebtoken"),
    Project("crate", "jwt-simple", "0.12.12", "jedisct1/rust-jwt-simple"),
    Project("crate", "log", "0.4.35", "rust-lang/log"),
    Project("crate", "native-tls", "0.2.14", "sfackler/rust-native-tls"),
    Project("crate", "octocrab", "0.44.1", "XAMPPRocky/octocrab"),
    Project("crate", "openssl", "0.10.73", "sfackler/rust-openssl"),
    Project("crate", "pkcs8", "0.10.2", "RustCrypto/formats"),
    Project("crate", "rsa", "0.9.8", "RustCrypto/RSA"),
    Project("crate", "rustls-pemfile", "2.2.0", "rustls/pemfile"),
    Project("crate", "serde_json", "1.0.157", "serde-rs/json"),
    Project("crate", "zip", "2.4.2", "zip-rs/zip2"),
    Project("npm", "fastify", "5.12.10", "fastify/fastify"),
    Project("npm", "jose", "6.3.1", "panva/jose"),
    Project("npm", "pino", "10.4.0", "pinojs/pino"),
    Project("npm", "ssh2", "1.17.0", "mscdex/ssh2"),
    Project("npm", "undici", "8.14.1", "nodejs/undici"),
    Project("pypi", "ansible-lint", "26.11.0", "ansible/ansible-lint"),
    Project("pypi", "attrs", "26.1.0", "python-attrs/attrs"),
    Project("pypi", "black", "26.12.0", "psf/black"),
    Project("pypi", "cibuildwheel", "4.4.0", "pypa/cibuildwheel"),
    Project("pypi", "jupyter-server", "2.21.3", "jupyter-server/jupyter_server"),
    Project("pypi", "paramiko", "5.1.0", "paramiko/paramiko"),
    Project("pypi", "pip-tools", "7.7.0", "jazzband/pip-tools"),
    Project("pypi", "pyjwt", "2.15.1", "jpadilla/pyjwt"),
    Project("pypi", "pytest", "9.2.0", "pytest-dev/pytest"),
    Project("pypi", "setuptools-rust", "1.11.1", "PyO3/setuptools-rust"),
    Project("pypi", "structlog", "26.1.0", "hynek/structlog"),
    Project("pypi", "tornado", "6.6.2", "tornadoweb/tornado"),
    Project("pypi", "twine", "6.1.0", "pypa/twine"),
    Project("pypi", "urllib3", "2.8.1", "urllib3/urllib3"),
    Project("pypi", "xarray", "2026.9.0", "pydata/xarray"),
]

# Each ships workflows, and no rule was adjusted with it in view.
UNSEEN = [
    Project("crate", "arc-swap", "1.9.5", "vorner/arc-swap"),
    Project("crate", "cargo-mutants", "27.1.0", "sourcefrog/cargo-mutants"),
    Project("crate", "cmake", "0.1.58", "rust-lang/cmake-rs"),
    Project("crate", "crc32fast", "1.5.6", "srijs/rust-crc32fast"),
    Project("crate", "httparse", "1.10.1", "seanmonstar/httparse"),
    Project("crate", "jobserver", "0.1.36", "rust-lang/jobserver-rs"),
    Project("crate", "minimal-lexical", "0.2.1", "Alexhuszagh/minimal-lexical"),
    Project("crate", "miniserve", "0.35.0", "svenstaro/miniserve"),
    Project("crate", "sccache", "0.19.0", "mozilla/sccache"),
    Project("crate", "sharded-slab", "0.1.7", "hawkw/sharded-slab"),
    Project("crate", "tempfile", "3.22.0", "Stebalien/tempfile"),
    Project("pypi", "anndata", "0.13.4", "scverse/anndata"),
    Project("pypi", "anyio", "4.16.0", "agronholm/anyio"),
    Project("pypi", "argon2-cffi", "25.1.0", "hynek/argon2-cffi"),
    Project("pypi", "cattrs", "26.2.1", "python-attrs/cattrs"),
    Project("pypi", "ipykernel", "7.4.0", "ipython/ipykernel"),
    Project("pypi", "molecule", "26.10.0", "ansible/molecule"),
    Project("pypi", "nox", "2026.10.20", "wntrblm/nox"),
    Project("pypi", "pluggy", "1.7.0", "pytest-dev/pluggy"),
    Project("pypi", "uproot", "5.7.7", "scikit-hep/uproot5"),
]


def fetched(project: Project, corpus: Path) -> Path:
    tree = corpus / project.folder
    if not tree.exists():
        corpus.mkdir(parents=True, exist_ok=True)
        fetch(project.registry, project.name, project.version, tree)
    return tree


def audit(failif: Path, repository: str, tree: Path) -> dict[str, Any]:
    # A copy, because under this repository failif would find this repository's configuration.
    with tempfile.TemporaryDirectory() as name:
        copy = Path(shutil.copytree(tree, Path(name) / "tree", symlinks=True))
        run(["git", "init", "--quiet"], copy)
        run(["git", "remote", "add", "origin", f"https://github.com/{repository}"], copy)
        run(["git", "add", "--force", "."], copy)
        env = {"PATH": os.environ["PATH"], "HOME": name, "XDG_STATE_HOME": f"{name}/state"}
        report: dict[str, Any] = json.loads(
            run([str(failif), "audit", "--format", "json"], copy, VERDICT_STATUSES, env)
        )
        return report


def violations(report: dict[str, Any]) -> list[tuple[str, str]]:
    """Each failure and warning, as its rule and its place."""
    failed = [(rule["id"], place) for rule in report["rules"] if rule["status"] == "FAIL" for place in rule["evidence"]]
    warned = [(finding["cause"], finding) for finding in report["findings"]]
    return [(rule, f"{place['path']}:{place['line']}") for rule, place in failed + warned]
