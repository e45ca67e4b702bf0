"""The command line: one line a scenario, then the count."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from interop_suite.install import InstallError, build_failif
from interop_suite.scenario import Scenario, ScenarioError
from interop_suite.suites import SUITES
from interop_suite.workspace import Workspace


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/interop",
        description="Run failif with real third-party programs, all on loopback. Needs no account or key.",
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)} (default: all)")
    parser.add_argument("--binary", type=Path, metavar="PATH", help="the failif to test (default: build it with cargo)")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the scenarios whose name holds TEXT")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"there is no suite named {unknown[0]}; choose from: {', '.join(SUITES)}")
    if arguments.binary and not shutil.which(arguments.binary.resolve()):
        parser.error(f"{arguments.binary} is not an executable; build failif, or leave --binary out")
    return arguments


def run_scenario(name: str, scenario: Scenario, programs: dict[str, Path]) -> bool:
    scratch = Path(tempfile.mkdtemp(prefix="failif-interop-")).resolve()
    try:
        scenario(Workspace(scratch, programs))
    except Exception as error:
        reason = str(error) if isinstance(error, ScenarioError) else repr(error)
        print(f"FAILED  {name}: {' '.join(reason.split())} (files kept in {scratch})", flush=True)
        return False
    shutil.rmtree(scratch)
    print(f"ok      {name}", flush=True)
    return True


def main() -> int:
    arguments = parse_arguments()
    outcomes = []
    try:
        failif = arguments.binary.resolve() if arguments.binary else build_failif()
        for suite_name in arguments.suites or SUITES:
            suite = SUITES[suite_name]
            programs = suite.install() | {"failif": failif}
            for name, scenario in suite.scenarios.items():
                if arguments.only in name:
                    outcomes.append(run_scenario(f"{suite_name}: {name}", scenario, programs))
    except InstallError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    if not outcomes:
        print(f"error: no scenario's name holds {arguments.only!r}; leave --only out to see them all", file=sys.stderr)
        return 2
    print(f"{sum(outcomes)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1
