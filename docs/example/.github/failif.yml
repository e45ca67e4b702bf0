specs: ["docs/specs/security-*.md"]
commands:
  unit-tests: [python3, -B, -m, unittest, discover, -s, tests]
