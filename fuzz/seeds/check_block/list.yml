- { files: &all src/**, forbid: 'a+', unless: b, secret: true }
- files: *all
  require: |
    ^x
- { exists: LICENSE, severity: WARNING }
- { missing: .env }
- { run: tests, unchanged: a }
- sarif: tests
- github: rulesets
- judge: true
