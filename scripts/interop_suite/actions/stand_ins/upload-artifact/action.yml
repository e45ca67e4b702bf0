name: upload-artifact
description: Stands in for actions/upload-artifact.
inputs:
  name: { description: The artifact, default: artifact }
  path: { description: Files or folders or globs; one to a line, required: true }
  overwrite: { description: Replace an artifact of that name, default: "false" }
  if-no-files-found: { description: warn or error or ignore, default: warn }
  retention-days: { description: Nothing expires here, default: "" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        WITH: ${{ toJSON(inputs) }}
      run: '"$ARTIFACTS_PYTHON" -I "$ARTIFACTS_SCRIPT" upload'
