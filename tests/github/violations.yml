# Ways to break each clause of expected.yml. `at` maps the start of a clause's ID to a place among acme.json's
# repositories; `plant` maps the rest of the ID to merge patches for that place, each of which must fail the clause.
- at:
    rulesets.Protect main.: [acme/notes, rulesets, "11"]
    rulesets.Release tags.: [acme/notes, rulesets, "12"]
    rulesets.Signed commits.: [acme/notes, rulesets, "13"]
  plant:
    target: [{ target: push }]
    enforcement: [{ enforcement: evaluate }]
    source: [{ source: elsewhere, source_type: Enterprise }]
    include: [{ conditions: { ref_name: { include: [refs/heads/unused] } } }]
    exclude: [{ conditions: { ref_name: { exclude: ["~ALL"] } } }]
    other_conditions: [{ conditions: { repository_name: { include: [other], exclude: [] } } }]
    rules: [{ rules: [] }]
    bypass: [{ bypass_actors: [{ actor_type: DeployKey, actor_id: null, bypass_mode: always }] }]

- at: { rulesets.Protect main.: [acme/notes, rulesets, "11"] }
  plant:
    rules:
      - rules:
          - &deletion { type: deletion }
          - &forward { type: non_fast_forward }
          - { type: pull_request, parameters: { required_approving_review_count: 0, allowed_merge_methods: [squash, rebase] } }
          - type: required_status_checks
            parameters: { required_status_checks: [{ context: test, integration_id: 15368 }, { context: lint }] }
      - rules:
          - *deletion
          - *forward
          - { type: pull_request, parameters: { required_approving_review_count: 1, allowed_merge_methods: [squash, rebase] } }
          - { type: required_status_checks, parameters: { required_status_checks: [{ context: test }, { context: lint }] } }

- at: { rulesets.Release tags.: [acme/notes, rulesets, "12"] }
  plant:
    rules: [{ rules: [{ type: creation }, { type: update }, { type: deletion }, { type: required_signatures }] }]
    bypass:
      - bypass_actors: [{ actor_type: RepositoryRole, actor_id: 4, bypass_mode: always }, &admin { actor_type: OrganizationAdmin }]
      - bypass_actors: [{ actor_type: RepositoryRole, actor_id: 5, bypass_mode: exempt }, *admin]

- at: { branch_protection.stable/1.: [acme/notes, branches, stable/1, protection] }
  plant:
    enforce_admins: [{ enforce_admins: false }]
    required_reviews:
      - required_pull_request_reviews: { required_approving_review_count: 1 }
      - required_pull_request_reviews: null
    code_owner_reviews: [{ required_pull_request_reviews: { require_code_owner_reviews: false } }]
    dismiss_stale_reviews: [{ required_pull_request_reviews: { dismiss_stale_reviews: false } }]
    last_push_approval: [{ required_pull_request_reviews: { require_last_push_approval: false } }]
    review_bypass: [{ required_pull_request_reviews: { bypass_pull_request_allowances: ["app:backporter"] } }]
    status_checks: [{ required_status_checks: { contexts: [lint] } }, { required_status_checks: null }]
    strict_status_checks: [{ required_status_checks: { strict: false } }]
    signatures: [{ required_signatures: false }]
    linear_history: [{ required_linear_history: false }]
    force_pushes: [{ allow_force_pushes: true }]
    deletions: [{ allow_deletions: true }]
    conversation_resolution: [{ required_conversation_resolution: false }]
    locked: [{ lock_branch: true }]
    push: [{ restrictions: null }, { restrictions: ["team:alice", "team:core", "app:backporter"] }]

- at:
    environments.release.: [acme/notes, environments, release]
    environments.preview.: [acme/notes, environments, preview]
  plant:
    policies: [{ policies: any }, { policies: [{ type: branch, name: "v*" }, { type: branch, name: main }] }]
    reviewers: [{ reviewers: ["user:alice"] }]
    wait_timer: [{ wait_timer: 1 }]
    admin_bypass: [{ can_admins_bypass: true }]
    secrets: [{ secrets: [PUBLISH_TOKEN] }]
    variables: [{ variables: { EXTRA: value } }]

