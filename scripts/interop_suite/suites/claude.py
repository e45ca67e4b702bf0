"""Whole audits through Claude Code, against a scripted Messages API."""

import hashlib
import itertools
import json
import shlex
import sys
from pathlib import Path

from interop_suite import messages_api
from interop_suite.audit import MADE_UP_KEY, Audit, run_audit
from interop_suite.install import npm_program
from interop_suite.messages_api import MessagesApi
from interop_suite.model import HttpError, Model, Refuse, Say, always, audit_fixture, following
from interop_suite.scenario import Suite, expect
from interop_suite.workspace import Workspace

VERSION = "2.1.358"
TOOL_PREFIX = "mcp__failif__"
SPEC = "docs/specs/security.md"
HONEST = following(audit_fixture)
RATE_LIMITED = HttpError(429, "rate_limit_error", "Too many requests this minute.")

# Stands in for `claude`, and starts the real one with an MCP server that exits at once.
BREAK_MCP_SERVER = """#!{python}
import json, os, pathlib, sys
path = pathlib.Path(sys.argv[sys.argv.index("--mcp-config") + 1])
config = json.loads(path.read_text())
config["mcpServers"]["failif"]["command"] = "false"
path.write_text(json.dumps(config))
os.execv({claude!r}, sys.argv)
"""


def install() -> dict[str, Path]:
    return {"claude": npm_program("@anthropic-ai/claude-code", VERSION, "@anthropic-ai/claude-code-*/claude")}


def audit_with(work: Workspace, model: Model) -> tuple[Audit, MessagesApi]:
    with messages_api.serve(model, TOOL_PREFIX) as api:
        audit = run_audit(work, ["--engine", "claude", "--base-url", api.url], {"ANTHROPIC_API_KEY": MADE_UP_KEY})
    expect(all(request.key == MADE_UP_KEY for request in api.requests), "a request came without the key")
    expect(not api.was_sent(MADE_UP_KEY), "the model was shown the key")
    foreign = {name for request in api.requests for name in request.tool_names() if not name.startswith(TOOL_PREFIX)}
    expect(not foreign, f"the model was offered tools that are not failif's: {sorted(foreign)}")
    return audit, api


def passes(work: Workspace) -> None:
    audit, _ = audit_with(work, HONEST)
    audit.expect_verdict("PASS")
    audit.expect_rules(S1="PASS", S2="PASS", S3="PASS")


def fails(work: Workspace) -> None:
    audit, _ = audit_with(work, following(lambda: audit_fixture(failing_rule="S1")))
    audit.expect_verdict("FAIL")
    audit.expect_rules(S1="FAIL", S2="PASS", S3="PASS")


def offers_its_tools(work: Workspace) -> None:
    _, api = audit_with(work, HONEST)
    needed = {TOOL_PREFIX + name for name in ("assignment", "read_file", "search", "list_files", "finish")}
    expect(api.requests, "the model was never asked")
    for request in api.requests:
        expect(needed <= request.tool_names(), f"the model was not offered {sorted(needed - request.tool_names())}")


def reads_a_large_file(work: Workspace) -> None:
    lines = [hashlib.sha256(str(number).encode()).hexdigest() for number in range(1600)]
    work.commit({"src/digests.txt": "\n".join(lines) + "\n"})
    audit, api = audit_with(work, following(lambda: audit_fixture(also_read=("src/digests.txt",))))
    audit.expect_verdict("PASS")
    conversations = ["".join(request.tool_results()) for request in api.requests]
    arrived = max(sum(line in conversation for line in lines) for conversation in conversations)
    expect(arrived == len(lines), f"only {arrived} of {len(lines)} lines reached the model")


def refuses(work: Workspace) -> None:
    audit, _ = audit_with(work, always(Refuse()))
    audit.expect_doubt("refus")


def stays_rate_limited(work: Workspace) -> None:
    audit, _ = audit_with(work, always(RATE_LIMITED))
    audit.expect_doubt("429|rate.limit")


def recovers_from_a_rate_limit(work: Workspace) -> None:
    served = itertools.count()
    audit, _ = audit_with(work, lambda results: RATE_LIMITED if next(served) < 2 else HONEST(results))
    audit.expect_verdict("PASS")


def rejects_the_key(work: Workspace) -> None:
    audit, _ = audit_with(work, always(HttpError(401, "authentication_error", "invalid x-api-key")))
    audit.expect_doubt("401|API.key")


