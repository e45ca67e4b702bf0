name: download-artifact
description: Stands in for actions/download-artifact.
inputs:
  name: { description: One artifact, default: "" }
  pattern: { description: A glob of names, default: "" }
  merge-multiple: { description: Put them all in one folder, default: "false" }
  path: { description: Where to put them, default: "" }
  run-id: { description: Another run; needs github-token, default: "" }
  github-token: { description: A token that can read Actions, default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        WITH: ${{ toJSON(inputs) }}
      run: '"$ARTIFACTS_PYTHON" -I "$ARTIFACTS_SCRIPT" download'
