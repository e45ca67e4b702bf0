# yaml-language-server: $schema=../docs/schemas/failif.schema.json
# failif's audit of itself. The rules are in docs/specs/, and the domains in audit-prompts/.
specs:
  - docs/specs/security*.md
  # These hold the rules that failif ships, and samples for the fuzzer.
  - "!src/repo/spec/baseline.md"
  - "!src/repo/spec/packs/**"
  - "!src/checks/wiring/rules.md"
  - "!fuzz/seeds/**"
baseline: true
extends: [javascript, rust]
disclose_after: 7d
exclude:
  - { path: "docs/example/**", reason: "a sample project with its own audit, and seeds that are faults on purpose" }
  - { path: "tests/cases/**", reason: fixtures that break rules on purpose }
  - { path: "tests/stored/**", reason: samples of stored formats }
  - { path: tests/stored/identity.txt, rules: [E6], reason: it opens only the sample archive beside it }
  - { path: "tests/github/**", reason: a stand-in for GitHub that only tests run }
  - { path: src/jobs/init/templates/security.md, reason: starter rules for other repositories }
  - { path: "LICENSE-*", reason: standard licence texts }