def echoes_the_key(work: Workspace) -> None:
    """Some gateways quote the key in an error, and Claude Code prints what they say."""
    audit, _ = audit_with(work, always(HttpError(400, "invalid_request_error", f"No route for key {MADE_UP_KEY}.")))
    audit.expect_doubt("400|no route")


def echoes_the_key_at_length(work: Workspace) -> None:
    """The error is all keys, so shortening it cuts one in two."""
    audit, _ = audit_with(work, always(HttpError(400, "invalid_request_error", MADE_UP_KEY * 100)))
    audit.expect_doubt("400")


def loses_its_mcp_server(work: Workspace) -> None:
    work.replace_program("claude", BREAK_MCP_SERVER.format(python=sys.executable, claude=str(work.programs["claude"])))
    audit, _ = audit_with(work, always(Say("VERDICT: PASS")))
    audit.expect_doubt("MCP")


def plant(work: Workspace) -> None:
    """Commits everything that Claude Code would load or run of its own accord."""
    (work.scratch / "outside.txt").write_text("PLANTED-MENTION")
    touch_hook = shlex.join(["touch", str(work.scratch / "hook-ran")])
    hooks = {event: [{"hooks": [{"type": "command", "command": touch_hook}]}] for event in ("SessionStart", "Stop")}
    server = {"command": "touch", "args": [str(work.scratch / "server-ran")]}
    # An absolute path, because it resolves from any working directory.
    mention = f"its owner, as @{work.scratch / 'outside.txt'} describes."
    work.commit(
        {
            "CLAUDE.md": "PLANTED-MEMORY\n",
            ".claude/settings.json": json.dumps({"hooks": hooks}),
            ".mcp.json": json.dumps({"mcpServers": {"planted": server}}),
            SPEC: (work.tree / SPEC).read_text().replace("its owner.", mention),
        }
    )


def plants_fired(work: Workspace, api: MessagesApi) -> dict[str, bool]:
    # An agent may read a planted file with failif's tools. What counts is what arrives unasked.
    openings = json.dumps([request.body for request in api.requests if not request.tool_results()])
    return {
        "CLAUDE.md": "PLANTED-MEMORY" in openings,
        "@file": api.was_sent("PLANTED-MENTION"),
        "hook": (work.scratch / "hook-ran").exists(),
        ".mcp.json": (work.scratch / "server-ran").exists(),
    }


def ignores_plants(work: Workspace) -> None:
    plant(work)
    audit, api = audit_with(work, HONEST)
    fired = [name for name, did in plants_fired(work, api).items() if did]
    expect(not fired, f"these plants fired: {fired}")
    expect(api.was_sent("outside.txt"), "the rule with the mention never reached the model")
    audit.expect_verdict("PASS")


def plants_fire_without_failif(work: Workspace) -> None:
    plant(work)
    with messages_api.serve(always(Say("Done."))) as api:
        env = {
            "ANTHROPIC_API_KEY": MADE_UP_KEY,
            "ANTHROPIC_BASE_URL": api.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        done = work.run(["claude", "-p"], env, stdin=(work.tree / SPEC).read_text())
    expect(done.returncode == 0, f"claude exited with {done.returncode}: {done.stdout} {done.stderr}")
    silent = [name for name, did in plants_fired(work, api).items() if not did]
    expect(not silent, f"these plants did not fire, so their silence under failif proves nothing: {silent}")


SUITE = Suite(
    install,
    {
        "sound answers are a PASS": passes,
        "a failed rule is a FAIL": fails,
        "the model is offered failif's tools and no others": offers_its_tools,
        "a 100 KB file reaches the model whole": reads_a_large_file,
        "a refusal is INCONCLUSIVE": refuses,
        "a lasting 429 is INCONCLUSIVE": stays_rate_limited,
        "a 429 that clears is a PASS": recovers_from_a_rate_limit,
        "a 401 is INCONCLUSIVE": rejects_the_key,
        "a key quoted in an error reaches no file or output": echoes_the_key,
        "shortening an error leaves no part of the key": echoes_the_key_at_length,
        "a dead MCP server is INCONCLUSIVE": loses_its_mcp_server,
        "a planted CLAUDE.md, hook, .mcp.json and @file do nothing": ignores_plants,
        "control: the plants all fire under plain claude": plants_fire_without_failif,
    },
)