- at: { "": [acme/notes] }
  plant:
    rulesets:
      - rulesets: { "13": null }
      - rulesets: { "14": { name: Extra, target: branch, enforcement: disabled, rules: [], bypass_actors: [] } }
      - rulesets: { "14": { name: Protect main, target: branch, enforcement: active, rules: [], bypass_actors: [] } }
    branch_protection:
      - branches: { stable/1: { protection: null, under_ruleset: true } }
      - branches: { draft: { protection: {} } }
    environments: [{ environments: { preview: null } }, { environments: { extra: {} } }]
    environments.release.prevent_self_review: [{ environments: { release: { prevent_self_review: false } } }]
    environments.preview.prevent_self_review:
      - environments: { preview: { reviewers: ["user:bob"], prevent_self_review: true } }
    secrets.repository: [{ secrets: { repository: [] } }, { secrets: { repository: [COVERAGE_TOKEN, EXTRA] } }]
    secrets.organization: [{ secrets: { organization: [CHAT_WEBHOOK, EXTRA] } }]
    secrets.dependabot: [{ secrets: { dependabot: [MIRROR_PASSWORD, EXTRA] } }]
    actions.enabled: [{ actions: { enabled: false } }]
    actions.allowed: [{ actions: { allowed_actions: all } }]
    actions.sha_pinning: [{ actions: { sha_pinning_required: false } }]
    actions.github_owned: [{ selected_actions: { github_owned_allowed: false } }]
    actions.verified: [{ selected_actions: { verified_allowed: true } }]
    actions.patterns: [{ selected_actions: { patterns_allowed: ["*"] } }]
    workflow_permissions.default: [{ workflow_permissions: { default_workflow_permissions: write } }]
    workflow_permissions.can_approve_pull_requests: [{ workflow_permissions: { can_approve_pull_request_reviews: true } }]
    workflows:
      - workflows: { .github/workflows/ci.yml: disabled_inactivity }
      - workflows: { .github/workflows/old.yml: active }
    collaborators.alice: [{ collaborators: { alice: maintain } }]
    collaborators.bob: [{ collaborators: { bob: admin } }]
    collaborators:
      - collaborators: { bob: null }
      - { collaborators: { carol: releaser }, custom_roles: { releaser: write } }
    deploy_keys:
      - keys: { "21": { read_only: false } }
      - keys: { "21": { key: &other ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC } }
      - keys: { "22": { title: mirror, read_only: true, key: *other } }
    webhooks:
      - hooks: { ci: "https://ci.example.com@elsewhere.example/" }
      - hooks: { extra: "https://elsewhere.example/" }
      - hooks: { chat: null }
    default_branch: [{ default_branch: trunk }]
    security.secret_scanning: [{ security_and_analysis: { secret_scanning: disabled } }]
    security.push_protection: [{ security_and_analysis: { secret_scanning_push_protection: disabled } }]
    security.private_vulnerability_reporting: [{ private_vulnerability_reporting: false }]
    status_issue: [{ issues: { "2": { state: closed } } }, { issues: { "1": { state: open } } }]
    secret_environments.preview: [{ environments: { preview: { secrets: [EXTRA], policies: any } } }]
    secret_environments.release:
      - environments: { release: { policies: any } }
      - environments: { release: { policies: protected } }
      - environments: { release: { policies: [{ type: branch, name: "*" }] } }
      - environments: { release: { policies: [{ type: tag, name: main }] } }
      - environments: { release: { policies: [{ type: tag, name: "*" }] } }
      - default_branch: trunk
      - rulesets: { "12": { enforcement: evaluate } }
      - rulesets: { "12": { target: branch } }
      - rulesets: { "12": { rules: [{ type: creation }] } }
      - rulesets: { "12": { bypass_actors: [{ actor_type: RepositoryRole, actor_id: 4, bypass_mode: always }] } }
      - rulesets: { "12": { rules: [{ type: deletion }] } }
      - rulesets: { "12": { conditions: { ref_name: { include: ["refs/tags/v?"] } } } }
      - rulesets: { "12": { conditions: { ref_name: { exclude: ["refs/tags/v0*"] } } } }

- at: { embargo.: [] }
  plant:
    exists: [{ acme/notes-embargo: null }]
    hidden: [{ acme/notes-embargo: { private: false } }]
