# What acme.json holds, with every section and key.
repository: acme/notes
default_branch: main
rulesets:
  Protect main:
    target: branch
    source: acme/notes
    include: ["~DEFAULT_BRANCH"]
    other_conditions: []
    rules:
      - deletion
      - non_fast_forward
      - pull_request: { required_approving_review_count: 1, allowed_merge_methods: [rebase, squash] }
      - required_status_checks: { required_status_checks: [{ context: lint }, { context: test, integration_id: 15368 }] }
    bypass: []
  Release tags:
    target: tag
    source: acme/notes
    include: ["refs/tags/v*"]
    other_conditions: []
    rules: [creation, update, deletion]
    bypass: [{ type: RepositoryRole, id: 5, mode: always }, { type: OrganizationAdmin, mode: always }]
  Signed commits:
    target: branch
    source: acme
    include: ["~DEFAULT_BRANCH", "refs/heads/stable/*"]
    other_conditions: []
    rules: [required_signatures]
    bypass: []
branch_protection:
  stable/1:
    enforce_admins: true
    required_reviews: 2
    code_owner_reviews: true
    dismiss_stale_reviews: true
    last_push_approval: true
    status_checks: [lint, test]
    strict_status_checks: true
    signatures: true
    linear_history: true
    force_pushes: false
    deletions: false
    conversation_resolution: true
    locked: false
    push: ["user:alice", "team:core", "app:backporter"]
    review_bypass: []
environments:
  release:
    policies: [{ type: tag, name: "v*" }, { type: branch, name: main }]
    reviewers: ["user:alice", "team:core"]
    prevent_self_review: true
    wait_timer: 5
    admin_bypass: false
    secrets: [PUBLISH_TOKEN, SIGNING_KEY]
    variables: [CHANNEL, REGISTRY]
  preview:
    policies: protected
    reviewers: []
    prevent_self_review: false
    wait_timer: 0
    admin_bypass: false
    secrets: []
    variables: []
secrets: { repository: [COVERAGE_TOKEN], organization: [CHAT_WEBHOOK], dependabot: [MIRROR_PASSWORD] }
actions:
  enabled: true
  allowed: selected
  sha_pinning: true
  github_owned: true
  verified: false
  patterns: ["acme/*", "astral-sh/setup-uv@*"]
workflow_permissions: { default: read, can_approve_pull_requests: false }
workflows: [.github/workflows/ci.yml, .github/workflows/release.yml]
collaborators: { alice: admin, bob: write }
deploy_keys: [{ title: mirror, write: false, fingerprint: "SHA256:RXm/ruZ0eTzRXKwi1AQEDynB0VgHQ2ac9KPSFdf/YnA" }]
webhooks: [ci.example.com, chat.example.com]
security: { secret_scanning: true, push_protection: true, private_vulnerability_reporting: true }
embargo: { repository: acme/notes-embargo }
status_issue: { label: security-audit-status }
secret_environments: protected
