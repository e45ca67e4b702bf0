"""`check` with 50 syntax rules over 100,000 files, against `ast-grep scan` with the same rules."""

import ast
import functools
import json
import random
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from .. import trees
from ..timing import FAIL, cost, failif, rival, side_by_side
from ..workspace import SPEC, BenchError, Ratio, Workspace

FILES = 100_000
# Many of these names are common in the tree, so that a part of it must be parsed.
NAMES = """eval exec compile __import__ input breakpoint os.system os.popen os.execv os.execl os.spawnl os.chmod
os.chown os.setuid os.umask os.putenv os.fork os.kill subprocess.call subprocess.getoutput pickle.load pickle.loads
marshal.loads shelve.open yaml.load tempfile.mktemp hashlib.md5 hashlib.sha1 random.random random.randint
ssl.wrap_socket socket.socket shutil.rmtree sys.settrace sys.exit ctypes.CDLL urllib.request.urlopen
$A.execute $A.extractall $A.raw $A.connect $A.bind $A.send $A.load $A.render"""
PATTERNS = [f"{name}($$$)" for name in NAMES.split()] + [
    "$A($$$, shell=True)",
    "$A($$$, verify=False)",
    "$A($$$, debug=True)",
    "open($A, 'a+')",
    "getattr($A, $B)($$$)",
]


@functools.cache
def texts() -> list[str]:
    """Runs of whole definitions from the running Python's standard library, of 20 to 200 lines."""
    definitions = []
    for module in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        source = module.read_text(errors="replace")
        lines = source.split("\n")
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.end_lineno:
                definitions.append(lines[node.lineno - 1 : node.end_lineno])
    chance = random.Random(1)
    found: list[str] = []
    while len(found) < trees.TEXTS:
        start = chance.randrange(len(definitions))
        lines = [line for definition in definitions[start : start + chance.randint(1, 8)] for line in definition]
        if 20 <= len(lines) <= 200:
            found.append("\n".join(lines) + "\n")
    return found


def write_rules(workspace: Workspace) -> Path:
    """Writes the spec, and returns the file that has the same rules for ast-grep."""
    spec, theirs = [], []
    for number, pattern in enumerate(PATTERNS, 1):
        block = f"  ```check\n  files: src/**\n  forbid_code: {json.dumps(pattern)}\n  ```\n"
        spec.append(f"- **FAIL IF** `R{number}` the source has a forbidden call.\n{block}")
        theirs.append(json.dumps({"id": f"R{number}", "language": "python", "rule": {"pattern": pattern}}))
    workspace.write(SPEC, "".join(spec))
    rules = workspace.scratch / "rules.yml"
    rules.write_text("\n---\n".join(theirs))
    return rules


def places(output: str) -> set[tuple[str, str, int]]:
    matches = map(json.loads, output.splitlines())
    return {(match["ruleId"], match["file"], match["range"]["start"]["line"] + 1) for match in matches}


def measure(workspace: Workspace) -> Iterator[Ratio]:
    rules = write_rules(workspace)
    scan = [rival("ast-grep", "pip install ast-grep-cli"), "scan", "--rule", str(rules), "--json=stream", "src"]
    # A text that breaks a rule is in the tree once, since a real tree has few violations.
    for number, text in enumerate(texts()):
        workspace.write(trees.path_of(number), text)
    breaking = {path for _, path, _ in places(cost(workspace, scan).output)}
    sound = [text for number, text in enumerate(texts()) if trees.path_of(number) not in breaking]
    for number in range(trees.TEXTS, FILES):
        workspace.write(trees.path_of(number), sound[number % len(sound)])
    workspace.commit()

    ours, theirs = side_by_side(
        lambda: failif(workspace, "check", "--format", "json", exits=FAIL), lambda: cost(workspace, scan), rounds=2
    )
    failed = [rule for rule in json.loads(ours.output)["rules"] if rule["status"] == "FAIL"]
    cited = {(rule["id"], seen["path"], seen["line"]) for rule in failed for seen in rule["evidence"]}
    if cited != places(theirs.output):
        raise BenchError(f"failif and ast-grep differ at {sorted(cited ^ places(theirs.output))[:5]}")
    said = f"{len(PATTERNS)} rules over {FILES} files in {ours.seconds:.2f} s, ast-grep in {theirs.seconds:.2f} s"
    yield Ratio(ours.seconds / theirs.seconds, 1, said)
