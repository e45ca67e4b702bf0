"""One module per third-party program. To add one, give it a `SUITE` and list it here."""

from interop_suite.suites import age, claude, codex, llama

SUITES = {"age": age.SUITE, "claude": claude.SUITE, "codex": codex.SUITE, "llama": llama.SUITE}
