"""A scripted reviewer. A test's own lines follow."""

import json
import os
import subprocess
from typing import Any


def call(name: str, /, **arguments: Any) -> Any:
    command = [os.environ["FAILIF_BIN"], "tool", name]
    done = subprocess.run(command, input=json.dumps(arguments), capture_output=True, text=True, check=False)
    return json.loads(done.stdout)


owed = call("assignment")
review = owed["review"]


def look() -> None:
    """Reads the subject, or an aggregate's first member."""
    if review["members"]:
        paths = [line.split(" (")[0] for line in review["members"] if " bytes): " in line or "project file" in line][:1]
    else:
        paths = owed["files"] or [review["path"]]
    for path in paths:
        call("read_file", path=path)


def remark(quote: str, severity: str = "critical", **changes: Any) -> Any:
    found = {
        "aspect": "inputValidation",
        "severity": severity,
        "title": "Anyone reads a note",
        "description": "The owner is compared with a value that the caller sets.",
        "recommendation": "Take the user from the session.",
        "locations": [{"path": review["path"], "quote": quote}],
    }
    return call("record_review_finding", **found | changes)


def grade(score: int = 85, **changes: Any) -> Any:
    """Grades and finishes. The reply is the first rejection, if there is one."""
    aspects = [{"id": "input_validation", "title": "Input validation", "score": score, "rationale": "As read."}]
    said = {"score": score, "rationale": "As read.", "summary": f"It is {review['name']}.", "aspects": aspects}
    reply = call("record_review", **said | changes)
    return reply if "error" in reply else call("finish", covered="all of it")
