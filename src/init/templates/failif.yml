# What failif audits. The rules themselves are in docs/specs/security*.md.
baseline: true # the built-in rules about workflows and committed secrets
<% if not engine %>
qualitative: false # no model reads the code
<% endif %>

# A rule that ends "Pinned by `tests`." is decided by running that command.
# commands:
#   tests: [<< survey.test_command >>]

# `failif waive` adds narrow exceptions here, each with a reason and a last day.
