"""One module per third-party program. To add one, give it a `SUITE` and list it here."""

from interop_suite.suites import claude

SUITES = {"claude": claude.SUITE}
