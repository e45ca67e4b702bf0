name: failif
description: Audit a repository against its FAIL IF rules, and fail the step unless the verdict is PASS.
branding: { icon: shield, color: red }

inputs:
  command:
    description: "`check` runs the rules that need no model or token; `audit` runs them all."
    default: check
  directory:
    description: The repository, or any directory in it.
    default: .
  allow-commands:
    description: "`true` runs the commands that the tree configures. They are not sandboxed: give such a job no secret."
    default: "false"
  deadline:
    description: Stop all work after this long, such as `20m`.
  engine:
    description: For `audit`. `anthropic` and `openai` need only their key in `env`; install `claude` or `codex` first.
  deep-model:
    description: For `audit`. The model for domains that ask for `deep`.
  fast-model:
    description: For `audit`. The model for domains that ask for `fast`.
  max-cost:
    description: For `audit`. The most that it may spend, in US dollars.
  ledger:
    description: For `audit`. `github:OWNER/NAME`, which needs EMBARGO_TOKEN in `env`. It is read, and not filed in.
  binary-url:
    description: Download failif from here, instead of building it from the action's own checkout.
  binary-sha256:
    description: The checksum of that download, from the release's SHA256SUMS.

outputs:
  verdict:
    description: PASS, FAIL or INCONCLUSIVE. An error of failif's is INCONCLUSIVE; empty if it was never run.
    value: ${{ steps.run.outputs.verdict }}
  exit-status:
    description: 0 PASS, 1 FAIL, 2 bad usage or configuration, 3 INCONCLUSIVE.
    value: ${{ steps.run.outputs.exit-status }}
  binary:
    description: The path of failif, for later steps.
    value: ${{ steps.install.outputs.binary }}

runs:
  using: composite
  steps:
    - id: install
      name: Install failif
      shell: bash
      env:
        URL: ${{ inputs.binary-url }}
        SHA256: ${{ inputs.binary-sha256 }}
        # The caller's `env` reaches every step, and dependencies' build scripts need none of this.
        ANTHROPIC_API_KEY: ""
        ANTHROPIC_AUTH_TOKEN: ""
        CLAUDE_CODE_OAUTH_TOKEN: ""
        OPENAI_API_KEY: ""
        CODEX_API_KEY: ""
        MODEL_API_KEY: ""
        AUDIT_PAT: ""
        EMBARGO_TOKEN: ""
        GITHUB_TOKEN: ""
        GH_TOKEN: ""
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        source=$(cd "$GITHUB_ACTION_PATH" && pwd)
        root=$(mktemp -d "$RUNNER_TEMP/failif.XXXXXX")
        # Out of the audited tree, whose rust-toolchain.toml or .cargo/config.toml would choose what runs.
        cd "$root" || exit
        if [[ -z $URL && -z $SHA256 ]]; then
          cargo install --locked --path "$source" --bin failif --root "$root" --target-dir "$RUNNER_TEMP/failif-build"
        else
          [[ -n $URL && $SHA256 =~ ^[0-9a-f]{64}$ ]] || refuse "give both binary-url and binary-sha256, as 64 hex digits"
          curl --fail --silent --show-error --location --retry 3 --create-dirs --output bin/failif --url "$URL"
          sum=$(if command -v sha256sum >/dev/null; then sha256sum bin/failif; else shasum -a 256 bin/failif; fi)
          [[ ${sum%% *} == "$SHA256" ]] || refuse "the download's checksum is ${sum%% *}, which is not binary-sha256"
          chmod +x bin/failif
        fi
        echo "binary=$root/bin/failif" >> "$GITHUB_OUTPUT"

    - id: run
      name: Run failif
      shell: bash
      env:
        INPUT_BINARY: ${{ steps.install.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_DIRECTORY: ${{ inputs.directory }}
        INPUT_ALLOW_COMMANDS: ${{ inputs.allow-commands }}
        INPUT_DEADLINE: ${{ inputs.deadline }}
        INPUT_ENGINE: ${{ inputs.engine }}
        INPUT_DEEP_MODEL: ${{ inputs.deep-model }}
        INPUT_FAST_MODEL: ${{ inputs.fast-model }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_LEDGER: ${{ inputs.ledger }}
      run: |
        refuse() { echo "::error::$1"; exit 2; }
        # Any other command could exit 0 without a PASS.
        [[ $INPUT_COMMAND =~ ^(check|audit)$ ]] || refuse "command must be check or audit"
        [[ $INPUT_ALLOW_COMMANDS =~ ^(true|false)$ ]] || refuse "allow-commands must be true or false"
        arguments=("$INPUT_COMMAND")
        [[ $INPUT_ALLOW_COMMANDS == false ]] || arguments+=(--allow-commands)
        option() { [[ -z $2 ]] || arguments+=("--$1=$2"); }
        option deadline "$INPUT_DEADLINE"
        option engine "$INPUT_ENGINE"
        option deep-model "$INPUT_DEEP_MODEL"
        option fast-model "$INPUT_FAST_MODEL"
        option max-cost "$INPUT_MAX_COST"
        option ledger "$INPUT_LEDGER"
        status=0
        "$INPUT_BINARY" "${arguments[@]}" -- "$INPUT_DIRECTORY" || status=$?
        case $status in 0) verdict=PASS ;; 1) verdict=FAIL ;; *) verdict=INCONCLUSIVE ;; esac
        printf 'verdict=%s\nexit-status=%s\n' "$verdict" "$status" >> "$GITHUB_OUTPUT"
        exit "$status"
